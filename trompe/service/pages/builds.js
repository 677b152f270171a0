// The list of builds, the newest first.

import { $, api, element, toJson, watch } from "./page.js";
import { about, badge, isUnfinished, progress, title } from "./status.js";

const PAGE_SIZE = 50;
const offset = Math.max(parseInt(new URLSearchParams(location.search).get("offset")) || 0, 0);
let shown;

function entry(build) {
  const words = element("div", {}, element("h2", {}, title(build), badge(build)), about(build));
  const bar = isUnfinished(build) && element("div", {}, progress(build));
  return element("a", { className: "card", href: `/builds/${build.id}` }, words, bar);
}

$("newer").onclick = () => (location.search = `offset=${Math.max(0, offset - PAGE_SIZE)}`);
$("older").onclick = () => (location.search = `offset=${offset + PAGE_SIZE}`);

watch(async () => {
  const builds = await api(`/builds?offset=${offset}&limit=${PAGE_SIZE + 1}`);
  if (shown !== toJson(builds)) {
    shown = toJson(builds);
    const focused = document.activeElement.closest("#builds a")?.href;
    $("builds").replaceChildren(...builds.slice(0, PAGE_SIZE).map(entry));
    [...$("builds").children].find(({ href }) => href === focused)?.focus({ preventScroll: true });
  }
  $("none").hidden = builds.length > 0;
  $("newer").hidden = !offset;
  $("older").hidden = builds.length <= PAGE_SIZE;
  return true;
});
