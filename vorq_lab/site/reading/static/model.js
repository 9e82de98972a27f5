// Stands between a widget's script and Python, with the part of anywidget's model that scripts use.
//
// Until Python has caught up, a panel plays its film, and the reader's requests wait. Then Python
// is told to resume: to make the changes of earlier visits again, and to go on from what is on show.
import { asChange, changesFrom, isPanel, isPlaying, originOf, timeOf, withChange } from "./kept.js";
import { python } from "./python.js";

const calm = matchMedia("(prefers-reduced-motion: reduce)");
const pause = (ms) => new Promise((done) => setTimeout(done, ms));

export class Model {
  listeners = [];
  /** @type {Promise<object[]> | object[]} */
  film = [];
  frameMs = 0;
  live = false;
  replaced = null; // The model that had its name before.
  latest = null; // What Python shows, while the page still shows something else.

  /** `kept` is what an earlier visit left, and `keep` stores what this one leaves. */
  constructor(name, traits, { kept, keep }) {
    this.name = name;
    this.traits = traits;
    this.keep = keep;
    this.replies = traits.replies; // A guess is answered from the recording, with no wait.
    this.origin = kept?.origin ?? originOf(traits.state);
    this.changes = kept?.changes ?? [];
    this.changedAt = kept?.changedAt ?? 0;
    this.pending = (kept?.pending ?? []).map((request) => ({ request }));
    this.touched = Boolean(kept);
    if (kept) traits.state = kept.state;
    if (calm.matches && isPlaying(traits.state)) traits.state = { ...traits.state, play: "Play" };
    if (this.replies) this.showReply([...this.changes, ...(kept?.pending ?? [])][0]);
    else if (this.pending.length || kept?.behind) this.wait();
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

  showReply(request) {
    const state = this.replies[request?.value];
    if (state) this.show({ state });
  }

  send(request, _callbacks, files) {
    const { state } = this.traits;
    if (files) {
      this.remember();
      this.holdsFiles = true; // What it shows from now on comes from those files.
    }
    if (this.replies) this.showReply(request);
    if (request.serial && request.do !== "hover") this.changedAt = Date.now();
    if (this.live) return this.pass(request, files);
    if (request.do === "painted") return this.playFilm();
    if (request.do === "hover" || request.do === "look") return;
    if (request.do === "play" && state.play !== "Replay" && !this.resuming) {
      python.setWaiting(this, this.changed);
      const play = isPlaying(state) ? "Play" : "Pause";
      const answered = this.changed ? state.answered : request.serial;
      return this.show({ state: { ...state, play, answered } });
    }
    this.pending.push({ request, files });
    this.touched = true;
    this.remember();
    if (!this.replies) this.wait();
  }

  pass(request, files) {
    python.send({ do: "request", widget: this.name, request }, files);
    const { state } = this.traits;
    if (!request.serial) return;
    if (state.saved) this.touched = true;
    const change = !state.saved && !this.holdsFiles && asChange(request, state);
    if (!change) return;
    this.changes = withChange(this.changes, change);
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
    const [frames] = await Promise.all([this.film, pause(this.frameMs)]);
    this.turning = false;
    if (this.closed || this.live || this.resuming || !isPlaying(this.traits.state)) return;
    if (frames.length) this.show({ state: { ...this.traits.state, ...frames.shift() } });
    else this.wait();
  }

  opened(traits) {
    this.latest = traits;
  }

  updated(traits) {
    if (!this.live) Object.assign(this.latest, traits);
    else if (!this.replies) this.show(traits);
    if (this.live && traits.state?.saved) this.remember();
  }

  /** Its cell has run. Resolves once Python has also been sent the reader's waiting requests. */
  async resume() {
    if (this.live) {
      this.origin = originOf(this.traits.state);
      return;
    }
    const { state } = this.traits;
    const origin = originOf(this.latest.state);
    const sameStart = origin === this.origin;
    this.changes = changesFrom(origin, this);
    this.origin = origin;
    this.resuming = true;
    const request = (this.touched || isPanel(state)) && {
      do: "resume",
      changes: this.changes,
      saved: state.saved,
      reply: state.reply,
      goals: state.goals,
      at: sameStart && isPanel(state) ? timeOf(state) : 0,
      playing: isPlaying(state),
    };
    python.send({ do: "resume", widget: this.name, request });
    await new Promise((resolve) => {
      this.onResumed = resolve;
    });
    if (this.closed) return;

    this.live = true;
    const isNews = ([trait, value]) =>
      trait === "state" || JSON.stringify(value) !== JSON.stringify(this.traits[trait]);
    this.updated(Object.fromEntries(Object.entries(this.latest).filter(isNews)));
    for (const { request, files } of this.pending.splice(0)) this.pass(request, files);
    python.setWaiting(this, false);
  }

  remember() {
    let { state } = this.traits;
    // A form that says what of it may be `saved` is kept even once it has been given files.
    if (!state || (this.holdsFiles && !state.saved)) return;
    if (!this.touched && !state.goals?.some((goal) => goal.reached)) return;
    if (state.saved) state = { ...state, reply: {}, below: "" };
    const waiting = this.pending.filter(({ request, files }) => !files && asChange(request, state));
    const pending = waiting.map(({ request }) => request);
    const { origin, changes, changedAt } = this;
    this.keep({ origin, changes, changedAt, pending, state });
  }

  close() {
    this.closed = true;
    python.setWaiting(this, false);
  }
}
