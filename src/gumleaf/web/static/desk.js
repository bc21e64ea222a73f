// Uploads, forms that outlast their session, and pages that follow work under way. All else works without this script.
"use strict";

const encoder = new TextEncoder();
const LARGEST_IN_HEADER = 8 ** 11 - 1;
const PIECE = 32 * 2 ** 20;
const TRIES_WITHOUT_PROGRESS = 12;
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

function crc32(bytes, before = 0) {
  let crc = ~before;
  for (let at = 0; at < bytes.length; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

// It rejects with a Refusal, whose status is 0 if no answer has come.
function call(method, address, headers = {}, body = null, onProgress = null) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, address);
    for (const [name, value] of Object.entries({ "X-CSRF-Token": "none", ...headers })) request.setRequestHeader(name, value);
    request.responseType = "json";
    if (onProgress) request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onerror = () => reject(new Refusal("No answer came. Check the connection, and try again from this page.", 0));
    request.onload = () => {
      if (request.status < 300) return resolve(request.response);
      const said = request.response?.problems?.map(({ message }) => message).join(" ");
      reject(new Refusal(said ?? `The server answered with status ${request.status}.`, request.status));
    };
    request.send(body);
  });
}

function showRefusal(notice, { message, status }) {
  notice.textContent = status === 401 ? "Your session has ended, and what you have entered is still here. " : message;
  if (status === 401) {
    const link = Object.assign(document.createElement("a"), { href: "/sign-in", target: "_blank", textContent: "Sign in again in a new tab" });
    notice.append(link, ", come back, and press the button once more.");
  }
  notice.hidden = !notice.textContent;
}

// The session is looked at first, so that a page is never left for a refusal, with all that was typed into it.
function keepWhatIsTyped(form) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
  let state = "idle";
  form.addEventListener("submit", async (event) => {
    if (event.defaultPrevented || state === "checked") return;
    event.preventDefault();
    if (state === "checking") return;
    state = "checking";
    try {
      form.querySelector("[name=csrf]").value = (await call("GET", "/session")).csrf;
      state = "checked";
      form.requestSubmit(event.submitter);
    } catch (refusal) {
      form.append(notice);
      showRefusal(notice, refusal);
    } finally {
      state = "idle";
    }
  });
}

async function isItsStart(content, { offset, crc32: theirs }) {
  let own = 0;
  for (let at = 0; at < offset; at += PIECE) {
    own = crc32(new Uint8Array(await content.slice(at, Math.min(at + PIECE, offset)).arrayBuffer()), own);
  }
  return own === theirs;
}

// It goes on after a break, and also where an earlier page has left the same files. Returns the upload's id.
async function upload(name, content, key, headers, onProgress) {
  const base64 = (text) => btoa(String.fromCharCode(...encoder.encode(text)));
  const begin = () => call("POST", "/uploads", { ...headers, "Upload-Length": content.size, "Upload-Metadata": `filename ${base64(name)},key ${base64(key)}` });
  let begun = await begin();
  if (!(await isItsStart(content, begun))) {
    await call("DELETE", `/uploads/${begun.upload_id}`, headers);
    begun = await begin();
  }
  const address = `/uploads/${begun.upload_id}`;
  for (let offset = begun.offset, furthest = offset, failures = 0; offset < content.size; ) {
    try {
      if (failures) ({ offset } = await call("GET", address));
      if (offset > furthest) [furthest, failures] = [offset, 1];
      const piece = content.slice(offset, offset + PIECE);
      const about = { ...headers, "Upload-Offset": offset, "Content-Type": "application/offset+octet-stream" };
      await call("PATCH", address, about, piece, (sent) => onProgress(offset + sent));
      [offset, furthest, failures] = [offset + piece.size, offset + piece.size, 0];
    } catch (refusal) {
      if (![0, 409, 502, 503, 504].includes(refusal.status)) throw refusal;
      if (++failures > TRIES_WITHOUT_PROGRESS) throw new Refusal("The upload has broken off. Check the connection and the files, and send it again: it goes on where it was.", 0);
      onProgress(offset, "The connection has broken. Trying again…");
      await new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 20000)));
    }
  }
  return begun.upload_id;
}

function readableSize(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 4);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

// Several files go as one tar, so that a deposit arrives whole or not at all. The browser reads each as it is sent.
function tarHeader(type, size, seconds) {
  const header = new Uint8Array(512);
  const put = (at, text) => header.set(encoder.encode(text), at);
  const octal = (number, digits) => number.toString(8).padStart(digits, "0");
  put(0, "file");
  put(100, type === "5" ? "0000755" : "0000644");
  put(108, "0000000");
  put(116, "0000000");
  put(124, octal(size > LARGEST_IN_HEADER ? 0 : size, 11));
  put(136, octal(Math.min(Math.max(seconds, 0), LARGEST_IN_HEADER), 11));
  put(148, " ".repeat(8));
  put(156, type);
  put(257, "ustar\u000000");
  put(148, `${octal(header.reduce((sum, byte) => sum + byte), 6)}\u0000`);
  return header;
}

