// Zooms into a page's tiles, and turns the pages without loading all anew. The links work without this script.

const MOST_ZOOM = 3; // Pixels of the screen for one of the picture.
const SWIPE = 50;
const KEY_STEP = 80;

class Viewer {
  constructor(stage, service, info) {
    Object.assign(this, { stage, service, width: info.width, height: info.height });
    [{ width: this.side, scaleFactors: this.steps }] = info.tiles;
    this.tiles = new Map();
    this.pointers = new Map();
    const [, ...place] = location.hash.match(/^#xywh=(\d+),(\d+),([1-9]\d*),([1-9]\d*)$/)?.map(Number) ?? [];
    this.show(...place);
    this.listen();
  }

  get fit() {
    return Math.min(this.stage.clientWidth / this.width, this.stage.clientHeight / this.height, MOST_ZOOM);
  }

  show(x = 0, y = 0, w = this.width, h = this.height) {
    this.move(x + w / 2, y + h / 2, Math.min(this.stage.clientWidth / w, this.stage.clientHeight / h));
  }

  // Puts a point of the picture in the middle, as far as the picture's edges allow.
  move(x, y, scale) {
    this.scale = Math.max(this.fit, Math.min(scale, MOST_ZOOM));
    const within = (at, length, half) => (2 * half >= length ? length / 2 : Math.max(half, Math.min(at, length - half)));
    this.x = within(x, this.width, this.stage.clientWidth / this.scale / 2);
    this.y = within(y, this.height, this.stage.clientHeight / this.scale / 2);
    this.isZoomed = this.scale > this.fit * 1.001;
    this.stage.classList.toggle("zoomed", this.isZoomed);
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  pan(across, down) {
    this.move(this.x - across / this.scale, this.y - down / this.scale, this.scale);
  }

  // What lies under the pointer stays there.
  zoom(factor, pointer) {
    const box = this.stage.getBoundingClientRect();
    const across = pointer ? pointer.clientX - box.left - box.width / 2 : 0;
    const down = pointer ? pointer.clientY - box.top - box.height / 2 : 0;
    const scale = Math.max(this.fit, Math.min(this.scale * factor, MOST_ZOOM));
    const shift = 1 / this.scale - 1 / scale;
    this.move(this.x + across * shift, this.y + down * shift, scale);
  }

  draw() {
    this.frame = null;
    if (!this.stage.isConnected) return;
    const [w, h] = [this.stage.clientWidth / this.scale, this.stage.clientHeight / this.scale];
    const [left, top] = [this.x - w / 2, this.y - h / 2];
    const sharp = this.steps.findLast((step) => step * this.scale * devicePixelRatio <= 1.2) ?? 1;
    const wanted = new Set();
    for (const step of [this.steps.at(-1), sharp]) {
      const span = this.side * step;
      for (let y = Math.max(0, Math.floor(top / span)) * span; y < Math.min(top + h, this.height); y += span) {
        for (let x = Math.max(0, Math.floor(left / span)) * span; x < Math.min(left + w, this.width); x += span) {
          wanted.add(this.tile(x, y, step));
        }
      }
    }
    const isComplete = [...wanted].every((tile) => tile.complete);
    for (const [address, tile] of this.tiles) {
      if (!wanted.has(tile) && (isComplete || !tile.complete)) {
        tile.remove();
        tile.removeAttribute("src");
        this.tiles.delete(address);
        continue;
      }
      const [x0, y0, x1, y1] = tile.edges.map((edge, at) => Math.round((edge - (at % 2 ? top : left)) * this.scale));
      Object.assign(tile.style, { left: `${x0}px`, top: `${y0}px`, width: `${x1 - x0}px`, height: `${y1 - y0}px` });
    }
    clearTimeout(this.noting);
    this.noting = setTimeout(() => this.note(left, top, w, h), 200);
  }

  note(left, top, w, h) {
    const [x, y] = [Math.max(left, 0), Math.max(top, 0)];
    const place = [x, y, Math.min(w, this.width - x), Math.min(h, this.height - y)].map(Math.round);
    const address = location.pathname + location.search + (this.isZoomed ? `#xywh=${place}` : "");
    if (this.stage.isConnected && !turning) history.replaceState(null, "", address);
  }

  tile(x, y, step) {
    const [w, h] = [Math.min(this.side * step, this.width - x), Math.min(this.side * step, this.height - y)];
    const address = `${this.service}/${x},${y},${w},${h}/${Math.ceil(w / step)},${Math.ceil(h / step)}/0/default.jpg`;
    if (!this.tiles.has(address)) {
      const tile = Object.assign(new Image(), { alt: "", src: address, edges: [x, y, x + w, y + h] });
      tile.style.zIndex = this.steps.length - this.steps.indexOf(step);
      tile.onload = () => this.pan(0, 0);
      tile.onerror = () => (tile.hidden = true);
      this.tiles.set(address, this.stage.appendChild(tile));
    }
    return this.tiles.get(address);
  }

  listen() {
    const { stage, pointers } = this;
    const apart = ([a, b]) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    new ResizeObserver(() => stage.isConnected && this.move(this.x, this.y, this.isZoomed ? this.scale : 0)).observe(stage);
    stage.ondblclick = (event) => (this.scale < 1 ? this.zoom(2.5, event) : this.show());
    stage.onwheel = (event) => {
      if (!this.isZoomed && event.deltaY > 0) return; // The page scrolls on.
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-60, Math.min(event.deltaY, 60)) / 200), event);
    };
    stage.onpointerdown = (event) => {
      stage.setPointerCapture(event.pointerId);
      this.start = pointers.size || this.isZoomed ? null : event;
      pointers.set(event.pointerId, event);
    };
    stage.onpointermove = (event) => {
      const [before, last] = [[...pointers.values()], pointers.get(event.pointerId)];
      if (!last) return;
      pointers.set(event.pointerId, event);
      if (pointers.size === 1) return this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
      const [a, b] = pointers.values();
      const middle = { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 };
      this.zoom(apart([a, b]) / (apart(before) || 1), middle);
    };
    stage.onpointercancel = (event) => pointers.delete(event.pointerId);
    stage.onpointerup = (event) => {
      pointers.delete(event.pointerId);
      const across = this.start ? event.clientX - this.start.clientX : 0;
      if (Math.abs(across) > SWIPE) follow(across < 0 ? "next" : "prev");
    };
  }
}

