// Runs kernel.py away from the page.

/** @type {{ build: string, packages: string[], bytes: number }} The site's build fills this in. */
const PYTHON = JSON.parse("{}");
const NO_CONNECTION = "Check your connection.";

const say = (message) => postMessage({ text: JSON.stringify(message), files: [] });
const fail = (why) => say({ did: "fail", why });
const nameOf = (response) => new URL(response.url).pathname.split("/").at(-1);

// Pyodide does not report its downloads, so a copy of each is counted as it comes.
let arrived = 0;
let percent = 0;
async function count(response) {
  const reader = response.body.getReader();
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    arrived += part.value.length;
    const now = Math.floor((100 * arrived) / PYTHON.bytes);
    if (now > percent) say({ did: "load", percent: now });
    percent = now;
  }
}

// Pyodide would wait for ever for some files that fail to come.
const plainFetch = fetch;
self.fetch = async (...request) => {
  const response = await plainFetch(...request).catch((error) => {
    fail(NO_CONNECTION);
    throw error;
  });
  if (!response.ok) {
    fail(`The web server answered ${response.status} for ${nameOf(response)}.`);
    return response;
  }
  count(response.clone()).catch(() => fail(NO_CONNECTION));
  if (!nameOf(response).endsWith(".wasm")) return response;
  // An older web server has no type for it, and a browser then refuses to run it.
  return new Response(response.body, { headers: { "Content-Type": "application/wasm" } });
};

async function start() {
  say({ did: "wake", build: PYTHON.build });
  const address = (name) => new URL(`../pyodide/${name}`, location.href).href;
  await fetch(address("pyodide.js")); // An import that fails does not say why.
  const { loadPyodide } = await import(address("pyodide.js"));
  const pyodide = await loadPyodide({
    packages: PYTHON.packages,
    lockFileURL: address(`pyodide-lock.json?v=${PYTHON.build}`),
    packageBaseUrl: address(""),
  });
  const post = (text, files) => postMessage({ text, files: files.toJs() });
  const kernel = pyodide.pyimport("vorq_lab.site.reading.kernel").Kernel(post);
  self.onmessage = ({ data }) => {
    if (data.opens) say({ did: "hear" });
    kernel.receive(data.text, data.files);
  };
  say({ did: "start" });
}

start().catch((error) => fail(String(error).trim().split("\n").at(-1)));
