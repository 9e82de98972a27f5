// Blurs what would give a guess away, until the guess is made. The first panel stays in play.
import { all, make } from "../../../stage/dom.js";

export function veilUntilGuessed(main, guess) {
  if (guess.get("state").given !== null) return;
  const parts = all(main, ":scope > *");
  const asked = parts.findIndex((part) => part.querySelector(`[data-widget="${guess.name}"]`));
  const played = parts.findIndex((part) => part.querySelector(".vq-panel, .vq-form"));
  const veiled = parts.slice(Math.max(asked, played) + 1);
  const skip = make("button", "", "Read on without a guess");
  const note = make(
    "p",
    "veil-note",
    "The rest gives the answer away, so make your guess above. ",
    skip,
  );
  if (!veiled.length) return;
  veiled[0].before(note);
  if (played > asked) veiled.push(...all(parts[played], ".vq-goals"));

  function lift() {
    note.style.visibility = "hidden"; // If it went, a button would move from under the finger.
    for (const part of veiled) part.classList.remove("veiled");
  }
  for (const part of veiled) {
    part.classList.add("veiled");
    part.addEventListener("click", lift);
    part.addEventListener("focusin", lift);
  }
  skip.onclick = lift;
  guess.on("change:state", () => {
    lift();
    note.remove();
  });
}
