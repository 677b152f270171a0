// The control for a list of sources, such as masks or scenes, or for a single file.

import { chip, counted, element, spaced } from "./page.js";
import { upload, uploadNames } from "./uploads.js";
import { asList, isTable, parsed, same, written } from "./values.js";

const MAX_REFUSALS = 8;

export function sources(setting, cell) {
  let held = [...asList(cell.value)];
  const chips = element("div", { className: "chips" });
  const problem = element("p", { className: "problem", role: "alert" });
  const box = setting.typed_as && element("input", {
    placeholder: `Or type a ${setting.typed_as}, and press Enter to add more`,
    ariaLabel: `Add to ${spaced(setting.key)}`,
  });

  /** The sources with the text in the box, which counts even before Enter is pressed. */
  function withTyped() {
    const text = box ? box.value.trim() : "";
    if (!text) return held;
    return including(held, [/^(preset:|\{.*\}$)/.test(text) ? parsed(text, {}) : { [setting.typed_as]: text }]);
  }
  const save = () => cell.set(setting.many ? withTyped() : (held[0] ?? null));
  function show() {
    const groups = Map.groupBy(held, (source) => labelOf(source, setting));
    chips.replaceChildren(...[...groups].map(([label, some]) => {
      const text = label.endsWith("/") || some.length > 1 ? `${label} (${counted(some.length, "file")})` : label;
      return chip(text, () => {
        hold(held.filter((source) => !some.includes(source)));
        zone.querySelector("input").focus();
      });
    }));
  }
  function hold(sources) {
    held = sources;
    show();
    save();
  }
  const zone = dropZone(setting, (sources, refusals) => {
    const more = refusals.length - MAX_REFUSALS;
    problem.textContent = [...refusals.slice(0, MAX_REFUSALS), ...(more > 0 ? [`And ${more} more.`] : [])].join("\n");
    if (sources.length) hold(setting.many ? including(held, sources) : sources.slice(-1));
    if (refusals.length) problem.scrollIntoView({ block: "nearest" });
  });
  if (box) {
    box.oninput = save;
    box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      const all = withTyped();
      box.value = "";
      hold(all);
    };
  }
  show();
  return element("fieldset", {}, element("legend", {}, spaced(setting.key)), chips, zone, box, problem);
}

function including(held, added) {
  const isNew = (source) => !held.some((other) => same(other, source));
  return [...held, ...new Set(added.filter(isNew))];
}

function labelOf(source, { typed_as, key }) {
  if (isTable(source) && same(Object.keys(source), [typed_as])) return `“${source[typed_as]}”`;
  return uploadNames.get(source)?.replace(/\/.*/, "/") ?? (written(source).replace(/^\.[0-9a-f]{16}\//, "") || key);
}

function dropZone(setting, finish) {
  const input = element("input", { type: "file", multiple: setting.many });
  const what = setting.pictures ? "pictures or folders" : "photographs, folders or a text file";
  const invitation = `Drop ${setting.many ? what : "a file"} here, or browse`;
  const words = element("span", {}, invitation);
  const rule = setting.many && element("small", {}, "A picture's label is its folder's name. A loose file's label is its own name.");
  const zone = element("label", { className: "drop" }, words, rule, input);
  function receive(items) {
    if (!items.length) return;
    const progress = (number, count) => (words.textContent = `Uploading ${number} of ${count}…`);
    upload(items, setting.pictures, progress, (sources, refusals) => {
      words.textContent = invitation;
      finish(sources, refusals);
    });
  }
  input.onchange = () => {
    receive([...input.files]);
    input.value = "";
  };
  zone.ondrop = (event) => {
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    receive(items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile()));
  };
  return zone;
}

// The browser would otherwise leave the page to show a file that is dropped.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
