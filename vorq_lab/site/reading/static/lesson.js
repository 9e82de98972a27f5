// One visit to one page: draws its recording, runs its cells in Python, and works its buttons.
import { all, make } from "../../../stage/dom.js";
import { atOnce, heirs, originOf, upgraded } from "./kept.js";
import { Memory, takeOverLessonForms } from "./memory.js";
import { Model } from "./model.js";
import { notify } from "./notices.js";
import { python } from "./python.js";
import { veilUntilGuessed } from "./veil.js";
import { draw, takeDown } from "./views.js";

const OFFER_STOP_MS = 5000;
let visits = 0;

/** Each seed in a link has a memory of its own, so that a friend's week does not replace yours. */
function addressOf(name) {
  const seed = new URLSearchParams(location.search).get("seed");
  const { pathname } = new URL(encodeURIComponent(name), location.href);
  return seed ? `${pathname}?seed=${seed}` : pathname;
}

const memoryOf = (name) =>
  new Memory(
    addressOf(name),
    () => localStorage,
    () => notify("unkept"),
  );

async function fetchFilms(name, build) {
  const response = await fetch(`${encodeURIComponent(name)}.film?v=${build}`);
  return new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** A panel that a button has made again may have kept its sliders, which a reload must keep too. */
function inheritChanges(model) {
  const earlier = model.replaced;
  model.replaced = null;
  if (!earlier?.touched || originOf(earlier.get("state")) !== model.origin) return;
  const changes = atOnce(earlier.changes.filter((change) => change.value !== undefined));
  Object.assign(model, { origin: earlier.origin, changes, changedAt: Date.now(), touched: true });
  model.remember();
}

function fitHeight(box) {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + 4}px`;
}

export class Lesson {
  constructor(main) {
    this.data = JSON.parse(main.querySelector("#data").textContent);
    this.visit = ++visits;
    this.memory = memoryOf(this.data.name);
    this.models = new Map();
    this.turn = new Promise((resolve) => {
      this.begin = resolve; // Cells run one after another.
    });
    this.carryOver();

    const { name, build, filmed, widgets, scripts, frameSeconds } = this.data;
    this.films = filmed ? fetchFilms(name, build).catch(() => ({})) : Promise.resolve({});
    for (const [name, traits] of Object.entries(widgets)) {
      const model = this.addModel(name, { ...traits, _esm: scripts[traits._esm] });
      model.frameMs = 1000 * frameSeconds;
      if (!model.touched) model.film = this.films.then((films) => films[name] ?? []);
    }
    this.cells = all(main, "[data-cell]").map((node) => this.addCell(node));
    this.drawn = Promise.all(this.cells.flatMap((cell) => cell.views));
    const guess = [...this.models.values()].find((model) => model.replies);
    if (guess) this.drawn.then(() => veilUntilGuessed(main, guess));
    for (const cell of this.cells.filter((cell) => !cell.waits)) this.run(cell, !cell.recorded);
  }

  async start() {
    await python.ready(this.data.build);
    if (this.closed) return;
    python.open({ visit: this.visit, seed: this.memory.kept.seed });
    this.begin(null);
  }

  /** Returns the key under which a widget is kept, if a cell makes it. */
  keyOf(name) {
    const [cell, place] = name.split(".");
    return cell in this.data.cells && `${this.data.cells[cell].key}.${place}`;
  }

  carryOver() {
    const { widgets } = this.memory.kept;
    const drawn = Object.entries(this.data.widgets).filter(([, traits]) => traits.state);
    const states = Object.fromEntries(drawn.map(([name, { state }]) => [this.keyOf(name), state]));
    const older = Object.entries(widgets).filter(
      ([key, kept]) => key in states || kept.edition !== this.data.edition,
    );
    for (const [old, heir] of heirs(Object.fromEntries(older), states)) {
      this.memory.keep("widgets", heir, widgets[old]);
      this.memory.keep("widgets", old, undefined);
    }
    const bench = Object.keys(states).find((key) => states[key].saved);
    if (this.data.name === "workbench") takeOverLessonForms(this.memory, bench, memoryOf);
  }

  addModel(name, traits, afresh = false) {
    const { edition } = this.data;
    const key = this.keyOf(name);
    const keep = (kept) => key && this.memory.keep("widgets", key, kept && { ...kept, edition });
    if (afresh) keep(undefined);
    let kept = this.memory.kept.widgets[key];
    if (kept && kept.edition !== edition) kept = traits.state && upgraded(kept, traits.state);
    this.models.get(name)?.close();
    this.models.set(name, new Model(name, traits, { kept, keep }));
    return this.models.get(name);
  }

  addCell(node) {
    const part = (selector) => node.querySelector(selector);
    const number = +node.dataset.cell;
    const cell = {
      ...this.data.cells[number],
      number,
      views: [],
      result: part(".result"),
      box: part("textarea"),
    };
    if (cell.box) this.addExercise(cell, part(".restore"));
    else this.drawWidgets(cell);
    if (!cell.recorded && !cell.waits) {
      cell.result.append(
        make(
          "p",
          "placeholder",
          "This part is yours alone, so it appears once Python has started.",
        ),
      );
      python.setWaiting(cell, true);
    }
    const button = part(".run");
    const stop = part(".stop");
    if (!button) return cell;

    stop.onclick = python.restart;
    button.onclick = async () => {
      if (cell.changed) return;
      cell.changed = true;
      node.setAttribute("aria-busy", "true");
      python.setWaiting(cell, !this.cells.every((each) => each.waits || each.ran));
      let slow;
      this.turn.then(() => {
        python.setWaiting(cell, false);
        slow = setTimeout(() => stop.removeAttribute("hidden"), OFFER_STOP_MS);
      });
      await this.run(cell, true);
      clearTimeout(slow);
      stop.hidden = true;
      cell.changed = false;
      node.removeAttribute("aria-busy");
    };
    return cell;
  }

  addExercise(cell, restore) {
    const { cells } = this.memory.kept;
    const { box, result, key } = cell;
    const untouched = result.innerHTML;
    const fill = ({ source = cell.source, html = untouched } = {}) => {
      box.value = source;
      this.showResult(cell, html);
      fitHeight(box);
    };
    cell.keep = (more) => {
      this.memory.keep("cells", key, { ...cells[key], ...more, changedAt: Date.now() });
    };
    box.oninput = () => {
      // The last verdict was of other code.
      result.classList.add("outdated");
      cell.keep({ source: box.value, html: "" });
      fitHeight(box);
    };
    const fold = box.closest("details");
    fold?.addEventListener("toggle", () => fitHeight(box));
    if (fold && cells[key]) fold.open = true;
    restore.onclick = () => {
      this.memory.keep("cells", key, undefined);
      fill();
    };
    fill(cells[key]);
  }

  /** Runs a cell in its turn. Unless it `replaces` the recording, only its widgets go live. */
  run(cell, replaces) {
    const source = cell.box?.value ?? cell.source;
    this.turn = this.turn.then(async () => {
      if (this.closed) return;
      const answer = new Promise((resolve) => {
        this.onRun = resolve;
      });
      this.running = cell;
      python.send({ do: "run", cell: cell.number, source });
      const { html, failed } = await answer;
      this.running = null;
      if (replaces || failed) this.showResult(cell, html);
      if (cell.box?.value === source) cell.keep({ source, html });
      cell.ran = true;
      python.setWaiting(cell, false);
      // A later cell may read a panel's settings, so it waits until they are the reader's.
      const own = [...this.models.values()].filter(
        ({ name, latest }) => latest && name.startsWith(`${cell.number}.`),
      );
      await Promise.all(own.map((model) => model.resume()));
      own.forEach(inheritChanges);
    });
    return this.turn;
  }

  showResult(cell, html) {
    cell.views.forEach(takeDown);
    cell.result.classList.remove("outdated");
    cell.result.innerHTML = html;
    this.drawWidgets(cell);
  }

  drawWidgets(cell) {
    const find = (name) => this.models.get(name);
    const nodes = all(cell.result, "[data-widget]").filter((node) => find(node.dataset.widget));
    cell.views = nodes.map((node) => draw(node, find(node.dataset.widget), find));
  }

  receive(message, files) {
    if (message.visit !== this.visit) return;
    const model = this.models.get(message.widget);
    if (message.did === "run") this.onRun(message);
    if (message.did === "open") this.opened(message.widget, message.traits);
    if (message.did === "update") model.updated(message.traits);
    if (message.did === "resume") model.onResumed();
    if (message.did === "send") model.emit("msg:custom", message.content, files);
  }

  opened(name, traits) {
    const cell = this.running;
    const takesOver = name.startsWith(`${cell?.number}.`) && !cell.ran && !cell.waits;
    if (takesOver && this.models.has(name)) return this.models.get(name).opened(traits);
    const earlier = this.models.get(name);
    const model = this.addModel(name, { ...traits }, !takesOver);
    model.opened(traits);
    model.live = !model.touched; // It has nothing to catch up with.
    model.replaced = earlier;
  }

  remember() {
    for (const model of this.models.values()) model.remember();
  }

  close() {
    this.remember();
    this.closed = true;
    for (const model of this.models.values()) model.close();
    for (const cell of this.cells) cell.views.forEach(takeDown);
    python.stopWaiting();
  }
}
