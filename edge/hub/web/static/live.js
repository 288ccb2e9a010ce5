// Keeping a page up to date without moving what is being read, and saying so when that stops.

import { isInView, load, main, make, noteChange, part, showMain } from "./screen.js";

const MIN_REFRESH_GAP_MS = 300;
const RETRY_MS = 2000;
const SILENCE_MS = 15000;

let source;
let timer;
let version;
let isStale = false;
let isRefreshing = false;
let formsSent = 0;
let formsWaiting = 0;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const banner = (...content) => part("banner").replaceChildren(...content);

// A page that was asked for before a form's answer may be older than that.
export async function holdUpdates(sending) {
  formsWaiting++;
  try {
    await sending;
    if (!isOutOfTouch()) banner();
  } finally {
    formsWaiting--;
    formsSent++;
  }
}

function itemsIn(root) {
  const isShut = (sheet) => sheet && !part(sheet.id)?.open;
  return [...root.querySelectorAll("[data-item]")].filter((item) => !isShut(item.closest("details")));
}

// Whether anything has come, gone or moved among the items on the screen, or before them.
function wouldPush({ page }) {
  const [old, fresh] = [itemsIn(main), itemsIn(page)];
  return old.slice(0, old.findLastIndex(isInView) + 1).some((item, at) => item.id !== fresh[at]?.id);
}

function offer(answer) {
  const show = () => {
    const firstNew = itemsIn(answer.page).find((item) => !part(item.id));
    banner();
    showMain(answer);
    part(firstNew?.id)?.scrollIntoView({ block: "center" });
    noteChange();
  };
  // It is the same button each time, since a tap may be under way.
  if (!part("offer")) banner(make("button", { id: "offer", className: "primary", textContent: "Show what has changed" }));
  part("offer").onclick = show;
}

export async function refresh({ mayPush = false } = {}) {
  isStale = true;
  if (isRefreshing && !mayPush) return;
  isRefreshing = true;
  while (isStale && !part("viewer")) {
    isStale = false;
    const [address, sentBefore] = [location.href, formsSent];
    const answer = await load(address).catch(() => undefined);
    if (formsWaiting || formsSent !== sentBefore || address !== location.href) isStale = true;
    else if (answer?.status === 404) banner(make("span", { textContent: "Someone has removed what this page shows." }));
    else if (answer?.ok && !mayPush && wouldPush(answer)) offer(answer);
    else if (answer?.ok) {
      if (!isOutOfTouch()) banner();
      showMain(answer);
    }
    mayPush &&= isStale;
    await pause(MIN_REFRESH_GAP_MS);
  }
  isRefreshing = false;
}

export const catchUp = () => isStale && refresh();

const isOutOfTouch = () => document.body.classList.contains("is-out-of-touch");

function setOutOfTouch(text) {
  if (text && part("banner").textContent !== text) banner(make("span", { textContent: text }));
  if (!text && isOutOfTouch()) banner();
  document.body.classList.toggle("is-out-of-touch", Boolean(text));
}

async function findOutWhy() {
  source.close();
  clearTimeout(timer);
  version = undefined;
  const asked = source;
  const response = await fetch("/more", { method: "HEAD", signal: AbortSignal.timeout(2 * RETRY_MS) }).catch(() => undefined);
  if (asked !== source) return;
  if (response?.status === 401) setOutOfTouch("You are logged out, so this page is no longer kept up to date.");
  else if (!response?.ok) setOutOfTouch("The hub cannot be reached, so this page may be out of date.");
  timer = setTimeout(connect, RETRY_MS);
}

// A browser has only six connections to a site, so a hidden tab gives its own back.
function connect() {
  source?.close();
  clearTimeout(timer);
  if (document.hidden) return;
  source = new EventSource("/live");
  timer = setTimeout(findOutWhy, SILENCE_MS);
  source.onerror = findOutWhy;
  source.onmessage = ({ data }) => {
    clearTimeout(timer);
    timer = setTimeout(findOutWhy, SILENCE_MS);
    setOutOfTouch();
    // A search that lacked the newest photos is asked again at a heartbeat, when they have stopped coming.
    const awaitsPhotos = part("behind") && !part("offer");
    if (data === version ? awaitsPhotos : "live" in main.dataset) refresh();
    version = data;
  };
}

if ("loggedIn" in document.body.dataset) {
  document.addEventListener("visibilitychange", connect);
  addEventListener("offline", findOutWhy);
  connect();
}
