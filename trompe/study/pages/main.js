// Chooses the screen that a participant sees. The choice depends only on the sitting's state and the
// window, so it stays right after a reload, in a second tab and in a resized window.

import { consent, end, join, resume } from "./entry.js";
import { introduction } from "./introduction.js";
import { ask } from "./saving.js";
import { Screen } from "./screen.js";
import { Sitting } from "./sitting.js";
import { address, scheduled, trial } from "./trials.js";
import { calibration, tooNarrow } from "./viewing.js";

const GAP_MS = 300;
const PRELOAD = { name: "preload" };

const study = await (await ask("study.json", { cache: "no-cache" })).json();
study.widest = Math.max(...study.lists.map((list) => Math.max(...Object.values(list))));
const sitting = new Sitting(study);
const jsPsych = initJsPsych();
const schedule = () => scheduled(study, sitting.state.record.slot, jsPsych.randomization);

function unanswered() {
  const { answered } = sitting;
  return schedule().filter(({ image }) => !answered.has(image));
}

function current() {
  const { agreed, record, step = 0 } = sitting.state;
  const { greeted, loaded } = sitting.visit;
  const [next] = record ? unanswered() : [];
  if (record && !next) return end(study, sitting);
  if (study.widest && !agreed && tooNarrow(study)) return tooNarrow(study);
  if (!agreed) return consent(study, sitting);
  if (record?.answers.length && !greeted) return resume(study, sitting, schedule().length);
  // Calibration comes before joining, so that someone whose screen is too small takes no slot.
  const measuring = study.widest && calibration(study, sitting);
  if (measuring) return measuring;
  if (!record) return join(sitting);
  if (!loaded) return PRELOAD;
  return introduction(study, sitting, schedule())[step] ?? trial(study, sitting, next);
}

const pictures = () => [...study.examples, ...study.practice, ...unanswered()];
const preload = {
  type: jsPsychPreload,
  images: () => pictures().map(({ image }) => address(image)),
  message: () =>
    `<p>Loading the pictures</p><progress value="0" max="${pictures().length}"></progress>`,
  show_progress_bar: false, // its own bar needs inline styles, which the page forbids
  on_success: () => document.querySelectorAll("progress").forEach((bar) => (bar.value += 1)),
  on_finish: () => sitting.updateVisit({ loaded: true }),
  error_message: "<p>A picture did not load. Check your connection, and reload this page.</p>",
};
const shared = { [study.response]: true, calibrated: study.widest };
const timeline = [
  { timeline: [preload], conditional_function: () => current() === PRELOAD },
  { type: Screen, current, shared, changes: () => sitting, post_trial_gap: GAP_MS },
];

document.body.classList.add(study.response);
document.body.classList.toggle("calibrated", study.widest > 0);
const loading = document.getElementById("loading");
loading.remove();
await jsPsych
  .run([{ timeline, loop_function: () => true }])
  .catch(() => document.body.replaceChildren(loading));
