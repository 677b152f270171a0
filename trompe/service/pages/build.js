// The page of one build. It shows the progress, and then the dataset.

import { closeGallery, showGallery } from "./gallery.js";
import { $, api, button, element, reporting, toJson, watch } from "./page.js";
import { about, badge, isUnfinished, progress, title } from "./status.js";
import { go, onView, view } from "./view.js";

const path = location.pathname;
let build, push;

const subset = () => build.subsets.find(({ name }) => name === view.subset) ?? build.subsets[0];

function showBuild(latest) {
  if (toJson(latest) === toJson(build)) return;
  build = latest;
  const done = build.state === "done";
  document.title = `${title(build)} · trompe`;
  $("title").replaceChildren(title(build), badge(build));
  $("about").replaceChildren(...about(build));
  $("progress").replaceChildren(...progress(build), element("p", { className: "problem" }, build.error));
  $("progress").hidden = done;
  $("edit").hidden = false;
  $("cancel").hidden = !isUnfinished(build);
  $("resume").hidden = done || isUnfinished(build);
  $("publish").hidden = $("download").hidden = $("dataset").hidden = !done;
  const tab = ({ name }) => button(name, () => go({ subset: name, where: [], page: 1, row: null }));
  $("subsets").replaceChildren(...(build.subsets.length > 1 ? build.subsets.map(tab) : []));
  if (done) watch(checkPush, $("push-problem"));
  else closeGallery();
  showView();
}

function showView() {
  if (build?.state !== "done") return;
  for (const tab of $("subsets").children) tab.ariaPressed = tab.textContent === subset().name;
  showLoadCommand();
  showGallery(subset().name);
}

function showLoadCommand() {
  const onHub = push?.state === "done";
  const source = onHub ? push.to.repo : build.id;
  const revision = onHub ? `, revision="${push.tag}"` : "";
  $("load-hint").textContent = onHub ? "Load it from the Hub:" : "Unzip the download, and load it with:";
  $("line").textContent = `load_dataset("${source}", "${subset().name}"${revision})`;
  $("copy").textContent = "Copy";
}

async function checkPush() {
  push = await api(`${path}/push`);
  $("pushed").textContent = isUnfinished(push) ? `Pushing to ${push.to.repo}…` : (push?.summary ?? push?.error ?? "");
  $("pushed").className = push?.error ? "problem" : "note";
  showLoadCommand();
  return isUnfinished(push);
}

$("download").href = `/api${path}/download`;
$("edit").href = `/?from=${path.split("/").at(-1)}`;
for (const action of ["cancel", "resume"]) {
  $(action).onclick = () => reporting(async () => showBuild(await api(`${path}/${action}`, "POST")), $("refusal"));
}
$("copy").onclick = () => {
  getSelection().selectAllChildren($("line"));
  // navigator.clipboard is missing on plain HTTP from another machine.
  if (document.execCommand("copy")) $("copy").textContent = "Copied";
};
$("publish").onclick = () => $("push").showModal();
$("destination").onsubmit = (event) => {
  event.preventDefault();
  const { repo, version, public: isPublic } = event.target.elements;
  const to = { repo: repo.value, version: version.value, public: isPublic.checked };
  reporting(async () => {
    await api(`${path}/push`, "POST", to);
    watch(checkPush, $("push-problem"));
  }, $("push-problem"));
};

onView(showView);
// A finished build is watched too, since its files may be deleted.
watch(async () => {
  showBuild(await api(path));
  return true;
});
