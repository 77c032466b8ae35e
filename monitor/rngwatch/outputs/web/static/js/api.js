// The daemon's JSON API.

const TIMEOUT_MS = 6000;

export class Refusal extends Error {
  constructor(status, message) {
    super(message ?? `it answers with HTTP status ${status}`);
    this.missing = status === 404 && Boolean(message);
  }
}

/** Relative, for a proxy's prefix; but not to the whole address, which may hold a password. */
export const address = (resource, query = {}) =>
  new URL(`api/v1/${resource}?${new URLSearchParams(query)}`, location.origin + location.pathname);

export const get = (resource, query, timeout) => ask(address(resource, query), {}, timeout);

export const post = (resource, body) =>
  ask(address(resource), {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Requested-With": "rngwatch" },
    body: JSON.stringify(body),
  });

async function ask(url, options = {}, timeout = TIMEOUT_MS) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(timeout) });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, error);
}
