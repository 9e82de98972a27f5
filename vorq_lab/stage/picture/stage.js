// Draws the frames of frames.py, and animates from each to the next.
import {
  buildParts,
  drawBackend,
  drawEndings,
  drawLife,
  drawLimits,
  drawSlots,
  drawStanding,
} from "./parts.js";
import { seating } from "./seats.js";
import { createTokens } from "./tokens.js";

/** `onPick` hears of a click on a job. `gates` spells out the four gates that a claim must pass. */
export function createStage(root, { onPick = null, gates = false } = {}) {
  const parts = buildParts(root, gates);
  const tokens = createTokens(root, parts, onPick);
  const calm = matchMedia("(prefers-reduced-motion: reduce)");
  const slotOf = seating();
  let last = null;
  let drawnAt = 0;

  function draw(frame) {
    const onward = last?.provider === frame.provider && frame.at >= last.at;
    const moving = onward && !calm.matches && !frame.racing && frame !== last;
    const seen = last?.steps.at(-1)?.serial ?? -1;
    const duration = Math.min(performance.now() - drawnAt, 400);
    if (!onward) tokens.clear();
    root.dataset.daemon = frame.daemon;
    drawStanding(parts, frame);
    drawSlots(parts, frame, slotOf);
    drawLimits(parts, frame, (ticks, length) => {
      const share = moving ? (frame.at - last.at) / length : 0;
      if (share > 0.002 && share < 1) {
        ticks.animate({ transform: [`translateX(${100 * share}%)`, "none"] }, duration);
      }
    });
    drawBackend(parts, frame);
    drawEndings(parts, frame);
    drawLife(parts, frame.life, onPick);
    tokens.move(frame, moving ? frame.steps.filter((step) => step.serial > seen) : [], moving);
    last = frame;
    drawnAt = performance.now();
  }

  const size = new ResizeObserver(() => last && draw(last));
  size.observe(root);
  return { draw, close: () => size.disconnect() };
}
