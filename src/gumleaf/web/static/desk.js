// Uploads, and pages that follow work under way. All else works without this script.
"use strict";

const encoder = new TextEncoder();
const LARGEST_IN_HEADER = 8 ** 11 - 1;
// The description travels in the address, of which a proxy may take only 8 kB.
const LONGEST_QUERY = 7500;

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
  const parts = entries.flatMap(({ path, file }) => {
    const size = file ? file.size : 0;
    const seconds = Math.floor((file ? file.lastModified : Date.now()) / 1000);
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
function packageOf(entries, stamp) {
  const tops = new Set(entries.map(({ path }) => path.split("/")[0]));
  const [top] = tops;
  if (entries.length === 1 && entries[0].file && entries[0].path === top) return [top, entries[0].file];
  return [`${tops.size === 1 ? top : `deposit-${stamp}`}.tar`, asTar(entries)];
}

function setUpUpload(form) {
  const [zone, chosen, clear, progress, error] = ["drop", "chosen", "clear", "progress", "error"].map((name) => form.querySelector(`[data-${name}]`));
  const takesMany = form.dataset.upload === "many";
  // A form on the same page whose fields are saved together with the file.
  const companion = form.dataset.with && document.querySelector(form.dataset.with);
  // A second try sends the same key, name and bytes, by which the archive knows what has arrived already.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  let stamp, packed;
  let entries = [];
  let isSending = false;
  let tooLate = [];
  let dropsBeingRead = 0;

  function say(message) {
    error.textContent = message;
    error.hidden = !message;
  }

  // Nothing can be typed or chosen during an upload, since it would not be part of that.
  function setSending(on) {
    isSending = on;
    for (const control of [...form.elements, ...(companion ? companion.elements : [])]) control.disabled = on;
    progress.hidden = !on;
    window.onbeforeunload = on ? () => true : null;
  }

  function refuseLate(names) {
    tooLate = tooLate.concat(names);
    say(`This upload is under way, and goes on without ${tooLate.join(", ")}.`);
  }

  function fail(message) {
    setSending(false);
    say(tooLate.length ? `${message} It was sent without ${tooLate.join(", ")}.` : message);
    tooLate = [];
  }

  function succeed(next) {
    window.onbeforeunload = null;
    if (!tooLate.length) return location.assign(next);
    say(`Your upload has arrived, without ${tooLate.join(", ")}, which you chose after it had begun. `);
    error.append(Object.assign(document.createElement("a"), { href: next, textContent: "Follow it" }));
  }

  // What is chosen adds to what was chosen before.
  function choose(more) {
    if (isSending) return refuseLate([...new Set(more.map(({ path }) => path.split("/")[0]))]);
    const isOneFile = more.length === 1 && more[0].file;
    if (!takesMany && !isOneFile) return fail("Choose one file.");
    const known = new Set(entries.map(({ path }) => path));
    const twice = takesMany && more.find(({ path }) => known.has(path));
    if (twice) return fail(`${twice.path} is chosen already.`);
    entries = takesMany ? entries.concat(more) : more;
    packed = null;
    const files = entries.filter(({ file }) => file);
    const what = files.length === 1 ? files[0].path : `${files.length.toLocaleString("en")} files`;
    chosen.textContent = `${what}, ${readableSize(files.reduce((sum, { file }) => sum + file.size, 0))}`;
    zone.classList.add("filled");
    clear.hidden = false;
    fail("");
  }

  clear.firstElementChild.addEventListener("click", () => {
    entries = [];
    chosen.textContent = "";
    zone.classList.remove("filled");
    clear.hidden = true;
    fail("");
  });

  for (const input of zone.querySelectorAll("input")) {
    input.addEventListener("change", () => {
      if (input.files.length) choose([...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
      // Otherwise choosing the same again would be no change.
      input.value = "";
    });
  }
  // The whole page takes a drop. Otherwise one that misses the zone would make the browser open the file.
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("over"));
  document.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    if (isSending) return refuseLate(items.map((item) => item.getAsFile().name));
    const found = [];
    dropsBeingRead += 1;
    try {
      for (const [entry, file] of items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()])) {
        if (entry) await walk(entry, found);
        else found.push({ path: file.name, file });
      }
      choose(found);
    } catch (cause) {
      fail(`Not all of that could be read, so none of it was chosen: ${cause.message}`);
    } finally {
      dropsBeingRead -= 1;
    }
  });

  companion?.addEventListener("submit", (event) => {
    if (!entries.length && !dropsBeingRead) return;
    event.preventDefault();
    form.requestSubmit();
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (isSending) return;
    if (dropsBeingRead) return fail("What you have dropped is still being read. Try again in a moment.");
    if (!entries.some(({ file }) => file)) return fail("Choose or drop a file first.");
    stamp ??= new Date().toISOString().slice(0, 19).replace(/\D/g, "");
    const [name, content] = (packed ??= packageOf(entries, stamp));
    const fields = companion ? `${new URLSearchParams(new FormData(companion))}` : "";
    const body = new Blob([fields, content]);
    const query = new URLSearchParams([...new FormData(form), ["name", name]]);
    if (fields) query.set("form_bytes", fields.length);
    if (`${query}`.length > LONGEST_QUERY) return fail("The description is too long for this form. Shorten it, or deposit it as a file.");
    const request = new XMLHttpRequest();
    request.open("POST", `${form.getAttribute("action")}?${query}`);
    request.setRequestHeader("X-CSRF-Token", form.dataset.csrf);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.setRequestHeader("Idempotency-Key", key);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => {
      progress.firstElementChild.value = loaded / (body.size || 1);
      progress.lastElementChild.textContent = `${readableSize(loaded)} of ${readableSize(body.size)}`;
    };
    request.onerror = () => fail("No answer came, though the upload may have arrived. Check the connection and the files, and send it again from this page. It is not stored twice.");
    request.onload = () => {
      const { next, problems } = request.response ?? {};
      if (!next) return fail(problems?.map(({ message }) => message).join(" ") ?? `The server answered with status ${request.status}.`);
      succeed(next);
    };
    say("");
    setSending(true);
    request.send(body);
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
