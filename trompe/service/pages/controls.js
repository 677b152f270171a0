// The form's controls. Each one reads and writes a `cell`, which is one value of the page's state.

import { button, element, spaced } from "./page.js";
import { sources } from "./sources.js";
import { asList, isTable, parsed, same, written } from "./values.js";

const CHARACTERS_PER_LINE = 48;
const CONTROLS = { switch: toggle, choice, choices, text: typed, value: typed, file: sources, sources, table, kinds };

/**
 * Makes the control for a setting. `table` holds only the values that differ from their defaults.
 * `save` is called after each edit. `memory` keeps the settings of kinds that are not selected now.
 */
export function control(setting, { table, save, memory, prefix = "" }) {
  const cell = {
    path: prefix + setting.key,
    memory,
    value: setting.key in table ? table[setting.key] : setting.value,
    set(value) {
      if (value === undefined || same(value, setting.value)) delete table[setting.key];
      else table[setting.key] = value;
      save();
    },
  };
  const node = CONTROLS[setting.control](setting, cell);
  node.classList.add("setting");
  node.dataset.key = cell.path;
  // Inside a table the bounds would crowd the boxes, and an error states them anyway.
  const hint = [setting.hint, !prefix && setting.syntax].filter(Boolean).join(" ");
  node.append(element("p", { className: "hint" }, hint));
  return node;
}

const labelled = (setting, input) =>
  element("div", {}, element("label", {}, spaced(setting.key), input));

const group = (setting, ...children) =>
  element("fieldset", {}, element("legend", {}, spaced(setting.key)), ...children);

const checkbox = (name, input) => element("label", { className: "switch" }, input, name);

/** It also lists a value that this server doesn't offer, which a link from another server may have. */
function select(offered, value, choose) {
  const values = offered.some((other) => same(other, value)) ? offered : [value, ...offered];
  const options = values.map((each) => new Option(written(each) || "none", written(each), false, same(each, value)));
  const input = element("select", {}, options);
  input.onchange = () => choose(values[input.selectedIndex]);
  return input;
}

function toggle(setting, cell) {
  const input = element("input", { type: "checkbox", checked: cell.value });
  input.onchange = () => cell.set(input.checked);
  return element("div", {}, checkbox(spaced(setting.key), input));
}

function choice(setting, cell) {
  const offered = [...(setting.optional ? [null] : []), ...setting.choices];
  return labelled(setting, select(offered, cell.value, cell.set));
}

function choices(setting, cell) {
  const chosen = asList(cell.value);
  const onchange = () => cell.set(inputs.filter(({ checked }) => checked).map(({ value }) => value));
  const inputs = [...new Set([...setting.choices, ...chosen])].map((value) =>
    element("input", { type: "checkbox", value, checked: chosen.includes(value), onchange }),
  );
  return group(setting, element("div", { className: "choices" }, inputs.map((input) => checkbox(input.value, input))));
}

function typed(setting, cell) {
  // The value of an empty box. A required number falls back to its default, which is shown in grey.
  const empty = setting.optional ? null : setting.many ? [] : setting.control === "text" ? "" : undefined;
  const placeholder = empty === undefined ? written(setting.value) : "none";
  const input = element(setting.many ? "textarea" : "input", { value: written(cell.value), placeholder, spellcheck: false });
  if (setting.many) input.rows = Math.min(6, Math.ceil(input.value.length / CHARACTERS_PER_LINE) || 1);
  input.oninput = () => cell.set(input.value.trim() ? parsed(input.value.trim(), setting) : empty);
  return labelled(setting, input);
}

function grid(settings, table, save, cell) {
  const place = { table, save, memory: cell.memory, prefix: `${cell.path}.` };
  return element("div", { className: "pair" }, settings.map((setting) => control(setting, place)));
}

function table(setting, cell) {
  const inner = { ...cell.value };
  const save = () => cell.set(Object.keys(inner).length ? inner : undefined);
  return group(setting, grid(setting.settings, inner, save, cell));
}

/** The control for a texture, a recipe or a list of them: a menu of kinds, with each kind's settings. */
function kinds(setting, cell) {
  const entries = asList(cell.value).map((entry) => (isTable(entry) ? structuredClone(entry) : { kind: entry }));
  const list = element("div", { className: "kinds" });
  const drawn = new WeakMap();
  const save = () => cell.set(same(entries, setting.value) ? undefined : setting.many ? entries : entries[0]);

  function edit(at, count, ...added) {
    entries.splice(at, count, ...added);
    list.replaceChildren(...entries.map(row));
    list.children[Math.min(at, entries.length - 1)]?.querySelector("select").focus();
    save();
  }
  function row(entry, at) {
    const slot = (kind) => `${cell.path}.${at}.${kind}`;
    const input = select(Object.keys(setting.kinds), entry.kind, (kind) => {
      cell.memory[slot(entry.kind)] = entry;
      const earlier = cell.memory[slot(kind)] ?? { kind };
      delete cell.memory[slot(kind)];
      edit(at, 1, earlier);
    });
    input.ariaLabel = spaced(setting.key);
    const remove = entries.length > 1 && button("×", () => edit(at, 1), { ariaLabel: `Remove this ${setting.key}` });
    if (!drawn.has(entry)) drawn.set(entry, settingsOf(entry));
    return element("div", {}, input, remove, drawn.get(entry));
  }
  function settingsOf(entry) {
    const settings = setting.kinds[entry.kind] ?? [];
    const isNeeded = ({ value, optional, control }) => value === null && !optional && control !== "table";
    const others = settings.filter((inner) => !isNeeded(inner));
    const open = Object.keys(entry).length > 1 && !setting.value.some((given) => same(given, entry));
    const details = element("details", { open }, element("summary", {}, "Its settings"), grid(others, entry, save, cell));
    return element("div", { className: "of-kind" }, grid(settings.filter(isNeeded), entry, save, cell), others.length > 0 && details);
  }
  function add() {
    const names = Object.keys(setting.kinds);
    edit(entries.length, 0, { kind: names.find((name) => entries.every(({ kind }) => kind !== name)) ?? names[0] });
  }
  list.append(...entries.map(row));
  return group(setting, list, setting.many && button("Add another", add));
}
