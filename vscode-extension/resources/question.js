const editor = acquireVsCodeApi();

document.addEventListener("click", (event) => {
  const { choice, uri, line } = event.target.closest("[data-choice], [data-uri]")?.dataset ?? {};
  if (choice !== undefined) {
    document.querySelectorAll("footer button").forEach((button) => (button.disabled = true));
    editor.postMessage({ choice: Number(choice) });
  } else if (uri !== undefined) {
    editor.postMessage({ uri, line: Number(line) });
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") editor.postMessage({});
});
