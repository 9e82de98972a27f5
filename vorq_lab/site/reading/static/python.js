// The one Python of the whole course, and the bar that shows when a reader is waiting for it.
import { write } from "../../../stage/dom.js";

const BLOCKED_MS = 4000; // Python that takes longer to turn to a new page is stuck in the last.

const bar = document.getElementById("waiting");
const barText = bar.querySelector("span");
const barProgress = bar.querySelector("progress");
const retry = bar.querySelector("button");
const waiting = new Set();
let worker;
let started;
let blocked;
let percent = 0;
let failure = "";
let outdated = false;

function barSays() {
  if (outdated) return "The course has been updated since this page was opened.";
  if (failure) return `Python could not be loaded. ${failure}`;
  const doing =
    percent < 100 ? "Loading Python, once for the whole course." : "Getting this page ready.";
  const changed = [...waiting].some((each) => each.changed);
  return changed ? `${doing} Your change will then take effect.` : doing;
}

function drawBar() {
  bar.hidden = !waiting.size && !outdated;
  write(barText, bar.hidden ? "" : barSays());
  if (percent < 100) barProgress.value = percent / 100;
  else barProgress.removeAttribute("value");
  barProgress.hidden = Boolean(failure) || outdated;
  retry.hidden = !barProgress.hidden;
  write(retry, outdated ? "Load the new version" : "Try again");
}

function startWorker(build, onStart) {
  worker = new Worker(`worker.js?v=${build}`, { type: "module" });
  worker.onerror = () => {
    if (percent < 100) failure ||= "Check your connection.";
    drawBar();
  };
  worker.onmessage = ({ data }) => {
    const message = JSON.parse(data.text);
    if (message.visit) return python.onMessage(message, data.files);
    if (message.did === "hear") clearTimeout(blocked);
    if (message.did === "load") percent = message.percent;
    if (message.did === "fail") failure ||= message.why;
    if (message.did === "wake") outdated = message.build !== build;
    if (message.did === "start" && !outdated) {
      percent = 100;
      onStart();
    }
    drawBar();
  };
}

export const python = {
  onMessage(_message, _files) {},
  onRestart() {},

  /** Resolves once Python runs. The first call starts it, if the site is still of that `build`. */
  ready(build) {
    started ??= new Promise((resolve) => startWorker(build, resolve));
    return started;
  },

  open(page) {
    clearTimeout(blocked);
    blocked = setTimeout(python.restart, BLOCKED_MS);
    python.send({ do: "open", ...page });
  },

  send(message, files = []) {
    worker.postMessage({ text: JSON.stringify(message), files, opens: message.do === "open" });
  },

  restart() {
    worker?.terminate();
    clearTimeout(blocked);
    started = undefined;
    percent = 0;
    failure = "";
    python.onRestart();
  },

  /** The bar shows while anything waits. One that has `changed` holds a change of the reader's. */
  setWaiting(who, waits) {
    if (waits) waiting.add(who);
    else waiting.delete(who);
    drawBar();
  },

  stopWaiting() {
    waiting.clear();
    drawBar();
  },
};

retry.onclick = () => (outdated ? location.reload() : python.restart());
