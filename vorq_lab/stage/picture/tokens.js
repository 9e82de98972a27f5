// The tokens of the jobs. They fly over the stage, between the seats that its layout gives them.
import { make, write } from "../dom.js";
import { FAIL_GRACE, MAX_REPUTATION } from "../rules.js";
import { ENDINGS } from "./parts.js";
import { resize, seating, shortName, sum } from "./seats.js";

const ZONES = { waiting: "line", dropped: "stuck", overdue: "stuck" }; // Others are at the backend.
const MOST_SEATS = { line: 8, backend: 16, stuck: 8 };
const MOST_FLYING = 14;
const FLIGHT_MS = 620;
const POINTS_REACH_PX = 30;

const isShown = (node) => node.offsetParent !== null; // A lesson hides what it has yet to teach.
const place = ({ x, y }, scale = 1) => `translate(${x}px, ${y}px) scale(${scale})`;

export function createTokens(root, parts, onPick) {
  const tokens = new Map();
  const seatOf = { backend: seating(), stuck: seating() };
  const flights = new Set();
  let origin;

  function centre(node) {
    const box = node.getBoundingClientRect();
    return { x: box.x + box.width / 2 - origin.x, y: box.y + box.height / 2 - origin.y };
  }

  // Flies a node along a path, and then removes it. When the sky is full, the counts tell enough.
  function fly(node, path, then = () => {}, urgent = false) {
    if (flights.size >= MOST_FLYING * (urgent ? 2 : 1)) return node.remove();
    node.inert = true;
    parts.tokens.append(node);
    const keyframes = path.map((point) => ({ transform: place(point, point.scale) }));
    const duration = FLIGHT_MS * (0.55 + 0.2 * path.length);
    const flight = node.animate(keyframes, { duration, easing: "ease-in-out" });
    flights.add(flight);
    flight.onfinish = () => {
      if (!flights.delete(flight)) return;
      node.remove();
      then();
    };
  }

  // What is in the air belongs to the last picture, which may have been another provider's.
  function clear() {
    flights.clear();
    tokens.clear();
    parts.tokens.replaceChildren();
  }

  function newToken(job, state) {
    const token = make(onPick ? "button" : "span", "vq-token", make("span", "", shortName(job)));
    token.dataset.state = state;
    token.onclick = () => onPick?.(job);
    return token;
  }

  function seatJobs(frame) {
    const places = new Map();
    for (const zone of ["line", "backend", "stuck"]) {
      const jobs = frame.jobs.filter((job) => (ZONES[job.state] ?? "backend") === zone);
      const bays =
        zone === "backend" ? sum(frame.entries.map((entry) => entry.concurrency ?? 0)) : 0;
      const count = Math.min(Math.max(jobs.length, bays), MOST_SEATS[zone]);
      resize(parts[zone], count);
      const seats = seatOf[zone]?.(jobs, count) ?? jobs.slice(0, count); // A line moves up.
      if (!isShown(parts[zone])) continue;
      for (const [i, job] of seats.entries()) {
        if (job) places.set(job.job, [job, parts[zone].children[i]]);
      }
    }
    return places;
  }

  function gateOf(step) {
    if (step.gate === "exit") return parts.exit.firstChild;
    return parts[step.revert] ?? parts.claim.firstChild;
  }

  function landmarks(frame) {
    const names = ["book", "cells", "backend", "exit", ...Object.keys(ENDINGS)];
    const nodeOf = (name) => (name in ENDINGS ? parts[name].firstChild : parts[name]);
    const at = Object.fromEntries(names.map((name) => [name, centre(nodeOf(name))]));
    const bar = parts.bar.getBoundingClientRect();
    // Points land on the bar's tip, but stay inside the bar, clear of the clock beside it.
    const level = (bar.width * frame.reputation) / MAX_REPUTATION;
    const reach = Math.min(level, bar.width - POINTS_REACH_PX);
    at.tip = { ...centre(parts.bar), x: bar.x - origin.x + reach };
    return at;
  }

  function flyPoints(points, from, tip) {
    const costly = points < 0;
    const text = costly ? `−${-points}` : `+${points}`;
    const node = make("b", `vq-points${costly ? " vq-loss" : ""}`, text);
    const landed = { ...tip, scale: 1.15 };
    fly(node, [from, { ...tip, y: tip.y + POINTS_REACH_PX }, landed, landed], undefined, costly);
  }

  function flyToEnding(step, at) {
    const token = tokens.get(step.job);
    tokens.delete(step.job);
    if (!isShown(parts.ended)) return token?.remove();
    const goal = at[step.kind];
    const costly = step.points < 0;
    const unseenPath = costly ? [at.backend] : [at.book, at.cells, at.backend];
    const path = [...(token ? [token.at] : unseenPath), { ...goal, scale: 0.5 }];
    const score = () => step.points && flyPoints(step.points, goal, at.tip);
    fly(token ?? newToken(step.job, "running"), path, score, costly);
  }

  function bounceOff(wall, step, at) {
    const from = step.gate === "exit" ? (tokens.get(step.job)?.at ?? at.backend) : at.book;
    const path = [from, { ...wall, x: wall.x - 12 }, { ...from, scale: 0.4 }];
    fly(newToken(step.job, "overdue"), path);
  }

  // A job that has no token yet gets one, which comes by way of `entrance`.
  function moveToSeat(job, point, entrance, moving) {
    const from = tokens.has(job.job) ? [tokens.get(job.job).at] : entrance;
    const token = tokens.get(job.job) ?? parts.tokens.appendChild(newToken(job.job, job.state));
    tokens.set(job.job, token);
    if (token.at?.x === point.x && token.at?.y === point.y) return token;
    token.at = point;
    token.style.transform = place(point);
    const keyframes = [...from, point].map((stop) => ({ transform: place(stop, stop.scale) }));
    const duration = (FLIGHT_MS * from.length) / 2;
    if (moving) token.animate(keyframes, { duration, easing: "ease-in-out" });
    return token;
  }

  function label(token, job, frame) {
    const isLate = job.grace === null;
    token.dataset.state = job.state;
    token.toggleAttribute("data-late", isLate);
    token.classList.toggle("vq-picked", frame.life?.job === job.job);
    token.style.setProperty("--grace", job.grace ?? 0);
    const grace = isLate
      ? "past its grace"
      : `${Math.round(job.grace * FAIL_GRACE)} s of grace left`;
    token.title = `${job.job}: ${job.state}, ${grace}`;
    if (onPick) token.setAttribute("aria-label", token.title);
  }

  function shutGates(reverts) {
    const shut = reverts.map(gateOf);
    for (const gate of root.querySelectorAll(".vq-gate")) {
      gate.classList.toggle("vq-shut", shut.includes(gate));
    }
    write(parts.revert, reverts.map((step) => `${step.job} reverted: ${step.revert}`).join(" · "));
  }

  /** `steps` are what has happened since the last frame. */
  function move(frame, steps, moving) {
    const seats = seatJobs(frame);
    origin = root.getBoundingClientRect();
    // Everything is measured before any token is touched, so that a frame is laid out once.
    const at = landmarks(frame);
    const revert = steps.findLast((step) => step.kind === "revert");
    const wall = revert && centre(gateOf(revert));
    const filled = [...parts.cells.children].filter((cell) => cell.job && !tokens.has(cell.job));
    const cells = new Map(filled.map((cell) => [cell.job, centre(cell)]));
    const places = [...seats.values()].map(([job, seat]) => [job, centre(seat)]);

    for (const step of steps.filter((step) => step.kind in ENDINGS)) flyToEnding(step, at);
    if (revert) bounceOff(wall, revert, at);
    for (const [job, token] of tokens) {
      if (!seats.has(job) && tokens.delete(job)) token.remove();
    }
    for (const [job, point] of places) {
      const claimed = steps.some((step) => step.kind === "claim" && step.job === job.job);
      const entrance = claimed
        ? [at.book, cells.get(job.job) ?? at.cells]
        : [{ ...point, scale: 0 }];
      label(moveToSeat(job, point, entrance, moving), job, frame);
    }
    shutGates(frame.shut);
  }

  return { move, clear };
}
