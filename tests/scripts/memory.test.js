import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { heirs, upgraded } from "../../vorq_lab/site/reading/static/kept.js";
import { Memory, takeOverLessonForms } from "../../vorq_lab/site/reading/static/memory.js";

function browser(stored = {}) {
  const items = new Map(Object.entries(stored));
  const storage = {
    getItem: (key) => items.get(key),
    setItem: (key, text) => items.set(key, text),
  };
  return (page = "01") => new Memory(`/read/${page}`, () => storage, assert.fail);
}

test("two tabs keep each other's answers, and the later change to one answer stands", () => {
  const openTab = browser();
  const [first, second] = [openTab(), openTab()];
  first.keep("widgets", "guess", { changedAt: 1 });
  first.keep("widgets", "panel", { changedAt: 2, tab: 1 });
  second.keep("widgets", "panel", { changedAt: 3, tab: 2 });
  first.keep("widgets", "panel", { changedAt: 2, tab: 1 }); // As it closes.
  const { seed, widgets } = openTab().kept;
  assert.deepEqual(widgets, { guess: { changedAt: 1 }, panel: { changedAt: 3, tab: 2 } });
  assert.equal(seed, first.kept.seed);
});

test("what 0.2.0 stored is read whole, and a damaged text is no obstacle", () => {
  const kept = { seed: 7, cells: { a: { source: "1" } }, widgets: { "b.0": { changes: [] } } };
  assert.deepEqual(browser({ "vorq-lab 1 /read/01": JSON.stringify(kept) })().kept, kept);
  assert.deepEqual(browser({ "vorq-lab 1 /read/01": "{" })().kept.cells, {});
});

test("a browser that keeps nothing is reported, and the page still works", (t) => {
  const refused = t.mock.fn();
  const memory = new Memory("/read/01", () => assert.fail("blocked"), refused);
  memory.keep("cells", "a", { source: "1" });
  assert.ok(refused.mock.callCount() && memory.kept.cells.a);
});

const FORMS = JSON.parse(readFileSync(new URL("../site/lesson_forms_1.json", import.meta.url)));
const withTheForms = () =>
  browser(Object.fromEntries(Object.entries(FORMS).map(([k, v]) => [k, JSON.stringify(v)])));

test("what 0.2.0 kept of the lessons' forms moves to the workbench, once", () => {
  const open = withTheForms();
  takeOverLessonForms(open("workbench"), "bench", open);
  const { changes } = upgraded(open("workbench").kept.widgets.bench, { saved: {} }).state.saved;
  const made = Object.values(FORMS).flatMap(({ widgets }) => Object.values(widgets)[0].changes);
  assert.deepEqual(changes.map(({ serial }) => serial).sort(), made.map((c) => c.serial).sort());
  const { lesson, label, value } = changes.at(-1);
  assert.deepEqual([lesson, label, value], [13, "job label", "gpus"]);

  open("workbench").keep("widgets", "bench", undefined); // The reader starts over.
  takeOverLessonForms(open("workbench"), "bench", open);
  assert.deepEqual(open("workbench").kept.widgets, {});
});

test("until then, no panel of the lesson takes a form's settings for its own", () => {
  const panel = { stage: {}, controls: [{ label: "reputation", text: "200" }] };
  assert.deepEqual(heirs(withTheForms()("08_day_batch").kept.widgets, { panel }), []);
});
