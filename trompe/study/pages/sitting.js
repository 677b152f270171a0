// A sitting is one participant's pass through the study. It fires "change" when the screen may be outdated.

import { ask, keepSaved } from "./saving.js";

const query = new URLSearchParams(location.search);

export class Sitting extends EventTarget {
  #study;
  #storageKey;
  #slot = query.get("slot")?.match(/^\d{1,9}$/)?.[0];

  // State that a reload resets: greeted, checkedWidth, loaded and solved.
  visit = {};

  constructor(study) {
    super();
    this.#study = study;
    // The pattern rejects a placeholder that the recruiting site has not filled in.
    const given = study.id_parameter && query.get(study.id_parameter);
    this.linkedId = given?.match(/^[A-Za-z0-9][\w-]{0,63}$/)?.[0];
    this.#storageKey = `trompe/${study.id}/${this.#slot ?? ""}/${this.linkedId ?? ""}`;
    this.visit.greeted = !this.state.agreed;
    for (const name of ["storage", "resize"]) addEventListener(name, () => this.#changed());
    visualViewport.addEventListener("resize", () => this.#changed());
    addEventListener("beforeunload", (event) => this.#couldLoseAnswers && event.preventDefault());
    if (study.saves) keepSaved(this);
  }

  // State that survives a reload: agreed, externalId, viewing, record, step, saved (a count of
  // answers) and downloaded. It is never cached, so that a second tab can't overwrite any answers.
  get state() {
    return JSON.parse(localStorage.getItem(this.#storageKey)) ?? {};
  }

  update(change) {
    localStorage.setItem(this.#storageKey, JSON.stringify({ ...this.state, ...change }));
    this.#changed();
  }

  updateVisit(change) {
    Object.assign(this.visit, change);
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }

  get unsaved() {
    const { record, saved = 0 } = this.state;
    return record?.answers.length > saved;
  }

  get #couldLoseAnswers() {
    return this.unsaved && !this.state.downloaded;
  }

  async begin() {
    const arrival = { external_id: this.state.externalId };
    const record = this.#study.saves
      ? await (await ask("sittings", { method: "POST" }, arrival)).json()
      : { ...this.#newRecord(), ...arrival };
    if (!this.state.record) this.update({ record });
  }

  #newRecord() {
    const [slot, ...words] = crypto.getRandomValues(new Uint32Array(5));
    const participant = words.map((word) => word.toString(16).padStart(8, "0")).join("");
    return { study: this.#study.id, participant, slot: Number(this.#slot ?? slot), answers: [] };
  }

  get answered() {
    return new Set(this.state.record.answers.map(({ image }) => image));
  }

  add(answer) {
    const { record } = this.state;
    if (this.answered.has(answer.image)) return;
    this.update({ record: { ...record, answers: [...record.answers, answer] } });
  }
}
