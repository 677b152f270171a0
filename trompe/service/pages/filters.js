// The gallery's filters: a control for each column that varies, and a chip for each active filter.

import { $, chip, element, rounded, spaced } from "./page.js";
import { shortened } from "./row.js";
import { go, view } from "./view.js";

export const varies = ({ levels }) => levels?.length > 1;
const isName = ({ levels, type }) => !levels && ["string", "int64"].includes(type);

const filterBy = (where) => go({ where, page: 1, row: null });

export function makeFilters(columns) {
  $("filters").replaceChildren(...columns.toSorted((a, b) => isName(a) - isName(b)).map(filter).filter(Boolean));
}

/** Updates the controls and chips to match the view's filters. */
export function showFilters() {
  for (const input of $("filters").elements) {
    const condition = view.where.find((each) => each.startsWith(input.dataset.start));
    // Leaves an unchanged filter's input alone, since the user may be typing in it.
    if (condition === input.condition) continue;
    input.condition = condition;
    input.value = input.tagName === "SELECT" ? (condition ?? "") : (condition?.slice(input.dataset.start.length) ?? "");
  }
  const without = (condition) => () => filterBy(view.where.filter((other) => other !== condition));
  $("active").replaceChildren(...view.where.map((condition) => chip(condition.replace(/^(\w+=)$/, "$1none"), without(condition))));
  $("clear").hidden = !view.where.length;
}

export function showCounts(columns) {
  for (const { name, levels } of columns) {
    const options = $("filters").querySelector(`select[name="${CSS.escape(name)}"]`)?.options;
    if (!options) continue;
    levels.forEach(([value, rows], at) => (options[at + 1].text = `${shortened(value)} (${rows.toLocaleString("en")})`));
  }
}

function filter(column) {
  const { name, type, levels, range } = column;
  let inputs;
  if (varies(column) || (levels?.length && type === "classes")) {
    const option = ([value]) => Object.assign(new Option(shortened(value), `${name}=${value ?? ""}`), { title: value ?? "" });
    inputs = [bound(element("select", {}, new Option("any", ""), levels.map(option)), `${name}=`)];
  } else if (range && type === "float64") {
    inputs = [">=", "<="].map((test, end) => {
      const properties = { type: "number", step: "any", placeholder: rounded(range[end]), ariaLabel: `${name} ${test}` };
      return bound(element("input", properties), name + test);
    });
  } else if (isName(column)) {
    inputs = [bound(element("input", { placeholder: "exact value" }), `${name}=`)];
  } else {
    return null;
  }
  inputs[0].name = name;
  return element("label", { title: column.meaning }, spaced(name), element("span", { className: "ends" }, inputs));
}

/** Makes an input set the filter that begins with `start`, such as "fov>=". */
function bound(input, start) {
  input.dataset.start = start;
  input.onchange = () => {
    const own = input.tagName === "SELECT" ? input.value : input.value.trim() && start + input.value.trim();
    filterBy([...view.where.filter((condition) => !condition.startsWith(start)), ...(own ? [own] : [])]);
  };
  return input;
}

$("filtering").open = matchMedia("(min-width: 800px)").matches;
$("filters").onsubmit = (event) => event.preventDefault();
$("clear").onclick = () => {
  filterBy([]);
  $("filtering").querySelector("summary").focus();
};
