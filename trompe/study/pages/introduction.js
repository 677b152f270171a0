// The screens before the first trial: instructions, worked examples and practice. None is recorded.

import { gauge } from "./responses.js";
import { loadPicture, question } from "./trials.js";

// Only the sign of a slant is corrected. Telling its size would train what the study measures.
const direction = (answer) => (typeof answer === "number" ? Math.sign(answer) : answer);

export function introduction(study, sitting, schedule) {
  const advance = () => sitting.update({ step: (sitting.state.step ?? 0) + 1 });
  const addGauge = (form, start) =>
    form.querySelector(".gauge") && gauge(form, start, study.response === "number");

  const example = ({ image, answer, text }, index, all) => ({
    name: "example",
    values: { count: `${index + 1} of ${all.length}`, answer, text },
    async setUp(form) {
      await loadPicture(form, image);
      addGauge(form, answer)?.setAttribute("disabled", "");
    },
    submit: advance,
  });

  const practice = ({ image, degrees, answer, text }, index, all) => {
    const count = `Practice ${index + 1} of ${all.length}`;
    const asked = { image, degrees, count, choices: schedule[0].choices, start: 0 };
    if (sitting.visit.solved === image) {
      const values = { open: false, solved: true, prompt: `Correct. ${text}` };
      return question(study, sitting, asked, values, advance);
    }
    return question(study, sitting, asked, {}, (response, form) => {
      const prompt = form.querySelector("[data-text=prompt]");
      if (answer === null) advance();
      else if (direction(response) === direction(answer)) sitting.updateVisit({ solved: image });
      else Object.assign(prompt, { className: "fault", textContent: `Not quite. ${text} Try again.` });
    });
  };

  const lessons = [...study.examples.map(example), ...study.practice.map(practice)];
  const instructions = {
    name: "instructions",
    values: {
      instructions: study.instructions.join("\n\n"),
      count: schedule.length,
      button: lessons.length ? "Continue" : "Start",
    },
    setUp: (form) => addGauge(form, 0),
    submit: advance,
  };
  const ready = { name: "ready", submit: advance };
  return lessons.length ? [instructions, ...lessons, ready] : [instructions];
}
