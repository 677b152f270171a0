// A participant's order of images, and the screen that asks about one.

import { RESPONSES } from "./responses.js";
import { addViewingButtons, measured, size } from "./viewing.js";

export const address = (image) => `images/${image}.png`;

// Slots take the lists in turn. Every second round through the lists reverses the previous round's
// order of images and buttons.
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

export async function loadPicture(form, image) {
  const picture = Object.assign(form.querySelector("img"), { src: address(image) });
  await picture.decode();
  return picture;
}

// A picture with the controls to answer it, or with only a prompt if `values.open` is false.
export function question(study, sitting, asked, values, onAnswer) {
  const response = RESPONSES[study.response];
  const { count, image, degrees } = asked;
  const all = { count, image, prompt: study.question, open: true, ...values };
  return {
    name: "trial",
    values: all,
    async setUp(form, signal) {
      size(await loadPicture(form, image), degrees, sitting.state.viewing);
      addViewingButtons(form, sitting);
      if (all.open) response.setUp(form, asked, signal);
    },
    submit: (form, button) => onAnswer(all.open && response.read(form, button), form),
  };
}

export function trial(study, sitting, asked) {
  const { image, degrees, start } = asked;
  return question(study, sitting, asked, {}, (response, form) =>
    sitting.add({
      image,
      response,
      ms: Math.round(performance.now() - form.dataset.shown),
      ...(study.response === "adjust" && { start }),
      ...(degrees && measured(form.querySelector("img"), sitting.state.viewing)),
    }),
  );
}
