// When the exception widget takes the focus, the editor drops the update of code lenses that it
// had scheduled. So ask for another once the widget is up.
import {
  type CodeLensProvider,
  type DebugAdapterTracker,
  type DebugAdapterTrackerFactory,
  EventEmitter,
} from "vscode";

const DELAYS_MILLISECONDS = [500, 2000, 6000];

/** It has no lenses of its own: a change in any provider has the editor ask them all. */
export class LensReminder implements CodeLensProvider, DebugAdapterTrackerFactory {
  private readonly changed = new EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;

  provideCodeLenses(): [] {
    return [];
  }

  createDebugAdapterTracker(): DebugAdapterTracker {
    return {
      onDidSendMessage: ({ command }: { command?: string }) => {
        if (command !== "exceptionInfo") return;
        for (const delay of DELAYS_MILLISECONDS) setTimeout(() => this.changed.fire(), delay);
      },
    };
  }
}
