// The ways of answering. `setUp` prepares a trial's controls, and `read` gives the answer.

import { filled, mustMove, numberIn } from "./screen.js";

const FACE = 100;
const SIDE_KEYS = { ArrowLeft: "left", ArrowRight: "right" };

const pressed = (_, button) => button.value;

export const RESPONSES = {
  choice: {
    setUp(form, { choices }) {
      for (const value of choices) {
        const button = Object.assign(document.createElement("button"), { value });
        button.textContent = value.replaceAll("_", " ");
        form.querySelector(".choices").append(button);
      }
      const [panel, more] = [form.querySelector(".panel"), form.querySelector(".more")];
      const update = () => (more.hidden = panel.scrollHeight <= panel.clientHeight);
      new ResizeObserver(() => requestAnimationFrame(update)).observe(panel);
    },
    read: pressed,
  },
  side: {
    setUp(form, _, signal) {
      // Keys and taps click the buttons, so they too do nothing while the screen is locked.
      const choose = (side) => form.querySelector(`button.${side}`).click();
      const onKey = ({ key, repeat, altKey, metaKey }) => {
        if (SIDE_KEYS[key] && !repeat && !altKey && !metaKey) choose(SIDE_KEYS[key]);
      };
      addEventListener("keydown", onKey, { signal });
      form.querySelector("img").addEventListener("click", ({ offsetX, target }) => {
        choose(offsetX < target.width / 2 ? "left" : "right");
      });
    },
    read: pressed,
  },
  adjust: {
    setUp(form, { start }) {
      const slider = gauge(form, start);
      slider.dataset.focus = "";
      mustMove(slider, form.querySelector(".next"));
    },
    read: (form) => form.elements.slider.valueAsNumber,
  },
  number: {
    setUp({ elements: { degrees } }) {
      degrees.addEventListener("input", () => {
        const isValid = Math.abs(numberIn(degrees)) <= 90;
        degrees.setCustomValidity(isValid ? "" : "Type a number from -90 to 90.");
      });
    },
    read: (form) => numberIn(form.elements.degrees),
  },
};

// Draws the fold from above, with its slider. The eye is at the bottom, so a positive slant moves the fold down.
export function gauge(form, start, withDegrees = false) {
  form.querySelector(".gauge").append(filled("gauge"));
  const { slider } = form.elements;
  const draw = () => {
    const degrees = slider.valueAsNumber;
    const slant = (degrees * Math.PI) / 180;
    const [x, y] = [FACE * Math.cos(slant), (FACE * Math.sin(slant)) / 2];
    form.querySelector("polyline").setAttribute("points", `${-x},${-y} 0,${y} ${x},${-y}`);
    const shape = ["Valley: the fold is far", "Flat", "Ridge: the fold is near"][Math.sign(degrees) + 1];
    form.querySelector("output").textContent = withDegrees ? `${shape} (${degrees}°)` : shape;
  };
  slider.value = start;
  slider.addEventListener("input", draw);
  draw();
  return slider;
}
