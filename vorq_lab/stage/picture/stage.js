// Draws the frames of frames.py, and animates from each to the next. It reads left to right, as a
// job travels. The layout is plain CSS; tokens fly over it, between the seats that it gives them.
import { all, make, refill, write } from "../dom.js";
import { FAIL_GRACE, MAX_REPUTATION, PENALTY } from "../rules.js";

const STATES = ["running", "held", "backing off", "waiting", "dropped", "overdue"];
const ZONES = { waiting: "line", dropped: "stuck", overdue: "stuck" }; // Others are at the backend.
const ENDINGS = {
  settled: "settled",
  failed_free: "free fails",
  failed_late: "late fails",
  reclaimed: "reclaimed",
};
const GATES = {
  NotListed: "listed?",
  ModelNotAllowed: "model allowed?",
  NotDesignated: "open to you?",
  AtCapacity: "empty slot?",
};
const SILENCES = { down: "is down", stopping: "got SIGTERM, and only finishes the jobs it holds" };
const CELL_SIZES = { l: 20, m: 48, s: 140, xs: Infinity }; // The most slots that each size draws.
const MOST_SEATS = { line: 8, backend: 16, stuck: 8 };
const MOST_CELLS = 400;
const MOST_ORDERS = 12;
const MOST_FLYING = 14;
const MOST_NAMED = 40;
const FLIGHT_MS = 620;
const POINTS_REACH_PX = 30;

const SKELETON = `
  <div class="vq-standing">
    <span class="vq-label">reputation</span><b data-part="reputation"></b>
    <div class="vq-bar" data-part="bar"><i data-part="level"></i><div data-part="marks"></div></div>
    <span class="vq-clock"><b data-part="clock"></b> <span data-part="engine"></span></span>
  </div>
  <div class="vq-flow">
    <div class="vq-orders"><div class="vq-label">orders</div>
      <div class="vq-book" data-part="book"></div><small data-part="orders"></small></div>
    <div class="vq-gates" data-part="claim"></div>
    <div class="vq-holding">
      <div class="vq-slots"><div class="vq-label">slots <span>grant <b data-part="grant"></b></span></div>
        <div class="vq-cells" data-part="cells"></div><div class="vq-legend" data-part="legend"></div></div>
      <div class="vq-limits"><div class="vq-label">limits</div>
        <div class="vq-queue"><div><div class="vq-seats" data-part="line"></div>
          <small data-part="waiting"></small></div><div data-part="limits"></div></div></div>
      <div class="vq-backend" data-part="machine">
        <div class="vq-label"><span data-part="place"></span><em data-part="trouble"></em></div>
        <div class="vq-seats" data-part="backend"></div><small data-part="working"></small>
        <div class="vq-seats" data-part="stuck"></div><small class="vq-alarm" data-part="idle"></small></div>
      <div class="vq-brace" data-part="brace"></div>
    </div>
    <div class="vq-gates" data-part="exit"><div class="vq-gate"></div></div>
    <div class="vq-ended" data-part="ended"><div class="vq-label">ended</div></div>
  </div>
  <div class="vq-because" data-part="because"></div>
  <div class="vq-signs">
    <span><i class="vq-sign"></i>a job, ringed by the grace it has left</span>
    <span><i class="vq-sign" data-late></i>grace is over: a fail costs ${-PENALTY}</span>
    <span class="vq-alarm" data-part="revert"></span>
  </div>
  <div class="vq-life" data-part="life" hidden></div>
  <div class="vq-tokens" data-part="tokens"></div>`;

function resize(node, count, className) {
  while (node.children.length < count) node.append(make("i", className));
  while (node.children.length > count) node.lastChild.remove();
}

const isShown = (node) => node.offsetParent !== null; // A lesson hides what it has yet to teach.
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const number = (n) => n.toLocaleString("en");
const shortName = (job) => job.match(/\d{1,3}$/)?.[0] ?? "";
const place = ({ x, y }, scale = 1) => `translate(${x}px, ${y}px) scale(${scale})`;

function drawStanding(parts, frame) {
  for (const name of ["reputation", "grant", "clock"]) write(parts[name], frame[name]);
  write(parts.engine, `on the ${frame.engine}`);
  parts.level.style.transform = `scaleX(${frame.reputation / MAX_REPUTATION})`;
  // A mark at each reputation that unlocks a slot.
  const allowance = Math.min(frame.requested, frame.ceiling);
  refill(parts.marks, [allowance, frame.grant], () =>
    Array.from({ length: allowance > 24 ? 0 : Math.max(0, allowance - 1) }, (_, i) => {
      const mark = make("i", i + 2 <= frame.grant ? "vq-reached" : "");
      mark.style.left = `${(100 * (i + 2)) / allowance}%`;
      return mark;
    }),
  );
  resize(parts.book, Math.min(frame.orders ?? Infinity, MOST_ORDERS), "");
  write(parts.orders, frame.orders === null ? "no end" : `${number(frame.orders)} open`);
}

