// Requests to the server. Their errors are worded for a participant.

const TIMEOUT_MS = 10000;
const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 8000;

export async function ask(path, options, content) {
  const json = { headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) };
  const request = { ...options, ...(content && json), signal: AbortSignal.timeout(TIMEOUT_MS) };
  const reply = await fetch(path, request).catch(() => {
    throw new Error("The server can't be reached. Check your connection.");
  });
  if (reply.ok) return reply;
  const { detail } = await reply.json().catch(() => ({}));
  const hasMessage = reply.status < 500 && typeof detail === "string";
  throw new Error(hasMessage ? detail : "The server has a problem. Wait a minute.");
}

// Each request sends all the answers, so one success makes up for any earlier failures.
export async function keepSaved(sitting) {
  let wait = FIRST_RETRY_MS;
  for (;;) {
    while (!sitting.unsaved) {
      await new Promise((resolve) => sitting.addEventListener("change", resolve, { once: true }));
    }
    const { record } = sitting.state;
    const reply = await ask("sittings", { method: "PUT" }, record).catch(() => null);
    // Only 204 counts, because a Wi-Fi sign-in page answers 200 to every request.
    if (reply?.status === 204) {
      wait = FIRST_RETRY_MS;
      sitting.update({ saved: record.answers.length });
    } else {
      await new Promise((resolve) => setTimeout(resolve, wait));
      wait = Math.min(2 * wait, LAST_RETRY_MS);
    }
  }
}
