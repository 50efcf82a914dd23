// Keeping what is typed. It goes into the browser's storage at once, and leaves it when the server has it.
import { address, call, one, pause, randomId } from "./common.js";

const PREFIX = `honeyhouse.unsent ${address("edit")} ${one("#editing").dataset.author} `;
const TAB = randomId();
const TYPING_SECONDS = 0.4;
// The server may be mended, and the person may sign in again.
const isWorthRetrying = (error) => error.isUnanswered || error.status === 401 || error.status >= 500;
export const put = (change) => call(address("api/edit/file"), { method: "PUT", json: { tab: TAB, ...change } });

// Sends one open file's changes, one request at a time. `file` is as the server last gave it.
export class Saver {
  #unsent = null;
  #sending = null;

  // `hear` has `saved(file)`, `waiting(error)` and `refused(error)`.
  constructor(file, hear) {
    this.file = file;
    this.hear = hear;
    this.key = `${PREFIX}${TAB} ${file.path}`;
  }

  get isSaved() {
    return this.#unsent === null;
  }

  change(text) {
    this.#unsent = text;
    this.#remember();
    this.#sending ??= this.#send().finally(() => (this.#sending = null));
  }

  // Waits until the server has all that was typed.
  async finish() {
    await this.#sending;
    if (!this.isSaved) throw new Error(`${this.file.path} is not saved.`);
  }

  // For when the person has chosen another version of the file.
  forget() {
    this.#unsent = null;
    localStorage.removeItem(this.key);
  }

  #request() {
    return { path: this.file.path, text: this.#unsent, base: this.file.base, seen: this.file.seen, tab: TAB };
  }

  #remember() {
    try {
      localStorage.setItem(this.key, JSON.stringify(this.#request()));
    } catch {
      // The storage is full. The page still warns before it is left with something unsaved.
    }
  }

  async #send() {
    while (!this.isSaved) {
      await pause(TYPING_SECONDS);
      if (this.isSaved) return;
      const sent = this.#request();
      try {
        this.file = await put(sent);
      } catch (error) {
        if (!isWorthRetrying(error)) return this.hear.refused(error);
        this.hear.waiting(error);
        await pause(1.5);
        continue;
      }
      if (this.#unsent === sent.text) this.forget();
      else if (!this.isSaved) this.#remember();
      this.hear.saved(this.file);
    }
  }
}

// Sends what an earlier page could not. Gives each that the server refuses, with a way to `forget` it.
export async function sendLeftovers() {
  const refused = [];
  for (const key of Object.keys(localStorage).filter((each) => each.startsWith(PREFIX))) {
    const stored = localStorage.getItem(key);
    const forget = () => localStorage.getItem(key) === stored && localStorage.removeItem(key);
    try {
      await put(JSON.parse(stored));
      forget();
    } catch (error) {
      refused.push({ ...JSON.parse(stored), error, forget });
    }
  }
  return refused;
}
