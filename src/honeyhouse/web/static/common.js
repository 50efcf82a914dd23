// What the query page and the editor share: making elements, and calling the server.

export const one = (selector) => document.querySelector(selector);
export const counted = (count) => count.toLocaleString("en");
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
// crypto.randomUUID() is missing over plain HTTP.
export const randomId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16)).join("");

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (label, onclick, className = "") => element("button", { type: "button", onclick, className }, label);

// The address of a page or a route, wherever the app is mounted.
export function address(path, parameters = {}) {
  const url = new URL(`../${path}`, import.meta.url);
  url.search = new URLSearchParams(parameters);
  return url.href;
}

export class CallFailed extends Error {
  // With no status, nothing came back.
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }

  // The request may well have been carried out.
  get isUnanswered() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

export async function call(url, { method = "GET", json, body, headers, reviver } = {}) {
  let answer, text;
  try {
    const signal = body ? null : AbortSignal.timeout(360_000);
    answer = await fetch(url, { method, headers, body: body ?? JSON.stringify(json), signal });
    text = await answer.text();
  } catch {
    throw new CallFailed("The server cannot be reached.");
  }
  one("#signed-out").hidden = answer.status !== 401;
  if (answer.status === 401) throw new CallFailed("You are no longer signed in.", 401);
  // A proxy answers in HTML.
  const isJson = answer.headers.get("content-type")?.startsWith("application/json");
  if (answer.ok && isJson) return JSON.parse(text, reviver);
  throw new CallFailed(isJson ? JSON.parse(text).error : `The server answered ${answer.status}.`, answer.status);
}

// For a request that does no harm if it is sent twice. `onWait` hears of each miss, and may throw to give up.
export async function keepCalling(url, options, onWait) {
  for (let misses = 1; ; misses++) {
    try {
      return await call(url, options);
    } catch (error) {
      if (!error.isUnanswered) throw error;
      onWait(error);
      await pause(Math.min(misses / 2, 5));
    }
  }
}

// Shows something above the page. Each button closes it, and then does its own part.
export function showDialog(title, content, buttons = []) {
  const dialog = element("dialog", { ariaLabel: title, onclose: () => dialog.remove() });
  const closing = ([label, action], at) => button(label, () => (dialog.close(), action?.()), at === 0 && action ? "primary" : "");
  const controls = element("div", { className: "controls" }, ...[...buttons, ["Close"]].map(closing));
  dialog.append(element("h2", {}, title), ...content, controls);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
