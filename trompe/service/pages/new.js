// The New build page. Its whole state is one object, which is kept in the URL.

import { control } from "./controls.js";
import { $, api, button, element, fromJson, retrying, sleep, toJson } from "./page.js";
import { showBusy, showError, showPreview } from "./preview.js";
import { pictureSuffixes, uploadNames, uploadsFinished } from "./uploads.js";
import { isTable } from "./values.js";

const TYPING_PAUSE_MS = 150;

/**
 * `subsets` has the spec's tables, and `name` is the subset that the form shows. `presets` and
 * `kinds` remember what the user entered for presets and kinds that are not selected now.
 */
let state;
/** Resolves to the spec and preview of the latest state, or to nothing if that can't be built. */
let checked;
let edits = 0;
/** For each table, its controls by key, with the setting that each was made from. */
const controlsByTable = new WeakMap();

const report = (error) => showError(error, state?.name, state?.subsets[state.name]);

function changed(pause = 0) {
  history.replaceState(null, "", `/#${encodeURIComponent(toJson(state))}`);
  showBusy();
  const edit = ++edits;
  const isLatest = () => edit === edits;
  checked = sleep(pause).then(() => retrying(() => check(isLatest), report, isLatest));
}

async function check(isLatest) {
  const { subsets, spec, uploads } = await api("/forms", "POST", { subsets: state.subsets });
  if (!isLatest()) return undefined;
  for (const [source, name] of Object.entries(uploads)) uploadNames.set(source, name);
  showForm(subsets[state.name], state.subsets[state.name]);
  $("spec").textContent = toJson(spec, 2);
  const preview = await api("/preview", "POST", spec);
  if (!isLatest()) return undefined;
  showPreview(preview);
  return { spec, preview };
}

/** Reuses the control of each unchanged setting, so that typing and uploads are not interrupted. */
function showForm(form, table) {
  const earlier = controlsByTable.get(table) ?? new Map();
  const controls = form.settings.map((setting) => {
    const [key, from] = [setting.key, toJson(setting)];
    if (earlier.get(key)?.from === from) return earlier.get(key);
    function save() {
      // An upload may end after its control was replaced, and the new one must then show it.
      if (controlsByTable.get(table).get(key)?.node !== node) controlsByTable.get(table).delete(key);
      changed(TYPING_PAUSE_MS);
    }
    const node = control(setting, { table, save, memory: (state.kinds[table.preset] ??= {}) });
    return { key, from, main: setting.in_preset, node };
  });
  controlsByTable.set(table, new Map([...earlier, ...controls.map((each) => [each.key, each])]));
  arrange($("settings"), controls.filter(({ main }) => main));
  arrange($("more"), controls.filter(({ main }) => !main));
  if (!earlier.size) $("more").parentNode.open = controls.some(({ key, main }) => !main && key in table);
  $("about").textContent = form.title;
  $("form").inert = false;
}

/** Like replaceChildren, except that a node that stays keeps the focus. */
function arrange(parent, controls) {
  const nodes = controls.map(({ node }) => node);
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  nodes.forEach((node, at) => parent.children[at] === node || parent.insertBefore(node, parent.children[at] ?? null));
}

function showSubset(name) {
  state.name = name;
  $("form").inert = true; // until it shows this table
  for (const input of $("presets").elements) input.checked = input.value === state.subsets[name].preset;
  const names = Object.keys(state.subsets);
  const hadFocus = $("subsets").contains(document.activeElement);
  const tab = (other) => button(other, () => showSubset(other), { ariaPressed: other === name });
  $("subsets").replaceChildren(...(names.length > 1 ? names.map(tab) : []));
  if (hadFocus) $("subsets").children[names.indexOf(name)].focus();
  changed();
}

/** If the subset was named after its old preset, it takes the name of the new one. */
function choosePreset(preset) {
  const old = state.subsets[state.name];
  const name = state.name === old.preset && !(preset in state.subsets) ? preset : state.name;
  const table = state.presets[preset] ?? { preset };
  delete state.presets[preset];
  if (Object.keys(old).length > 1) state.presets[old.preset] = old;
  const entries = Object.entries(state.subsets).map((entry) => (entry[0] === state.name ? [name, table] : entry));
  state.subsets = Object.fromEntries(entries);
  showSubset(name);
}

async function build() {
  $("build").disabled = true;
  $("build").textContent = "Waiting…";
  const allTaken = await uploadsFinished();
  let awaited, result;
  while (awaited !== checked) result = await (awaited = checked);
  const warning = result?.preview.forecast.warning;
  if (result && allTaken && (!warning || confirm(`${warning}\n\nBuild it anyway?`))) {
    await api("/builds", "POST", result.spec).then(({ id }) => location.assign(`/builds/${id}`), report);
  }
  $("build").disabled = false;
  $("build").textContent = "Build";
}

/** The URL holds a saved state, a build to copy (`?from=ID`), a preset's name, or nothing. */
async function stateInUrl(catalog) {
  const text = location.hash.slice(1);
  const from = new URLSearchParams(location.search).get("from");
  if (from) return api(`/builds/${encodeURIComponent(from)}/spec`);
  if (!text || catalog.presets.some(({ name }) => name === text)) {
    const preset = text || catalog.default;
    return { subsets: { [preset]: { preset } } };
  }
  try {
    const given = fromJson(decodeURIComponent(text));
    if (Object.values(given.subsets).every(isTable) && given.name in given.subsets) return given;
  } catch {
    // The error below is clearer than the parser's.
  }
  throw new Error("This link is damaged, perhaps cut short. Copy it again, or choose New build.");
}

async function start() {
  const catalog = await api("/presets");
  const given = await stateInUrl(catalog);
  state = { presets: {}, kinds: {}, ...given };
  pictureSuffixes.push(...catalog.picture_suffixes);
  $("presets").replaceChildren(...catalog.presets.map(({ name, title }) => {
    const input = element("input", { type: "radio", name: "preset", value: name, onchange: () => choosePreset(name) });
    const tag = catalog.presets_with_models.includes(name) && element("small", {}, "GPU");
    return element("label", { title }, input, name, tag);
  }));
  $("build").disabled = false;
  showSubset(state.name ?? Object.keys(state.subsets)[0]);
}

$("form").onsubmit = (event) => event.preventDefault();
$("build").onclick = build;
onhashchange = () => location.reload();
retrying(start, report);
