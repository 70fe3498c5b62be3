// Which threads are stopped at an exception, and which of those the server can heal.
import {
  commands,
  debug,
  type DebugAdapterTracker,
  type DebugAdapterTrackerFactory,
  type DebugSession,
} from "vscode";

export interface Stop {
  session: DebugSession;
  threadId: number;
  /** The server's name for the pause. With none, the stack has unwound or is out of scope. */
  pause: string | undefined;
}

interface Message {
  event?: string;
  command?: string;
  body?: { reason?: string; threadId?: number; healPause?: string };
}

const RESUMING = ["continue", "next", "stepIn", "stepOut", "goto"];

export class Stops implements DebugAdapterTrackerFactory {
  private stops: Stop[] = [];

  /** The focused thread's stop, or else the latest of the focused session. */
  get focused(): Stop | undefined {
    const ours = this.stops.filter((stop) => stop.session === debug.activeDebugSession);
    const threadId = debug.activeStackItem?.threadId;
    return ours.find((stop) => stop.threadId === threadId) ?? ours.at(-1);
  }

  createDebugAdapterTracker(session: DebugSession): DebugAdapterTracker {
    const resumed = () => {
      this.stops = this.stops.filter((stop) => stop.session !== session);
      this.refresh();
    };
    return {
      onDidSendMessage: ({ event, body }: Message) => {
        if (event === "continued" || event === "terminated") resumed();
        if (event === "stopped" && body?.reason === "exception" && body.threadId !== undefined) {
          this.stops.push({ session, threadId: body.threadId, pause: body.healPause });
          this.refresh();
        }
      },
      onWillReceiveMessage: ({ command }: Message) => {
        if (command && RESUMING.includes(command)) resumed();
      },
      onWillStopSession: resumed,
    };
  }

  refresh(): void {
    void commands.executeCommand("setContext", "healLsp.isAtException", Boolean(this.focused));
  }
}
