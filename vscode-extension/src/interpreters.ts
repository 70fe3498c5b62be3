import { execFile } from "node:child_process";
import { isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { PVSC_EXTENSION_ID, PythonExtension } from "@vscode/python-extension";
import { extensions, type Uri, workspace } from "vscode";

export interface Interpreter {
  path: string;
  version: string;
  minor: number;
  /** Who chose it, in words for the user. */
  origin: string;
}

const DESCRIBE =
  "import json, sys; print(json.dumps([sys.executable, list(sys.version_info[:3])]))";
const ON_PATH = process.platform === "win32" ? ["python", "py", "python3"] : ["python3", "python"];

export function pythonIn(environment: string): string {
  const inside = process.platform === "win32" ? "Scripts/python.exe" : "bin/python";
  return join(environment, inside);
}

/** Undefined if the command does not run Python 3. */
export async function describe(command: string, origin: string): Promise<Interpreter | undefined> {
  try {
    const { stdout } = await promisify(execFile)(command, ["-I", "-c", DESCRIBE], {
      timeout: 20_000,
    });
    const last = stdout.trim().split("\n").at(-1) ?? "";
    const [path, numbers] = JSON.parse(last) as [string, [number, number, number]];
    if (numbers[0] !== 3) return undefined;
    return { path, version: numbers.join("."), minor: numbers[1], origin };
  } catch {
    return undefined;
  }
}

/** The interpreter for a folder's programs. One that was named and does not run is an error. */
export async function interpreterFor(folder: Uri | undefined): Promise<Interpreter> {
  const setting = workspace.getConfiguration("heal-lsp", folder).get<string>("python");
  if (setting) return named(inFolder(setting, folder), "the setting heal-lsp.python");
  const chosen = await pythonExtensionsChoice(folder);
  if (chosen) return named(chosen, "the Python extension");
  const own =
    folder && (await describe(pythonIn(join(folder.fsPath, ".venv")), "the folder's .venv"));
  if (own) return own;
  for (const command of ON_PATH) {
    const found = await describe(command, "PATH");
    if (found) return found;
  }
  throw new Error("no Python was found. Name one in the setting heal-lsp.python.");
}

/** Every interpreter that could hold the server, the user's own first. */
export async function* allInterpreters(): AsyncGenerator<Interpreter> {
  const usual = await interpreterFor(workspace.workspaceFolders?.[0]?.uri).catch(() => undefined);
  if (usual) yield usual;
  const versioned = [13, 12, 11, 14, 15].map((minor) => `python3.${minor}`);
  for (const command of [...ON_PATH, ...versioned]) {
    const found = await describe(command, "PATH");
    if (found) yield found;
  }
}

export async function pythonExtension(): Promise<PythonExtension | undefined> {
  if (!extensions.getExtension(PVSC_EXTENSION_ID)) return undefined;
  return PythonExtension.api().catch(() => undefined);
}

async function pythonExtensionsChoice(folder: Uri | undefined): Promise<string | undefined> {
  const environments = (await pythonExtension())?.environments;
  const active = environments?.getActiveEnvironmentPath(folder);
  return active && (await environments?.resolveEnvironment(active))?.executable.uri?.fsPath;
}

async function named(command: string, origin: string): Promise<Interpreter> {
  const found = await describe(command, origin);
  if (!found) throw new Error(`${command}, from ${origin}, does not run as Python 3.`);
  return found;
}

function inFolder(path: string, folder: Uri | undefined): string {
  const full = path.replaceAll("${workspaceFolder}", folder?.fsPath ?? ".");
  return folder && !isAbsolute(full) && /[\\/]/.test(full) ? join(folder.fsPath, full) : full;
}
