// The viewing geometry. No picture is shown unless the widest one fits at its visual angle.

import { mustMove, numberIn } from "./screen.js";

const CARD_CM = 8.56; // ISO/IEC 7810 ID-1
const INCH_CM = 2.54;
const BAR_CM = 10;
const FARTHEST_CM = 300;
// A card is about 520 CSS pixels wide on a phone.
const NARROWEST_PIXELS = 600;
// We advise a nearer distance than the limit, so that the pictures still fit from a little farther.
const MARGIN = 0.93;
const UNCALIBRATED_PIXELS = 512;
const UNUSUAL_RATIO = 1.3;

// The screen is flat, so width goes with the tangent: degrees times a constant is 9% short at 60°.
const widthAt = (distance, degrees) => 2 * distance * Math.tan((degrees * Math.PI) / 360);
const needed = (study) => Math.ceil(widthAt(study.nearest_cm, study.widest));
const inWords = (cm) => `${+cm.toFixed(1)} cm (${+(cm / INCH_CM).toFixed(1)} inches)`;

// Changes with the monitor and with the zoom, but not when a tablet is turned.
const screenId = () =>
  [devicePixelRatio, visualViewport.scale.toFixed(2), screen.width + screen.height].join();

// Browsers allow full screen only in response to a click.
export function fillScreen() {
  document.documentElement.requestFullscreen?.().catch(() => {});
}

export function tooNarrow(study) {
  const values = { needed: needed(study), nearest: study.nearest_cm };
  return innerWidth < NARROWEST_PIXELS && { name: "narrow", values };
}

// The next calibration screen, or null once pictures can be shown.
export function calibration(study, sitting) {
  const { viewing } = sitting.state;
  if (!viewing) return tooNarrow(study) || cardScreen(sitting);
  const setUp = (form) => addViewingButtons(form, sitting);
  if (viewing.screen !== screenId()) return { name: "changed", setUp };

  const room = roomInPixels(study) / viewing.pixelsPerCm;
  const farthest = Math.min(Math.floor(room / widthAt(1, study.widest)), FARTHEST_CM);
  const withMargin = Math.max(Math.floor(MARGIN * farthest), study.nearest_cm);
  const advised = study.distance_cm <= farthest ? study.distance_cm : withMargin;
  const { distance } = viewing;
  const values = { farthest: inWords(farthest), advised: inWords(advised) };
  const windowed = document.fullscreenEnabled && !document.fullscreenElement;
  if (distance ? widthAt(distance, study.widest) > room : farthest < study.nearest_cm) {
    const cause =
      farthest < study.nearest_cm
        ? { tooSmall: true, needed: needed(study), room: Math.floor(room) }
        : { distance: inWords(distance) };
    const submit = () => sitting.update({ viewing: { ...viewing, distance: undefined } });
    return { name: "unfit", values: { ...values, ...cause, windowed }, setUp, submit };
  }
  if (!distance) return distanceScreen(study, sitting, values);
  // In some browsers a zoom doesn't change `screenId`, but it always changes the window's width.
  if (sitting.visit.checkedWidth === innerWidth) return null;
  const unusual = Math.max(distance / advised, advised / distance) > UNUSUAL_RATIO;
  return {
    name: "check",
    values: { ...values, distance: inWords(distance), unusual },
    setUp(form) {
      setUp(form);
      form.querySelector(".bar").style.width = `${BAR_CM * viewing.pixelsPerCm}px`;
    },
    submit: () => sitting.updateVisit({ checkedWidth: innerWidth }),
  };
}

export function addViewingButtons(form, sitting) {
  form.elements.fill?.addEventListener("click", fillScreen);
  form.elements.measure?.addEventListener("click", () => sitting.update({ viewing: undefined }));
}

function cardScreen(sitting) {
  const widest = Math.min(innerWidth - 48, 900);
  return {
    name: "card",
    values: { widest, screen: screenId() },
    setUp(form) {
      const { pixels } = form.elements;
      const resize = () => (form.querySelector(".card").style.width = `${pixels.value}px`);
      pixels.max = widest;
      pixels.value = 200 + 200 * Math.random();
      pixels.addEventListener("input", resize);
      resize();
      mustMove(pixels, form.querySelector("button"));
    },
    submit(form) {
      const pixelsPerCm = form.elements.pixels.valueAsNumber / CARD_CM;
      sitting.update({ viewing: { pixelsPerCm, screen: screenId() } });
    },
  };
}

function distanceScreen(study, sitting, values) {
  const typed = ({ elements }) => numberIn(elements.distance) * elements.unit.value;
  return {
    name: "distance",
    values,
    setUp(form) {
      const fault = `Enter a distance from ${inWords(study.nearest_cm)} to ${values.farthest}.`;
      form.addEventListener("input", () => {
        const isValid = typed(form) >= study.nearest_cm && typed(form) <= FARTHEST_CM;
        form.elements.distance.setCustomValidity(isValid ? "" : fault);
      });
    },
    submit(form) {
      sitting.updateVisit({ checkedWidth: undefined });
      sitting.update({ viewing: { ...sitting.state.viewing, distance: typed(form) } });
    },
  };
}

// The width of the widest picture that a trial's layout has room for.
function roomInPixels(study) {
  const layout = Object.assign(document.createElement("div"), { className: "trial" });
  const stage = document.body.appendChild(layout).appendChild(document.createElement("div"));
  const { width, height } = stage.getBoundingClientRect();
  layout.remove();
  return Math.min(width, height / study.aspect);
}

export function size(image, degrees, viewing) {
  const room = `100cqw, ${(100 * image.naturalWidth) / image.naturalHeight}cqh`;
  const pixels = degrees && viewing && widthAt(viewing.distance, degrees) * viewing.pixelsPerCm;
  image.style.width = `min(${pixels || UNCALIBRATED_PIXELS}px, ${room})`;
}

// The picture's actual width on the screen, and the participant's distance.
export function measured(image, viewing) {
  const pixels = Math.max(image.getBoundingClientRect().width, 1);
  return { width_cm: pixels / viewing.pixelsPerCm, distance_cm: viewing.distance };
}