function paxRecord(key, value) {
  const rest = encoder.encode(` ${key}=${value}\n`).length;
  return `${rest + String(rest + String(rest).length).length} ${key}=${value}\n`;
}

function asTar(entries) {
  const padding = (size) => new Uint8Array(-size & 511);
  const latest = entries.reduce((time, { file }) => Math.max(time, file?.lastModified ?? 0), 0);
  const parts = entries.flatMap(({ path, file }) => {
    const size = file ? file.size : 0;
    const seconds = Math.floor((file ? file.lastModified : latest) / 1000);
    const pax = encoder.encode(paxRecord("path", path) + paxRecord("size", size));
    const headers = [tarHeader("x", pax.length, seconds), pax, padding(pax.length), tarHeader(file ? "0" : "5", size, seconds)];
    return file ? [...headers, file, padding(size % 512)] : headers;
  });
  return new Blob([...parts, new Uint8Array(1024)]);
}

async function walk(entry, found) {
  const path = entry.fullPath.slice(1);
  if (entry.isFile) {
    found.push({ path, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) });
    return;
  }
  found.push({ path });
  const reader = entry.createReader();
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const below of some) await walk(below, found);
  }
}

// One file goes as it is. A folder's tar has its name, by which the archive knows that it is only the wrapping.
function packageOf(entries) {
  const tops = new Set(entries.map(({ path }) => path.split("/")[0]));
  const [top] = tops;
  if (entries.length === 1 && entries[0].file && entries[0].path === top) return [top, entries[0].file];
  return [tops.size === 1 ? `${top}.tar` : "", asTar(entries)];
}

