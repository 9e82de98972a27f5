// Marks the lists of lessons with the reader's record, which progress/store.py keeps.
import { make, write } from "../../../stage/dom.js";

function readRecord() {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("vorq-lab");
    opening.onupgradeneeded = () => opening.result.createObjectStore("progress");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const found = opening.result.transaction("progress").objectStore("progress").get("record");
      found.onsuccess = () => resolve(JSON.parse(found.result ?? "{}"));
      opening.result.close();
    };
  });
}

function standing({ exercises = {}, predictions = {} }, lesson) {
  if (exercises[lesson]?.solved) return "solved";
  return Object.hasOwn(exercises, lesson) || Object.hasOwn(predictions, lesson) ? "begun" : "not begun";
}

function mark(parent, state) {
  const sign = parent.querySelector(".standing") ?? parent.appendChild(make("span", "standing"));
  sign.dataset.standing = sign.title = state;
  sign.setAttribute("role", "img");
  sign.setAttribute("aria-label", state);
}

export async function showProgress() {
  const record = await readRecord(), items = [...document.querySelectorAll("[data-lesson]")];
  const states = new Map(items.map((item) => [item.querySelector("a").href, standing(record, item.dataset.lesson)]));
  for (const link of document.querySelectorAll("#contents a, main td a")) {
    if (states.has(link.href)) mark(link, states.get(link.href));
  }
  const solved = [...states.values()].filter((state) => state === "solved").length;
  write(document.getElementById("tally"), `${solved}/${items.length}`);
}

new BroadcastChannel("vorq-lab progress").onmessage = showProgress;
