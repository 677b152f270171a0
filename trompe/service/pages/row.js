// The dialog for one row: its images, its values, and a slider that shrinks the image as distance would.

import { $, element, rounded, spaced } from "./page.js";
import { go } from "./view.js";

const MIN_SCALE = 1 / 16;
const MAX_LABEL = 40;

/** The address of the pictures in the dialog, while it is open. */
let current;

function shown(value) {
  if (!Array.isArray(value)) return (value ?? "") === "" ? "none" : String(value);
  return value.map((item) => (Array.isArray(item) ? `[${shown(item)}]` : item)).join(", ") || "none";
}

/** Cuts out the middle, since long prompts often differ only at the end. */
export function shortened(value) {
  const letters = [...shown(rounded(value))];
  return (letters.length > MAX_LABEL ? [...letters.slice(0, MAX_LABEL - 13), "…", ...letters.slice(-12)] : letters).join("");
}

export function closeRow() {
  current = undefined;
  $("row").close();
}

export function showRow(row, columns, pictures, markBox) {
  if (pictures === current) return;
  current = pictures;
  function figure({ name, meaning }) {
    const image = element("img", { src: `${pictures}/${name}`, alt: name });
    const frame = element("div", { className: "frame" }, image);
    return element("figure", {}, frame, element("figcaption", {}, element("b", {}, name), ` ${meaning}`));
  }
  const entry = ({ name, meaning }) => [
    element("dt", { title: meaning }, spaced(name)),
    element("dd", {}, shown(row.values[name])),
  ];
  $("row-title").textContent = `Row ${row.values.id}`;
  $("pictures").replaceChildren(...columns.filter(({ type }) => type === "image").map(figure));
  $("values").replaceChildren(...columns.filter(({ type }) => type !== "image").flatMap(entry));
  $("row-mark").replaceChildren(markBox);
  $("shrink").value = 0;
  $("row").showModal();
  shrink();
}

function shrink() {
  const image = $("pictures").querySelector("img");
  image.style.width = `${100 * MIN_SCALE ** ($("shrink").value / 100)}%`;
  $("width").value = `${Math.round(image.getBoundingClientRect().width)} px`;
}

$("shrink").oninput = shrink;
onresize = () => current && shrink();
$("row").onclose = () => current && !$("row").open && go({ row: null });
$("row").onclick = (event) => {
  const { left, right, top, bottom } = $("row").getBoundingClientRect();
  const outside = event.x < left || event.x > right || event.y < top || event.y > bottom;
  if (event.target === $("row") && outside) $("row").close();
};
