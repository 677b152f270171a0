// Text that describes a build and its progress.

import { counted, element, spaced } from "./page.js";

export const isUnfinished = (job) => ["queued", "running"].includes(job?.state);

export const title = (build) => build.subsets.map(({ name }) => name).join(" + ");

export const badge = ({ state }) => element("span", { className: `state ${state}` }, state);

/** A line for each subset, which says how it differs from its preset, and a line for the whole build. */
export function about(build) {
  const when = new Date(build.submitted).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const lines = build.subsets.map((subset) => (build.subsets.length > 1 ? `${subset.name}: ` : "") + settings(subset));
  const facts = [counted(build.progress.total, "row"), when, build.id].join(" · ");
  return [...lines.map((line) => element("p", {}, line)), element("p", { className: "quiet" }, facts)];
}

function settings({ name, preset, seed, limit, excluded, departures, changes }) {
  const parts = [
    preset !== name && `preset ${preset}`,
    seed !== null && `seed ${seed}`,
    limit && `limit ${limit.toLocaleString("en")}`,
    ...departures.map((key) => `${spaced(key)} ${changes[key] ?? "changed"}`),
    excluded && `${counted(excluded, "row")} left out`,
  ];
  return parts.filter(Boolean).join(" · ");
}

export function progress(build) {
  const { done, total } = build.progress;
  const bar = element("progress", { max: total, value: done });
  return [bar, element("p", { className: "quiet" }, stage(build))];
}

function stage({ state, ahead, progress: { done, total, seconds_left } }) {
  const drawn = `${done.toLocaleString("en")} of ${counted(total, "row")}`;
  if (state === "queued") return ahead ? `Waiting behind ${counted(ahead, "build")}` : "Starting";
  if (state === "missing") return `Files of this build were deleted, and ${drawn} are left. Resume it to draw the rest again.`;
  if (state !== "running") return done ? `${drawn} were drawn, and are kept` : "No row was drawn";
  if (done === total) return "Writing the shards";
  if (seconds_left) return `${drawn}, about ${duration(seconds_left)} left`;
  return done ? drawn : "Starting the workers";
}

export function duration(seconds) {
  const units = [["day", 86_400], ["hour", 3600], ["minute", 60]];
  const [unit, scale] = units.find(([, scale]) => seconds >= 2 * scale) ?? ["second", 1];
  return counted(Math.max(1, Math.round(seconds / scale)), unit);
}
