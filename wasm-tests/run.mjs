// Usage: node run.mjs FILE.wasm
// Calls each exported function in an instance of its own, which is given no imports.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
assert.deepEqual(WebAssembly.Module.imports(module), []);

const checks = WebAssembly.Module.exports(module).filter(({ kind }) => kind === "function");
assert.notEqual(checks.length, 0);
Error.stackTraceLimit = 30;
for (const { name } of checks) {
  new WebAssembly.Instance(module).exports[name]();
  console.log(`${name} ... ok`);
}
