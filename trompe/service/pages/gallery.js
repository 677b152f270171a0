// One page of a subset's rows, as chosen by the view in view.js.

import { makeFilters, showCounts, showFilters, varies } from "./filters.js";
import { markBox, showMarks } from "./marks.js";
import { $, api, counted, element, retrying, spaced } from "./page.js";
import { closeRow, shortened, showRow } from "./row.js";
import { go, view } from "./view.js";

const PAGE_SIZE = 48;
const TILE_WIDTH = 320;

/** The request for the current view, and its response once that has arrived. */
let wanted, loaded;
let subsetOfFilters;
let lastPage = 1;

export function showGallery(subset) {
  const where = new URLSearchParams(view.where.map((condition) => ["where", condition]));
  const path = `${location.pathname}/subsets/${subset}`;
  const address = `${path}/rows?${where}&offset=${(view.page - 1) * PAGE_SIZE}&limit=${PAGE_SIZE}`;
  if (address !== wanted?.address) {
    const request = (wanted = { subset, path, where, address });
    clear("Loading…");
    const report = (error) => clear("", error.message);
    retrying(() => load(request), report, () => request === wanted);
  }
  showFilters();
  showMarks();
  const row = loaded?.rows.find(({ number }) => String(number) === view.row);
  if (row) showRow(row, loaded.columns, `/api${path}/rows/${row.number}`, markBox(subset, row.values.id));
  else closeRow();
}

/** Forgets the loaded rows, since the build may be drawn again before the next `showGallery`. */
export function closeGallery() {
  wanted = subsetOfFilters = undefined;
  clear("");
  closeRow();
}

/** Removes the rows at once, so that old rows never appear under new filters. */
function clear(words, problem = "") {
  loaded = undefined;
  $("shown").textContent = words;
  $("rows-problem").textContent = problem;
  $("rows").replaceChildren();
  if (wanted?.subset !== subsetOfFilters) $("filters").replaceChildren();
}

async function load(request) {
  const { subset, path, where, address } = request;
  if (subset !== subsetOfFilters || !$("filters").children.length) {
    const columns = await api(`${path}/columns`);
    if (request !== wanted) return;
    subsetOfFilters = subset;
    makeFilters(columns);
    showFilters();
  }
  const [{ total, rows }, columns] = await Promise.all([api(address), api(`${path}/columns?${where}`)]);
  if (request !== wanted) return;
  lastPage = Math.ceil(total / PAGE_SIZE) || 1;
  if (view.page > lastPage) return go({ page: lastPage }, "replaceState");
  const first = (view.page - 1) * PAGE_SIZE;
  const span = `${(first + 1).toLocaleString("en")}–${(first + rows.length).toLocaleString("en")}`;
  clear(total ? `${span} of ${counted(total, "row")}` : "No row matches these filters.");
  loaded = { rows, columns };
  // Unlike a disabled button, these keep the keyboard's focus.
  $("previous").ariaDisabled = view.page === 1;
  $("next").ariaDisabled = view.page === lastPage;
  $("rows").append(...rows.map((row) => tile(row, columns, request)));
  showCounts(columns);
  showGallery(subset);
}

/** A row's thumbnail. The caption has its classes and the first two planned numbers that vary. */
function tile(row, columns, { subset, path }) {
  const classes = columns.filter(({ name, type }) => type.startsWith("class") && name !== "split");
  const numbers = columns.filter((c) => c.type === "float64" && !c.drawn && (varies(c) || c.range) && row.values[c.name] !== null);
  const caption = [
    [...new Set(classes.map(({ name }) => shortened(row.values[name])))].join(" · "),
    ...numbers.slice(0, 2).map(({ name }) => `${spaced(name)} ${shortened(row.values[name])}`),
  ];
  const image = element("img", { src: `/api${path}/rows/${row.number}/image?width=${TILE_WIDTH}`, alt: "", loading: "lazy" });
  const figure = element("figure", {}, image, element("figcaption", {}, caption.join("\n")));
  const open = element("button", { className: "tile", onclick: () => go({ row: String(row.number) }) }, figure);
  return element("div", {}, open, markBox(subset, row.values.id));
}

for (const [id, step] of [["previous", -1], ["next", 1]]) {
  $(id).onclick = () => {
    const page = Math.min(Math.max(view.page + step, 1), lastPage);
    if (page === view.page) return;
    // Scrolls only if needed, so that the buttons stay under the pointer for a second click.
    if ($("results").getBoundingClientRect().top < 0) $("results").scrollIntoView();
    go({ page, row: null });
  };
}
