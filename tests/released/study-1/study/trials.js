// A participant's order of images, and the screen that asks about one.

import { copyOf, mustMove, screen, submitted, write } from "./screen.js";
import { measured, size } from "./viewing.js";

// Also keeps the second half of a double click from answering the next picture.
const GAP_MS = 300;
const FACE = 100;

export const address = (image) => `images/${image}.png`;

// Slots go round the lists. Every second round reverses the images and the buttons of the one before.
export function scheduled(study, slot, random) {
  const [list, round] = [slot % study.lists.length, Math.floor(slot / study.lists.length)];
  random.setSeed(`${study.id}/${list}/${Math.floor(round / 2)}`);
  const ordered = (items) => (round % 2 ? random.shuffle(items).reverse() : random.shuffle(items));
  const images = ordered(Object.entries(study.lists[list]));
  const choices = ordered(study.choices);
  return images.map(([image, degrees], index) => {
    const count = `${index + 1} of ${images.length}`;
    return { image, degrees, choices, count, start: random.randomInt(-80, 80) };
  });
}

export function trial(study, sitting, { image, degrees, choices, count, start }) {
  const ask = async (form) => {
    const picture = form.querySelector("img");
    form.style.visibility = "hidden";
    picture.src = address(image);
    await picture.decode();
    size(picture, degrees, sitting.viewing);
    write(form, ".count", count);
    for (const value of choices) {
      const button = Object.assign(document.createElement("button"), { value });
      button.textContent = value.replaceAll("_", " ");
      form.querySelector(".choices").append(button);
    }
    if (study.response === "adjust") mustMove(form, gauge(study, form, start));
    form.style.visibility = "";
    form.elements.slant?.focus();
    const shown = performance.now();
    const { submitter } = await submitted(form);
    sitting.add({
      image,
      response: degrees ? form.elements.slant.valueAsNumber : submitter.value,
      ms: Math.round(performance.now() - shown),
      ...(study.response === "adjust" && { start }),
      ...(degrees && measured(picture, sitting.viewing)),
    });
  };
  return { ...screen(study, "trial", ask), post_trial_gap: GAP_MS };
}

// The fold in profile. The eye is below it, so a positive slant moves the fold down.
export function gauge(study, form, start) {
  form.querySelector(".gauge").append(copyOf(study, "gauge"));
  const slider = form.elements.slant;
  const draw = () => {
    const slant = (slider.valueAsNumber * Math.PI) / 180;
    const [x, y] = [FACE * Math.cos(slant), (FACE * Math.sin(slant)) / 2];
    form.querySelector("polyline").setAttribute("points", `${-x},${-y} 0,${y} ${x},${-y}`);
    form.querySelector("output")?.replaceChildren(`${slider.value}°`);
  };
  slider.value = start;
  slider.addEventListener("input", draw);
  draw();
  return slider;
}
