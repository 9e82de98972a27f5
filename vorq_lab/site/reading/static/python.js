// The one Python of the whole course, and the bar that shows when a reader is waiting for it.
import { write } from "../../../stage/dom.js";

const bar = document.getElementById("waiting");
const [barText, barProgress, retry] = bar.children;
const waiting = new Set();
let worker, started, percent = 0, failed = false;

function drawBar() {
  bar.hidden = !waiting.size;
  if (bar.hidden) return write(barText, "");
  const doing = percent < 100 ? "Loading Python, once for the whole course." : "Getting this page ready.";
  const then = [...waiting].some((each) => each.changed) ? " Your change will then take effect." : "";
  write(barText, failed ? "Python could not be loaded. Check your connection." : doing + then);
  if (percent < 100) barProgress.value = percent / 100;
  else barProgress.removeAttribute("value");
  barProgress.hidden = failed;
  retry.hidden = !failed;
}

export const python = {
  onMessage() {},
  onRestart() {},

  /** Resolves once Python runs. The first call starts it. */
  ready() {
    return (started ??= new Promise((resolve) => {
      worker = new Worker("worker.js", { type: "module" });
      worker.onerror = () => {
        failed ||= percent < 100;
        drawBar();
      };
      worker.onmessage = ({ data }) => {
        const message = JSON.parse(data.text);
        if (message.visit) return python.onMessage(message, data.files);
        if (message.did === "load") percent = message.percent;
        if (message.did === "fail") failed = true;
        if (message.did === "start") {
          percent = 100;
          resolve();
        }
        drawBar();
      };
    }));
  },

  send(message, files = []) {
    worker.postMessage({ text: JSON.stringify(message), files });
  },

  restart() {
    worker?.terminate();
    [started, percent, failed] = [undefined, 0, false];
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

retry.onclick = python.restart;
