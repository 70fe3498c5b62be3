// `Heal and continue`, from the debug toolbar.
import { commands, debug, type DebugSession, window } from "vscode";
import type { OptIn } from "../optIn";
import { serverCommands } from "../protocol";
import type { Server } from "../server/server";
import type { Stop } from "./stops";

const RESTART = "Restart with Healing";

export async function heal(stop: Stop | undefined, server: Server, optIn: OptIn): Promise<void> {
  if (!stop) {
    void window.showInformationMessage("No program is paused at a crash.");
  } else if (stop.pause === undefined) {
    await explain(stop.session, optIn);
  } else if (await server.start()) {
    await commands.executeCommand(serverCommands.heal, stop.pause);
  }
}

async function explain(stopped: DebugSession, optIn: OptIn): Promise<void> {
  let session = stopped;
  while (session.parentSession) session = session.parentSession;
  const { configuration, workspaceFolder } = session;
  if (configuration.healEditor) {
    void window.showInformationMessage(
      "There is nothing to heal here. The program handles this error itself, it is a failed " +
        "test, or it arose outside the code that may be healed (see healScope).",
    );
    return;
  }
  const why =
    "This session was started without healing, so by the time of a crash its stack has " +
    "already unwound, and it cannot go on.";
  const canRestart = configuration.request === "launch";
  const choice = await window.showWarningMessage(why, ...(canRestart ? [RESTART] : []));
  if (choice === RESTART && (await optIn.turnOn())) {
    await debug.stopDebugging(session);
    await debug.startDebugging(workspaceFolder, { ...configuration, __sessionId: undefined });
  }
}
