// A list of sources, such as masks or scenes, or a single file. Files are uploaded as they drop.

import { announce, api, button, counted, element, reporting, spaced } from "./page.js";
import { parsed, written } from "./values.js";

const PICTURE = /\.(png|jpe?g|jpe|jfif|webp|hei[cf]|hif|svg)$/i;

export function sources(setting) {
  const original = [setting.value ?? []].flat();
  let held = original.map((value) => ({ label: written(value), values: [value] }));
  const chips = element("div", { className: "chips" });
  const problem = element("p", { className: "problem", role: "alert" });

  function hold(entries) {
    held = entries;
    chips.replaceChildren(...held.map(chip));
    announce(chips);
  }
  function chip(entry) {
    const letGo = () => hold(held.filter((other) => other !== entry));
    const remove = button("×", letGo, { ariaLabel: `Remove ${entry.label}` });
    return element("span", { className: "chip" }, element("span", {}, entry.label), remove);
  }
  function add(label, values) {
    const isOther = (entry) => JSON.stringify(entry.values) !== JSON.stringify(values);
    hold([...(setting.many ? held.filter(isOther) : []), { label, values }]);
  }
  async function take(label, files) {
    const values = [];
    for (const [name, file] of files) values.push(await upload(name, file));
    if (!values.length) throw new Error(`${label} holds no PNG, JPEG, WebP or SVG file.`);
    add(values.length > 1 ? `${label} (${counted(values.length, "file")})` : label, values);
  }
  async function enter(text) {
    const isPrompt = !setting.pictures && !/^(preset:|\{)/.test(text);
    add(text, [isPrompt ? await upload("typed.txt", new Blob([text])) : parsed(text, false)]);
  }

  const legend = element("legend", {}, spaced(setting.key));
  const zone = dropZone(setting, take, problem);
  const node = element("fieldset", {}, legend, chips, zone, setting.many && typing(setting, enter, problem), problem);
  hold(held);
  function read() {
    const values = held.flatMap((entry) => entry.values);
    if (JSON.stringify(values) === JSON.stringify(original)) return undefined;
    return setting.many ? values : values[0];
  }
  return { node, read };
}

async function upload(name, file) {
  const path = name.split("/").map(encodeURIComponent).join("/");
  return (await api(`/uploads/${path}`, "PUT", file)).source;
}

function dropZone(setting, take, problem) {
  const input = element("input", { type: "file", multiple: setting.many });
  const lines = setting.many ? "a text file" : "a file";
  const what = setting.pictures ? "pictures or folders" : lines;
  const zone = element("label", { className: "drop" }, `Drop ${what} here, or browse`, input);
  async function receive(items) {
    zone.ariaBusy = true;
    await reporting(async () => {
      for (const item of items) await take(item.name, await filesOf(item));
    }, problem);
    zone.ariaBusy = false;
    input.value = "";
  }
  input.onchange = () => receive([...input.files]);
  zone.ondragover = (event) => event.preventDefault();
  zone.ondrop = (event) => {
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    receive(items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile()));
  };
  return zone;
}

/** Names and files. A dropped folder is read as a folder of masks is: <label>/* or <label>.png. */
async function filesOf(item, parts = [item.name]) {
  if (item instanceof File) return [[item.name, item]];
  if (item.isFile) {
    const name = parts.length > 1 ? `${parts[0]}/${parts.slice(1).join(" ")}` : parts[0];
    return [[name, await new Promise((resolve, reject) => item.file(resolve, reject))]];
  }
  const reader = item.createReader();
  const next = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  const above = item.fullPath === `/${item.name}` ? [] : parts;
  const files = [];
  for (let entries; (entries = await next()).length; ) {
    for (const entry of entries) {
      const wanted = !/^(\.|__MACOSX)/.test(entry.name) && (entry.isDirectory || PICTURE.test(entry.name));
      if (wanted) files.push(...(await filesOf(entry, [...above, entry.name])));
    }
  }
  return files;
}

function typing(setting, enter, problem) {
  const placeholder = `Or type ${setting.pictures ? "a source" : "a line"} and press Enter`;
  const input = element("input", { placeholder, ariaLabel: `Add to ${spaced(setting.key)}` });
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || !input.value.trim()) return;
    reporting(async () => {
      await enter(input.value.trim());
      input.value = "";
    }, problem);
  };
  return input;
}
