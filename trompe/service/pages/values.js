// Converts a setting's value to text and back. Numbers keep every digit.

import { fromJson, toJson } from "./page.js";

export const isTable = (value) => value?.constructor === Object;

export const asList = (value) => (Array.isArray(value) ? value : value == null ? [] : [value]);

export function same(a, b) {
  if (!(a instanceof Object && b instanceof Object)) return a === b;
  const keys = Object.keys(a);
  return a.constructor === b.constructor && keys.length === Object.keys(b).length && keys.every((key) => same(a[key], b[key]));
}

export function written(value) {
  if (value == null) return "";
  if (isTable(value) && same(Object.keys(value).sort(), ["max", "min"])) return `${value.min} to ${value.max}`;
  const isPlain = (item) => !(item instanceof Object) && !/[,\n]/.test(item);
  if (Array.isArray(value) && value.every(isPlain)) return value.join(", ");
  return value instanceof Object ? toJson(value) : String(value);
}

/** Text that can't be parsed is sent unchanged, and the server says what is wrong with it. */
export function parsed(text, { many, control }) {
  if (control === "text" && !many) return text;
  if (/^[[{]/.test(text)) return structured(text);
  const parts = text.split(/[,\n]/).map((part) => part.trim()).filter(Boolean);
  if (control === "text") return parts;
  const range = text.match(/^([^\s,]+)\s+to\s+([^\s,]+)$/);
  if (range) return { min: scalar(range[1]), max: scalar(range[2]) };
  return many ? parts.map(scalar) : scalar(text);
}

/** JSON, or a list or inline table of TOML. */
function structured(text) {
  const asJson = (whole, quoted, equals, bare) => {
    if (bare) return `"${bare}":`;
    return equals ? `${quoted}:` : whole;
  };
  try {
    return fromJson(text.replace(/("(?:[^"\\]|\\.)*")(\s*=)?|(\w+)\s*=/g, asJson));
  } catch {
    return text;
  }
}

function scalar(text) {
  if (/^[1-9]\d{15,}$/.test(text)) return BigInt(text);
  const number = Number(text.replace("−", "-"));
  return Number.isFinite(number) ? number : text;
}
