import {
  commands,
  debug,
  DebugConfigurationProviderTriggerKind,
  type ExtensionContext,
  languages,
  Uri,
  window,
  workspace,
} from "vscode";
import { DebugpyProvider } from "./debug/debugpy";
import { heal } from "./debug/healCommand";
import { LensReminder } from "./debug/lenses";
import { debugFile, OWN_TYPE, OwnType, suggestions } from "./debug/ownType";
import { Stops } from "./debug/stops";
import { HealDocuments } from "./heals/documents";
import { HealList } from "./heals/list";
import { log, showFailure } from "./messages";
import { chooseModel, setKey } from "./models/choosing";
import { chosenModel, Models } from "./models/models";
import { OptIn } from "./optIn";
import { demo, type Heal, serverCommands } from "./protocol";
import { Panels } from "./questions/panels";
import { Server } from "./server/server";
import { Status } from "./status";

let activeServer: Server | undefined;

// The manifest keeps the editor from activating this in an untrusted workspace. A user can
// override the manifest, so it is checked here too.
export function activate(context: ExtensionContext): void {
  if (workspace.isTrusted) {
    start(context);
  } else {
    void window.showWarningMessage("Healing runs this workspace's code, so it must be trusted.");
    context.subscriptions.push(workspace.onDidGrantWorkspaceTrust(() => start(context)));
  }
}

export async function deactivate(): Promise<void> {
  await activeServer?.stop();
}

function start(context: ExtensionContext): void {
  const [documents, list, stops] = [new HealDocuments(), new HealList(), new Stops()];
  const panels = new Panels(Uri.joinPath(context.extensionUri, "resources"));
  const server = new Server(context, [panels, documents, list, new Models(context)]);
  const optIn = new OptIn(context.workspaceState, server);
  const [ownType, status] = [new OwnType(server), new Status(server, optIn)];
  const lenses = new LensReminder();
  activeServer = server;

  const restart = async () => {
    await server.stop();
    await server.start();
  };
  const runDemo = async () => {
    const folder = Uri.joinPath(context.globalStorageUri, "demo").fsPath;
    const job = await (await server.start())?.client.sendRequest(demo, { folder });
    if (job) await debugFile(Uri.file(job.program), { python: job.python, cwd: folder });
  };
  const handlers: Record<string, (target: never) => unknown> = {
    heal: () => heal(stops.focused, server, optIn),
    turnOn: () => optIn.turnOn(),
    turnOff: () => optIn.set(false),
    debugFile: (uri?: Uri) => debugFile(uri ?? window.activeTextEditor?.document.uri),
    runDemo,
    chooseModel: () => chooseModel(context.secrets),
    setKey: () => setKey(context.secrets, chosenModel().baseUrl),
    restartServer: restart,
    showLog: () => log.show(),
    showMenu: () => status.showMenu(),
    makePermanent: ({ key }: Heal) => commands.executeCommand(serverCommands.makePermanent, key),
  };

  const dynamic = DebugConfigurationProviderTriggerKind.Dynamic;
  context.subscriptions.push(
    log,
    status,
    ...documents.register(),
    ...Object.entries(handlers).map(([name, handler]) =>
      commands.registerCommand(`healLsp.${name}`, (target) => told(() => handler(target as never))),
    ),
    list.view,
    debug.registerDebugConfigurationProvider(
      "debugpy",
      new DebugpyProvider(context, server, optIn),
    ),
    debug.registerDebugConfigurationProvider(OWN_TYPE, ownType),
    debug.registerDebugConfigurationProvider(OWN_TYPE, suggestions, dynamic),
    debug.registerDebugAdapterDescriptorFactory(OWN_TYPE, ownType),
    ...["debugpy", OWN_TYPE].flatMap((type) =>
      [stops, lenses].map((tracker) => debug.registerDebugAdapterTrackerFactory(type, tracker)),
    ),
    languages.registerCodeLensProvider("python", lenses),
    debug.onDidChangeActiveDebugSession(() => stops.refresh()),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("heal-lsp.serverPath") && server.isUp) void told(restart);
    }),
  );
  // So that a run which is held in a terminal shows here too.
  if (optIn.isOn) void told(() => server.start("never"));
}

async function told(task: () => unknown): Promise<void> {
  try {
    await task();
  } catch (error) {
    void showFailure("heal-lsp failed", error);
  }
}
