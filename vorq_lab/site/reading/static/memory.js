// What a reader has done on one page, kept in this browser. It never holds a file that they brought.
const MEMORY_VERSION = 1;

export class Memory {
  constructor(page) {
    this.key = `vorq-lab ${MEMORY_VERSION} ${new URL(page, location).pathname}`;
    this.kept = { seed: Math.floor(Math.random() * 2 ** 32), cells: {}, widgets: {} };
    this.attempt(() => Object.assign(this.kept, JSON.parse(localStorage.getItem(this.key))));
  }

  save() {
    if (!this.forgotten) this.attempt(() => localStorage.setItem(this.key, JSON.stringify(this.kept)));
  }

  forget() {
    this.forgotten = true;
    this.attempt(() => localStorage.removeItem(this.key));
  }

  // A browser may refuse to store anything. The page then works, but keeps nothing.
  attempt(step) {
    try {
      step();
    } catch (error) {
      console.warn(error);
    }
  }
}
