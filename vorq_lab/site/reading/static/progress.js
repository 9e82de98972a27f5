// Marks the lists of lessons with the reader's record, which progress/store.py keeps.
import { all, make, write } from "../../../stage/dom.js";
import { notify } from "./notices.js";

function readRecord() {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("vorq-lab");
    opening.onupgradeneeded = () => opening.result.createObjectStore("progress");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const found = opening.result.transaction("progress").objectStore("progress").get("record");
      found.onsuccess = () => resolve(found.result ?? "{}");
      opening.result.close();
    };
  });
}

async function recordOrNone() {
  const text = await readRecord().catch(() => notify("unkept"));
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {}; // Python sets it aside when it next looks.
  }
}

function standing({ exercises = {}, predictions = {} }, lesson) {
  if (exercises[lesson]?.solved) return "solved";
  return Object.hasOwn(exercises, lesson) || Object.hasOwn(predictions, lesson)
    ? "begun"
    : "not begun";
}

function mark(parent, state) {
  const sign = parent.querySelector(".standing") ?? parent.appendChild(make("span", "standing"));
  sign.dataset.standing = sign.title = state;
  sign.setAttribute("role", "img");
  sign.setAttribute("aria-label", state);
}

export async function showProgress() {
  const record = await recordOrNone();
  const items = all(document, "[data-lesson]");
  const states = new Map(
    items.map((item) => [item.querySelector("a").href, standing(record, item.dataset.lesson)]),
  );
  for (const link of document.querySelectorAll("a")) {
    if (states.has(link.href) && link.closest("#contents, main td"))
      mark(link, states.get(link.href));
  }
  const solved = [...states.values()].filter((state) => state === "solved").length;
  write(document.getElementById("tally"), `${solved}/${items.length}`);
}

new BroadcastChannel("vorq-lab progress").onmessage = ({ data }) => {
  if (data === "set aside") notify(data);
  showProgress();
};
