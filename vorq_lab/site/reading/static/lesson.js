// One visit to one page: draws its recording, runs its cells in Python, and works its buttons.
import { make } from "../../../stage/dom.js";
import { Memory } from "./memory.js";
import { Model } from "./model.js";
import { python } from "./python.js";
import { draw, takeDown } from "./views.js";

const OFFER_STOP_MS = 5000;
let visits = 0;

async function fetchFilms(name) {
  const response = await fetch(`${encodeURIComponent(name)}.film`);
  return new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function fitHeight(box) {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + 4}px`;
}

export class Lesson {
  constructor(main) {
    this.data = JSON.parse(main.querySelector("#data").textContent);
    this.visit = ++visits;
    this.memory = new Memory(encodeURIComponent(this.data.name));
    this.models = new Map();
    this.turn = new Promise((resolve) => (this.begin = resolve)); // Cells run one after another.

    const { name, filmed, widgets, scripts, frameSeconds } = this.data;
    this.films = filmed ? fetchFilms(name).catch(() => ({})) : Promise.resolve({});
    for (const [name, traits] of Object.entries(widgets)) {
      const model = this.addModel(name, { ...traits, _esm: scripts[traits._esm] });
      model.frameMs = 1000 * frameSeconds;
      if (!model.touched) model.film = this.films.then((films) => films[name] ?? []);
    }
    this.cells = [...main.querySelectorAll("[data-cell]")].map((node) => this.addCell(node));
    this.drawn = Promise.all(this.cells.flatMap((cell) => cell.views));
    for (const cell of this.cells.filter((cell) => !cell.waits)) this.run(cell, !cell.recorded);
  }

  async start() {
    await python.ready();
    if (this.closed) return;
    python.send({ do: "open", visit: this.visit, seed: this.memory.kept.seed });
    this.begin();
  }

  addModel(name, traits, afresh = false) {
    const [cell, place] = name.split("."), { widgets } = this.memory.kept;
    const { edition, cells } = this.data, key = cell in cells && `${cells[cell].key}.${place}`;
    if (afresh || widgets[key]?.edition !== edition) delete widgets[key];
    const keep = (kept) => {
      if (!key) return;
      widgets[key] = { ...kept, edition };
      this.memory.save();
    };
    this.models.get(name)?.close();
    this.models.set(name, new Model(name, traits, { kept: widgets[key], keep }));
    return this.models.get(name);
  }

  addCell(node) {
    const part = (selector) => node.querySelector(selector), number = +node.dataset.cell;
    const cell = { ...this.data.cells[number], number, views: [], result: part(".result"), box: part("textarea") };
    if (cell.box) this.addExercise(cell, part(".restore"));
    else this.drawWidgets(cell);
    if (!cell.recorded && !cell.waits) {
      cell.result.append(make("p", "placeholder", "This part is yours alone, so it appears once Python has started."));
      python.setWaiting(cell, true);
    }
    const button = part(".run"), stop = part(".stop");
    if (!button) return cell;

    stop.onclick = python.restart;
    button.onclick = async () => {
      if (cell.changed) return;
      cell.changed = true;
      node.setAttribute("aria-busy", true);
      python.setWaiting(cell, !this.cells.every((each) => each.waits || each.ran));
      let slow;
      this.turn.then(() => {
        python.setWaiting(cell, false);
        slow = setTimeout(() => (stop.hidden = false), OFFER_STOP_MS);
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
    const { cells } = this.memory.kept, { box, result, key } = cell, untouched = result.innerHTML;
    const fill = ({ source = cell.source, html = untouched } = {}) => {
      box.value = source;
      this.showResult(cell, html);
      fitHeight(box);
    };
    cell.keep = (more) => {
      cells[key] = { ...cells[key], ...more };
      this.memory.save();
    };
    box.oninput = () => {
      // The last verdict was of other code.
      result.classList.add("outdated");
      cell.keep({ source: box.value, html: "" });
      fitHeight(box);
    };
    restore.onclick = () => {
      delete cells[key];
      this.memory.save();
      fill();
    };
    fill(cells[key]);
  }

  /** Runs a cell in its turn. Unless it `replaces` the recording, only its widgets go live. */
  run(cell, replaces) {
    const source = cell.box?.value ?? cell.source;
    return (this.turn = this.turn.then(async () => {
      if (this.closed) return;
      const answer = new Promise((resolve) => (this.onRun = resolve));
      this.running = cell;
      python.send({ do: "run", cell: cell.number, source });
      const { html, failed } = await answer;
      this.running = null;
      if (replaces || failed) this.showResult(cell, html);
      if (cell.box?.value === source) cell.keep({ source, html });
      cell.ran = true;
      python.setWaiting(cell, false);
      // A later cell may read a panel's settings, so it waits until they are the reader's.
      const own = [...this.models.values()].filter(({ name, latest }) => latest && name.startsWith(`${cell.number}.`));
      await Promise.all(own.map((model) => model.resume()));
    }));
  }

  showResult(cell, html) {
    cell.views.forEach(takeDown);
    cell.result.classList.remove("outdated");
    cell.result.innerHTML = html;
    this.drawWidgets(cell);
  }

  drawWidgets(cell) {
    const find = (name) => this.models.get(name);
    const nodes = [...cell.result.querySelectorAll("[data-widget]")].filter((node) => find(node.dataset.widget));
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
    const model = this.addModel(name, { ...traits }, !takesOver);
    model.opened(traits);
    model.live = !model.touched; // It has nothing to catch up with.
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
