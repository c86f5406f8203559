// Likes that answer at once, counts that keep themselves current, views, and local dates.
// Every page works without this file, but for those last three.

const POLL_MS = 5000;
const SLOWEST_POLL_MS = 60000;
const TIMEOUT_MS = 15000;
const SEEN_MS = 1000; // How long a post must be on screen to be a view.
const EDGE_PX = 80; // A post that only peeps in at the window's edge is not on screen.
const BATCH_MS = 500;
const DOUBLE_CLICK_MS = 300;
const RETRY_MS = [300, 1000, 2000]; // The pauses before a like that got no answer is sent again.

const API = document.querySelector("script[data-api]").dataset.api;
const visible = () => document.visibilityState === "visible";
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

/** The answer's JSON. A refusal throws an error that has its `status` and `reason`. */
async function call(method, path, data) {
  const response = await fetch(API + path, {
    method,
    headers: { "X-CSRFToken": csrfToken(), ...(data && { "Content-Type": "application/json" }) },
    body: data && JSON.stringify(data),
    cache: "no-store",
    keepalive: method !== "GET", // A write outlives the page.
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response.json();
  const reason = (await response.json().catch(() => null))?.error?.message;
  throw Object.assign(new Error(response.statusText), { status: response.status, reason });
}

// Words and numbers

const exact = (number) => number.toLocaleString("en-US");
const noun = (number, singular) => (number === 1 ? singular : `${singular.replace(/([^aeiou])y$/, "$1ie")}s`);
const counted = (number, singular) => `${exact(number)} ${noun(number, singular)}`;

/** As `feed.posts.text.short_number` writes it. */
function short(number) {
  for (const [size, letter] of [[1e9, "B"], [1e6, "M"], [1e3, "K"]]) {
    if (number >= size * 100) return Math.floor(number / size) + letter;
    if (number >= size) return Math.floor((number * 10) / size) / 10 + letter;
  }
  return String(number);
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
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
const LIKE_REFUSED = "That was not saved. Reload the page and try again.";
const LIKE_UNKNOWN = "No answer came, so that may not be saved. Check your connection.";

/** Whether the server turned the request down. After any other failure it may have been done. */
const refused = (error) => error.status < 500;

// Cards

const fresh = document.getElementById("fresh");
fresh?.addEventListener("click", () => location.reload());

class Card {
  constructor(element) {
    this.element = element;
    this.id = Number(element.dataset.post);
    this.button = element.querySelector(".like");
    this.format = element.classList.contains("whole") ? exact : short;
    // `liked` and `likes` are the server's last word, and `wanted` is the reader's.
    this.liked = this.wanted = this.button.getAttribute("aria-pressed") === "true";
    this.likes = Number(this.button.dataset.likes);
    this.sending = null; // The state that a request in flight asks for.
    this.settledAt = 0;
    this.unconfirmed = null; // The state that a request without an answer asked for.
    this.replies = element.querySelector(".replies");
    // A guest's button submits its form, which leads to signing in.
    if (signedIn) this.button.addEventListener("click", (event) => this.press(event));
  }

  press(event) {
    event.preventDefault();
    this.wanted = !this.wanted;
    this.showLikes();
    if (this.sending === null) this.save();
  }

  /** One request at a time, so that they cannot overtake each other, until the server agrees. */
  async save() {
    try {
      while (this.wanted !== this.liked || this.unconfirmed !== null) {
        const answer = await this.sendUntilAnswered();
        this.unconfirmed = null;
        this.liked = answer.liked;
        this.likes = answer.like_count;
        this.showLikes();
      }
      const state = this.liked ? "Liked" : "Like removed";
      setText(document.getElementById("spoken"), `${state}. ${counted(this.likes, "like")}.`);
    } catch (error) {
      if (this.unconfirmed === null) toast(LIKE_FAILURES[error.status] ?? error.reason ?? LIKE_REFUSED);
      else {
        this.unconfirmed = this.wanted;
        toast(LIKE_UNKNOWN);
      }
      this.wanted = this.liked;
      this.showLikes();
    }
    this.sending = null;
    this.settledAt = performance.now();
  }

  /** A request names the state that it wants, so sending it again does no harm. */
  async sendUntilAnswered(pauses = RETRY_MS) {
    try {
      return await this.send();
    } catch (error) {
      if (refused(error)) throw error;
      this.unconfirmed = this.sending;
      if (!pauses.length) throw error;
      await new Promise((resolve) => setTimeout(resolve, pauses[0]));
      return this.sendUntilAnswered(pauses.slice(1));
    }
  }

  send() {
    this.sending = this.wanted;
    return call(this.wanted ? "POST" : "DELETE", `posts/${this.id}/like/`);
  }

  /** The page is going, so a change of mind cannot wait for its turn. */
  flush() {
    if (this.sending !== null && this.sending !== this.wanted) this.send().catch(() => {});
  }

  /** Take polled counts, unless a like has been sent or answered since they were asked for. */
  update(tally, askedAt) {
    this.showGone(!tally);
    if (!tally) return;
    if (this.replies) this.showReplies(tally.reply_count);
    this.show(this.element.querySelector(".views"), tally.view_count, "view");
    if (this.sending !== null || this.settledAt >= askedAt) return;
    if (this.unconfirmed !== null) {
      toast(tally.liked === this.unconfirmed ? "That was saved after all." : "That was not saved. Try again.");
      this.unconfirmed = null;
    }
    this.liked = this.wanted = tally.liked;
    this.likes = tally.like_count;
    this.showLikes();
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
    this.show(this.replies, count, "reply");
    if (!fresh || !this.element.classList.contains("whole")) return;
    const added = count - Number(fresh.dataset.replies);
    fresh.hidden = added <= 0;
    setText(fresh, `Show ${counted(added, "new reply")}`);
  }

  showLikes() {
    this.button.setAttribute("aria-pressed", this.wanted);
    this.show(this.button, Math.max(this.likes + this.wanted - this.liked, 0), "like");
  }

  show(element, number, singular) {
    element.title = counted(number, singular);
    setText(element.querySelector("b"), this.format(number));
    setText(element.querySelector(".noun"), noun(number, singular));
  }
}

const cards = [...document.querySelectorAll("[data-post]")].map((element) => new Card(element));
addEventListener("pagehide", () => cards.forEach((card) => card.flush()));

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

// Counts

let pollTimer;
let pollDelay = POLL_MS;
let latestPoll = 0;

function pollLater() {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(poll, pollDelay);
}

async function poll() {
  clearTimeout(pollTimer);
  if (!visible() || !cards.length) return;
  const askedAt = (latestPoll = performance.now());
  try {
    const { results } = await call("GET", `counts/?posts=${cards.map((card) => card.id)}`);
    if (askedAt !== latestPoll) return;
    const tallies = new Map(results.map((tally) => [tally.id, tally]));
    for (const card of cards) card.update(tallies.get(card.id), askedAt);
    pollDelay = POLL_MS;
  } catch {
    pollDelay = Math.min(pollDelay * 2, SLOWEST_POLL_MS);
  }
  showAges();
  pollLater();
}

// Back shows the page as it was left, or as it was first sent, and a hidden tab has not polled.
addEventListener("pageshow", (event) => event.persisted && poll());
addEventListener("online", poll);
document.addEventListener("visibilitychange", poll);
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") poll();
else pollLater();

// Views

const unseen = new Set(cards.map((card) => card.element));
const clocks = new Map(); // The timer of each post that is on screen now.
const unreported = new Set();
let reportTimer = null;

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      clearTimeout(clocks.get(target));
      if (isIntersecting && visible()) clocks.set(target, setTimeout(see, SEEN_MS, target));
    }
  },
  { rootMargin: `-${EDGE_PX}px 0px` },
);

function see(element) {
  watcher.unobserve(element);
  unseen.delete(element);
  unreported.add(Number(element.dataset.post));
  reportTimer ??= setTimeout(report, BATCH_MS);
}

async function report() {
  clearTimeout(reportTimer);
  reportTimer = null;
  const posts = [...unreported];
  if (!posts.length) return;
  unreported.clear();
  try {
    await call("POST", "views/", { posts });
  } catch (error) {
    if (refused(error) && error.status !== 429) return;
    // The server counts a view once, however often it is sent.
    for (const id of posts) unreported.add(id);
    reportTimer ??= setTimeout(report, pollDelay);
  }
}

/** Start every post's second afresh, if the tab can be seen. */
function watch() {
  watcher.disconnect();
  clocks.forEach((timer) => clearTimeout(timer));
  if (visible()) unseen.forEach((element) => watcher.observe(element));
  else report();
}

document.addEventListener("visibilitychange", watch);
addEventListener("pagehide", report);
watch();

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
