// <tally-counts source="NAME" item="ID">: a like button and live counts, on any other site.
// /embed.js is counting.js and this file in a function, whose argument `SOURCES` is the API's address.
// It builds no markup from strings and adopts its styles, so it needs nothing unsafe from a page's policy.

import { Tally, counted, exact, keepLive, request, setText } from "./counting.js";

const TAG = "tally-counts";
const HEART = "M12 20S3 15 3 9a5 5 0 0 1 9-3 5 5 0 0 1 9 3c0 6-9 11-9 11z";
const EYE = "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zm7 0a3 3 0 1 0 6 0 3 3 0 1 0-6 0";
const STYLES = `
:host{display:inline-flex;flex-wrap:wrap;align-items:center;gap:0 1em;position:relative}
:host([hidden]),:disabled,:disabled+[part]{display:none}
button,[part=views]{display:inline-flex;align-items:center;gap:.4em}
button{min-height:2.5em;padding:0 .9em;border:1px solid #8888;border-radius:2em;
background:none;color:inherit;font:inherit;cursor:pointer}
svg{width:1.25em;height:1.25em;fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round}
[aria-pressed=true] svg{color:var(--tally-accent,#e0355a);fill:currentColor}
[part=message]:empty,.unseen{position:absolute;clip-path:inset(50%);width:1px;overflow:hidden;white-space:nowrap}`;

/** A guest is a random key in this browser. It is stored before it is sent, so retries and tabs share it. */
function guestKey(source, make) {
  const name = `tallyfeed:${source}`;
  try {
    if (make) localStorage[name] ??= crypto.getRandomValues(new Uint32Array(5)).join("-");
    return localStorage[name];
  } catch {
    return null;
  }
}

const emit = (type) => document.dispatchEvent(new Event(type));

// Signing in on a page must not count what the reader has seen on it again.
const reported = new Set();

/** All that a page shows of one source to one reader, which share their requests. */
class Channel {
  items = new Map();

  constructor(source, token) {
    this.source = source;
    this.token = token;
    this.signed = token && `Reader ${token}`;
    this.live = keepLive({ read: (ids) => this.read(ids), report: (ids) => this.report(ids) });
  }

  call(method, path, ids, authorization) {
    const query = new URLSearchParams(ids.map((id) => ["item", id]));
    const url = `${SOURCES}${this.source}/${path}/?${query}`;
    return request(method, url, { credentials: "omit", headers: authorization ? { authorization } : {} });
  }

  liker(make) {
    const key = !this.token && guestKey(this.source, make);
    return key ? `Guest ${key}` : this.signed;
  }

  async read(ids) {
    const authorization = !this.expired && this.liker();
    try {
      return await this.call("GET", "counts", ids, authorization);
    } catch (error) {
      if (error.status !== 401 || !authorization) throw error;
      this.expired = true;
      emit("tally-expired");
      return this.read(ids);
    }
  }

  async report(ids) {
    const name = (id) => [new Date().getUTCDate(), this.source, id].join();
    const unseen = ids.filter((id) => !reported.has(name(id)));
    if (unseen.length) await this.call("POST", "views", unseen, this.signed);
    for (const id of unseen) reported.add(name(id));
  }
}

/** One item, and every element that shows it. */
class Item extends Tally {
  elements = new Set();

  constructor(channel, id) {
    super(id, false);
    this.channel = channel;
  }

  async send(method) {
    const liker = this.channel.liker(true);
    if (!liker) throw { status: 400, reason: "To like this, let this site store data." };
    return this.channel.call(method, "like", [this.id], liker);
  }

  explain(error) {
    if (error.status !== 401) return null;
    emit("tally-signin");
    return this.channel.token ? "Your sign-in has expired. Reload the page." : "Sign in to like this.";
  }

  announce(words) {
    this.pressed.say("", words);
  }

  warn(words) {
    this.pressed.say(words, "");
  }

