// Tell the server which model the user chose, and carry its requests to the editor's own models.
import {
  type CancellationToken,
  type ExtensionContext,
  LanguageModelChatMessage,
  lm,
  workspace,
} from "vscode";
import { ErrorCodes, type LanguageClient, ResponseError } from "vscode-languageclient/node";
import { reasonOf } from "../messages";
import * as protocol from "../protocol";
import type { Feature } from "../server/server";

export interface Chosen {
  source: protocol.ModelSettings["source"];
  name: string;
  baseUrl: string;
}

export function chosenModel(): Chosen {
  const settings = workspace.getConfiguration("heal-lsp.model");
  return {
    source: settings.get("source", "builtin"),
    name: settings.get("name", "").trim(),
    baseUrl: settings.get("baseUrl", "").trim(),
  };
}

/** A key is kept for its address, so that it never follows the setting to another. */
export function secretName(baseUrl: string): string {
  return `key for ${baseUrl.replace(/\/+$/, "")}`;
}

export class Models implements Feature {
  constructor(private readonly context: ExtensionContext) {}

  listen(client: LanguageClient): void {
    client.onRequest(protocol.model, () => this.settings().catch(asAnswer));
    client.onRequest(protocol.chat, ({ messages }, token) => chat(messages, token).catch(asAnswer));
    client.onNotification(protocol.approved, ({ destination }) => {
      void this.context.workspaceState.update("approvedModel", destination);
    });
  }

  private async settings(): Promise<protocol.ModelSettings> {
    const { source, name, baseUrl } = chosenModel();
    if (source === "builtin") return { source };
    if (!name || (source === "endpoint" && !baseUrl)) {
      throw new Error('The model has no name or no address. Run "Heal: Choose a Model"');
    }
    const destination = `${name} ${source === "editor" ? "through the editor" : `at ${baseUrl}`}`;
    const isApproved = this.context.workspaceState.get("approvedModel") === destination;
    const typesOnly = workspace.getConfiguration("heal-lsp.model").get("typesOnly", false);
    if (source === "editor") return { source, name, destination, isApproved, typesOnly };
    const apiKey = (await this.context.secrets.get(secretName(baseUrl))) ?? "";
    return { source, name, baseUrl, apiKey, destination, isApproved, typesOnly };
  }
}

async function chat(messages: protocol.ChatMessage[], token: CancellationToken): Promise<string> {
  const { name } = chosenModel();
  const [model] = await lm.selectChatModels({ id: name });
  if (!model) throw new Error(`the editor offers no model ${name}`);
  const converted = messages.map(({ role, content }) =>
    role === "assistant"
      ? LanguageModelChatMessage.Assistant(content)
      : LanguageModelChatMessage.User(content),
  );
  const justification = "To write a heal for the crash that is paused.";
  let text = "";
  for await (const part of (await model.sendRequest(converted, { justification }, token)).text) {
    text += part;
  }
  return text;
}

/** A thrown error would reach the user wrapped in the protocol's own words. */
function asAnswer(error: unknown): ResponseError {
  return new ResponseError(ErrorCodes.InternalError, reasonOf(error));
}