function unfilled(slot, usable, asked) {
  if (slot < usable) return "empty";
  return slot < asked ? "locked" : "spare";
}

function drawSlots(parts, frame, seated) {
  const held = sum(Object.values(frame.held));
  const allowance = Math.min(frame.requested, frame.ceiling);
  const usable = Math.max(held, frame.grant);
  const asked = Math.max(usable, allowance);
  const spare = Math.max(0, frame.ceiling - asked);
  const total =
    asked + (frame.ceiling <= MOST_NAMED ? spare : Math.min(spare, Math.ceil(asked / 8) + 3));
  const each = Math.ceil(total / MOST_CELLS);
  const count = Math.ceil(total / each);
  // While every job has a token, each keeps one slot, which bears its number.
  const named = count <= MOST_NAMED && frame.jobs.length === held;
  const fill = named
    ? seated(frame.jobs, usable)
    : STATES.flatMap((state) => Array(Math.ceil((frame.held[state] ?? 0) / each)).fill({ state }));
  parts.cells.dataset.size = Object.keys(CELL_SIZES).find((size) => count <= CELL_SIZES[size]);
  resize(parts.cells, count, "");
  [...parts.cells.children].forEach((cell, i) => {
    const state = fill[i]?.state ?? unfilled(i * each, usable, asked);
    if (cell.dataset.state !== state) cell.dataset.state = state;
    cell.job = fill[i]?.job;
    write(cell, cell.job && count <= CELL_SIZES.l ? shortName(cell.job) : "");
  });
  const rows = [
    ["held", `${number(held)} held${held > frame.grant ? ", over the grant" : ""}`],
    ["empty", `${number(usable - held)} empty`],
    ["locked", `${number(asked - usable)} locked · request\u00a0${number(frame.requested)}`],
    ["spare", `ceiling ${number(frame.ceiling)}${each > 1 ? ` · a square is ${each}` : ""}`],
  ];
  refill(parts.legend, rows, () =>
    rows.map(([state, text]) => {
      const sign = make("i");
      sign.dataset.state = state;
      return make("span", "", sign, text);
    }),
  );
  const either = frame.daemon === "none" ? "until it ends" : "whether it waits or runs";
  write(parts.brace, `a held job fills a slot ${either}`);
}

function meter(name, used, reserved, size, blocking) {
  const bar = make("div", "vq-meter");
  for (const n of [used, reserved]) bar.appendChild(make("i")).style.width = `${(100 * n) / size}%`;
  const figure = make("b", "", `${used}${reserved ? `+${reserved}` : ""}/${size}`);
  const full = used + reserved >= size;
  return make(
    "div",
    `vq-limit${blocking ? " vq-blocking" : ""}${full ? " vq-full" : ""}`,
    make("div", "", make("span", "", name), figure),
    bar,
  );
}

function drawLimits(parts, frame, slide) {
  const rows = [];
  const reasons = [];
  const several = frame.entries.length > 1;
  for (const entry of frame.entries) {
    if (several) rows.push(make("small", "vq-model", entry.model));
    if (entry.concurrency) {
      const blocking = entry.waiting > 0 && entry.busy >= entry.concurrency;
      if (blocking) reasons.push("concurrency");
      rows.push(meter("concurrency", entry.busy, 0, entry.concurrency, blocking));
    }
    for (const window of entry.windows) {
      const blocking = entry.waiting > 0 && window.started >= window.count;
      const name = `${window.name} ${window.budget ? "hold budget" : "window"}`;
      if (blocking) reasons.push(`the ${name}`);
      const row = meter(name, window.started, window.reserved, window.count, blocking);
      // Each start is a tick that enters on the right, and leaves on the left a window later.
      const ticks = make(
        "div",
        "",
        ...window.ages.map((age) => {
          const tick = make("i");
          tick.style.right = `${100 * age}%`;
          return tick;
        }),
      );
      row.append(make("div", "vq-strip", ticks));
      slide(ticks, window.length);
      rows.push(row);
    }
    if (entry.poll?.limit === "breaker") rows.push(make("small", "vq-alarm", "breaker tripped"));
  }
  parts.limits.replaceChildren(...(rows.length ? rows : [make("small", "", "none set")]));
  const behind = reasons.length ? ` behind ${reasons.join(" and ")}` : "";
  write(parts.waiting, frame.held.waiting ? `${number(frame.held.waiting)} waiting${behind}` : "");
  const polls = frame.entries.filter((entry) => entry.poll).map(({ model, poll }) => [model, poll]);
  refill(parts.because, [frame.daemon, polls], () =>
    frame.daemon in SILENCES
      ? [make("div", "", make("b", "vq-alarm", "No poll:"), ` vorqd ${SILENCES[frame.daemon]}`)]
      : polls.map(([model, poll]) =>
          make(
            "div",
            "",
            make("span", "", several ? `last poll for ${model}` : "last poll"),
            " ",
            make("b", "", `free = ${poll.free}`),
            ` because ${poll.because}`,
          ),
        ),
  );
}

