// The first and last screens: consent, resuming, joining and the end.

import { fillScreen } from "./viewing.js";

const CODE_LENGTH = 10;

export function consent(study, sitting) {
  return {
    name: "consent",
    values: { consent: study.consent, identified: study.id_parameter },
    setUp(form) {
      const { linkedId: value } = sitting;
      if (value) Object.assign(form.elements.externalId, { value, readOnly: true });
    },
    submit(form) {
      if (study.widest) fillScreen();
      sitting.update({ agreed: true, externalId: form.elements.externalId?.value.trim() });
    },
  };
}

export function resume(study, sitting, total) {
  return {
    name: "resume",
    values: { count: `${sitting.state.record.answers.length} of ${total}` },
    submit() {
      if (study.widest) fillScreen();
      sitting.updateVisit({ greeted: true });
    },
  };
}

export function join(sitting) {
  function begin(form) {
    const [fault, button] = [form.querySelector(".fault"), form.querySelector("button")];
    fault.textContent = "";
    button.hidden = true;
    sitting.begin().catch((error) => {
      fault.textContent = `The study could not start. ${error.message}`;
      button.hidden = false;
    });
  }
  return { name: "join", setUp: begin, submit: begin };
}

export function end(study, sitting) {
  const { record, downloaded } = sitting.state;
  const code = record.participant.slice(0, CODE_LENGTH);
  const waiting = study.saves ? "saving" : "unsent";
  const status = !sitting.unsaved ? "saved" : downloaded ? "downloaded" : waiting;
  const completion = status !== waiting && study.completion_url;
  return {
    name: "end",
    values: { [status]: true, code, completion },
    setUp(form) {
      if (document.fullscreenElement) document.exitFullscreen();
      if (completion) form.querySelector(".completion").href = completion;
      if (status === "saved") return;
      const file = new Blob([JSON.stringify(record)], { type: "application/json" });
      Object.assign(form.querySelector(".download"), {
        href: URL.createObjectURL(file),
        download: `answers-${code}.json`,
        // The update removes the link, so it must wait until the click has started the download.
        onclick: () => setTimeout(() => sitting.update({ downloaded: true })),
      });
    },
  };
}
