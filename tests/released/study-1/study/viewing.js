// The viewing geometry. Lengths are kept in the screen's own pixels, which zooming doesn't change.

import { mustMove, screen, submitted, write } from "./screen.js";

const CARD_CM = 8.56; // ISO/IEC 7810 ID-1

export function calibration(study, sitting) {
  let pixelsPerCm;
  const card = screen(study, "card", async (form) => {
    const { pixels } = form.elements;
    const resize = () => (form.querySelector(".card").style.width = `${pixels.value}px`);
    pixels.value = 200 + 200 * Math.random();
    pixels.addEventListener("input", resize);
    resize();
    mustMove(form, pixels);
    await submitted(form);
    pixelsPerCm = (pixels.valueAsNumber * devicePixelRatio) / CARD_CM;
  });
  const distance = screen(study, "distance", async (form) => {
    write(form, ".wanted", study.distance_cm);
    await submitted(form);
    sitting.viewing = { pixelsPerCm, distance: form.elements.distance.valueAsNumber };
  });
  return [card, distance];
}

// The screen is flat, so width goes with the tangent: degrees times a constant is 9% short at 60°.
export function size(image, degrees, viewing) {
  const room = `100cqw, ${(100 * image.naturalWidth) / image.naturalHeight}cqh`;
  if (!degrees) {
    image.style.width = `min(512px, ${room})`;
    return;
  }
  const cm = 2 * viewing.distance * Math.tan((degrees * Math.PI) / 360);
  image.style.width = `min(${(cm * viewing.pixelsPerCm) / devicePixelRatio}px, ${room})`;
}

// What was on the screen, whatever was asked for.
export function measured(image, viewing) {
  const pixels = Math.max(image.getBoundingClientRect().width * devicePixelRatio, 1);
  return { width_cm: pixels / viewing.pixelsPerCm, distance_cm: viewing.distance };
}
