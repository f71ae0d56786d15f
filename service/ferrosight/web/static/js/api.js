// The public API. Addresses are relative, so the page also works under a proxy's prefix.

const TOKEN_KEY = "ferrosight-token";
const READ_TIMEOUT_MS = 15_000;
const WRITE_TIMEOUT_MS = 120_000;

export class ApiError extends Error {
  /** `status` is 0 when there was no answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function ignoreApiError(error) {
  if (!(error instanceof ApiError)) throw error;
}

export const events = new EventTarget();

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY),
  set: (value, isKept) => (isKept ? localStorage : sessionStorage).setItem(TOKEN_KEY, value),
  forget: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(TOKEN_KEY)),
};

let clockLeadMs = 0;

/** By the service's clock: a control-room PC's own may be far off. */
export const now = () => new Date(performance.timeOrigin + performance.now() + clockLeadMs);

export const stationPath = (id, rest = "") => `v1/stations/${encodeURIComponent(id)}${rest}`;

function address(path, query = {}) {
  const given = Object.entries(query)
    .flatMap(([key, values]) => [values].flat().map((value) => [key, value]))
    .filter(([, value]) => value !== null && value !== undefined && value !== "");
  return path + (given.length ? `?${new URLSearchParams(given)}` : "");
}

function followClock(response) {
  const leadMs = Date.parse(response.headers.get("Date")) - now();
  if (Math.abs(leadMs) > 3000) clockLeadMs += leadMs; // the header is up to two seconds old
}

/** `body` is a file, or anything else to send as JSON. Resolves to what `read` makes of the response. */
async function request(method, path, { query, body, timeoutMs }, read) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  if (body !== undefined) headers["Content-Type"] = isJson ? "application/json" : "application/octet-stream";
  const signal = AbortSignal.timeout(timeoutMs ?? (method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS));
  let response;
  try {
    response = await fetch(address(path, query), {
      method,
      headers,
      signal,
      body: isJson ? JSON.stringify(body) : body,
    });
    followClock(response);
    if (response.ok) return response.status === 204 ? null : await read(response);
  } catch {
    const advice = method === "GET" ? "" : " Check whether the change was made before you repeat it.";
    throw new ApiError(0, `The service does not answer.${advice}`);
  }
  if (response.status === 401) events.dispatchEvent(new Event("refused"));
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `The service answered with status ${response.status}.`);
}

export const send = (method, path, body, query) => request(method, path, { body, query }, (answer) => answer.json());
export const get = (path, query, timeoutMs) => request("GET", path, { query, timeoutMs }, (answer) => answer.json());

/** Resolves to {file, headers}, or to null when there is no picture yet. */
export const getPicture = (path, query, timeoutMs) =>
  request("GET", path, { query, timeoutMs }, async (answer) => ({
    file: await answer.blob(),
    headers: answer.headers,
  }));

/** A plain link could not carry the token. */
export async function download(name, path, query) {
  const file = await request("GET", path, { query, timeoutMs: WRITE_TIMEOUT_MS }, (answer) => answer.blob());
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
