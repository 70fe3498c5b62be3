// The documents of a heal: its draft, and the preview of a permanent fix.
import {
  type CodeLens,
  commands,
  type Disposable,
  TabInputText,
  TabInputTextDiff,
  Uri,
  window,
  workspace,
} from "vscode";
import type { LanguageClient, Middleware } from "vscode-languageclient/node";
import { sideColumn, sourceColumn, tabsWhere } from "../layout";
import { type Fix, previewFix, serverCommands } from "../protocol";
import type { Feature } from "../server/server";

const SCHEME = "heal-lsp-fix";

export class HealDocuments implements Feature {
  private preview: { fix: Fix; decide: (isAccepted: boolean) => void } | undefined;
  private previews = 0;
  private accepted: Uri | undefined;

  readonly middleware: Middleware = {
    window: {
      showDocument: async ({ uri, selection }) => {
        const editor = await window.showTextDocument(Uri.parse(uri), { viewColumn: sideColumn() });
        if (selection && editor === window.activeTextEditor) {
          await commands.executeCommand("cursorBottom");
        }
        return { success: true };
      },
    },
    executeCommand: async (command, args, next) => {
      const draft = command === serverCommands.applyDraft && window.activeTextEditor?.document;
      const result = (await next(command, args)) as { outcome?: string } | null;
      if (result?.outcome === "fixed" && this.accepted) await workspace.save(this.accepted);
      if (draft && draft.languageId === "healcore" && result?.outcome === "healed") {
        await draft.save();
        const isDraft = (input: unknown) =>
          input instanceof TabInputText && input.uri.toString() === draft.uri.toString();
        await window.tabGroups.close(tabsWhere(isDraft));
      }
      return result;
    },
  };

  register(): Disposable[] {
    return [
      workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: () => this.preview?.fix.text ?? "",
      }),
      commands.registerCommand("healLsp.acceptFix", () => this.preview?.decide(true)),
      commands.registerCommand("healLsp.discardFix", () => this.preview?.decide(false)),
      commands.registerCommand("healLsp.applyDraft", applyDraft),
    ];
  }

  listen(client: LanguageClient): void {
    client.onRequest(previewFix, (fix) => this.show(fix));
  }

  reset(): void {
    this.preview?.decide(false);
  }

  private async show(fix: Fix): Promise<boolean> {
    this.reset();
    const file = Uri.parse(fix.uri);
    const fixed = file.with({ scheme: SCHEME, query: String(++this.previews) });
    const isPreview = (input: unknown) =>
      input instanceof TabInputTextDiff && input.modified.toString() === fixed.toString();
    let decide: (isAccepted: boolean) => void = () => undefined;
    const decision = new Promise<boolean>((resolve) => (decide = resolve));
    this.preview = { fix, decide };
    const title = `${file.path.split("/").at(-1) ?? ""} with the fix`;
    const options = { viewColumn: sourceColumn(), preview: false };
    await commands.executeCommand("vscode.diff", file, fixed, title, options);
    const closing = window.tabGroups.onDidChangeTabs(({ closed }) => {
      if (closed.some((tab) => isPreview(tab.input)) && !tabsWhere(isPreview).length) decide(false);
    });
    const isAccepted = await decision;
    closing.dispose();
    await window.tabGroups.close(tabsWhere(isPreview));
    if (isAccepted) {
      this.accepted = file;
      await window.showTextDocument(file, options);
    }
    return isAccepted;
  }
}

/** The draft's code lens knows which crash it is for. */
async function applyDraft(): Promise<void> {
  const uri = window.activeTextEditor?.document.uri;
  const lenses = await commands.executeCommand<CodeLens[]>("vscode.executeCodeLensProvider", uri);
  const action = lenses.find((lens) => lens.command?.command === serverCommands.applyDraft);
  const key: unknown = action?.command?.arguments?.[0] ?? "";
  await commands.executeCommand(serverCommands.applyDraft, key);
}
