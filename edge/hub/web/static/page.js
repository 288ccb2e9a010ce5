// Live updates, forms that keep your place, and keyboard shortcuts. Every page also works without this.

const MIN_REFRESH_GAP_MS = 300;
const DOUBLE_TAP_MS = 500;
const SLOW_MS = 1000;
const TOAST_MS = 10000;

const main = document.getElementById("main");
const toast = document.getElementById("toast");
const shortcuts = document.getElementById("shortcuts");
let shown = main.innerHTML;
let toastTimer;
let busyTimer;
let lastSubmitted;
let latestRequest = 0;

async function load(url, options) {
  const response = await fetch(url, options);
  return [response, new DOMParser().parseFromString(await response.text(), "text/html")];
}

function show(page) {
  const next = page.getElementById("main");
  if (next.innerHTML === shown) return;
  shown = next.innerHTML;
  const focused = document.activeElement.id;
  const open = [...main.querySelectorAll("details[open]")].map((details) => details.id);
  // Pictures that are already on the screen are kept, so that they do not flicker.
  const pictures = new Map([...main.querySelectorAll("img")].map((image) => [image.outerHTML, image]));
  for (const image of next.querySelectorAll("img")) {
    const known = pictures.get(image.outerHTML);
    pictures.delete(image.outerHTML);
    if (known) image.replaceWith(known);
  }
  main.replaceChildren(...next.childNodes);
  document.title = page.title;
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  document.getElementById(focused)?.focus({ preventScroll: true });
}

function say(...content) {
  toast.replaceChildren(...content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.classList.add("faded"), TOAST_MS);
  toast.classList.remove("faded");
}

function tell(text) {
  say(Object.assign(document.createElement("div"), { className: "toast", textContent: text }));
}

// The second half of a double tap would land on whatever has taken the button's place.
function holdTaps() {
  clearTimeout(busyTimer);
  document.body.classList.add("busy");
}

function releaseTapsSoon() {
  busyTimer = setTimeout(() => {
    document.body.classList.remove("busy");
    lastSubmitted = undefined;
  }, DOUBLE_TAP_MS);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if ("leaves" in form.dataset) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  if (`${form.action}?${body}` === lastSubmitted) return; // Enter, pressed twice
  lastSubmitted = `${form.action}?${body}`;
  holdTaps();
  const slowTimer = setTimeout(() => tell("Working…"), SLOW_MS);
  try {
    const [response, page] = await load(form.action, { method: "POST", body });
    if (!response.ok) return tell((page.getElementById("problem") ?? page.querySelector("h1")).textContent);
    const { pathname } = new URL(response.url);
    if (pathname !== location.pathname) return location.assign(response.url);
    latestRequest++;
    form.reset();
    say(...page.getElementById("toast").childNodes);
    // An edit leads to an event's first page, and a later one is brought up to date like any other change.
    if (!new URLSearchParams(location.search).has("page")) show(page);
    main.querySelector(".question h1")?.scrollIntoView({ block: "nearest" });
  } catch {
    tell("The hub cannot be reached.");
  } finally {
    clearTimeout(slowTimer);
    releaseTapsSoon();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") return document.activeElement.blur();
  const typing = event.target.matches("input:not([type=checkbox])");
  if (!shortcuts?.checked || typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  target.closest("details")?.setAttribute("open", "");
  if (target instanceof HTMLInputElement) {
    target.focus();
    target.select();
  } else {
    target.click();
  }
});

if (shortcuts) {
  shortcuts.checked = localStorage.getItem("shortcuts") !== "off";
  shortcuts.onchange = () => localStorage.setItem("shortcuts", shortcuts.checked ? "on" : "off");
}
// An edit has led here from another page.
if (toast.children.length) {
  say(...toast.childNodes);
  holdTaps();
  releaseTapsSoon();
}

function follow() {
  let source;
  let stale = false;
  let refreshing = false;
  const isBeingTyped = (input) => input.value !== input.defaultValue || (input.value && input === document.activeElement);

  async function refresh() {
    stale = true;
    if (refreshing) return;
    refreshing = true;
    while (stale) {
      if (![...main.querySelectorAll("input")].some(isBeingTyped)) {
        stale = false;
        const request = ++latestRequest;
        const [response, page] = await load(location.href).catch(() => []);
        // The answer to an edit may have overtaken this one, or someone may have begun to type.
        if (request !== latestRequest || [...main.querySelectorAll("input")].some(isBeingTyped)) stale = true;
        else if (response?.ok) show(page);
      }
      await new Promise((resolve) => setTimeout(resolve, MIN_REFRESH_GAP_MS));
    }
    refreshing = false;
  }

  // A browser has only six connections to a site, so a hidden tab gives its own back.
  function connect() {
    source?.close();
    if (document.hidden) return;
    source = new EventSource("/live");
    source.onmessage = refresh;
  }
  document.addEventListener("visibilitychange", connect);
  connect();
}

if ("live" in main.dataset) follow();
