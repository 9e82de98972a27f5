// What a reload restores.
import assert from "node:assert/strict";
import test from "node:test";
import {
  asChange,
  changesFrom,
  heirs,
  originOf,
  upgraded,
  withChange,
} from "../../vorq_lab/site/reading/static/kept.js";

const panel = (settings, more) => ({
  stage: {},
  now: 90,
  goals: [],
  controls: Object.entries(settings).map(([label, text]) => ({ label, text })),
  ...more,
});
const set = (label, value, serial = 0) => ({ do: "set", label, value, serial });

test("a panel's press is made again at its time, but a form's and a check are not", () => {
  assert.equal(asChange(set("Outage"), panel({})).at, 90);
  assert.equal(asChange(set("Send to the room"), { controls: [] }), null);
  assert.equal(asChange({ ...set("Check"), role: "check" }, panel({})), null);
  assert.equal(asChange({ do: "hover", value: 3 }, panel({})), null);
});

test("a drag keeps its last value, and each click counts", () => {
  const values = (...requests) => requests.reduce(withChange, []).map(({ value }) => value);
  assert.deepEqual(values(set("a", "1", 0), set("a", "2", 50), set("a", "3", 5000)), ["2", "3"]);
  assert.equal(values(set("Claim", undefined, 0), set("Claim", undefined, 50)).length, 2);
});

test("tuning after a hand-in is kept, unless the start was changed elsewhere", () => {
  const [first, handedIn, fromTheForm] = ["0", "2", "9"].map((retries) => panel({ retries }));
  const changes = [asChange(set("retries", "2"), first), asChange(set("retries", "4"), handedIn)];
  const from = (state) => changesFrom(originOf(state), { origin: originOf(first), changes });
  assert.deepEqual(from(first), changes);
  assert.deepEqual(
    from(handedIn).map(({ value, at }) => [value, at]),
    [["4", 0]],
  );
  assert.deepEqual(from(fromTheForm), []);
});

test("what an older page kept goes to the widget that is most like its own", () => {
  const guess = { question: "How many?" };
  const widgets = {
    oldGuess: { origin: originOf(guess), changes: [{ do: "answer", value: "4" }], pending: [] },
    oldPanel: { origin: "", changes: [set("request", "17"), set("ceiling", "3")], pending: [] },
    oldForm: { origin: "", changes: [set("seeds", "2")], pending: [] },
  };
  const states = {
    task: panel({ request: "0" }),
    twist: panel({ request: "4", ceiling: "16" }),
    guess,
  };
  assert.deepEqual(heirs(widgets, states), [
    ["oldGuess", "guess"],
    ["oldPanel", "twist"],
  ]);
});

test("an upgrade keeps the changes and the goals, and draws the new picture", () => {
  const goals = (reached) => [{ text: "Sink", reached }];
  const kept = { changes: [set("a", "1")], pending: [], state: { old: true, goals: goals(true) } };
  const { changes, state } = upgraded(kept, panel({ a: "0" }, { goals: goals(false) }));
  assert.deepEqual([changes, state.goals, state.old], [kept.changes, goals(true), undefined]);
});
