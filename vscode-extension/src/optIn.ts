// Whether this workspace's `debugpy` sessions are healed. It is kept in the editor's own state,
// where a workspace's files cannot set it.
import { commands, EventEmitter, type Memento, window } from "vscode";
import { INSTALL_NOTE, type Server } from "./server/server";

const TURN_ON = "Turn On";
const NEVER = "Not in This Workspace";

export class OptIn {
  private readonly changed = new EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private hasAsked = false;

  constructor(
    private readonly state: Memento,
    private readonly server: Server,
  ) {
    void commands.executeCommand("setContext", "healLsp.isOn", this.isOn);
  }

  get isOn(): boolean {
    return this.state.get("isOn") === true;
  }

  async turnOn(install: "ask" | "agreed" = "ask"): Promise<boolean> {
    if (!(await this.server.start(install))) return false;
    await this.set(true);
    return true;
  }

  /** A session that is running keeps its server. */
  async set(isOn: boolean): Promise<void> {
    await this.state.update("isOn", isOn);
    await commands.executeCommand("setContext", "healLsp.isOn", isOn);
    this.changed.fire();
  }

  /** Asks at a launch, because a run that has started can no longer be protected. */
  async decide(): Promise<boolean> {
    if (this.state.get("isOn") !== undefined || this.hasAsked) return this.isOn;
    this.hasAsked = true;
    const setUp = (await this.server.installation.find()) ? "" : `\n\n${INSTALL_NOTE}`;
    const detail = `A crash then pauses with its stack intact, and you can repair it and go on.${setUp}`;
    const title = "Turn on healing for this workspace's debug sessions?";
    const choice = await window.showInformationMessage(
      title,
      { modal: true, detail },
      TURN_ON,
      NEVER,
    );
    if (choice === NEVER) await this.set(false);
    return choice === TURN_ON && this.turnOn("agreed");
  }
}
