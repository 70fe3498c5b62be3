// The Heals view: what was healed in each run.
import {
  commands,
  EventEmitter,
  MarkdownString,
  Range,
  ThemeColor,
  ThemeIcon,
  type TreeDataProvider,
  TreeItem,
  TreeItemCollapsibleState,
  Uri,
  window,
} from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { type Heal, heals, type Run } from "../protocol";
import type { Feature } from "../server/server";

const ICONS = {
  derived: new ThemeIcon("pass", new ThemeColor("testing.iconPassed")),
  dropping: new ThemeIcon("warning", new ThemeColor("editorWarning.foreground")),
  inventing: new ThemeIcon("warning", new ThemeColor("editorError.foreground")),
};

export class HealList implements Feature, TreeDataProvider<Run | Heal> {
  private readonly changed = new EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly view = window.createTreeView("healLsp.heals", { treeDataProvider: this });
  private runs: Run[] = [];

  listen(client: LanguageClient): void {
    client.onNotification(heals, ({ runs }) => {
      const isFirst = !this.runs.length;
      this.runs = runs.filter((run) => run.heals.length);
      this.changed.fire();
      if (isFirst) void this.introduce();
    });
  }

  /** The editor adds a view to Run and Debug folded, where nobody would notice it. */
  private async introduce(): Promise<void> {
    await commands.executeCommand("setContext", "healLsp.hasHeals", this.runs.length > 0);
    if (this.runs[0]) await this.view.reveal(this.runs[0], { select: false });
  }

  getParent(row: Run | Heal): Run | undefined {
    return this.runs.find((run) => run.heals.some((heal) => heal === row));
  }

  getChildren(parent?: Run | Heal): (Run | Heal)[] {
    if (!parent) return this.runs;
    return "heals" in parent ? parent.heals : [];
  }

  getTreeItem(row: Run | Heal): TreeItem {
    return "heals" in row ? runItem(row) : healItem(row);
  }
}

function runItem(run: Run): TreeItem {
  const item = new TreeItem(run.name, TreeItemCollapsibleState.Expanded);
  const count = run.heals.reduce((sum, heal) => sum + heal.count, 0);
  item.id = run.key;
  item.description = `${count.toLocaleString()} healed, ${run.isOver ? "ended" : "running"}`;
  return item;
}

function healItem(heal: Heal): TreeItem {
  const item = new TreeItem(heal.place.label);
  const times = heal.count > 1 ? `${heal.count.toLocaleString()} times, ` : "";
  item.description = times + (heal.isPermanent ? "now in the source" : heal.markWords);
  item.iconPath = ICONS[heal.mark];
  item.contextValue = heal.isPermanent ? "permanentHeal" : "openHeal";
  item.tooltip = new MarkdownString()
    .appendText(heal.error)
    .appendCodeblock(heal.code.replaceAll("```", "`\u200b``"), "python")
    .appendText(`${heal.reason} (${heal.markWords})`);
  const selection = new Range(heal.place.line - 1, 0, heal.place.line - 1, 0);
  const target = [Uri.parse(heal.place.uri), { selection }];
  item.command = { command: "vscode.open", title: "Open", arguments: target };
  return item;
}
