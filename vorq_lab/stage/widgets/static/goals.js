// Draws the goals that goals.py describes.
import { make, refill } from "../../dom.js";
import { prose } from "./controls.js";

/** Adds a list to `parent`, and returns the function that draws goals into it. */
export function createGoals(parent) {
  const list = parent.appendChild(make("ul", "vq-goals"));
  list.setAttribute("aria-live", "polite");
  const item = ({ text, reached }) =>
    make(
      "li",
      reached ? "vq-reached" : "",
      make("span", "vq-unseen", reached ? "Done: " : "To try: "),
      make("span", "", ...prose(text)),
    );
  return (goals) => refill(list, goals, () => goals.map(item));
}
