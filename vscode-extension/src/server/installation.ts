// The server lives in a private environment, made from the wheel inside the extension.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type ExtensionContext, ProgressLocation, window, workspace } from "vscode";
import { allInterpreters, pythonIn } from "../interpreters";
import { log } from "../messages";

const OLDEST_MINOR = 11;
// Another window may be hours into a job that runs from an older environment.
const UNUSED_MILLISECONDS = 30 * 24 * 3600 * 1000;
const READY = "ready";

export class Installation {
  private readonly folder: string;

  constructor(private readonly context: ExtensionContext) {
    this.folder = join(context.globalStorageUri.fsPath, "servers");
  }

  /** The command that stands for `heal-lsp`, or undefined if it has yet to be installed. */
  async find(): Promise<string[] | undefined> {
    const own = workspace.getConfiguration("heal-lsp").get<string>("serverPath");
    if (own) return [own];
    const { stamp } = await this.wheel();
    for (const name of await readdir(this.folder).catch(() => [])) {
      const environment = join(this.folder, name);
      const isWhole = [join(environment, READY), pythonIn(environment)].every(existsSync);
      if (name.startsWith(stamp) && isWhole) return use(environment);
    }
    return undefined;
  }

  /** Undefined if the user cancels. */
  async install(): Promise<string[] | undefined> {
    const options = {
      location: ProgressLocation.Notification,
      title: "Installing the heal-lsp server",
      cancellable: true,
    };
    return window.withProgress(options, async (_, token) => {
      const aborter = new AbortController();
      token.onCancellationRequested(() => aborter.abort());
      const { path, stamp } = await this.wheel();
      await mkdir(this.folder, { recursive: true });
      // A folder of its own, so that two windows can do this at once.
      const environment = await mkdtemp(join(this.folder, `${stamp}-`));
      try {
        await makeEnvironment(environment, aborter.signal);
        const pip = ["-I", "-m", "pip", "install", "--no-input", "--disable-pip-version-check"];
        await run(pythonIn(environment), [...pip, "--no-compile", path], aborter.signal);
      } catch (error) {
        await rm(environment, { recursive: true, force: true });
        if (token.isCancellationRequested) return undefined;
        throw error;
      }
      await this.removeUnused();
      return use(environment);
    });
  }

  private async wheel(): Promise<{ path: string; stamp: string }> {
    const folder = this.context.asAbsolutePath("dist");
    const name = (await readdir(folder)).find((each) => each.endsWith(".whl"));
    if (!name) throw new Error("this build holds no server. Set heal-lsp.serverPath.");
    const path = join(folder, name);
    const hash = createHash("sha256").update(await readFile(path));
    return { path, stamp: hash.digest("hex").slice(0, 12) };
  }

  private async removeUnused(): Promise<void> {
    for (const name of await readdir(this.folder)) {
      const environment = join(this.folder, name);
      const used = await stat(join(environment, READY)).catch(() => stat(environment));
      if (Date.now() - used.mtimeMs > UNUSED_MILLISECONDS) {
        await rm(environment, { recursive: true, force: true }).catch(() => undefined);
      }
    }
  }
}

async function use(environment: string): Promise<string[]> {
  await writeFile(join(environment, READY), "");
  return [pythonIn(environment), "-I", "-m", "heal_server"];
}

async function makeEnvironment(environment: string, signal: AbortSignal): Promise<void> {
  let failure: unknown = new Error(
    `it needs Python 3.${OLDEST_MINOR} or later on PATH. Your programs keep their own interpreter.`,
  );
  for await (const python of allInterpreters()) {
    try {
      if (python.minor < OLDEST_MINOR) continue;
      await run(python.path, ["-I", "-m", "venv", "--clear", environment], signal);
      return;
    } catch (error) {
      failure = error; // some distributions ship Python without `venv`
    }
  }
  throw failure;
}

function run(command: string, args: string[], signal: AbortSignal): Promise<void> {
  log.info([command, ...args].join(" "));
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { signal, stdio: ["ignore", "pipe", "pipe"] });
    let said = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        said = text.trim().split("\n").at(-1) || said;
        log.info(text.trimEnd());
      });
    }
    child.on("error", reject);
    child.on("close", (code) => (code === 0 ? resolve() : reject(new Error(said))));
  });
}
