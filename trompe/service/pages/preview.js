// The preview on the New build page: sample rows, size and time, or the error in the spec.

import { $, counted, element, Unreachable } from "./page.js";
import { duration } from "./status.js";

let lastEdited;

export function showBusy() {
  $("preview").ariaBusy = true;
}

export function showPreview({ subsets, forecast, samples, note }) {
  clear();
  const splits = subsets.flatMap((subset) => Object.entries(subset.splits));
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  const parts = [...Map.groupBy(splits, ([split]) => split)].map(
    ([split, some]) => `${sum(some.map(([, rows]) => rows)).toLocaleString("en")} ${split}`,
  );
  const time = forecast.seconds !== null && `about ${duration(forecast.seconds)}`;
  $("count").textContent = counted(sum(splits.map(([, rows]) => rows)), "row");
  $("forecast").textContent = [parts.join(", "), size(sum(subsets.map(({ bytes }) => bytes))), time].filter(Boolean).join(" · ");
  $("warning").textContent = forecast.warning ?? "";
  $("note").textContent = note ?? "";
  $("samples").append(...samples.map(tile));
}

/** `name` and `table` are those of the subset in the form. */
export function showError(error, name, table) {
  clear();
  const [, subset = name, message] = error.message.match(/^(?:the spec, subset (\S+): )?(.*)/s);
  $("count").textContent = "Not ready";
  $("problem").textContent = subset === name ? message : `In the subset ${subset}: ${message}`;
  if (table && subset === name && !(error instanceof Unreachable)) settingsAtFault(message, table).forEach((node) => mark(node, message));
}

/** The setting that starts the message, else the changed ones that it names, else the last one edited. */
function settingsAtFault(message, table) {
  const nodes = [...$("form").querySelectorAll(".setting")];
  const first = message.match(/^([\w.]+)(?::| is | has | asks | needs )/)?.[1];
  const mentioned = new Set(message.match(/\w+/g));
  const candidates = [
    nodes.filter(({ dataset: { key } }) => key === first),
    nodes.filter(({ dataset: { key } }) => key in table && mentioned.has(key)),
    nodes.filter((node) => node === lastEdited),
  ];
  return candidates.find((some) => some.length) ?? [];
}

function mark(node, message) {
  node.classList.add("wrong");
  node.append(element("p", { className: "problem why" }, message));
  if (node.tagName !== "FIELDSET") node.querySelector("input, select, textarea").ariaInvalid = true;
  for (let around = node; (around = around.parentNode.closest("details")); ) around.open = true;
}

function clear() {
  for (const node of $("form").querySelectorAll(".why")) node.remove();
  for (const node of $("form").querySelectorAll(".wrong, [aria-invalid]")) {
    node.classList.remove("wrong");
    node.ariaInvalid = null;
  }
  for (const id of ["forecast", "problem", "warning", "note", "samples"]) $(id).replaceChildren();
  $("preview").ariaBusy = false;
}

function size(bytes) {
  const [unit, scale] = bytes >= 1e9 ? ["GB", 1e9] : bytes >= 1e6 ? ["MB", 1e6] : ["kB", 1e3];
  return `${Number((bytes / scale).toPrecision(2))} ${unit}`;
}

function tile({ image, caption }) {
  const picture = element("img", { src: image, alt: "" });
  return element("figure", {}, picture, element("figcaption", {}, caption));
}

$("form").oninput = (event) => (lastEdited = event.target.closest(".setting"));
$("problem").onclick = () => $("form").querySelector(".wrong")?.scrollIntoView({ block: "center" });