// One place to choose or drop files. `admit` says whether the form takes any now, and `say` shows a message.
function setUpZone(element, admit, say, onChange) {
  const [chosen, clear] = ["chosen", "clear"].map((name) => element.querySelector(`[data-${name}]`));
  const takesMany = element.hasAttribute("data-many");
  const zone = { element, field: element.dataset.drop, isNeeded: !element.hasAttribute("data-optional"), entries: [], dropsBeingRead: 0 };

  function show(entries) {
    Object.assign(zone, { entries, uploadId: null });
    const files = entries.filter(({ file }) => file);
    const what = files.length === 1 ? files[0].path : `${files.length.toLocaleString("en")} files`;
    chosen.textContent = entries.length ? `${what}, ${readableSize(files.reduce((sum, { file }) => sum + file.size, 0))}` : "";
    element.classList.toggle("filled", entries.length > 0);
    clear.hidden = !entries.length;
    say("");
    onChange(zone);
  }
  zone.show = show;

  // What is chosen adds to what was chosen before.
  function choose(more) {
    if (!admit([...new Set(more.map(({ path }) => path.split("/")[0]))])) return;
    if (!takesMany && !(more.length === 1 && more[0].file)) return say("Choose one file.");
    const known = new Set(zone.entries.map(({ path }) => path));
    const twice = takesMany && more.find(({ path }) => known.has(path));
    if (twice) return say(`${twice.path} is chosen already.`);
    show(takesMany ? zone.entries.concat(more) : more);
  }

  zone.take = async (items) => {
    if (!admit(items.map((item) => item.getAsFile().name))) return;
    const found = [];
    zone.dropsBeingRead += 1;
    try {
      for (const [entry, file] of items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()])) {
        if (entry) await walk(entry, found);
        else found.push({ path: file.name, file });
      }
      choose(found);
    } catch (cause) {
      say(`Not all of that could be read, so none of it was chosen: ${cause.message}`);
    } finally {
      zone.dropsBeingRead -= 1;
    }
  };

  clear.firstElementChild.addEventListener("click", () => show([]));
  for (const input of element.querySelectorAll("input")) {
    input.addEventListener("change", () => {
      if (input.files.length) choose([...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
      // Otherwise choosing the same again would be no change.
      input.value = "";
    });
  }
  return zone;
}

function setUpUpload(form) {
  const [progress, error] = ["progress", "error"].map((name) => form.querySelector(`[data-${name}]`));
  // A form on the same page whose fields are saved together with the file.
  const companion = form.dataset.with && document.querySelector(form.dataset.with);
  const say = (message) => showRefusal(error, { message });
  const zones = [...form.querySelectorAll("[data-drop]")].map((element) => setUpZone(element, admit, say, offerItsSheet));
  let offered = null;
  let isSending = false;
  let tooLate = [];

  // Nothing can be typed or chosen during an upload, since it would not be part of that.
  function setSending(on) {
    isSending = on;
    for (const control of [...form.elements, ...(companion ? companion.elements : [])]) control.disabled = on;
    progress.hidden = !on;
    window.onbeforeunload = on ? () => true : null;
  }

  // The archive would refuse a delivery whose sheet is not named, and only after all of it has been uploaded.
  function offerItsSheet(changed) {
    const sheet = zones.find(({ field }) => field === "sheet");
    if (!sheet || changed === sheet || (sheet.entries.length && sheet.entries !== offered)) return;
    const isOneFolder = new Set(changed.entries.map(({ path }) => path.split("/")[0])).size === 1;
    const atTheTop = changed.entries.filter(({ path, file }) => file && path.split("/").length === (isOneFolder ? 2 : 1));
    const found = atTheTop.filter(({ file }) => /^[^.~].*\.(csv|tsv|xlsx|xlsm|ods)$/i.test(file.name));
    offered = found.length === 1 ? [{ path: found[0].file.name, file: found[0].file }] : [];
    sheet.show(offered);
  }

  function admit(names) {
    if (!isSending) return true;
    tooLate = tooLate.concat(names);
    say(`This upload is under way, and goes on without ${tooLate.join(", ")}.`);
    return false;
  }

  function fail(refusal) {
    setSending(false);
    showRefusal(error, refusal);
    if (tooLate.length) error.append(` It was sent without ${tooLate.join(", ")}.`);
    tooLate = [];
  }

  function succeed(next) {
    window.onbeforeunload = null;
    if (!tooLate.length) return location.assign(next);
    say(`Your upload has arrived, without ${tooLate.join(", ")}, which you chose after it had begun. `);
    error.append(Object.assign(document.createElement("a"), { href: next, textContent: "Follow it" }));
  }

  // A second try names the same upload, by which the archive knows what has arrived already.
  async function send(fields) {
    const headers = { "X-CSRF-Token": (await call("GET", "/session")).csrf };
    for (const zone of zones.filter(({ entries }) => entries.length)) {
      const [name, content] = packageOf(zone.entries);
      const key = `${crc32(encoder.encode(zone.entries.map(({ path, file }) => [path, file?.size, file?.lastModified]).join()))}`;
      zone.uploadId ??= await upload(name || "files.tar", content, key, headers, (sent, remark) => {
        progress.firstElementChild.value = sent / (content.size || 1);
        progress.lastElementChild.textContent = remark ?? `${readableSize(sent)} of ${readableSize(content.size)}`;
      });
      fields.set(zone.field, zone.uploadId);
      if (!name) fields.set("package", `deposit-${new Date().toISOString().slice(0, 19).replace(/\D/g, "")}.tar`);
    }
    try {
      return await call("POST", form.getAttribute("action"), headers, fields);
    } catch (refusal) {
      if (refusal.status === 404) for (const zone of zones) zone.uploadId = null;
      if (refusal.status) throw refusal;
      throw new Refusal("No answer came, though it may have arrived. Check the connection, and send it again from this page. It is not stored twice.", 0);
    }
  }

  // The whole page takes a drop. Otherwise one that misses its zone would make the browser open the file.
  const zoneOf = (event) => zones.find(({ element }) => element.contains(event.target)) ?? zones[0];
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    for (const zone of zones) zone.element.classList.toggle("over", zone === zoneOf(event));
  });
  document.addEventListener("dragleave", () => zones.forEach(({ element }) => element.classList.remove("over")));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    zoneOf(event).element.classList.remove("over");
    zoneOf(event).take([...event.dataTransfer.items].filter(({ kind }) => kind === "file"));
  });

  companion?.addEventListener("submit", (event) => {
    if (!zones[0].entries.length && !zones[0].dropsBeingRead) return;
    event.preventDefault();
    form.requestSubmit();
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (isSending) return;
    if (zones.some(({ dropsBeingRead }) => dropsBeingRead)) return say("What you have dropped is still being read. Try again in a moment.");
    if (zones.some(({ isNeeded, entries }) => isNeeded && !entries.some(({ file }) => file))) return say("Choose or drop a file first.");
    const fields = new URLSearchParams([...(companion ? new FormData(companion) : []), ...new FormData(form, event.submitter)]);
    say("");
    setSending(true);
    send(fields).then(({ next }) => succeed(next), fail);
  });
}

async function follow(part) {
  let markup = part.innerHTML;
  for (let pause = 300; part.hasAttribute("data-pending"); pause = Math.min(pause * 1.2, 3000)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    const text = await fetch(location.href).then((response) => response.text(), () => null);
    if (text === null) continue;
    const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("[data-live]");
    if (!fresh) return location.reload();
    fresh.querySelector("noscript")?.remove();
    part.toggleAttribute("data-pending", fresh.hasAttribute("data-pending"));
    if (markup !== (markup = fresh.innerHTML)) part.replaceChildren(...fresh.childNodes);
  }
}

function withoutPreview(element) {
  element.hidden = true;
  element.closest(".preview")?.querySelector("[data-no-preview]").removeAttribute("hidden");
}

document.querySelectorAll("[data-upload]").forEach(setUpUpload);
document.querySelectorAll("main form[method=post]:has([name=csrf])").forEach(keepWhatIsTyped);
document.querySelectorAll("[data-live]").forEach(follow);
for (const element of document.querySelectorAll("main img, audio, video")) {
  element.addEventListener("error", () => withoutPreview(element));
  if (element.error || (element.complete && !element.naturalWidth && element.loading !== "lazy")) withoutPreview(element);
}
document.querySelector("[data-back]")?.addEventListener("click", (event) => {
  if (history.length > 1) {
    event.preventDefault();
    history.back();
  }
});
