// Sends the page-view beacon. Put this in each page:
//
//   <script async src="https://t.example.com/track.js" data-pid="blog" data-uid="ann"></script>
//
// honeyhouse.track("like", {to: url}) sends an event of your own.
(() => {
  "use strict";
  const script = document.currentScript;
  if (window.honeyhouse?.track) return;
  const endpoint = new URL(script.dataset.endpoint || "track.gif", script.src);
  const IDLE_MS = 30 * 60 * 1000;
  const MAX_UNSENT = 50;
  const MAX_VALUE_BYTES = 2000;

  // Where storage is blocked or full, a session lasts as long as the page.
  const memory = {};
  function load(key) {
    try {
      return key in memory ? memory[key] : JSON.parse(localStorage.getItem(`honeyhouse.${key}`));
    } catch {
      return null;
    }
  }
  function save(key, value) {
    try {
      localStorage.setItem(`honeyhouse.${key}`, JSON.stringify(value));
    } catch {
      memory[key] = value;
    }
  }

  const newId = () =>
    Array.from(crypto.getRandomValues(new Uint8Array(12)), (n) => n.toString(16).padStart(2, "0")).join("");

  function session() {
    const last = load("session");
    const id = last && Date.now() - last.at < IDLE_MS ? last.id : newId();
    save("session", { id, at: Date.now() });
    return id;
  }

  // What fails is kept with its event id, so it counts once even if the first try did arrive.
  function send(query) {
    const keep = () => save("unsent", [...(load("unsent") || []), query].slice(-MAX_UNSENT));
    fetch(`${endpoint}?${query}`, { method: "POST", keepalive: true, credentials: "omit" }).then(
      (answer) => (answer.status === 429 || answer.status >= 500) && keep(),
      keep,
    );
  }

  function sendUnsent() {
    const unsent = load("unsent") || [];
    save("unsent", []);
    unsent.forEach(send);
  }

  // A beacon may have 8,000 bytes, so a long value is cut, between characters.
  function encoded(value) {
    let text = "";
    for (const character of String(value)) {
      const more = new URLSearchParams({ "": character }).toString().slice(1);
      if (text.length + more.length > MAX_VALUE_BYTES) break;
      text += more;
    }
    return text;
  }

  let page = { curl: location.href, ref: document.referrer };
  let shownAt = null;

  function track(ev, more) {
    const { pid, uid } = script.dataset;
    const sid = more?.sid || session();
    send(
      Object.entries({ ...page, uid, sid, pid, ev, eid: newId(), ...more })
        .filter(([, value]) => value != null && value !== "")
        .map(([key, value]) => `${encoded(key)}=${encoded(value)}`)
        .join("&"),
    );
  }

  function view() {
    track("view");
    show();
  }

  function show() {
    if (document.visibilityState === "visible") shownAt ??= performance.now();
  }

  function leave() {
    if (shownAt === null) return;
    // It belongs to the session in which the page was read, however long ago that last stirred.
    track("leave", { tos: Math.round((performance.now() - shownAt) / 1000), sid: load("session")?.id });
    shownAt = null;
  }

  // A single-page application changes the URL, and loads nothing.
  function moved() {
    if (location.href.split("#")[0] === page.curl.split("#")[0]) return;
    leave();
    page = { curl: location.href, ref: page.curl };
    view();
  }

  function clicked(event) {
    const link = event.target.closest?.("a[data-rec], a[data-track]");
    if (link && event.button < 2) track("click", { to: link.href, rec: link.dataset.rec });
  }

  function start() {
    const pushState = history.pushState;
    history.pushState = function (...given) {
      pushState.apply(this, given);
      moved();
    };
    addEventListener("popstate", moved);
    addEventListener("pagehide", leave);
    addEventListener("pageshow", (event) => event.persisted && view());
    addEventListener("online", sendUnsent);
    addEventListener("click", clicked, true);
    addEventListener("auxclick", clicked, true);
    document.addEventListener("visibilitychange", () => (document.hidden ? leave() : show()));
    sendUnsent();
    view();
  }

  window.honeyhouse = { track };
  if (document.prerendering) document.addEventListener("prerenderingchange", start, { once: true });
  else start();
})();
