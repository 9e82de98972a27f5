// Draws what form.py describes: some goals, some HTML, the controls, a notice, and more HTML.
import { make } from "../../dom.js";
import { connect, createControls, show } from "./controls.js";
import { createGoals } from "./goals.js";

function render({ model, el }) {
  const { ask, settled } = connect(model, el, "vq-form");
  const drawGoals = createGoals(el);
  const [above, controls, notice, below] = ["", "", "vq-notice", ""].map((name) => el.appendChild(make("div", name)));
  const drawControls = createControls(controls, ask);
  notice.setAttribute("role", "status");

  function draw() {
    const state = model.get("state");
    drawGoals(state.goals);
    show(above, state.above);
    drawControls(state.controls, settled());
    show(notice, state.notice);
    show(below, state.below);
  }
  model.on("change:state", draw);
  draw();
}

export default { render };