function drawBackend(parts, frame) {
  const said = (...states) =>
    states
      .filter((state) => frame.held[state])
      .map((state) => `${number(frame.held[state])} ${state}`)
      .join(", ");
  write(parts.place, frame.daemon === "none" ? "your jobs" : "backend");
  write(parts.trouble, [...new Set(frame.trouble)].join(", "));
  parts.machine.classList.toggle("vq-troubled", frame.trouble.length > 0);
  write(parts.working, said("running", "backing off", "held") || "idle");
  write(parts.idle, said("dropped", "overdue"));
}

function drawLife(parts, life, onPick) {
  parts.life.hidden = !life;
  if (!life) return;
  if (!parts.life.firstChild) {
    const close = make("button", "", "Close");
    close.onclick = () => onPick(null);
    parts.life.append(make("div", "", make("b"), close), make("ol"));
  }
  write(parts.life.querySelector("b"), `The life of ${life.job}`);
  refill(parts.life.lastChild, life, () =>
    life.lines.map((line) =>
      make(
        "li",
        "",
        make("span", "", line.clock),
        make("div", "", line.text, make("code", "", line.transaction ?? "")),
      ),
    ),
  );
}

// Gives each job a numbered seat, which it keeps for as long as that seat exists.
function seating() {
  let seats = [];
  return (jobs, count) => {
    const waiting = new Map(jobs.map((job) => [job.job, job]));
    seats = Array.from({ length: count }, (_, i) => {
      const job = waiting.get(seats[i]?.job);
      waiting.delete(job?.job);
      return job;
    });
    const rest = waiting.values();
    seats = seats.map((job) => job ?? rest.next().value);
    return seats;
  };
}

