// All that the page knows about one participant. It fires "change" when the screen may be outdated.

import { ask, keepSaved } from "./saving.js";

const query = new URLSearchParams(location.search);

export class Sitting extends EventTarget {
  #study;
  #place;
  #slot = query.get("slot")?.match(/^\d{1,9}$/)?.[0];

  // What holds only until a reload: greeted, checkedWidth, loaded and solved.
  visit = {};

  constructor(study) {
    super();
    this.#study = study;
    // A placeholder that the recruiting site has not filled in is no id.
    const given = study.id_parameter && query.get(study.id_parameter);
    this.linkedId = given?.match(/^[A-Za-z0-9][\w-]{0,63}$/)?.[0];
    this.#place = `trompe/${study.id}/${this.#slot ?? ""}/${this.linkedId ?? ""}`;
    this.visit.greeted = !this.state.agreed;
    for (const name of ["storage", "resize"]) addEventListener(name, () => this.#changed());
    visualViewport.addEventListener("resize", () => this.#changed());
    addEventListener("beforeunload", (event) => this.#couldLoseAnswers && event.preventDefault());
    if (study.saves) keepSaved(this);
  }

  // agreed, externalId, viewing, record, step, saved (a count of answers) and downloaded.
  // It is read afresh each time, or a second tab would write over the first one's answers.
  get state() {
    return JSON.parse(localStorage.getItem(this.#place)) ?? {};
  }

  update(change) {
    localStorage.setItem(this.#place, JSON.stringify({ ...this.state, ...change }));
    this.#changed();
  }

  note(change) {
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
