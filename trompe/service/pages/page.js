// Code that all pages share: API calls, signing in and out, making elements, and formatting.

export const $ = (id) => document.getElementById(id);

/** Strings become text, never markup, so labels and prompts are safe to show. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

export function chip(text, remove) {
  const cross = button("×", remove, { ariaLabel: `Remove ${text}` });
  return element("span", { className: "chip" }, element("span", { title: text }, text), cross);
}

// Seeds have 63 bits, and a JavaScript number would round them.
export const fromJson = (text) =>
  JSON.parse(text, (_, value, context) => (/^\d{16,}$/.test(context?.source) ? BigInt(context.source) : value));

export const toJson = (value, indent) =>
  JSON.stringify(value, (_, item) => (typeof item === "bigint" ? JSON.rawJSON(String(item)) : item), indent);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The server or its proxy gave no answer. Asking again may work. */
export class Unreachable extends Error {
  message = "The server doesn't answer; check that it is running.";
}

export async function api(path, method = "GET", body = undefined) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = isJson ? { "Content-Type": "application/json" } : {};
  const request = { method, headers, body: isJson ? toJson(body) : body };
  let response, text;
  try {
    response = await fetch(`/api${path}`, request);
    text = await response.text();
  } catch {
    throw new Unreachable();
  }
  if ([502, 503, 504].includes(response.status)) throw new Unreachable();
  if (response.status === 401) signIn();
  const hasJson = text && response.headers.get("Content-Type") === "application/json";
  const answer = hasJson ? fromJson(text) : null;
  if (!response.ok) throw new Error(answer?.detail ?? `The server answered ${response.status}.`);
  return answer;
}

/** Runs `work`, and retries each second while the server is unreachable. `report` gets every error. */
export async function retrying(work, report, isWanted = () => true) {
  while (isWanted()) {
    try {
      return await work();
    } catch (error) {
      if (isWanted()) report(error);
      if (!(error instanceof Unreachable)) return undefined;
    }
    await sleep(1000);
  }
}

/** Runs `work`. It shows any error in `place`, and clears `place` on success. */
export async function reporting(work, place = $("problem")) {
  try {
    await work();
    place.textContent = "";
  } catch (error) {
    place.textContent = error.message;
  }
}

/** Calls `poll` each second until it returns false. Errors don't stop it, so it survives a restart. */
export async function watch(poll, place) {
  let again = true;
  await reporting(async () => (again = await poll()), place);
  if (again) setTimeout(watch, 1000, poll, place);
}

/** Goes to the sign-in page, which then returns to this whole URL and so restores the page's state. */
function signIn() {
  const next = encodeURIComponent(location.pathname + location.search);
  location.replace(`/login?next=${next}${location.hash}`);
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const spaced = (key) => key.replaceAll("_", " ");

export const rounded = (value) =>
  typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;

if ($("sign-out")) {
  $("sign-out").onclick = () => reporting(() => api("/login", "DELETE").then(signIn));
  retrying(async () => ($("sign-out").hidden = !(await api("/login"))), () => {});
}
