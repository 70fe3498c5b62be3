// The server's progress as a notification: in the status bar, its Cancel button would be hidden.
import { type Progress, ProgressLocation, window } from "vscode";
import type {
  ProgressToken,
  WorkDoneProgressBegin,
  WorkDoneProgressEnd,
  WorkDoneProgressReport,
} from "vscode-languageclient/node";
import { withoutLinks } from "../messages";

type News = WorkDoneProgressBegin | WorkDoneProgressReport | WorkDoneProgressEnd;

export class ProgressMessages {
  private readonly open = new Map<
    ProgressToken,
    { progress: Progress<{ message?: string }>; end: () => void }
  >();

  hear(token: ProgressToken, news: News, cancel: () => void): void {
    if (news.kind === "begin") {
      const title = withoutLinks(news.title);
      const options = { location: ProgressLocation.Notification, title, cancellable: true };
      void window.withProgress(options, (progress, cancellation) => {
        cancellation.onCancellationRequested(cancel);
        return new Promise<void>((end) => this.open.set(token, { progress, end }));
      });
    }
    this.open.get(token)?.progress.report({ message: news.message });
    if (news.kind === "end") {
      this.open.get(token)?.end();
      this.open.delete(token);
    }
  }

  endAll(): void {
    this.open.forEach(({ end }) => end());
    this.open.clear();
  }
}
