// One participant's answers. Each is kept in the browser at once, and sent if the host takes them.

const PATIENCE_MS = 20000;

export class Sitting {
  #study;
  #place;
  #named = new URLSearchParams(location.search).get("slot")?.match(/^\d{1,9}$/)?.[0];

  constructor(study) {
    this.#study = study;
    this.#place = `trompe/${study.id}/${this.#named ?? ""}`;
  }

  // Read afresh each time, or a second tab would write over the first one's answers.
  get #kept() {
    return JSON.parse(localStorage.getItem(this.#place)) ?? {};
  }

  #keep(change) {
    localStorage.setItem(this.#place, JSON.stringify({ ...this.#kept, ...change }));
  }

  get record() {
    return this.#kept.record;
  }

  get viewing() {
    return this.#kept.viewing;
  }

  set viewing(viewing) {
    this.#keep({ viewing });
  }

  async begin() {
    if (this.record) return;
    if (this.#study.saves) {
      this.#keep({ record: await (await ask("sittings", { method: "POST" })).json() });
      return;
    }
    const [slot, ...words] = crypto.getRandomValues(new Uint32Array(5));
    const participant = words.map((word) => word.toString(16).padStart(8, "0")).join("");
    const record = { study: this.#study.id, participant, slot: Number(this.#named ?? slot) };
    this.#keep({ record: { ...record, answers: [] } });
  }

  has(image) {
    return this.record.answers.some((answer) => answer.image === image);
  }

  add(answer) {
    if (this.has(answer.image)) return;
    const { record } = this;
    record.answers.push(answer);
    this.#keep({ record });
    this.send();
  }

  // The whole record goes each time, so one that arrives makes up for all that didn't.
  async send() {
    if (!this.#study.saves) return false;
    const body = JSON.stringify(this.record);
    const request = { method: "PUT", headers: { "Content-Type": "application/json" }, body };
    return ask("sittings", request).then(() => true, () => false);
  }
}

export async function ask(path, request) {
  const reply = await fetch(path, { ...request, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!reply.ok) throw new Error((await reply.json()).detail);
  return reply;
}
