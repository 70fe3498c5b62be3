// What a user does in the workbench, and sees there.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { FrameLocator, Locator, Page } from "playwright-core";

const TRY_MILLISECONDS = 10_000;

export class User {
  constructor(readonly page: Page) {}

  /** The panel that is showing a question. */
  get panel(): FrameLocator {
    return this.page.frameLocator("iframe.webview.ready:visible").frameLocator("#active-frame");
  }

  async sees(selector: string, text: string | RegExp): Promise<Locator> {
    const found = this.page.locator(selector, { hasText: text }).first();
    await found.waitFor();
    return found;
  }

  async click(selector: string, text: string | RegExp): Promise<void> {
    await (await this.sees(selector, text)).click();
  }

  /** Type into the quick input, and take the row that has this text. */
  async pick(typed: string, row: string | RegExp, timeout?: number): Promise<void> {
    await this.page.locator(".quick-input-box input").fill(typed, { timeout });
    const rows = this.page.locator(".quick-input-list .monaco-list-row:visible", { hasText: row });
    await rows.first().dispatchEvent("click", {}, { timeout });
  }

  async enter(title: string, text: string): Promise<void> {
    await this.sees(".quick-input-title", title);
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** The debugger may take the focus meanwhile, which closes the quick input. */
  async quickOpen(typed: string, row: string | RegExp, tries = 6): Promise<void> {
    try {
      await this.page.locator(".command-center-center").click({ timeout: TRY_MILLISECONDS });
      await this.page.mouse.move(0, 0); // or a tooltip would cover what comes next
      await this.pick(typed, row, TRY_MILLISECONDS);
    } catch (error) {
      if (tries === 1) throw error;
      await this.page.keyboard.press("Escape");
      await this.quickOpen(typed, row, tries - 1);
    }
  }

  run(command: string): Promise<void> {
    return this.quickOpen(`>${command}`, command);
  }

  debug(configuration: string): Promise<void> {
    return this.quickOpen(`debug ${configuration}`, configuration);
  }

  dialog(button: string | RegExp): Promise<void> {
    return this.click(".monaco-dialog-box .monaco-button", button);
  }

  lens(title: string | RegExp): Promise<void> {
    return this.click(".codelens-decoration a", title);
  }

  toolbar(label: string): Promise<void> {
    return this.page.locator(`.debug-toolbar [aria-label^="${label}"]`).click();
  }

  /** Waits for a question with this text, and returns all that it says. */
  async reads(text: string | RegExp): Promise<string> {
    const main = this.panel.locator("main", { hasText: text });
    await main.waitFor();
    return main.innerText();
  }

  answer(choice: string): Promise<void> {
    return this.panel.getByRole("button", { name: choice, exact: true }).click();
  }

  async problem(text: string | RegExp): Promise<Locator> {
    if (!(await this.page.locator(".markers-panel").isVisible())) {
      await this.run("Problems: Focus on Problems View");
    }
    return this.sees(".markers-panel .monaco-list-row", text);
  }

  async sessionsEnd(): Promise<void> {
    await this.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
  }

  async screenshot(name: string): Promise<void> {
    await sleep(500); // for the animations
    await this.page.screenshot({ path: `dist/screenshots/${name}.png` });
  }
}

export async function eventually(what: string, holds: () => boolean): Promise<void> {
  for (let tries = 0; tries < 600 && !holds(); tries++) await sleep(100);
  assert.ok(holds(), what);
}
