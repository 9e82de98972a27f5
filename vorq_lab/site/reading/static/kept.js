// What a reload restores. A widget is kept as where it began and the changes made since, which
// Python makes again. Nothing here needs a page.

const DRAG_MS = 1000;

export const isPanel = (state) => Boolean(state?.stage);
export const isPlaying = (state) => state?.play === "Pause";
export const timeOf = (state) => state.now ?? 0;
const hasValue = (request) => request.value !== undefined;

/** Changes make sense only on the settings that they were made to. */
export function originOf(state) {
  const settings = state?.controls?.map(({ label, text }) => [label, text]);
  return JSON.stringify([settings, state?.question]);
}

/** Returns a request as a change that is safe to make again, if it is one. */
export function asChange(request, state) {
  if (request.role === "check") return null;
  if (!isPanel(state)) return hasValue(request) ? request : null; // A form's button may send or save.
  if (request.do === "play" && state.play === "Replay") return { do: "reset", at: 0 };
  if (!["set", "reset", "speed"].includes(request.do)) return null;
  return { ...request, at: timeOf(state), from: originOf(state) };
}

/** Adds a change. Of one drag, only the last value is kept. */
export function withChange(changes, change) {
  const last = changes.at(-1);
  const sameSlider = change.label && hasValue(change) && last?.label === change.label;
  if (!sameSlider || change.serial - last.serial >= DRAG_MS) return [...changes, change];
  return [...changes.slice(0, -1), { ...change, from: last.from }];
}

/**
 * Returns the changes that a widget still needs if it now begins at `origin`. After a hand-in, a
 * panel begins part of the way through them. From a start that they never passed, none applies.
 */
export function changesFrom(origin, kept) {
  if (origin === kept.origin) return kept.changes;
  const first = kept.changes.findLastIndex((change) => change.from === origin);
  return first < 0 ? [] : atOnce(kept.changes.slice(first));
}

export const atOnce = (changes) => changes.map((change) => ({ ...change, at: 0 }));

export const requestsOf = (kept) => [...kept.changes, ...kept.pending];

/** Whether it is one of the forms of release 0.2.0 that are now the workbench. */
export function isLessonForm({ state }) {
  const takesFiles = state?.controls?.some(({ kind }) => kind === "files");
  return Boolean(takesFiles) && !isPanel(state) && !("saved" in state);
}

function likeness(kept, state) {
  if (kept.origin === originOf(state)) return Infinity;
  const labels = new Set(state?.controls?.map(({ label }) => label));
  return requestsOf(kept).filter(({ label }) => labels.has(label)).length;
}

/**
 * An upgrade may have changed the cell by which a widget was kept. Returns pairs of such a key and
 * the key of the widget most like it. `states` has the page's widgets by their keys.
 */
export function heirs(widgets, states) {
  const vacant = new Set(Object.keys(states).filter((key) => !widgets[key]));
  const pairs = [];
  for (const [key, kept] of Object.entries(widgets)) {
    if (key in states || isLessonForm(kept)) continue;
    const [best] = [...vacant].sort(
      (a, b) => likeness(kept, states[b]) - likeness(kept, states[a]),
    );
    if (!best || !likeness(kept, states[best])) continue;
    vacant.delete(best);
    pairs.push([key, best]);
  }
  return pairs;
}

/** Another edition's picture cannot be drawn, but the reader's changes and goals still stand. */
export function upgraded(kept, state) {
  const reached = (kept.state?.goals ?? []).filter((goal) => goal.reached).map((goal) => goal.text);
  const goals = state.goals?.map((goal) => ({ ...goal, reached: reached.includes(goal.text) }));
  const safe = (request) => asChange(request, state);
  return {
    ...kept,
    origin: originOf(state),
    changes: kept.changes.filter(safe),
    pending: kept.pending.filter(safe),
    state: { ...state, goals, saved: kept.state?.saved ?? state.saved },
    behind: true,
  };
}
