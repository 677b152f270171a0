// Every build, the newest first.

import { $, api, element, toJson, watch } from "./page.js";
import { about, badge, isUnfinished, progress, title } from "./status.js";

const A_PAGE = 50;
const offset = Math.max(parseInt(new URLSearchParams(location.search).get("offset")) || 0, 0);
let shown;

function entry(build) {
  const words = element("div", {}, element("h2", {}, title(build), badge(build)), about(build));
  const bar = isUnfinished(build) && element("div", {}, progress(build));
  return element("a", { className: "card", href: `/builds/${build.id}` }, words, bar);
}

$("newer").onclick = () => (location.search = `offset=${Math.max(0, offset - A_PAGE)}`);
$("older").onclick = () => (location.search = `offset=${offset + A_PAGE}`);

watch(async () => {
  const builds = await api(`/builds?offset=${offset}&limit=${A_PAGE + 1}`);
  if (shown !== toJson(builds)) {
    shown = toJson(builds);
    const focused = document.activeElement.closest("#builds a")?.href;
    $("builds").replaceChildren(...builds.slice(0, A_PAGE).map(entry));
    [...$("builds").children].find(({ href }) => href === focused)?.focus({ preventScroll: true });
  }
  $("none").hidden = builds.length > 0;
  $("newer").hidden = !offset;
  $("older").hidden = builds.length <= A_PAGE;
  return true;
});
