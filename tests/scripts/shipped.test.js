import assert from "node:assert/strict";
import test from "node:test";
import { fingerprint, isOldAndUnedited } from "../../vorq_lab/site/pages/shipped.js";

const notebook = (source, stamp) => ({
  cells: [{ source }],
  metadata: { vorq_lab_shipped: stamp },
});

test("a fingerprint is the standard CRC-32, however a cell's lines are stored", () => {
  assert.equal(fingerprint(notebook("123456789")), 0xcbf43926);
  assert.equal(fingerprint(notebook(["1234", "56789"])), 0xcbf43926);
});

test("only a copy that is old, and was never edited, is replaced", () => {
  const [old, current] = ["old", "new"].map((source) => fingerprint(notebook(source)));
  assert.ok(isOldAndUnedited(notebook("old", old), current, []));
  assert.ok(isOldAndUnedited(notebook("old"), current, [old]));
  assert.ok(!isOldAndUnedited(notebook("old, and mine", old), current, [old]));
  assert.ok(!isOldAndUnedited(notebook("new", current), current, []));
});
