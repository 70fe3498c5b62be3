// Bundle the extension into dist/. `--wheel` adds the server and the manual, and `--tests` the tests.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const common = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

if (process.argv.includes("--tests")) {
  await build({
    ...common,
    entryPoints: {
      "workbench.test": "test/workbench.test.ts",
      "standIn/main": "test/standIn/main.ts",
    },
    outdir: "dist",
    external: ["vscode", "playwright-core"],
    sourcemap: "inline",
  });
  cpSync("test/standIn/package.json", "dist/standIn/package.json");
  const lenient = { dependencies: false, allowMissingRepository: true, skipLicense: true };
  await createVSIX({ cwd: resolve("dist/standIn"), packagePath: "dist/stand-in.vsix", ...lenient });
} else {
  await build({
    ...common,
    entryPoints: ["src/extension.ts"],
    outfile: "dist/extension.js",
    external: ["vscode"],
    minify: true,
  });
}

if (process.argv.includes("--wheel")) {
  for (const old of readdirSync("dist").filter((name) => name.endsWith(".whl"))) {
    rmSync(`dist/${old}`);
  }
  const python = process.env.PYTHON ?? (process.platform === "win32" ? "python" : "python3");
  const pip = ["-m", "pip", "wheel", "--quiet", "--disable-pip-version-check", "--no-deps"];
  execFileSync(python, [...pip, "--wheel-dir", "dist", ".."], { stdio: "inherit" });
  rmSync("dist/manual", { recursive: true, force: true });
  cpSync("../docs", "dist/manual", { recursive: true });
  mkdirSync("../dist", { recursive: true });
}
