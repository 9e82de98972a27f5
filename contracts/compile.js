// Compiles src/ into artifacts/. With --check it writes nothing, and fails on a stale artifact.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import solc from "solc";

const CONTRACTS = ["ProviderRegistry", "JobRegistry"];
const local = (path) => new URL(path, import.meta.url);
// A checkout with CRLF line ends must compile to the same artifacts.
const read = (path) => readFileSync(local(path), "utf8").replaceAll("\r\n", "\n");

const input = {
  language: "Solidity",
  sources: Object.fromEntries(
    CONTRACTS.map((name) => [`${name}.sol`, { content: read(`src/${name}.sol`) }]),
  ),
  settings: {
    evmVersion: "cancun",
    optimizer: { enabled: true },
    // Without the source's hash in the bytecode, editing a comment leaves it as it was.
    metadata: { appendCBOR: false },
    outputSelection: { "*": { "*": ["abi", "evm.bytecode.object"] } },
  },
};
const resolve = (path) => ({
  contents: read(path.startsWith("@") ? `node_modules/${path}` : `src/${path}`),
});
const output = JSON.parse(solc.compile(JSON.stringify(input), { import: resolve }));

// Warnings in a library are not ours to mend.
const problems = (output.errors ?? []).filter(
  (problem) => problem.severity === "error" || !problem.sourceLocation?.file.startsWith("@"),
);
for (const problem of problems) console.error(problem.formattedMessage);
if (problems.length) process.exit(1);

for (const name of CONTRACTS) {
  const { abi, evm } = output.contracts[`${name}.sol`][name];
  const text = `${JSON.stringify({ abi, bytecode: `0x${evm.bytecode.object}` }, null, 1)}\n`;
  const path = `artifacts/${name}.json`;
  if (!process.argv.includes("--check")) {
    writeFileSync(local(path), text);
  } else if (!existsSync(local(path)) || read(path) !== text) {
    console.error(`contracts/${path} is stale: run \`make contracts\` and commit the result.`);
    process.exitCode = 1;
  }
}
