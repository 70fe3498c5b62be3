// The user's source stays in view on one side, and what we open goes on the other.
import { Range, type Tab, Uri, ViewColumn, window } from "vscode";

export function sourceColumn(): ViewColumn {
  const editors = [window.activeTextEditor, ...window.visibleTextEditors];
  const source = editors.find((editor) => editor?.document.languageId === "python");
  return source?.viewColumn ?? ViewColumn.One;
}

export function sideColumn(): ViewColumn {
  return sourceColumn() === ViewColumn.Two ? ViewColumn.One : ViewColumn.Two;
}

/** `line` counts from 1. */
export async function showSource(uri: string, line: number): Promise<void> {
  const selection = new Range(line - 1, 0, line - 1, 0);
  await window.showTextDocument(Uri.parse(uri), { viewColumn: sourceColumn(), selection });
}

export function tabsWhere(isWanted: (input: unknown) => boolean): Tab[] {
  return window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => isWanted(tab.input));
}
