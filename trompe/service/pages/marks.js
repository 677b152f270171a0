// Marking rows to leave out, and starting a new build without them.

import { $, api, counted, element, reporting } from "./page.js";
import { go, view } from "./view.js";

export function markBox(subset, id) {
  const mark = `${subset}/${id}`;
  const input = element("input", { type: "checkbox", className: "mark", value: mark, checked: view.marked.includes(mark) });
  input.onchange = () =>
    go({ marked: [...view.marked.filter((other) => other !== mark), ...(input.checked ? [mark] : [])] }, "replaceState");
  return element("label", { className: "switch" }, input, "Leave out");
}

export function showMarks() {
  for (const input of document.querySelectorAll(".mark")) input.checked = view.marked.includes(input.value);
  $("marks").hidden = !view.marked.length;
  $("marked").textContent = `${counted(view.marked.length, "row")} marked`;
}

$("unmark").onclick = () => confirm("Remove all the marks?") && go({ marked: [] }, "replaceState");
$("curate").onclick = () =>
  reporting(async () => {
    const ids = {};
    for (const [, subset, id] of view.marked.map((mark) => mark.match(/^([^/]*)\/?(.*)/s))) (ids[subset] ??= []).push(id);
    location.assign(`/builds/${(await api(`${location.pathname}/exclude`, "POST", ids)).id}`);
  }, $("marks-problem"));
