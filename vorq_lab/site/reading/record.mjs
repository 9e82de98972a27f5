// Runs recorder.py in the site's own Pyodide, so that a page shows just what a browser would work out.
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [asked, answer] = process.argv.slice(2);
const { packages, pages } = JSON.parse(readFileSync(asked, "utf8"));
const { loadPyodide } = await import(pathToFileURL("pyodide.js").href);
const pyodide = await loadPyodide({ packages, packageBaseUrl: `${process.cwd()}/` });
Object.assign(globalThis, { location: { href: "" } }); // No room serves this page.
writeFileSync(
  answer,
  pyodide.pyimport("vorq_lab.site.reading.recorder").record(JSON.stringify(pages)),
);
process.exit();
