// A jsPsych plugin that shows the current screen until another one is due. We don't use jsPsych's own
// plugins, because they would treat a lab's consent text and labels as HTML.
//
// A screen is {name, values, setUp, submit}. `name` is a template's id, and `values` fill it in.
// `setUp(form, signal)` adds behaviour, and `submit(form, button)` changes the sitting's state.

const { ParameterType } = jsPsychModule;

// A new screen ignores input for this long, so that a double click can't answer an unseen picture.
const LOCKED_MS = 300;

export class Screen {
  static info = {
    name: "screen",
    version: "2.0.0",
    parameters: {
      current: { type: ParameterType.FUNCTION },
      changes: { type: ParameterType.FUNCTION },
      shared: { type: ParameterType.OBJECT },
    },
    data: {},
  };

  async trial(display, { current, changes, shared }) {
    const screen = current();
    const closing = new AbortController();
    const { signal } = closing;
    const closed = new Promise((resolve) => signal.addEventListener("abort", resolve));
    const closeIfOutdated = () => keyOf(current()) !== keyOf(screen) && closing.abort();
    changes().addEventListener("change", closeIfOutdated, { signal });

    const form = Object.assign(document.createElement("form"), { autocomplete: "off" });
    const fields = Object.assign(document.createElement("fieldset"), { disabled: true });
    form.appendChild(fields).append(filled(screen.name, { ...shared, ...screen.values }));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!signal.aborted) screen.submit?.(form, event.submitter);
    });
    form.addEventListener("keydown", (event) => {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    });
    await screen.setUp?.(form, signal);
    display.append(form);
    document.body.scrollTop = 0;
    form.dataset.shown = await new Promise(requestAnimationFrame); // never while the tab is hidden
    setTimeout(() => {
      fields.disabled = false;
      form.querySelector("[data-focus]")?.focus();
    }, LOCKED_MS);
    await closed;
  }
}

const keyOf = ({ name, values }) => JSON.stringify([name, values]);

export function filled(name, values = {}) {
  const copy = document.importNode(document.getElementById(name).content, true);
  for (const part of copy.querySelectorAll("[data-if]")) {
    if (!part.dataset.if.split(" ").some((key) => values[key])) part.remove();
  }
  for (const part of copy.querySelectorAll("[data-text]")) {
    part.textContent = values[part.dataset.text];
  }
  return copy;
}

// Disables the button until the slider moves, so that its starting value is never taken for an answer.
export function mustMove(slider, button) {
  button.disabled = true;
  slider.addEventListener("input", () => (button.disabled = false));
}

// Parses a text box. An input of type "number" would drop a Unicode minus, and read −30 as 30.
export function numberIn(input) {
  const text = input.value.normalize("NFKC").replace(/[\p{Pd}−]/gu, "-").replace(",", ".");
  const [, sign, digits] = text.match(/^\s*([-+]?)\s*(\d+\.?\d*|\.\d+)\s*°?\s*$/) ?? [];
  return Number(sign + digits);
}