const reader = document.querySelector("[data-reader]");
let viewer = null;
let turning = null;

async function open() {
  viewer = null;
  const stage = reader.querySelector("[data-picture]");
  if (!stage) return;
  const state = stage.querySelector("[data-state]");
  const slow = setTimeout(() => (state.textContent = "Preparing this page…"), 600);
  const answer = await fetch(`${stage.dataset.picture}/info.json`).catch(() => null);
  const info = await answer?.json().catch(() => null);
  clearTimeout(slow);
  state.textContent = info ? "" : "This page cannot be shown just now.";
  if (!info || !stage.isConnected) return;
  viewer = new Viewer(stage, stage.dataset.picture, info);
  reader.querySelector("[data-tools]").hidden = false;
}

async function turn(address, isNew = true) {
  turning = address;
  const answer = await fetch(address).catch(() => null);
  const page = new DOMParser().parseFromString(answer?.ok ? await answer.text() : "", "text/html");
  if (turning !== address) return;
  turning = null;
  const next = page.querySelector("[data-reader]");
  if (!next) return location.assign(address);
  for (const one of next.querySelectorAll("noscript")) one.remove();
  for (const one of next.querySelectorAll("[data-keep]")) {
    one.open = reader.querySelector(`[data-keep=${one.dataset.keep}]`)?.open ?? one.open;
  }
  const rel = document.activeElement.rel;
  const hadFocus = reader.contains(document.activeElement);
  if (isNew) history.pushState(null, "", address);
  document.title = page.title;
  reader.className = next.className;
  reader.replaceChildren(...next.children);
  if (hadFocus) (reader.querySelector(`[rel="${rel}"][href]`) ?? reader.querySelector(".stage")).focus({ preventScroll: true });
  open();
}

function follow(rel) {
  const address = new URL(turning ?? location.href); // A key may come before the last page has.
  const wanted = Number(address.searchParams.get("p") ?? 1) + (rel === "next" ? 1 : -1);
  if (wanted < 1 || wanted > Number(reader.querySelector("[name=p]")?.max ?? 1)) return;
  address.searchParams.set("p", wanted);
  address.searchParams.delete("show");
  address.hash = "";
  turn(address.href);
}

const ACTIONS = {
  in: () => viewer?.zoom(1.6),
  out: () => viewer?.zoom(1 / 1.6),
  fit: () => viewer?.show(),
  full: () => (document.fullscreenElement ? document.exitFullscreen() : reader.requestFullscreen?.()),
};
const KEYS = { "+": ACTIONS.in, "=": ACTIONS.in, "-": ACTIONS.out, 0: ACTIONS.fit };
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

function actionFor(key) {
  const arrow = ARROWS[key];
  if (arrow && viewer?.isZoomed) return () => viewer.pan(arrow[0] * KEY_STEP, arrow[1] * KEY_STEP);
  return arrow?.[0] ? () => follow(arrow[0] > 0 ? "prev" : "next") : KEYS[key];
}

if (reader) {
  reader.addEventListener("click", (event) => {
    ACTIONS[event.target.dataset.do]?.();
    const link = event.target.closest("a[rel][href], a[data-turn]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    turn(link.href);
  });
  document.addEventListener("keydown", (event) => {
    const action = actionFor(event.key);
    if (!action || event.altKey || event.ctrlKey || event.metaKey || event.target.closest("input, audio, video")) return;
    event.preventDefault();
    action();
  });
  addEventListener("popstate", () => turn(location.href, false));
  open();
}

// A picture that cannot be made leaves its frame empty.
for (const picture of document.querySelectorAll(".picture img")) {
  picture.onerror = () => picture.remove();
  if (picture.complete && !picture.naturalWidth && picture.currentSrc) picture.remove();
}
