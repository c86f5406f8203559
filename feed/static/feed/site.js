// Likes that answer at once, counts that keep themselves current, views, and local dates.
// Every page works without this file, but for those last three.

import { Tally, counted, exact, keepLive, noun, request, setText } from "./counting.js";

const EDGE_PX = 80; // A post that only peeps in at the window's edge is not on screen.
const DOUBLE_CLICK_MS = 300;
const AGES_MS = 15000;

const API = document.querySelector("script[data-api]").dataset.api;
const signedIn = document.querySelector("[data-signed-in]") !== null;

// Signing in or out replaces the token, in any tab, so the cookie can be newer than the page.
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? "";

// Back must not show a member's page after they have signed out. The cookie tells the server that
// this is seen to, so that it may let the browser keep such pages.

const tokenAtLoad = csrfToken();
if (tokenAtLoad) document.cookie = "script=1; path=/; samesite=lax";
addEventListener("pageshow", (event) => {
  if (!event.persisted || !signedIn || csrfToken() === tokenAtLoad) return;
  document.body.hidden = true;
  location.reload();
});

// The API

function call(method, path) {
  return request(method, API + path, { headers: { "X-CSRFToken": csrfToken(), "Content-Type": "application/json" } });
}

// Words and numbers

/** As `feed.posts.text.short_number` writes it. */
function short(number) {
  for (const [size, letter] of [[1e9, "B"], [1e6, "M"], [1e3, "K"]]) {
    if (number >= size * 100) return Math.floor(number / size) + letter;
    if (number >= size) return Math.floor((number * 10) / size) / 10 + letter;
  }
  return String(number);
}

let toastTimer;
function toast(message) {
  const element = document.getElementById("toast");
  element.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 7000);
}

const LIKE_FAILURES = {
  401: "You are signed out, so that was not saved. Sign in and try again.",
  404: "That post is no longer available.",
  429: "That was too fast, and was not saved. Try again in a minute.",
};

// Cards

const fresh = document.getElementById("fresh");
fresh?.addEventListener("click", () => location.reload());

class Card extends Tally {
  constructor(element) {
    const button = element.querySelector(".like");
    super(Number(element.dataset.post), button.getAttribute("aria-pressed") === "true", Number(button.dataset.likes));
    this.element = element;
    this.button = button;
    this.format = element.classList.contains("whole") ? exact : short;
    this.replies = element.querySelector(".replies");
    // A guest's button submits its form, which leads to signing in.
    if (!signedIn) return;
    button.addEventListener("click", (event) => {
      event.preventDefault();
      this.press();
    });
  }

  send(method) {
    return call(method, `posts/${this.id}/like/`);
  }

  announce(words) {
    setText(document.getElementById("spoken"), words);
  }

  warn(words) {
    toast(words);
  }

  explain(error) {
    return LIKE_FAILURES[error.status];
  }

  showOthers(counts) {
    this.showGone(!counts);
    if (!counts) return;
    if (this.replies) this.showReplies(counts.reply_count);
    this.show(this.element.querySelector(".views"), counts.view_count, "view");
  }

  /** Words take the place of a post that has gone, until a moderator brings it back. */
  showGone(gone) {
    if (gone === this.element.classList.contains("gone")) return;
    const focused = this.element.contains(document.activeElement);
    this.element.classList.toggle("gone", gone);
    if (!gone) return this.element.querySelector(".gap").remove();
    const words = this.element.appendChild(document.createElement("p"));
    Object.assign(words, { className: "gap", tabIndex: -1, textContent: "This post has been deleted or removed." });
    if (focused) words.focus();
  }

  /** On a post's own page, also offer the replies that came after it was loaded. */
  showReplies(count) {
    this.show(this.replies, count, "reply", "replies");
    if (!fresh || !this.element.classList.contains("whole")) return;
    const added = count - Number(fresh.dataset.replies);
    fresh.hidden = added <= 0;
    setText(fresh, `Show ${counted(added, "new reply", "new replies")}`);
  }

  showLikes(number) {
    this.button.setAttribute("aria-pressed", this.wanted);
    this.show(this.button, number, "like");
  }

  show(element, number, ...forms) {
    element.title = counted(number, ...forms);
    setText(element.querySelector("b"), this.format(number));
    setText(element.querySelector(".noun"), noun(number, ...forms));
  }
}

const { watch, catchUp } = keepLive({
  read: (posts) => call("GET", `counts/?posts=${posts}`),
  report: (posts) => call("POST", `views/?posts=${posts}`),
  edgePx: EDGE_PX,
});
for (const element of document.querySelectorAll("[data-post]")) watch(new Card(element), element, element);
// Back may show the page as it was first sent.
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") catchUp();

// In a list a post's text opens it, unless the press was on a link or was to select words.
for (const text of document.querySelectorAll(":is(.cards, .above) .card > .prose")) {
  const address = text.parentNode.querySelector("a.when").href;
  let timer;
  text.classList.add("opens");
  text.addEventListener("mousedown", () => clearTimeout(timer));
  text.addEventListener("click", (event) => {
    if (event.detail > 1 || event.target.closest("a, pre") || !getSelection().isCollapsed) return;
    if (event.ctrlKey || event.metaKey) open(address);
    else timer = setTimeout(() => location.assign(address), event.pointerType === "touch" ? 0 : DOUBLE_CLICK_MS);
  });
}

// The keyboard can only scroll code that takes the focus. Without this script, code wraps.
for (const code of document.querySelectorAll(".prose pre")) code.tabIndex = 0;

// Times: the server writes a UTC date, which any reader may be sent at any time.

const DATE = new Intl.DateTimeFormat("en-US", { day: "numeric", month: "short", year: "numeric" });

/** As the server writes a date, but in the reader's time zone. */
function localDate(time) {
  const { day, month, year } = Object.fromEntries(DATE.formatToParts(time).map((part) => [part.type, part.value]));
  return `${day} ${month} ${year}`;
}

function showAges() {
  for (const element of document.querySelectorAll("time[datetime]")) {
    const time = new Date(element.dateTime);
    const minutes = Math.floor((Date.now() - time) / 60000);
    element.title ||= time.toLocaleString(undefined, { dateStyle: "long", timeStyle: "short" });
    if (Math.abs(minutes) >= 7 * 24 * 60) setText(element, localDate(time));
    else if (minutes < 1) setText(element, "just now");
    else if (minutes < 60) setText(element, `${minutes} min ago`);
    else if (minutes < 24 * 60) setText(element, `${Math.floor(minutes / 60)} h ago`);
    else setText(element, `${counted(Math.floor(minutes / 1440), "day")} ago`);
  }
}

showAges();
setInterval(showAges, AGES_MS);
document.addEventListener("visibilitychange", showAges);

// Forms

document.addEventListener("input", ({ target: field }) => {
  if (!field.dataset.limit) return;
  const limit = Number(field.dataset.limit);
  const left = limit - [...field.value].length;
  const note = field.parentNode.querySelector(".left") ?? field.parentNode.appendChild(document.createElement("p"));
  note.className = left < 0 ? "left hint over" : "left hint";
  const amount = counted(Math.abs(left), "character");
  setText(note, left > limit / 10 ? "" : `${amount} ${left < 0 ? "too many" : "left"}`);
});

// The server saves a form once however often it is sent, but shows a new token only to the first.
for (const button of document.querySelectorAll("main form[method=post] button")) {
  button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
}

for (const menu of document.querySelectorAll(".menu")) {
  addEventListener("click", (event) => (menu.open &&= menu.contains(event.target)));
  menu.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });
}