/** `onPick` hears of a click on a job. `gates` spells out the four gates that a claim must pass. */
export function createStage(root, { onPick = null, gates = false } = {}) {
  root.classList.add("vq-stage");
  root.innerHTML = SKELETON;
  /** @type {Record<string, any>} */
  const parts = Object.fromEntries(
    all(root, "[data-part]").map((node) => [node.dataset.part, node]),
  );
  for (const [ending, name] of Object.entries(ENDINGS)) {
    parts[ending] = make("div", "vq-ending", make("i"), make("span", "", name), make("b"));
    parts[ending].dataset.ending = ending;
    parts.ended.append(parts[ending]);
  }
  root.classList.toggle("vq-with-gates", gates);
  for (const [revert, question] of gates ? Object.entries(GATES) : [["", ""]]) {
    parts[revert] = parts.claim.appendChild(make("div", "vq-gate", make("span", "", question)));
  }
  const calm = matchMedia("(prefers-reduced-motion: reduce)");
  const tokens = new Map();
  const slotOf = seating();
  const seatOf = { backend: seating(), stuck: seating() };
  const flights = new Set();
  let last = null;
  let drawnAt = 0;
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
  function clearTokens() {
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
      resize(parts[zone], count, "");
      const seats = seatOf[zone]?.(jobs, count) ?? jobs.slice(0, count); // A line moves up.
      if (!isShown(parts[zone])) continue;
      for (const [i, job] of seats.entries()) {
        if (job) places.set(job.job, [job, parts[zone].children[i]]);
      }
    }
    return places;
  }

  function moveTokens(frame, steps, moving) {
    const seats = seatJobs(frame);
    origin = root.getBoundingClientRect();
    // Everything is measured before any token is touched, so that a frame is laid out once.
    const at = Object.fromEntries(
      ["book", "cells", "backend", "exit", ...Object.keys(ENDINGS)].map((name) => [
        name,
        centre(name in ENDINGS ? parts[name].firstChild : parts[name]),
      ]),
    );
    const bar = parts.bar.getBoundingClientRect();
    // Points land on the bar's tip, but stay inside the bar, clear of the clock beside it.
    const reach = Math.min(
      (bar.width * frame.reputation) / MAX_REPUTATION,
      bar.width - POINTS_REACH_PX,
    );
    const tip = { ...centre(parts.bar), x: bar.x - origin.x + reach };
    const gateOf = (step) =>
      step.gate === "exit" ? parts.exit.firstChild : (parts[step.revert] ?? parts.claim.firstChild);
    const bounce = steps.findLast((step) => step.kind === "revert");
    const wall = bounce && centre(gateOf(bounce));
    const cells = new Map(
      [...parts.cells.children]
        .filter((cell) => cell.job && !tokens.has(cell.job))
        .map((cell) => [cell.job, centre(cell)]),
    );
    const places = [...seats.values()].map(([job, seat]) => [job, centre(seat)]);

    for (const step of steps.filter((step) => step.kind in ENDINGS)) {
      const token = tokens.get(step.job);
      const goal = at[step.kind];
      const costly = step.points < 0;
      tokens.delete(step.job);
      if (!isShown(parts.ended)) {
        token?.remove();
        continue;
      }
      const unseenPath = costly ? [at.backend] : [at.book, at.cells, at.backend];
      const path = token ? [token.at] : unseenPath;
      const score = () =>
        step.points &&
        fly(
          make(
            "b",
            `vq-points${costly ? " vq-loss" : ""}`,
            costly ? `−${-step.points}` : `+${step.points}`,
          ),
          [
            goal,
            { ...tip, y: tip.y + POINTS_REACH_PX },
            { ...tip, scale: 1.15 },
            { ...tip, scale: 1.15 },
          ],
          undefined,
          costly,
        );
      fly(
        token ?? newToken(step.job, "running"),
        [...path, { ...goal, scale: 0.5 }],
        score,
        costly,
      );
    }
    if (bounce) {
      const from = bounce.gate === "exit" ? (tokens.get(bounce.job)?.at ?? at.backend) : at.book;
      fly(newToken(bounce.job, "overdue"), [
        from,
        { ...wall, x: wall.x - 12 },
        { ...from, scale: 0.4 },
      ]);
    }
    for (const [job, token] of tokens) {
      if (!seats.has(job) && tokens.delete(job)) token.remove();
    }
    for (const [job, point] of places) {
      let token = tokens.get(job.job);
      const claimed = steps.some((step) => step.kind === "claim" && step.job === job.job);
      const entrance = claimed
        ? [at.book, cells.get(job.job) ?? at.cells]
        : [{ ...point, scale: 0 }];
      const from = token ? [token.at] : entrance;
      token ??= parts.tokens.appendChild(newToken(job.job, job.state));
      tokens.set(job.job, token);
      if (token.at?.x !== point.x || token.at?.y !== point.y) {
        token.at = point;
        token.style.transform = place(point);
        const keyframes = [...from, point].map((stop) => ({ transform: place(stop, stop.scale) }));
        if (moving)
          token.animate(keyframes, {
            duration: (FLIGHT_MS * from.length) / 2,
            easing: "ease-in-out",
          });
      }
      token.dataset.state = job.state;
      token.toggleAttribute("data-late", job.grace === null);
      token.classList.toggle("vq-picked", frame.life?.job === job.job);
      token.style.setProperty("--grace", job.grace ?? 0);
      const grace =
        job.grace === null
          ? "past its grace"
          : `${Math.round(job.grace * FAIL_GRACE)} s of grace left`;
      token.title = `${job.job}: ${job.state}, ${grace}`;
      if (onPick) token.setAttribute("aria-label", token.title);
    }
    const { shut } = frame;
    for (const gate of root.querySelectorAll(".vq-gate")) {
      gate.classList.toggle(
        "vq-shut",
        shut.some((step) => gateOf(step) === gate),
      );
    }
    write(parts.revert, shut.map((step) => `${step.job} reverted: ${step.revert}`).join(" · "));
  }

  function draw(frame) {
    const onward = last?.provider === frame.provider && frame.at >= last.at;
    const moving = onward && !calm.matches && !frame.racing && frame !== last;
    const seen = last?.steps.at(-1)?.serial ?? -1;
    const duration = Math.min(performance.now() - drawnAt, 400);
    if (!onward) clearTokens();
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
    for (const ending in ENDINGS) {
      write(parts[ending].lastChild, number(frame.ended[ending]));
      parts[ending].classList.toggle("vq-none", !frame.ended[ending]);
    }
    drawLife(parts, frame.life, onPick);
    moveTokens(frame, moving ? frame.steps.filter((step) => step.serial > seen) : [], moving);
    last = frame;
    drawnAt = performance.now();
  }

  const size = new ResizeObserver(() => last && draw(last));
  size.observe(root);
  return { draw, close: () => size.disconnect() };
}
