// Opens folders in place, and moves through the tree by keys. Without this script, each folder is a page of its own.
// It uses readableSize and showRefusal of desk.js.
"use strict";

function setUpTree(table) {
  const form = table.closest("form");
  const body = table.tBodies[0];
  const all = table.querySelector("[data-all]");
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", hidden: true });
  const boxOf = (row) => row.querySelector("[name=selected]");
  const twistOf = (row) => row.querySelector("button.twist");
  const depthOf = (row) => Number(row.dataset.depth);
  const isOpen = (row) => twistOf(row)?.ariaExpanded === "true";
  let anchor = null;

  // The tree is one stop for the tab key: the row that had the focus last.
  function makeCurrent(row) {
    for (const other of body.querySelectorAll("[tabindex='0']")) other.tabIndex = -1;
    handleOf(row).tabIndex = 0;
  }

  function handleOf(row) {
    return boxOf(row)?.disabled === false ? boxOf(row) : row.querySelector("a, button:not(.twist)");
  }

  function adopt(row, depth) {
    row.dataset.depth = depth;
    row.style.setProperty("--depth", depth);
    twistOf(row)?.removeAttribute("hidden");
    for (const control of row.querySelectorAll("input, a, button")) control.tabIndex = -1;
    return row;
  }

  function rowsBelow(row) {
    const found = [];
    for (let next = row.nextElementSibling; next && depthOf(next) > depthOf(row); next = next.nextElementSibling) found.push(next);
    return found;
  }

  function parentOf(row) {
    let above = row.previousElementSibling;
    while (above && depthOf(above) >= depthOf(row)) above = above.previousElementSibling;
    return above;
  }

  function rowForMore(address, depth) {
    const row = document.createElement("tr");
    const button = Object.assign(document.createElement("button"), { type: "button", className: "quiet", textContent: "Show more" });
    const branch = Object.assign(document.createElement("span"), { className: "branch" });
    branch.append(button);
    Object.assign(row.insertCell(), { colSpan: table.rows[0].cells.length }).append(branch);
    button.addEventListener("click", async () => {
      const rows = await read(row, address, depth);
      if (!rows?.length || !row.isConnected) return;
      row.replaceWith(...rows);
      handleOf(rows[0]).focus();
    });
    return adopt(row, depth);
  }

  // Null if it is being read already, or cannot be. Rows of two versions must never be selected together.
  async function read(row, address, depth) {
    if (row.ariaBusy) return null;
    row.ariaBusy = "true";
    try {
      const response = await fetch(address);
      if (response.redirected || response.status === 401) throw new Refusal("", 401);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("table.tree");
      const versionOf = (one) => one?.dataset.of.split("r")[0];
      if (response.status >= 500) throw new Refusal("The folder could not be read. Try again.");
      if (versionOf(fresh) !== versionOf(table)) throw new Refusal("The files have changed since this page was opened. Load it again.");
      notice.hidden = true;
      const { rows, dataset } = fresh.tBodies[0];
      return [...[...rows].map((one) => adopt(one, depth)), ...(dataset.next ? [rowForMore(dataset.next, depth)] : [])];
    } catch (cause) {
      showRefusal(notice, cause instanceof Refusal ? cause : { message: "No answer came. Check the connection, and try again." });
      return null;
    } finally {
      row.ariaBusy = null;
    }
  }

  // What a closed folder no longer shows is no longer selected.
  async function toggle(row) {
    if (isOpen(row)) {
      rowsBelow(row).forEach((one) => one.remove());
      twistOf(row).ariaExpanded = "false";
      handleOf(row).focus();
      return sumUp();
    }
    const rows = await read(row, row.querySelector("a").href, depthOf(row) + 1);
    if (!rows || !row.isConnected) return;
    row.after(...rows);
    twistOf(row).ariaExpanded = "true";
  }

  // A folder stands for all that lies in it, so what is ticked within it is neither counted nor sent again.
  function selected() {
    const ticked = [...form.querySelectorAll("[name=selected]:checked")];
    const paths = new Set(ticked.map(({ value }) => value));
    const isWithin = (path) => [...path.matchAll(/\/(?!$)/g)].some(({ index }) => paths.has(path.slice(0, index + 1)));
    return ticked.filter(({ value }) => !isWithin(value));
  }

  function sumUp() {
    const boxes = selected();
    const [files, bytes] = ["files", "bytes"].map((name) => boxes.reduce((sum, { dataset }) => sum + Number(dataset[name]), 0));
    const empty = boxes.filter(({ dataset }) => dataset.files === "0").length;
    const counted = (number, thing) => (number ? [`${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`] : []);
    const said = `${[...counted(files, "file"), ...counted(empty, "empty folder")].join(" and ")} selected, ${readableSize(bytes)}`;
    form.querySelector("[data-selected]").textContent = boxes.length ? said : "Nothing is selected.";
    for (const button of form.querySelectorAll("[name=action]")) button.disabled = !boxes.length;
  }

  function tick(rows, isOn) {
    for (const box of rows.map(boxOf)) if (box && !box.disabled) box.checked = isOn;
    sumUp();
  }

  body.addEventListener("click", (event) => {
    const row = event.target.closest("tr");
    if (event.target === twistOf(row)) toggle(row);
    if (event.target !== boxOf(row)) return;
    if (event.shiftKey && anchor?.isConnected) {
      const [first, last] = [anchor, row].map((one) => one.sectionRowIndex).sort((a, b) => a - b);
      tick([...body.rows].slice(first, last + 1), event.target.checked);
    }
    anchor = row;
  });

  body.addEventListener("keydown", (event) => {
    const row = event.target.closest("tr");
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const go = (to) => to && handleOf(to).focus();
    const step = (to) => {
      if (to && event.shiftKey) tick([row, to], true);
      go(to);
    };
    const keys = {
      ArrowDown: () => step(row.nextElementSibling),
      ArrowUp: () => step(row.previousElementSibling),
      Home: () => go(body.firstElementChild),
      End: () => go(body.lastElementChild),
      ArrowRight: () => (isOpen(row) ? go(row.nextElementSibling) : twistOf(row) && toggle(row)),
      ArrowLeft: () => (isOpen(row) ? toggle(row) : go(parentOf(row))),
      Enter: event.target === boxOf(row) && (() => row.querySelector("a").click()),
    };
    if (!keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });

  body.addEventListener("focusin", (event) => makeCurrent(event.target.closest("tr")));
  all.addEventListener("change", () => tick([...body.rows], all.checked));
  form.addEventListener("change", sumUp);
  form.addEventListener("formdata", ({ formData }) => formData.set("selected", selected().map(({ value }) => value).join(" ")));
  window.addEventListener("pageshow", sumUp);

  for (const row of body.rows) adopt(row, 0);
  makeCurrent(body.rows[0]);
  table.before(notice);
  all.hidden = form.querySelector("[data-keys]").hidden = false;
  sumUp();
}

document.querySelectorAll("table.tree").forEach(setUpTree);
