// Draws a panel's state, and tells the kernel once it is painted. The kernel sends the next frame
// only then, so a slow browser gets fewer frames and never falls behind.
import { make, refill, show, write } from "../../dom.js";
import { createStage } from "../../picture/stage.js";
import { createChart } from "./chart.js";
import { button, connect, createControls } from "./controls.js";
import { createGoals } from "./goals.js";

const MOSTLY = 0.75; // The share of its picture that must come into view before a panel plays.
const MOST_OF_SCREEN = 0.62; // A picture that takes no more may stay in view above the controls.

function render({ model, el }) {
  const { ask, awaitAnswer, settled } = connect(model, el, "vq-panel");
  const add = (className) => el.appendChild(make("div", className));
  const pick = (job) => ask({ do: "pick", value: job });
  const first = model.get("state");

  const picture = add("vq-picture");
  const stage = createStage(picture.appendChild(make("div")), { onPick: pick, gates: first.gates });
  const headline = picture.appendChild(make("div", "vq-readouts"));
  const drawGoals = createGoals(el);
  const drawControls = createControls(add(""), ask);
  const toolbar = add("vq-toolbar");
  const notice = add("vq-notice");
  const readouts = add("vq-readouts");
  const drawChart = "chart" in first && createChart(add(""), ask);
  const feed = add("vq-feed");
  const play = button("", () => ask({ do: "play" }), "vq-primary");
  const back = button("", () => ask({ do: "scrub", value: null }), "vq-back");
  const speed = make("select", "", ...first.speeds.map((n) => new Option(`speed ×${n}`, n)));
  const step = button("Step", () => ask({ do: "step" }));
  const reset = button("Reset", () => ask({ do: "reset" }));
  step.title = "Go on to the next event.";
  reset.title = "Start this run over from its beginning.";
  speed.setAttribute("aria-label", "Simulated seconds in a real one");
  speed.onchange = () => ask({ do: "speed", value: +speed.value });
  notice.setAttribute("role", "status");
  const tools = { play, step, reset, speed };
  toolbar.append(make("div", "", ...first.tools.map((name) => tools[name]), back));

  let visible = false;
  let seen = false;
  let owed = 0;
  let laidOut = "";
  function acknowledge() {
    if (!owed || !visible || !seen) return; // Out of sight, the run waits for the reader.
    if (model.get("state").play === "Pause" && !model.get("state").closed) awaitAnswer();
    model.send({ do: "painted", value: owed });
    owed = 0;
  }

  // A line that wraps in one frame and not in the next would make the controls below it jump.
  function keepHeight(layout) {
    const parts = [picture, readouts];
    if (laidOut !== layout) for (const part of parts) part.style.minHeight = "";
    laidOut = layout;
    const heights = parts.map((part) => part.offsetHeight);
    for (const [i, part] of parts.entries()) part.style.minHeight = `${heights[i]}px`;
    el.classList.toggle(
      "vq-leaves-room",
      heights[0] < MOST_OF_SCREEN * document.documentElement.clientHeight,
    );
  }

  function draw() {
    const state = model.get("state");
    el.classList.toggle("vq-closed", !!state.closed);
    el.classList.toggle("vq-past", state.past);
    write(play, state.play);
    write(back, `Looking back at ${state.stage.clock}. Return to now`);
    back.hidden = !state.past;
    if (settled() && +speed.value !== state.speed) speed.value = state.speed;
    el.dataset.untaught = state.untaught;
    if (!state.past) {
      show(headline, state.headline);
      show(readouts, state.readouts.join(""));
    }
    show(notice, state.notice);
    drawGoals(state.goals);
    drawControls(state, settled());
    if (drawChart) drawChart(state.chart, state, settled());
    refill(feed, state.feed, () =>
      state.feed.map((line) => {
        const text = line.job
          ? button(line.text, () => pick(line.job))
          : make("span", "", line.text);
        return make(
          "div",
          line.bad ? "vq-alarm" : "",
          make("span", "vq-faint", `${line.clock} ${line.source}`),
          text,
        );
      }),
    );
    stage.draw(state.stage);
    keepHeight(`${el.clientWidth} ${state.stage.life?.job} ${state.untaught}`);
    requestAnimationFrame(() =>
      setTimeout(() => {
        owed = state.frame;
        acknowledge();
      }),
    );
  }

  const sight = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting, intersectionRatio, intersectionRect } of entries) {
        if (target === el) visible = isIntersecting;
        else seen ||= intersectionRatio >= MOSTLY || intersectionRect.height > innerHeight / 2;
      }
      acknowledge();
    },
    { threshold: [0, 0.25, 0.5, MOSTLY] },
  );
  sight.observe(el);
  sight.observe(picture);
  el.addEventListener("focusin", () => {
    seen = true;
    acknowledge();
  });
  model.on("change:state", draw);
  draw();
  return () => {
    sight.disconnect();
    stage.close();
  };
}

export default { render };
