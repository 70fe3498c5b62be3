import { window } from "vscode";

export const log = window.createOutputChannel("Heal and Continue", { log: true });

/** The editor turns `[label](command:...)` in a message into a link that runs the command. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export async function showFailure(what: string, error: unknown): Promise<void> {
  const text = `${what}: ${reasonOf(error)}`;
  log.error(text);
  if (await window.showErrorMessage(withoutLinks(text), "Show the Log")) log.show();
}
