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
  const MAX_TITLE_BYTES = 1000;
  // A view waits this long for a router's redirect, and at most this much longer for its title.
  const REDIRECT_MS = 100;
  const TITLE_MS = 900;
  // The part of a URL that names no page: an #anchor or campaign tags.
  const NOT_THE_PAGE = /#(?![/!]).*|\b(utm_[a-z]+|gclid|fbclid|msclkid)=[^&#]*&?/g;
  // One character, which in a URL may be written as several escapes.
  const CHARACTER = /%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}|%[0-9a-f]{2}|./gisu;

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

  let departures = 0;

  // What fails is kept with its event id, so it can be counted once even if the first try did arrive.
  function send(query) {
    const departuresBefore = departures;
    const keep = () => save("unsent", [...(load("unsent") || []), query].slice(-MAX_UNSENT));
    if (!navigator.onLine) {
      keep();
      return;
    }
    fetch(`${endpoint}?${query}`, { method: "POST", keepalive: true, credentials: "omit" }).then(
      (answer) => {
        if (answer.status === 429 || answer.status >= 500) keep();
      },
      () => {
        // As a page is left, the browser rejects each request that has no reply yet, and still delivers it.
        // The timer lets `pagehide` come first.
        setTimeout(() => {
          if (departures === departuresBefore) keep();
        });
      },
    );
  }

  function sendUnsent() {
    const unsent = load("unsent") || [];
    save("unsent", []);
    unsent.forEach(send);
  }

  // A beacon may have 8,000 bytes, so a long value is cut, between characters.
  function encoded(value, maxBytes = MAX_VALUE_BYTES) {
    let text = "";
    for (const [character] of String(value).matchAll(CHARACTER)) {
      const more = new URLSearchParams({ "": character }).toString().slice(1);
      if (text.length + more.length > maxBytes) break;
      text += more;
    }
    return text;
  }

  let page = { curl: location.href, ref: document.referrer };
  let shownAt = null;
  // The timer of a view that has begun and is not sent yet.
  let pendingView = null;
  let mayRedirect = false;

  function track(ev, more) {
    sendPendingView();
    const { pid, uid } = script.dataset;
    const sid = more?.sid || session();
    send(
      Object.entries({ ...page, uid, sid, pid, ev, eid: newId(), ...more })
        .filter(([, value]) => value != null && value !== "")
        .map(([key, value]) => `${encoded(key)}=${encoded(value, key === "title" ? MAX_TITLE_BYTES : undefined)}`)
        .join("&"),
    );
  }

  // An application sets the title after the URL, so a title that is still `oldTitle` is waited for.
  function view(oldTitle = "") {
    mayRedirect = true;
    pendingView = setTimeout(() => {
      mayRedirect = false;
      if (document.title === oldTitle) pendingView = setTimeout(sendPendingView, TITLE_MS);
      else sendPendingView();
    }, REDIRECT_MS);
    show();
  }

  function sendPendingView() {
    if (pendingView === null) return;
    clearTimeout(pendingView);
    pendingView = null;
    mayRedirect = false;
    page.title = document.title;
    track("view");
  }

  function show() {
    if (document.visibilityState === "visible") shownAt ??= performance.now();
  }

  function leave() {
    sendPendingView();
    if (shownAt === null) return;
    // It belongs to the session in which the page was read, however long ago that last stirred.
    track("leave", { tos: Math.round((performance.now() - shownAt) / 1000), sid: load("session")?.id });
    shownAt = null;
  }

  const pageOf = (url) => url.replace(NOT_THE_PAGE, "").replace(/[?&](?=#|$)/, "");

  // A single-page application changes the URL, and loads nothing.
  function moved(how) {
    if (pageOf(location.href) === pageOf(page.curl)) return;
    if (how === "replaceState" && mayRedirect) {
      page.curl = location.href;
      return;
    }
    leave();
    const oldTitle = page.title;
    page = { curl: location.href, ref: page.curl };
    view(oldTitle);
  }

  function depart() {
    leave();
    departures += 1;
  }

  function clicked(event) {
    const link = event.target.closest?.("a[data-rec], a[data-track]");
    if (link && event.button < 2) track("click", { to: link.href, rec: link.dataset.rec });
  }

  function start() {
    for (const how of ["pushState", "replaceState"]) {
      const original = history[how];
      history[how] = function (...given) {
        original.apply(this, given);
        moved(how);
      };
    }
    // Back, Forward and a link to a #/route all fire this.
    addEventListener("popstate", () => moved("popstate"));
    addEventListener("pagehide", depart);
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
