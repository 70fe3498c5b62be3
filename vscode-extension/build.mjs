// Bundle the extension into dist/. `--wheel` adds the server and the manual, and `--tests` the tests.
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, rmSync } from "node:fs";
import process from "node:process";
import { build } from "esbuild";

const common = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

if (process.argv.includes("--tests")) {
  await build({
    ...common,
    entryPoints: { "workbench.test": "test/workbench.test.ts", standIn: "test/standIn/main.ts" },
    outdir: "dist",
    external: ["vscode", "playwright-core"],
    sourcemap: "inline",
  });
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
  cpSync("../docs", "dist/manual", { recursive: true });
}
