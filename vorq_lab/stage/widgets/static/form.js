// Draws what form.py describes: some goals, the controls, and some HTML below them.
import { make, show } from "../../dom.js";
import { connect, createControls, tearUpTicket } from "./controls.js";
import { createGoals } from "./goals.js";

const LOOK_MS = 1500;

function render({ model, el }) {
  const { ask, settled } = connect(model, el, "vq-form");
  const drawGoals = createGoals(el);
  const drawControls = createControls(el.appendChild(make("div")), ask);
  const below = el.appendChild(make("div"));

  function draw() {
    const state = model.get("state");
    drawGoals(state.goals);
    drawControls(state, settled());
    show(below, state.below);
  }
  model.on("change:state", draw);
  draw();

  // What such a form shows can change in another tab.
  const look = () => !document.hidden && el.offsetParent && model.send({ do: "look" });
  const looking = model.get("state").watches && setInterval(look, LOOK_MS);
  return () => {
    clearInterval(looking);
    tearUpTicket(el);
  };
}

export default { render };
