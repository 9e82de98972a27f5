// Draws what question.py describes.
import { all, make, refill, show, write } from "../../dom.js";
import { button, connect, input, prose } from "./controls.js";

function render({ model, el }) {
  const { ask } = connect(model, el, "vq-asking");
  const add = (className) => el.appendChild(make("div", className));
  const heading = add("vq-heading");
  const dots = add("vq-dots");
  const question = el.appendChild(make("p"));
  const choices = add("vq-choices");
  const reply = add("");
  const onward = el.appendChild(
    button("", () => ask({ do: "onward", value: onward.textContent }), "vq-primary"),
  );
  const answer = (value) => ask({ do: "answer", value });
  reply.setAttribute("role", "status");
  reply.tabIndex = -1;
  reply.style.outline = "none";

  function typed() {
    const box = Object.assign(input("text", "Your answer"), {
      inputMode: "numeric",
      maxLength: 12,
      size: 8,
    });
    const send = () => box.value.trim() && answer(box.value.trim());
    box.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // The same press must not go on to click the button that gets the focus.
      send();
    };
    return [box, button("Answer", send)];
  }

  function waysToAnswer({ question, choices }) {
    if (!question) return [];
    return choices.length ? choices.map((choice) => button(choice, () => answer(choice))) : typed();
  }

  function draw() {
    const state = model.get("state");
    const focused = el.contains(document.activeElement);
    write(heading, state.heading);
    refill(dots, [state.done, state.total], () =>
      Array.from({ length: state.total }, (_, i) => make("i", i < state.done ? "vq-done" : "")),
    );
    refill(question, state.question, () => prose(state.question));
    refill(choices, [state.question, state.choices], () => waysToAnswer(state));
    for (const node of all(choices, ":scope > *")) {
      node.toggleAttribute("disabled", state.given !== null);
      if (!state.choices.length) continue;
      node.setAttribute("aria-pressed", String(node.textContent === state.given));
      node.classList.toggle("vq-right", node.textContent === state.answer);
    }
    show(reply, state.reply);
    write(onward, state.onward);
    onward.hidden = !state.onward;
    if (focused) {
      // A disabled button would drop the focus, and with it every key.
      const next = state.onward ? onward : (choices.querySelector(":enabled") ?? reply);
      next.focus({ preventScroll: true });
    }
  }
  model.on("change:state", draw);
  draw();
}

export default { render };
