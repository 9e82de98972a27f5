// Runs kernel.py away from the page. The build puts PYTHON, its packages and their size, above this.
const say = (message) => postMessage({ text: JSON.stringify(message), files: [] });

// Pyodide does not report its downloads, so a copy of each is counted as it comes.
let arrived = 0, percent = 0;
async function count(response) {
  const reader = response.body.getReader();
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    arrived += part.value.length;
    const now = Math.floor((100 * arrived) / PYTHON.bytes);
    if (now > percent) say({ did: "load", percent: (percent = now) });
  }
}
const plainFetch = fetch;
self.fetch = (...request) => {
  const fetching = plainFetch(...request);
  // Pyodide would wait for ever for some files that fail to come.
  fetching.then((response) => (response.ok ? count(response.clone()) : fail(response.url))).catch(fail);
  return fetching;
};

async function start() {
  const { loadPyodide } = await import("../pyodide/pyodide.mjs");
  const pyodide = await loadPyodide({ packages: PYTHON.packages });
  const post = (text, files) => postMessage({ text, files: files.toJs() });
  const kernel = pyodide.pyimport("vorq_lab.site.reading.kernel").Kernel(post);
  self.onmessage = ({ data }) => kernel.receive(data.text, data.files);
  say({ did: "start" });
}

function fail(error) {
  console.error(error);
  say({ did: "fail" });
}

start().catch(fail);
