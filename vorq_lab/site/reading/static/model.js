// Stands between a widget's script and Python, with the part of anywidget's model that scripts use.
//
// Until Python has caught up, a panel plays its film, and the reader's requests wait. Then Python
// is told to resume: to make the changes of earlier visits again, and to go on from what is on show.
import { python } from "./python.js";

const DRAG_MS = 1000;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

const isPanel = (state) => Boolean(state?.stage);
const isPlaying = (state) => state?.play === "Pause";
const timeOf = (state) => state.chart?.now ?? 0;
// Changes make sense only on the settings that they were made to.
const originOf = (state) => JSON.stringify([state?.controls?.map(({ label, text }) => [label, text]), state?.question]);

/** Returns a request as a change that is safe to make again, if it is one. */
function asChange(request, state) {
  if (!isPanel(state)) return "value" in request ? request : null; // A form's button may send or save.
  if (request.do === "play" && state.play === "Replay") return { do: "reset", at: 0 };
  return ["set", "reset", "speed"].includes(request.do) ? { ...request, at: timeOf(state) } : null;
}

export class Model {
  /** `kept` is what an earlier visit left, and `keep` stores what this one leaves. */
  constructor(name, traits, { kept, keep }) {
    Object.assign(this, { name, traits, keep, listeners: [], film: [], live: false, latest: null });
    this.origin = kept?.origin ?? originOf(traits.state);
    this.changes = kept?.changes ?? [];
    this.pending = (kept?.pending ?? []).map((request) => ({ request }));
    this.touched = Boolean(kept);
    if (kept) traits.state = kept.state;
    if (calm.matches && isPlaying(traits.state)) traits.state = { ...traits.state, play: "Play" };
    if (this.pending.length) this.wait();
  }

  get changed() {
    return this.pending.length > 0;
  }

  get(trait) {
    return this.traits[trait];
  }

  on(event, listener) {
    this.listeners.push([event, listener]);
  }

  emit(event, ...details) {
    for (const [heard, listener] of this.listeners) if (heard === event) listener(...details);
  }

  show(traits) {
    Object.assign(this.traits, traits);
    for (const trait in traits) this.emit(`change:${trait}`);
  }

  send(request, _callbacks, files) {
    const { state } = this.traits;
    if (files) {
      this.remember();
      this.holdsFiles = true; // What it shows from now on comes from those files.
    }
    if (this.live) return this.pass(request, files);
    if (request.do === "painted") return this.playFilm();
    if (request.do === "hover") return;
    if (request.do === "play" && state.play !== "Replay" && !this.resuming) {
      python.setWaiting(this, this.changed);
      const play = isPlaying(state) ? "Play" : "Pause";
      return this.show({ state: { ...state, play, answered: this.changed ? state.answered : request.serial } });
    }
    this.pending.push({ request, files });
    this.touched = true;
    this.remember();
    this.wait();
  }

  pass(request, files) {
    python.send({ do: "request", widget: this.name, request }, files);
    const change = request.do && !this.holdsFiles && asChange(request, this.traits.state);
    if (!change) return;
    const last = this.changes.at(-1);
    const dragged = change.label && "value" in change && last?.label === change.label;
    if (dragged && change.serial - last.serial < DRAG_MS) this.changes.pop();
    this.changes.push(change);
    this.touched = true;
    this.remember();
  }

  wait() {
    python.setWaiting(this, true);
  }

  /** Each frame of a film holds what has changed since the last. */
  async playFilm() {
    if (this.turning || this.resuming || !isPlaying(this.traits.state)) return;
    this.turning = true;
    const [frames] = await Promise.all([this.film, new Promise((done) => setTimeout(done, this.frameMs))]);
    this.turning = false;
    if (this.closed || this.live || this.resuming || !isPlaying(this.traits.state)) return;
    if (frames.length) this.show({ state: { ...this.traits.state, ...frames.shift() } });
    else this.wait();
  }

  opened(traits) {
    this.latest = traits;
  }

  updated(traits) {
    if (this.live) this.show(traits);
    else Object.assign(this.latest, traits);
  }

  /** Its cell has run. Resolves once Python has also been sent the reader's waiting requests. */
  async resume() {
    if (this.live) {
      this.origin = originOf(this.traits.state);
      return;
    }
    const { state } = this.traits, origin = originOf(this.latest.state);
    const sameStart = origin === this.origin;
    if (!sameStart) this.changes = [];
    this.origin = origin;
    this.resuming = true;
    const request = (this.touched || isPanel(state)) && {
      do: "resume",
      changes: this.changes,
      goals: state.goals,
      at: sameStart && isPanel(state) ? timeOf(state) : 0,
      playing: isPlaying(state),
    };
    python.send({ do: "resume", widget: this.name, request });
    await new Promise((resolve) => (this.onResumed = resolve));
    if (this.closed) return;

    this.live = true;
    const same = ([trait, value]) => JSON.stringify(value) === JSON.stringify(this.traits[trait]);
    const differing = Object.entries(this.latest).filter((entry) => entry[0] === "state" || !same(entry));
    this.show(Object.fromEntries(differing));
    for (const { request, files } of this.pending.splice(0)) this.pass(request, files);
    python.setWaiting(this, false);
  }

  remember() {
    const { state } = this.traits;
    if (!state || this.holdsFiles) return;
    if (!this.touched && !state.goals?.some((goal) => goal.reached)) return;
    const pending = this.pending.map(({ request }) => request).filter((request) => asChange(request, state));
    this.keep({ origin: this.origin, changes: this.changes, pending, state });
  }

  close() {
    this.closed = true;
    python.setWaiting(this, false);
  }
}
