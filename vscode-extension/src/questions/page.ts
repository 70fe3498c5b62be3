// A question as HTML. All of its text may come from the program or a model, and stays text.
import type { Item, Place, Question, Section } from "../protocol";

export interface Assets {
  origin: string;
  style: string;
  script: string;
}

export function page(question: Question, assets: Assets): string {
  const policy = `default-src 'none'; style-src ${assets.origin}; script-src ${assets.origin}`;
  const buttons = question.choices.map(
    ({ title, hint }, number) =>
      `<button data-choice="${number}" title="${escaped(hint)}">${escaped(title)}</button>`,
  );
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="stylesheet" href="${escaped(assets.style)}">
</head>
<body>
<main>
<h1>${escaped(question.title)} ${link(question.place)}</h1>
<p class="summary">${escaped(question.summary)}</p>
${question.sections.map(section).join("\n")}
</main>
<footer>${buttons.join("")}</footer>
<script src="${escaped(assets.script)}"></script>
</body>
</html>`;
}

function section({ heading, badge, items, isFolded }: Section): string {
  const mark = badge ? `<span class="badge ${badge.tone}">${escaped(badge.text)}</span>` : "";
  const head = `<h2>${escaped(heading)}</h2>${mark}`;
  const body = items.map(item).join("");
  const isBrief = !badge && !heading.includes(" ");
  return isFolded
    ? `<details><summary>${head}</summary>${body}</details>`
    : `<section class="${isBrief ? "brief" : ""}">${head}${body}</section>`;
}

function item({ text, style, tone, place }: Item): string {
  if (style === "code") return `<pre>${escaped(text)}</pre>`;
  if (style === "step") return `<p class="step">${link(place)} ${prose(text)}</p>`;
  // A sentence that names its place has the link there.
  const at = place ? text.lastIndexOf(place.label) : -1;
  const [before, after] = at < 0 ? [text, ""] : [text.slice(0, at), text.slice(at)];
  const rest = after.slice(place?.label.length);
  return `<p class="${tone}">${prose(before)}${link(place)}${prose(rest)}</p>`;
}

function prose(text: string): string {
  return escaped(text).replace(/`([^`]+)`/g, "<code>$1</code>");
}

function link(place: Place | null): string {
  if (!place) return "";
  const where = `data-uri="${escaped(place.uri)}" data-line="${place.line}"`;
  return `<button class="place" ${where}>${escaped(place.label)}</button>`;
}

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
