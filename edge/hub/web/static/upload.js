// Uploads the chosen files, two at a time, and tries again when the connection drops.

const AT_ONCE = 2;
const RETRY_MS = [1000, 3000, 8000];
const STALL_MS = 45000;
const MAX_FAILURES_SHOWN = 50;

const part = (id) => document.getElementById(id);
const member = part("member");
const items = new Map(); // by name, size and time, so that a file chosen twice is sent once
let running = 0;
let wakeLock;

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const having = (state) => [...items.values()].filter((item) => item.state === state);

function sayPositions(done) {
  const blanked = done.filter((item) => item.answer.is_blanked).length;
  const lacking = done.filter((item) => item.answer.lacks_position).length;
  const how = "On an iPhone, switch on Location under Options in the photo picker. On Android, choose them through Browse or Files. Then upload them again: each stays one photo, and gains its position.";
  part("positions").hidden = !lacking;
  part("positions").textContent = blanked === lacking
    ? `The browser has stripped the position from ${counted(lacking, "photo")}. ${how}`
    : `${counted(lacking, "photo")} came without a position. If the camera recorded one, the browser has stripped it. ${how}`;
}

function show() {
  const all = [...items.values()];
  const [done, failed] = [having("done"), having("failed")];
  const known = done.filter((item) => item.answer.was_known).length;
  const isOver = done.length + failed.length === all.length;
  part("report").hidden = false;
  part("summary").textContent = [
    `${done.length} of ${counted(all.length, "file")} ${isOver ? "on the hub" : "sent"}`,
    all.some((item) => item.state === "sending" && item.problem) ? "the hub is not answering; trying again" : "",
    known ? `${known} of them there already` : "",
    failed.length ? `${failed.length} failed` : "",
  ].filter(Boolean).join(", ");
  part("progress").max = all.reduce((sum, item) => sum + item.file.size, 0) || 1;
  part("progress").value = all.reduce((sum, item) => sum + item.sent, 0);
  sayPositions(done);
  part("failures").replaceChildren(
    ...failed.slice(0, MAX_FAILURES_SHOWN).map((item) => Object.assign(document.createElement("li"), { textContent: `${item.file.name}: ${item.problem}` })),
  );
  part("retry").hidden = !isOver || !failed.some((item) => item.mayWork);
  part("look").hidden = !isOver || !done.length;
}

// `fetch` tells nothing of an upload's progress.
function send(item) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    const query = new URLSearchParams({ member: item.member, name: item.file.name, modified: Math.floor(item.file.lastModified / 1000) });
    let stallTimer;
    const watchForStall = () => {
      clearTimeout(stallTimer);
      if (item.sent < item.file.size) stallTimer = setTimeout(() => request.abort(), STALL_MS);
    };
    request.open("PUT", `/upload/file?${query}`);
    request.setRequestHeader("X-Token", part("uploader").dataset.token);
    request.responseType = "json";
    request.upload.onprogress = (event) => {
      item.sent = event.loaded;
      watchForStall();
      show();
    };
    request.onloadend = () => {
      clearTimeout(stallTimer);
      resolve(request);
    };
    watchForStall();
    request.send(item.file);
  });
}

async function upload(item) {
  for (const delay of [...RETRY_MS, undefined]) {
    item.sent = 0;
    const { status, response } = await send(item);
    if (status === 200) return Object.assign(item, { state: "done", sent: item.file.size, answer: response });
    const fallback = { 0: "the hub cannot be reached", 401: "you are logged out", 403: "reload this page", 413: "it is too large for the hub or its proxy" }[status];
    Object.assign(item, { sent: 0, problem: response?.problem ?? fallback ?? `the hub has answered ${status}`, mayWork: status !== 400 });
    const isPassing = [0, 408, 502, 504].includes(status);
    if (!isPassing || delay === undefined) break;
    show();
    await new Promise((resolve) => setTimeout(resolve, delay));
    item.problem = undefined;
  }
  item.state = "failed";
}

async function work() {
  running++;
  wakeLock ??= navigator.wakeLock?.request("screen").catch(() => undefined);
  for (let item; (item = having("waiting")[0]); show()) {
    Object.assign(item, { state: "sending", problem: undefined });
    await upload(item);
  }
  if (--running === 0) {
    (await wakeLock)?.release();
    wakeLock = undefined;
  }
}

function start() {
  show();
  while (running < AT_ONCE && having("waiting").length) work();
}

function retry() {
  for (const item of having("failed")) if (item.mayWork) item.state = "waiting";
  if (having("waiting").length) start();
}

member.value = localStorage.getItem("member") ?? "";
part("choose").onclick = () => {
  member.value = member.value.trim();
  if (member.reportValidity()) part("files").click();
};
part("files").onchange = ({ target }) => {
  localStorage.setItem("member", member.value);
  for (const file of target.files) {
    const key = `${file.name} ${file.size} ${file.lastModified}`;
    // One that is done is sent again, since it may come with its position this time.
    if (!["waiting", "sending"].includes(items.get(key)?.state)) items.set(key, { file, member: member.value, state: "waiting", sent: 0 });
  }
  target.value = "";
  if (items.size) start();
};
part("choose").disabled = false;
part("retry").onclick = retry;
addEventListener("online", retry);
addEventListener("beforeunload", (event) => running && event.preventDefault());