  showLikes(number) {
    for (const { button } of this.elements) {
      button.setAttribute("aria-pressed", this.wanted);
      showNumber(button, this.readAt < 0 && !this.liked ? -1 : number, "like", "Like, ");
    }
  }

  showOthers(counts) {
    this.views = counts?.view_count;
    for (const { views } of this.elements) showNumber(views, this.views, "view");
  }
}

/** Until a number is known, there is a dash in its place. */
function showNumber(element, number, singular, action = "") {
  element.ariaLabel = action + (number >= 0 ? counted(number, singular) : `${singular}s`);
  setText(element.lastChild, number >= 0 ? exact(number) : "-");
}

function add(parent, tag, attributes) {
  const drawn = tag === "svg" || tag === "path";
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  return parent.appendChild(element);
}

function addNumber(parent, tag, attributes, shape) {
  const element = add(parent, tag, attributes);
  add(add(element, "svg", { part: "icon", viewBox: "0 0 24 24" }), "path", { d: shape });
  add(element, "span", { part: "count" });
  return element;
}

function pagePath() {
  try {
    return decodeURI(location.pathname);
  } catch {
    return location.pathname;
  }
}

const channels = new Map();
const sheet = new CSSStyleSheet();
sheet.replaceSync(STYLES);

const kept = (map, key, make) => map.get(key) ?? map.set(key, make()).get(key);

// Its state is private, because a framework sets a property in place of an attribute if it finds one.
class TallyCounts extends HTMLElement {
  static observedAttributes = ["source", "item", "reader", "seen"];
  #item;
  #settings;
  #unwatch;

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    this.button = addNumber(root, "button", { part: "like", type: "button" }, HEART);
    this.views = addNumber(root, "span", { part: "views", role: "img" }, EYE);
    this.message = add(root, "span", { part: "message", role: "alert" });
    this.spoken = add(root, "span", { class: "unseen", role: "status" });
    this.button.onclick = () => {
      this.#item.pressed = this;
      this.#item.press();
    };
  }

  say(warning, news) {
    this.message.textContent = warning;
    this.spoken.textContent = news;
  }

  connectedCallback() {
    this.attributeChangedCallback();
  }

  disconnectedCallback() {
    this.attributeChangedCallback();
  }

  /** Waits for the other attributes that are being set. */
  attributeChangedCallback() {
    queueMicrotask(() => this.#follow());
  }

  #follow() {
    const [source, named, token, seen] = TallyCounts.observedAttributes.map((name) => this.getAttribute(name));
    const id = named ?? pagePath();
    const settings = JSON.stringify([this.isConnected, source, id, token, seen]);
    if (settings === this.#settings) return;
    this.#settings = settings;
    this.#unwatch?.();
    this.#item?.elements.delete(this);
    // One bad id would spoil the request that all share.
    this.button.disabled = !/^[^\0\p{Cs}]{1,200}$/u.test(id);
    if (this.button.disabled) return console.warn("`item` must have 1 to 200 characters.", this);
    if (!this.isConnected) return;

    const channel = kept(channels, `${source} ${token || ""}`, () => new Channel(source, token));
    const item = (this.#item = kept(channel.items, id, () => new Item(channel, id)));
    item.stale ||= !item.elements.size;
    item.elements.add(this);
    item.render();
    showNumber(this.views, item.views, "view");
    this.#unwatch = channel.live.watch(item, this, seen ? (this.closest(seen) ?? document.querySelector(seen)) : this);
  }
}

function define() {
  if (!customElements.get(TAG)) customElements.define(TAG, TallyCounts);
}

// Once the page is whole, so that all its elements are in the first request.
if (document.readyState === "loading") addEventListener("DOMContentLoaded", define);
else define();

// An element with no `item` follows the address, in a page that changes it without loading.
window.navigation?.addEventListener?.("currententrychange", () => {
  for (const element of document.querySelectorAll(TAG)) element.attributeChangedCallback();
});
