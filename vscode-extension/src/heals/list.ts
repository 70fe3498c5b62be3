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
  private runs: Run[] = [];

  listen(client: LanguageClient): void {
    client.onNotification(heals, ({ runs }) => {
      this.runs = runs.filter((run) => run.heals.length);
      void commands.executeCommand("setContext", "healLsp.hasHeals", this.runs.length > 0);
      this.changed.fire();
    });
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
