// The parts of the stage that stand still. They read left to right, as a job travels.
import { all, make, refill, write } from "../dom.js";
import { MAX_REPUTATION, PENALTY } from "../rules.js";
import { resize, shortName, sum } from "./seats.js";

const STATES = ["running", "held", "backing off", "waiting", "dropped", "overdue"];
export const ENDINGS = {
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
const MOST_CELLS = 400;
const MOST_ORDERS = 12;
const MOST_NAMED = 40;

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

const number = (n) => n.toLocaleString("en");

/** Fills `root` with the parts, and returns them by name. */
export function buildParts(root, gates) {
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
  return parts;
}

export function drawStanding(parts, frame) {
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
  resize(parts.book, Math.min(frame.orders ?? Infinity, MOST_ORDERS));
  write(parts.orders, frame.orders === null ? "no end" : `${number(frame.orders)} open`);
}

function unfilled(slot, usable, asked) {
  if (slot < usable) return "empty";
  return slot < asked ? "locked" : "spare";
}

export function drawSlots(parts, frame, seated) {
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
  resize(parts.cells, count);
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

export function drawLimits(parts, frame, slide) {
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

export function drawBackend(parts, frame) {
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

export function drawLife(parts, life, onPick) {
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

export function drawEndings(parts, frame) {
  for (const ending in ENDINGS) {
    write(parts[ending].lastChild, number(frame.ended[ending]));
    parts[ending].classList.toggle("vq-none", !frame.ended[ending]);
  }
}
