// Likes that answer at once, counts that keep themselves current, and views.
// The site's pages import this module, and /embed.js begins with it.

const FIRST_POLL_MS = 5000;
const IDLE_MS = 60000; // A reader who has touched nothing for this long is asked for less.
const SLOWEST_POLL_MS = 120000; // For an idle reader, and after a refusal.
const AWAY_MS = 600000; // After this long, not even an outage hurries the polls.
const TIMEOUT_MS = 15000;
const SEEN_MS = 1000; // How long a post must be on screen to be a view.
const BATCH_MS = 500;
const GATHER_MS = 50; // Posts that are added within this time share their first request.
const RETRY_MS = [300, 1000, 2000]; // The pauses before a like that got no answer is sent again.
const MAX_IDS = 100;
const MAX_QUERY = 6000; // Characters. nginx refuses a longer first line than 8 KB.

const now = () => performance.now();
const visible = () => document.visibilityState === "visible";

// Requests

/** The answer's JSON. A refusal throws its `status`, `reason` and `waitMs`. */
export async function request(method, url, options) {
  const response = await fetch(url, {
    method,
    cache: "no-store",
    keepalive: method !== "GET", // A write outlives the page.
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...options,
  });
  if (response.ok) return response.json();
  const reason = (await response.json().catch(() => null))?.error?.message;
  const waitMs = response.headers.get("Retry-After") * 1000 || 0;
  throw { status: response.status, reason, waitMs };
}

/** Whether the server turned the request down. After any other failure it may have been done. */
const refused = (error) => error.status < 500;
const hopeless = (error) => refused(error) && error.status !== 429;

/** Within 10 s of an outage's end, and not all pages at the same moment. */
const retryPause = () => 6000 + Math.random() * 3000;

/** As few lists as the limits on one request allow. */
function batches(tallies) {
  const lists = [];
  let size = Infinity;
  for (const tally of tallies) {
    const length = `${new URLSearchParams({ item: tally.id })}&`.length;
    if ((size += length) > MAX_QUERY || lists.at(-1).length === MAX_IDS) {
      lists.push([]);
      size = length;
    }
    lists.at(-1).push(tally);
  }
  return lists;
}

// Words and numbers

export const exact = (number) => number.toLocaleString("en-US");
export const noun = (number, singular, plural = `${singular}s`) => (number === 1 ? singular : plural);
export const counted = (number, ...forms) => `${exact(number)} ${noun(number, ...forms)}`;

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Likes

const NOT_SAVED = "That was not saved. Try again.";

/**
 * One post's counts, and the reader's like of it. A subclass has `send(method)` for the like's
 * request, `showLikes(number)`, `showOthers(counts)`, `announce(words)`, `warn(words)`, and
 * `explain(error)`, which may give its own words for a refusal.
 */
export class Tally {
  sending = null; // The state that a request in flight asks for.
  unconfirmed = null; // The state that a request without an answer asked for.
  settledAt = -1;
  readAt = -1;

  /** Without `likes`, the counts are asked for at once. */
  constructor(id, liked, likes) {
    this.id = id;
    // `liked` and `likes` are the server's last word, and `wanted` is the reader's.
    this.liked = this.wanted = liked;
    this.likes = likes ?? 0;
    this.stale = likes === undefined;
  }

  press() {
    this.wanted = !this.wanted;
    this.render();
    if (this.sending === null) this.save();
  }

  render() {
    this.showLikes(Math.max(this.likes + this.wanted - this.liked, 0));
  }

  /** One request at a time, so that they cannot overtake each other, until the server agrees. */
  async save() {
    try {
      while (this.wanted !== this.liked || this.unconfirmed !== null) {
        const answer = await this.sendUntilAnswered(RETRY_MS);
        this.unconfirmed = null;
        this.liked = answer.liked;
        this.likes = answer.like_count;
        this.render();
      }
      this.announce(`${this.liked ? "Liked" : "Like removed"}. ${counted(this.likes, "like")}.`);
    } catch (error) {
      if (this.unconfirmed === null) {
        this.warn(this.explain(error) ?? error.reason ?? NOT_SAVED);
      } else {
        this.unconfirmed = this.wanted;
        this.warn("No answer came, so that may not be saved. Check your connection.");
      }
      this.wanted = this.liked;
      this.render();
    }
    this.sending = null;
    this.settledAt = now();
  }

  /** A request names the state that it wants, so sending it again does no harm. */
  async sendUntilAnswered([pause, ...pauses]) {
    try {
      return await this.sendWanted();
    } catch (error) {
      if (refused(error)) throw error;
      this.unconfirmed = this.sending;
      if (!pause || error.waitMs > TIMEOUT_MS) throw error;
      await new Promise((resolve) => setTimeout(resolve, Math.max(pause, error.waitMs ?? 0)));
      return this.sendUntilAnswered(pauses);
    }
  }

  sendWanted() {
    this.sending = this.wanted;
    return this.send(this.wanted ? "POST" : "DELETE");
  }

  /** The page is going, so a change of mind cannot wait for its turn. */
  flush() {
    if (this.sending !== null && this.sending !== this.wanted) this.sendWanted().catch(() => {});
  }

