// Draws the history that chart.py describes. It is also the scrubber: drag it to look back.
import { all, make, refill, write } from "../../dom.js";
import { input, watchHold } from "./controls.js";

const WIDTH = 1000;
const HEIGHT = 100;
const UPPER = { top: 3, bottom: 58 };
const LOWER = { top: 68, bottom: 99 };
const LINES = ["trouble", "rivals", "held", "grant", "reputation"];

export function createChart(root, ask) {
  root.className = "vq-chart";
  root.innerHTML = `<div class="vq-axis"></div><div class="vq-plot">
    <svg viewBox="0 0 ${WIDTH} ${HEIGHT}" preserveAspectRatio="none" aria-hidden="true">
    ${LINES.map((name) => `<path class="vq-${name}-line"/>`).join("")}</svg><div></div></div>
    <div class="vq-moment"></div>`;
  const [axis, plot, moment] = root.children;
  const marks = plot.lastChild;
  const paths = all(plot, "path");
  const scrubber = plot.appendChild(input("range", "Look back in time"));
  let span;
  const isHeld = watchHold(scrubber);
  scrubber.oninput = () => {
    scrubber.value = String(Math.min(+scrubber.value, Math.ceil(span.now)));
    ask({ do: "scrub", value: +scrubber.value });
  };
  scrubber.onpointermove = (event) => {
    const share = event.offsetX / scrubber.clientWidth;
    ask({ do: "hover", value: span.start + share * (span.end - span.start) });
  };
  scrubber.onpointerleave = () => ask({ do: "hover", value: null });

  return (chart, state, settled) => {
    span = chart;
    const { start, end, now } = chart;
    const [low, high] = chart.range;
    const most = Math.max(1, ...[...chart.grant, ...chart.held].map(([, n]) => n));
    const x = (at) => (WIDTH * (Math.min(Math.max(at, start), end) - start)) / (end - start);
    const scale =
      (from, to, { top, bottom }) =>
      (n) =>
        bottom - ((bottom - top) * (n - from)) / (to - from);
    const upper = scale(low, high, UPPER);
    const lower = scale(0, most, LOWER);
    const steps = (points, y) => {
      const corners = points.map(([at, n]) => [x(at).toFixed(1), y(n).toFixed(1)]);
      const moves = corners.map(([left, top], i) => (i ? `H${left}V${top}` : `M${left} ${top}`));
      return `${moves.join("")}H${x(now)}`;
    };
    const drawn = {
      trouble: chart.trouble
        .map(([from, to]) => `M${x(from)} 0H${x(to)}V${HEIGHT}H${x(from)}Z`)
        .join(""),
      rivals: chart.rivals.map((line) => steps(line, upper)).join(""),
      held: `${steps(chart.held, lower)}V${LOWER.bottom}H${x(chart.held[0][0])}Z`,
      grant: steps(chart.grant, lower),
      reputation: steps(chart.reputation, upper),
    };
    for (const [i, name] of LINES.entries()) paths[i].setAttribute("d", drawn[name]);
    refill(axis, [low, high, most], () => [
      make(
        "div",
        "",
        make("span", "", String(high)),
        make("b", "", "reputation"),
        make("span", "", String(low)),
      ),
      make("div", "", make("b", "", `grant, held`), make("span", "", `0 to ${most}`)),
    ]);
    const labels = [
      ...chart.ticks.map(([at, text]) => [at, text, "vq-tick"]),
      ...chart.trouble.map(([at, , kind]) => [at, kind, "vq-trouble"]),
      ...chart.penalties.map((at) => [at, "", "vq-penalty"]),
    ].map(([at, ...rest]) => [(x(at) / 10).toFixed(1), ...rest]);
    refill(marks, labels, () =>
      labels.map(([left, text, className]) => {
        const label = make("span", className, text);
        label.style.setProperty("--at", left);
        return label;
      }),
    );
    Object.assign(scrubber, { min: Math.floor(start), max: Math.ceil(end), step: 1 });
    if (settled && !isHeld()) scrubber.value = state.stage.at;
    scrubber.setAttribute("aria-valuetext", state.stage.clock);
    const rivals = chart.rivals.length ? " Grey lines are other providers." : "";
    write(
      moment,
      state.moment || `Point at the chart to read a moment, or drag it to look back.${rivals}`,
    );
    moment.classList.toggle("vq-faint", !state.moment);
  };
}
