// A jsPsych plugin that shows one of the page's templates. The stock plugins take their words as
// HTML, and a lab's consent text and labels must stay text.

const { ParameterType } = jsPsychModule;

class Screen {
  static info = {
    name: "screen",
    version: "1.0.0",
    parameters: { show: { type: ParameterType.FUNCTION } },
    data: {},
  };

  trial(display, trial) {
    return trial.show(display);
  }
}

// `run` gets the template's form, and ends the screen by returning.
export function screen(study, name, run) {
  const show = async (display) => {
    display.append(copyOf(study, name));
    display.ownerDocument.body.scrollTop = 0;
    const form = display.querySelector("form");
    form.addEventListener("submit", (event) => event.preventDefault());
    await run(form);
  };
  return { type: Screen, show };
}

export function copyOf(study, name) {
  const copy = document.getElementById(name).content.cloneNode(true);
  for (const part of copy.querySelectorAll("[data-for]")) {
    if (!part.dataset.for.split(" ").includes(study.response)) part.remove();
  }
  return copy;
}

export function submitted(form) {
  return new Promise((resolve) => form.addEventListener("submit", resolve, { once: true }));
}

export function write(form, selector, text) {
  form.querySelector(selector).textContent = text;
}

// So that a slider's starting place can't pass for an answer.
export function mustMove(form, slider) {
  const button = form.querySelector("button");
  button.disabled = true;
  slider.addEventListener("input", () => (button.disabled = false));
}
