// What a reader has done on one page, kept in this browser. It never holds a file that they brought.
const MEMORY_VERSION = 1;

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
