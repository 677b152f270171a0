// A sitting from consent to thanks. After a reload it goes on at the first unanswered picture.

import { screen, submitted, write } from "./screen.js";
import { ask, Sitting } from "./sitting.js";
import { address, gauge, scheduled, trial } from "./trials.js";
import { calibration } from "./viewing.js";

const CODE = 10;

const study = await (await ask("study.json", { cache: "no-cache" })).json();
const sitting = new Sitting(study);
const slant = study.response !== "choice";
const jsPsych = initJsPsych();
const plan = () => scheduled(study, sitting.record.slot, jsPsych.randomization);
const left = () => plan().filter(({ image }) => !sitting.has(image));

// A slant image needs all the room there is. A browser grants this only on a click.
function fillScreenOn(form) {
  const fill = () => document.documentElement.requestFullscreen?.().catch(() => {});
  if (slant) form.addEventListener("submit", fill);
}

const consent = screen(study, "consent", async (form) => {
  write(form, ".consent", study.consent);
  fillScreenOn(form);
  while (!sitting.record) {
    await submitted(form);
    await sitting.begin().catch((error) => {
      write(form, ".fault", `The study could not start. ${error.message}`);
    });
  }
});

const resume = screen(study, "resume", async (form) => {
  write(form, ".count", `${sitting.record.answers.length} of ${plan().length}`);
  fillScreenOn(form);
  sitting.send();
  await submitted(form);
});

const instructions = screen(study, "instructions", async (form) => {
  write(form, ".count", plan().length);
  if (slant) gauge(study, form, 0);
  await submitted(form);
});

function preload(images) {
  return {
    type: jsPsychPreload,
    images,
    message: `<p>Loading the pictures</p><progress value="0" max="${images.length}"></progress>`,
    show_progress_bar: false, // its own bar needs inline styles, which the page forbids
    on_success: () => (document.querySelector("progress").value += 1),
    error_message: "<p>A picture did not load. Check your connection, and reload this page.</p>",
  };
}

const end = screen(study, "end", async (form) => {
  if (document.fullscreenElement) document.exitFullscreen();
  const code = sitting.record.participant.slice(0, CODE);
  write(form, ".code", code);
  const file = new Blob([JSON.stringify(sitting.record)], { type: "application/json" });
  const link = { href: URL.createObjectURL(file), download: `answers-${code}.json` };
  Object.assign(form.querySelector("a"), link);
  const saved = await sitting.send();
  form.querySelector(saved ? ".saved" : ".unsaved").hidden = false;
  form.querySelector(".fault").hidden = saved || !study.saves;
  await submitted(form);
});

// The slot, and so the pictures, are known only after consent; jsPsych lets a timeline grow.
const timeline = [];

function addRest() {
  const trials = left();
  if (trials.length) {
    if (slant && !sitting.viewing) timeline.push(...calibration(study, sitting));
    timeline.push(preload(trials.map(({ image }) => address(image))));
    if (!sitting.record.answers.length) timeline.push(instructions);
  }
  timeline.push(...trials.map((one) => trial(study, sitting, one)), end);
}

if (!sitting.record) timeline.push({ ...consent, on_finish: addRest });
else if (left().length) timeline.push({ ...resume, on_finish: addRest });
else addRest();
const loading = document.getElementById("loading");
loading.remove();
await jsPsych.run(timeline).catch(() => document.body.replaceChildren(loading));