  /** Take polled counts, but not their likes if one has been sent or answered since they were asked for. */
  update(counts, askedAt) {
    if (askedAt < this.readAt) return;
    this.readAt = askedAt;
    this.stale = false;
    this.showOthers(counts);
    if (!counts || this.sending !== null || this.settledAt >= askedAt) return;
    if (this.unconfirmed !== null) {
      this.warn(counts.liked === this.unconfirmed ? "That was saved after all." : NOT_SAVED);
      this.unconfirmed = null;
    }
    this.liked = this.wanted = counts.liked;
    this.likes = counts.like_count;
    this.render();
  }
}

// Counts and views

/**
 * Keeps tallies current and reports their views. `read(ids)` and `report(ids)` make the requests.
 * Within `edgePx` of the window's edge, a post is not yet seen.
 *
 * With `watch(tally, element, seen)`, the counts are shown in `element`, and a second of `seen` on
 * screen is a view. It returns a function that ends the watch.
 */
export function keepLive({ read, report, edgePx = 0 }) {
  const watches = new Set();
  const tallies = (wanted) => [...new Set([...watches].filter(wanted).map((each) => each.tally))];
  const ids = (batch) => batch.map((tally) => tally.id);

  let pollTimer;
  let pause = FIRST_POLL_MS;
  let pausedAt = now();
  let activeAt = now();
  let heldUntil = 0; // By Retry-After.
  let answered = true;

  function plan() {
    const idle = now() - activeAt;
    const rest = idle < (answered ? IDLE_MS : AWAY_MS) || !pause ? 0 : Math.min(idle / 2, SLOWEST_POLL_MS);
    clearTimeout(pollTimer);
    pollTimer = setTimeout(poll, Math.max(pausedAt + Math.max(pause, rest), heldUntil) - now());
  }

  function wait(milliseconds, from = now()) {
    pause = milliseconds;
    pausedAt = from;
    plan();
  }

  async function poll() {
    const askedAt = now();
    if (askedAt < heldUntil) return wait(0);
    const due = tallies(({ tally, onScreen }) => onScreen || tally.stale || tally.unconfirmed !== null);
    if (!visible() || !due.length) return;
    // Planned now, so that a request that hangs does not hold up the next.
    answered = false;
    wait(retryPause());
    try {
      const pauses = await Promise.all(batches(due).map((batch) => ask(batch, askedAt)));
      answered = true;
      // A post that was added meanwhile has planned a poll of its own.
      if (pause) wait(Math.max(...pauses));
    } catch (error) {
      if (error.waitMs) heldUntil = now() + error.waitMs;
      if (pause && hopeless(error)) wait(SLOWEST_POLL_MS);
    }
  }

  async function ask(batch, askedAt) {
    const answer = await read(ids(batch));
    const found = new Map(answer.results.map((counts) => [counts.item ?? counts.id, counts]));
    for (const tally of batch) tally.update(found.get(tally.id), askedAt);
    return answer.poll_after * 1000 || FIRST_POLL_MS;
  }

  function stir() {
    const wasIdle = now() - activeAt >= IDLE_MS;
    activeAt = now();
    if (wasIdle) plan();
  }

  /** Anything may have changed while the reader was away, their own likes too. */
  function catchUp() {
    activeAt = now();
    for (const { tally } of watches) tally.stale = true;
    poll();
  }

  const unreported = new Set();
  let reportTimer = null;

  function reportAfter(milliseconds) {
    reportTimer ??= setTimeout(reportNow, milliseconds);
  }

  function reportNow() {
    clearTimeout(reportTimer);
    reportTimer = null;
    for (const batch of batches(unreported)) {
      report(ids(batch)).catch((error) => {
        if (hopeless(error)) return;
        // The server counts a view once, however often it is sent.
        for (const tally of batch) unreported.add(tally);
        reportAfter(error.waitMs || retryPause());
      });
    }
    unreported.clear();
  }

  /** Start the post's second afresh, if it can be seen. */
  function time(each) {
    clearTimeout(each.clock);
    if (!each.inSight || each.seen || !visible()) return;
    each.clock = setTimeout(() => {
      each.seen = true;
      unreported.add(each.tally);
      reportAfter(BATCH_MS);
    }, SEEN_MS);
  }

  for (const type of ["pointerdown", "pointermove", "keydown", "scroll"]) {
    addEventListener(type, stir, { capture: true, passive: true });
  }
  // Back shows the page as it was left, and a hidden tab has not polled.
  addEventListener("pageshow", (event) => event.persisted && catchUp());
  addEventListener("online", catchUp);
  document.addEventListener("visibilitychange", () => {
    watches.forEach(time);
    if (visible()) catchUp();
    else reportNow();
  });
  addEventListener("pagehide", () => {
    for (const { tally } of watches) tally.flush();
    reportNow();
  });

  function watch(tally, element, seen) {
    const each = { tally };
    const observers = [
      observe(element, 0, (inside) => {
        each.onScreen = inside;
        if (inside) plan();
      }),
      observe(seen, edgePx, (inside) => {
        each.inSight = inside;
        time(each);
      }),
    ];
    watches.add(each);
    if (tally.stale && pause) wait(0, now() + GATHER_MS);
    return () => {
      watches.delete(each);
      clearTimeout(each.clock);
      for (const observer of observers) observer.disconnect();
    };
  }

  return { watch, catchUp };
}

function observe(element, edgePx, changed) {
  const options = { rootMargin: `${-edgePx}px 0px` };
  const observer = new IntersectionObserver((entries) => changed(entries.at(-1).isIntersecting), options);
  if (element) observer.observe(element);
  return observer;
}
