// Uploads the files and folders that the user drops or picks.

import { api } from "./page.js";

/** The name under which each source was uploaded: FILE, or FOLDER/FILE. */
export const uploadNames = new Map();
/** Filled from the server's catalog. */
export const pictureSuffixes = [];

const running = new Set();

/** Waits for all running uploads, and resolves to whether the server accepted every file. */
export async function uploadsFinished() {
  let allTaken = true;
  while (running.size) allTaken = (await Promise.all(running)).every(Boolean) && allTaken;
  return allTaken;
}

/** Uploads each file in turn, and gives `finish` the sources and a sentence for each refusal. */
export function upload(items, picturesOnly, progress, finish) {
  const work = (async () => {
    const [files, sources, refusals] = [[], [], []];
    for (const item of items) {
      const found = await filesOf(item).catch(() => []);
      if (!found.length) refusals.push(`${item.name} is empty or can't be read.`);
      files.push(...found);
    }
    for (const [at, { name, file }] of files.entries()) {
      progress(at + 1, files.length);
      try {
        sources.push(await send(name, file, picturesOnly || name.includes("/")));
      } catch (error) {
        refusals.push(error.message.includes(name) ? error.message : `${name}: ${error.message}`);
      }
    }
    running.delete(work);
    finish(sources, refusals);
    return !refusals.length;
  })();
  running.add(work);
}

async function send(name, file, mustBePicture) {
  if (mustBePicture && !pictureSuffixes.some((suffix) => name.toLowerCase().endsWith(suffix))) {
    throw new Error(`${name} was left out, as it is not a PNG, JPEG, WebP, HEIC or SVG picture.`);
  }
  const { source } = await api(`/uploads/${name.split("/").map(encodeURIComponent).join("/")}`, "PUT", file);
  uploadNames.set(source, name);
  return source;
}

/** The files of a dropped item. One in a folder is named FOLDER/FILE, and FOLDER becomes its label. */
async function filesOf(item, folder = "") {
  if (item instanceof File) return [{ name: item.name, file: item }];
  if (item.isFile) return [{ name: folder + item.name, file: await new Promise(item.file.bind(item)) }];
  const reader = item.createReader();
  const files = [];
  for (let entries; (entries = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const entry of entries.filter(({ name }) => !/^(\.|__MACOSX$|@eaDir$|Thumbs\.db$|desktop\.ini$)/.test(name))) {
      files.push(...(await filesOf(entry, `${item.name}/`)));
    }
  }
  return files;
}
