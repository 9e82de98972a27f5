// What a reader has done on one page, kept in this browser. It never holds a file that they brought.
import { isLessonForm, requestsOf } from "./kept.js";

const MEMORY_VERSION = 1;
const PAGES_WITH_FORMS = ["08_day_batch", "09_sizing", "12_morning_after", "13_going_live"];

export class Memory {
  /** `storage` returns localStorage. A browser may refuse it, and `onRefusal` then hears of that. */
  constructor(address, storage, onRefusal) {
    this.key = `vorq-lab ${MEMORY_VERSION} ${address}`;
    this.storage = storage;
    this.onRefusal = onRefusal;
    this.forgotten = false;
    this.kept = { seed: Math.floor(Math.random() * 2 ** 32), cells: {}, widgets: {} };
    this.kept = this.stored();
  }

  stored() {
    const text = this.attempt((storage) => storage.getItem(this.key));
    try {
      return { ...this.kept, cells: {}, widgets: {}, ...JSON.parse(text ?? "{}") };
    } catch {
      return this.kept;
    }
  }

  /**
   * Keeps one of the page's `cells` or `widgets`, or drops it. The page may be open in another tab,
   * so the rest stays as it is stored, and so does this one if the reader has changed it since.
   */
  keep(kind, key, value) {
    this.kept[kind][key] = value;
    if (!value) delete this.kept[kind][key];
    const stored = this.stored();
    const isOutdated = value && (value.changedAt ?? 0) < stored[kind][key]?.changedAt;
    if (this.forgotten || isOutdated) return;
    stored[kind][key] = value;
    this.attempt((storage) => storage.setItem(this.key, JSON.stringify(stored)));
  }

  forget() {
    this.forgotten = true;
    this.attempt((storage) => storage.removeItem(this.key));
  }

  attempt(step) {
    try {
      return step(this.storage());
    } catch {
      this.onRefusal();
    }
  }
}

/** Moves what was set in the lessons' forms to the workbench, which is kept under `key`. */
export function takeOverLessonForms(workbench, key, memoryOf) {
  if (workbench.kept.widgets[key]) return;
  const forms = PAGES_WITH_FORMS.flatMap((page) => {
    const memory = memoryOf(page);
    const own = Object.entries(memory.kept.widgets).filter(([, kept]) => isLessonForm(kept));
    return own.map(([key, kept]) => ({ lesson: Number.parseInt(page, 10), memory, key, kept }));
  });
  const changes = forms.flatMap(({ lesson, kept }) =>
    requestsOf(kept).map(({ label, value, serial }) => ({ lesson, label, value, serial })),
  );
  if (!changes.length) return;
  const saved = { version: 0, changes };
  workbench.keep("widgets", key, { changes: [], pending: [], state: { saved } });
  if (!workbench.stored().widgets[key]) return; // The browser has refused it.
  for (const form of forms) form.memory.keep("widgets", form.key, undefined);
}
