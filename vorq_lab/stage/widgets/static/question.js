// Draws what question.py describes.
import { make, refill, write } from "../../dom.js";
import { button, connect, input, prose, show } from "./controls.js";

function render({ model, el }) {
  const { ask } = connect(model, el, "vq-asking");
  const add = (className, tag = "div") => el.appendChild(make(tag, className));
  const heading = add("vq-heading"), dots = add("vq-dots"), question = add("", "p");
  const choices = add("vq-choices"), reply = add("");
  const onward = el.appendChild(button("", () => ask({ do: "onward", value: onward.textContent }), "vq-primary"));
  const answer = (value) => ask({ do: "answer", value });
  reply.setAttribute("role", "status");
  reply.tabIndex = -1;
  reply.style.outline = "none";

  function typed() {
    const box = Object.assign(input("text", "Your answer"), { inputMode: "numeric", maxLength: 12, size: 8 });
    const send = () => box.value.trim() && answer(box.value.trim());
    box.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // The same press must not go on to click the button that gets the focus.
      send();
    };
    return [box, button("Answer", send)];
  }

  function draw() {
    const state = model.get("state"), focused = el.contains(document.activeElement);
    write(heading, state.heading);
    refill(dots, [state.done, state.total], () =>
      Array.from({ length: state.total }, (_, i) => make("i", i < state.done ? "vq-done" : "")));
    refill(question, state.question, () => prose(state.question));
    refill(choices, [state.question, state.choices], () => !state.question ? []
      : state.choices.length ? state.choices.map((choice) => button(choice, () => answer(choice))) : typed());
    for (const node of choices.children) {
      node.disabled = state.given !== null;
      if (!state.choices.length) continue;
      node.setAttribute("aria-pressed", node.textContent === state.given);
      node.classList.toggle("vq-right", node.textContent === state.answer);
    }
    show(reply, state.reply);
    write(onward, state.onward);
    onward.hidden = !state.onward;
    if (focused) {
      // A disabled button would drop the focus, and with it every key.
      const next = state.onward ? onward : choices.querySelector(":enabled") ?? reply;
      next.focus({ preventScroll: true });
    }
  }
  model.on("change:state", draw);
  draw();
}

export default { render };
