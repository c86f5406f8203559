// The form that writes a post: marks, a live preview, images as they are chosen, a draft that
// outlasts the page, and replies in place. The form works without this file.

const PREVIEW_MS = 1000; // The pause in typing after which an open preview follows.
const PREVIEW_TIMEOUT_MS = 15000;
const STALLED_MS = 90000; // An upload that makes no progress for this long has failed.
const BUSY_RETRIES = 5;
const LONGEST_WAIT_SECONDS = 5;
const ACCEPT = "image/jpeg,image/png,image/webp,image/gif,.heic,.heif";
const NO_ANSWER = "No answer came. Check your connection.";

// Signing in or out replaces the token, in any tab, so the cookie can be newer than the page.
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? "";
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const returning = ["back_forward", "reload"].includes(performance.getEntriesByType("navigation")[0]?.type);

// Marks

const AROUND = { bold: "**", italic: "*", code: "`" };
const BEFORE_LINES = { quote: "> ", list: "- " };
const SHORTCUTS = { b: "bold", i: "italic", k: "link" };

/** Replace a range as typing would, so that Undo works, and select part of the new text. */
function replace(field, start, end, text, from = 0, to = text.length) {
  field.focus();
  field.setSelectionRange(start, end);
  if (!document.execCommand("insertText", false, text)) field.setRangeText(text);
  field.setSelectionRange(start + from, start + to);
}

/** Put a mark on the selection, or take it off again. */
function mark(field, name) {
  const { value } = field;
  let { selectionStart: start, selectionEnd: end } = field;
  // A mark beside a space is no mark, and a double click may select one.
  while (start < end && /\s/.test(value[end - 1])) end--;
  while (start < end && value[start] === " ") start++;
  const words = value.slice(start, end);
  if (name === "link") return replace(field, start, end, `[${words}](https://)`, ...(words ? [words.length + 3, words.length + 11] : [1, 1]));
  if (name in BEFORE_LINES || (name === "code" && words.includes("\n"))) {
    start = value.slice(0, start).lastIndexOf("\n") + 1;
    end = `${value}\n`.indexOf("\n", end);
    const [sign, block] = [BEFORE_LINES[name], value.slice(start, end)];
    if (!sign) return replace(field, start, end, `\`\`\`\n${block}\n\`\`\``, 4, block.length + 4);
    const lines = block.split("\n");
    const marked = lines.every((line) => line.startsWith(sign));
    const text = lines.map((line) => (marked ? line.slice(sign.length) : sign + line)).join("\n");
    return replace(field, start, end, text, lines.length > 1 ? 0 : text.length);
  }
  const [sign, size] = [AROUND[name], AROUND[name].length];
  const stars = value.slice(Math.max(start - 3, 0), start).match(/\**$/)[0].length;
  const marked = value.endsWith(sign, start) && value.startsWith(sign, end) && !(name === "italic" && stars === 2);
  if (marked) replace(field, start - size, end + size, words);
  else replace(field, start, end, sign + words + sign, size, size + words.length);
}

// Uploads

let uploads = Promise.resolve(); // The server takes one at a time from a member.

/** The request, once it has ended. Its `status` is 0 if no answer came. Only XHR reports progress. */
function send(address, slot) {
  const request = (slot.request = new XMLHttpRequest());
  const data = new FormData();
  let timer;
  const alive = () => {
    clearTimeout(timer);
    timer = setTimeout(() => request.abort(), STALLED_MS);
  };
  data.append("file", slot.file);
  request.open("POST", address);
  request.responseType = "json";
  request.setRequestHeader("X-CSRFToken", csrfToken());
  request.upload.addEventListener("progress", ({ loaded, total }) => {
    alive();
    if (loaded < total) slot.progress.value = loaded / total;
    else slot.progress.removeAttribute("value"); // The server is at work on it.
  });
  alive();
  request.send(data);
  return new Promise((resolve) => request.addEventListener("loadend", () => resolve(request))).finally(() => clearTimeout(timer));
}

/** One image in the form. It has its `file` until that is uploaded, and an `id` from then on. */
class Slot {
  constructor(element) {
    this.element = element;
    this.id = element.querySelector("[type=hidden]");
    this.alt = element.querySelector("textarea");
    this.thumb = element.querySelector(".thumb");
    this.problem = element.querySelector(".problem");
    this.file = this.request = this.upload = null;
  }

  button(action) {
    return this.element.querySelector(`[data-do=${action}]`);
  }

  show(id, source) {
    this.file = null;
    this.id.value = id;
    this.thumb.replaceChildren(make("img", { src: source, alt: "" }));
  }

  number(n, count, prefix) {
    const label = this.element.querySelector("label");
    this.id.name = `image_${n}`;
    this.alt.name = `alt_${n}`;
    label.htmlFor = this.alt.id = `${prefix}_alt_${n}`;
    label.textContent = `Description of image ${n}`;
    this.button("remove").ariaLabel = `Remove image ${n}`;
    for (const [action, last] of [["earlier", 1], ["later", count]]) {
      Object.assign(this.button(action), { ariaLabel: `Move image ${n} ${action}`, disabled: n === last, hidden: count === 1 });
    }
  }
}

// The form

class Composer {
  constructor(form) {
    this.form = form;
    this.body = form.elements.body;
    this.state = form.querySelector(".state");
    this.refusals = form.querySelector(".refusals");
    this.key = draftKey(form.dataset.writer, form.action);
    this.setUpImages();
    this.setUpPreview();
    this.setUpMarks();
    this.restore();
    form.classList.add("scripted");
    form.addEventListener("input", () => this.changed());
    form.addEventListener("submit", (event) => this.submit(event));
    form.querySelector(".cancel")?.addEventListener("click", () => this.discard());
    form.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.querySelector(".primary").click();
    });
  }

  changed() {
    this.keep();
    clearTimeout(this.previewTimer);
    if (!this.preview.hidden) this.previewTimer = setTimeout(() => this.showPreview(), PREVIEW_MS);
  }

  signInAgain() {
    const link = make("a", { href: this.form.dataset.signIn, target: "_blank", textContent: "Sign in in a new tab" });
    return ["You are signed out. ", link, ", then try again here."];
  }

  /** Sending waits for the uploads, and does not go on without an image that failed. */
  async submit(event) {
    if (event.submitter === this.previewButton) {
      event.preventDefault();
      return this.togglePreview();
    }
    if (!this.slots.some((slot) => slot.file)) return this.keep({ sent: true });
    event.preventDefault();
    if (this.waiting) return;
    this.waiting = true;
    this.state.textContent = "This will be sent as soon as its images are uploaded.";
    for (const slot of this.slots) if (slot.file && !slot.upload) this.upload(slot);
    for (let busy; (busy = this.slots.find((slot) => slot.upload)); ) await busy.upload;
    this.state.textContent = this.waiting ? "" : "This was not sent, since an image is missing.";
    if (this.waiting && this.form.isConnected) this.form.requestSubmit(event.submitter);
    this.waiting = false;
  }

  // Marks

  setUpMarks() {
    const buttons = [...this.form.querySelectorAll("[data-mark]")];
    const format = this.form.elements.format;
    const plain = () => format?.value === "plain";
    const offer = () => this.form.querySelectorAll(".marks, .guide").forEach((part) => (part.hidden = plain()));
    this.form.addEventListener("input", offer);
    addEventListener("pageshow", offer);
    offer();
    buttons.forEach((button, index) => {
      button.addEventListener("click", () => mark(this.body, button.dataset.mark));
      button.addEventListener("keydown", ({ key }) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
        if (step) buttons.at((index + step) % buttons.length).focus();
      });
    });
    this.body.addEventListener("keydown", (event) => {
      // On a Mac, Control with these letters moves the caret.
      const held = navigator.platform.startsWith("Mac") ? event.metaKey : event.ctrlKey;
      if (!held || event.altKey || event.shiftKey || !SHORTCUTS[event.key] || plain()) return;
      event.preventDefault();
      mark(this.body, SHORTCUTS[event.key]);
    });
  }

  // Preview

  setUpPreview() {
    this.preview = this.form.querySelector(".preview");
    this.previewButton = this.form.elements.preview;
    this.previewButton.ariaExpanded = !this.preview.hidden;
    // Following a link would leave the form.
    this.preview.addEventListener("click", (event) => event.target.closest("a")?.setAttribute("target", "_blank"));
  }

  async togglePreview() {
    this.previewButton.ariaExpanded = this.preview.hidden;
    this.preview.hidden = !this.preview.hidden;
    if (this.preview.hidden) return;
    this.preview.replaceChildren(make("p", { className: "hint", textContent: "One moment…" }));
    await this.showPreview();
    this.preview.scrollIntoView({ block: "nearest" });
  }

  async showPreview() {
    const body = (this.previewed = new URLSearchParams(new FormData(this.form)));
    for (const slot of this.slots) if (!slot.id.value) body.delete(slot.alt.name);
    let [html, problem] = [null, [NO_ANSWER]];
    try {
      const signal = AbortSignal.timeout(PREVIEW_TIMEOUT_MS);
      const answer = await fetch(this.form.dataset.preview, { method: "POST", body, redirect: "manual", signal });
      if (answer.ok) html = await answer.text();
      else problem = answer.type === "opaqueredirect" ? this.signInAgain() : ["There is no preview just now. Try again in a minute."];
    } catch {
      // `problem` says so.
    }
    if (body !== this.previewed) return;
    this.preview.innerHTML = html ?? '<p class="errorlist" role="alert"></p>';
    if (html === null) this.preview.firstChild.append(...problem);
  }

  // Images

  setUpImages() {
    const { form } = this;
    const early = [...form.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);
    this.list = form.querySelector(".slots");
    form.querySelectorAll(".basic").forEach((part) => part.remove());
    form.querySelector(".images").replaceWith(this.list);
    this.blank = this.list.firstElementChild.cloneNode(true);
    const drawn = [...this.list.children].map((element) => new Slot(element));
    for (const slot of drawn) if (!slot.id.value && slot.problem.textContent) this.refuse(slot.problem.textContent);
    this.slots = drawn.filter((slot) => slot.id.value);
    this.list.replaceChildren(...this.slots.map((slot) => slot.element));
    this.number();

    const picker = form.appendChild(make("input", { type: "file", accept: ACCEPT, multiple: true, hidden: true }));
    form.querySelector(".add").addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      this.add([...picker.files]);
      picker.value = "";
    });
    form.addEventListener("paste", (event) => {
      const { files, types } = event.clipboardData;
      // A word processor copies a picture of its text too.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.add([...files]);
    });
    for (const type of ["dragover", "dragleave", "drop"]) {
      form.addEventListener(type, (event) => {
        if (!hasFiles(event)) return;
        event.preventDefault();
        form.classList.toggle("dropping", type === "dragover");
        if (type === "drop") this.add([...event.dataTransfer.files]);
      });
    }
    this.list.addEventListener("click", (event) => {
      const action = event.target.closest("[data-do]")?.dataset.do;
      if (action) this.arrange(this.slots.find((slot) => slot.element.contains(event.target)), action);
    });
    // A file that is dropped beside the form would replace the page.
    addEventListener("dragover", (event) => {
      if (!hasFiles(event) || event.defaultPrevented) return;
      event.preventDefault();
      event.dataTransfer.dropEffect = "none";
    });
    if (early.length) queueMicrotask(() => this.add(early));
  }

  add(files) {
    const { maxBytes, maxImages } = this.form.dataset;
    this.refusals.replaceChildren();
    for (const file of files) {
      if (file.size > maxBytes) this.refuse(notAdded(file, `The file is larger than ${maxBytes / 2 ** 20} MB.`));
      else if (this.slots.length >= maxImages) this.refuse(notAdded(file, `A post can have at most ${maxImages} images.`));
      else this.upload(Object.assign(this.newSlot(), { file }));
    }
  }

  newSlot() {
    const slot = new Slot(this.list.appendChild(this.blank.cloneNode(true)));
    slot.id.value = slot.alt.value = slot.problem.textContent = "";
    this.slots.push(slot);
    this.number();
    return slot;
  }

  number() {
    this.slots.forEach((slot, index) => slot.number(index + 1, this.slots.length, this.body.id));
  }

  refuse(message) {
    this.refusals.append(make("p", { textContent: message }));
    this.waiting = false;
  }

  upload(slot) {
    addEventListener("beforeunload", (event) => slot.file && slot.element.isConnected && event.preventDefault());
    slot.progress = make("progress", { value: 0, ariaLabel: `Uploading ${slot.file.name}` });
    slot.thumb.replaceChildren(slot.progress);
    slot.problem.textContent = "";
    slot.button("retry").hidden = true;
    uploads = slot.upload = uploads.then(() => this.transfer(slot)).finally(() => (slot.upload = null));
  }

  async transfer(slot, retries = BUSY_RETRIES) {
    if (!this.slots.includes(slot)) return;
    const request = await send(this.form.dataset.upload, slot);
    const { status, response } = request;
    const wait = Number(request.getResponseHeader("Retry-After"));
    const reason = response?.error?.fields?.file ?? response?.error?.message;
    if (!this.slots.includes(slot)) return;
    if (status === 201 && response) {
      if (!this.waiting) this.state.textContent = `“${slot.file.name}” is added.`;
      slot.show(response.id, new URL(response.thumbnail_url, location).pathname);
      this.changed();
    } else if (wait && wait <= LONGEST_WAIT_SECONDS && retries) {
      await new Promise((resolve) => setTimeout(resolve, wait * 1000));
      await this.transfer(slot, retries - 1);
    } else if (status === 400 || status === 413) {
      this.refuse(notAdded(slot.file, reason ?? "The file is too large."));
      this.remove(slot);
    } else {
      slot.thumb.replaceChildren();
      slot.problem.append(notAdded(slot.file, ""), ...(status === 401 ? this.signInAgain() : [reason ?? NO_ANSWER]));
      slot.button("retry").hidden = this.waiting = false;
    }
  }

  arrange(slot, action) {
    this.state.textContent = "";
    if (action === "retry") {
      this.upload(slot);
      slot.alt.focus();
    } else if (action === "remove") {
      this.remove(slot);
      this.form.querySelector(".add").focus();
    } else {
      const from = this.slots.indexOf(slot);
      const to = from + (action === "earlier" ? -1 : 1);
      const other = this.slots[to];
      [this.slots[from], this.slots[to]] = [other, slot];
      slot.element[action === "earlier" ? "after" : "before"](other.element);
      this.number();
      if (slot.button(action).disabled) slot.element.querySelector(".arrange :enabled").focus();
      this.changed();
    }
  }

  remove(slot) {
    this.slots = this.slots.filter((other) => other !== slot);
    slot.request?.abort();
    slot.element.remove();
    this.number();
    this.changed();
  }

  // The draft, which is kept for this tab alone

  keep(marks) {
    const names = ["title", "body", "format", "based_on"].filter((name) => this.form.elements[name]);
    const fields = Object.fromEntries(names.map((name) => [name, this.form.elements[name].value]));
    const images = this.slots.filter((slot) => slot.id.value).map((slot) => [slot.id.value, slot.thumb.firstChild.src, slot.alt.value]);
    store(this.key, fields.title || fields.body || images.length ? { fields, images, ...marks } : null);
  }

  restore() {
    const draft = stored(this.key);
    if (!draft || ("filled" in this.form.dataset && !returning)) return;
    for (const [name, value] of Object.entries(draft.fields)) if (this.form.elements[name]) this.form.elements[name].value = value;
    this.slots = [];
    this.list.replaceChildren();
    for (const [id, source, alt] of draft.images) {
      const slot = this.newSlot();
      slot.show(id, source);
      slot.alt.value = alt;
    }
    if (!draft.sent) this.state.textContent = "This has not been sent yet.";
  }

  discard() {
    for (const slot of this.slots) this.remove(slot);
    this.waiting = false;
    store(this.key, null);
  }
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
const notAdded = (file, reason) => `“${file.name}” was not added. ${reason}`;
const draftKey = (writer, address) => `draft ${writer} ${new URL(address).pathname}`;

// A draft that was sent moves from the tab's storage to its page's entry in the history, where only
// Back finds it. A browser may refuse storage, and the form then does without.

function stored(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key)) ?? history.state?.[key];
  } catch {
    return null;
  }
}

function store(key, draft) {
  const sent = draft?.sent ? draft : null;
  try {
    if (sent || history.state?.[key]) history.replaceState({ ...history.state, [key]: sent }, "");
    if (draft && !sent) sessionStorage.setItem(key, JSON.stringify(draft));
    else sessionStorage.removeItem(key);
  } catch {}
}

// Replies in place: each gets a copy of the page's own form, as it was before any typing.

const first = document.querySelector("form.compose");
const pattern = first.cloneNode(true);
const answers = new Map();

function answer(link) {
  if (answers.has(link)) return answers.get(link);
  const [card, form] = [link.closest(".card"), pattern.cloneNode(true)];
  const label = form.querySelector(".topline label");
  const cancel = make("button", { type: "button", className: "cancel", textContent: "Cancel" });
  form.action = link.href;
  form.querySelector(".preview").removeAttribute("id");
  form.elements.body.value = "";
  label.htmlFor = form.elements.body.id = `answer-${card.id}`;
  label.textContent = link.textContent.trim();
  form.querySelector(".actions").append(cancel);
  card.after(form);
  answers.set(link, new Composer(form));
  link.ariaExpanded = true;
  cancel.addEventListener("click", () => {
    form.remove();
    answers.delete(link);
    link.ariaExpanded = false;
    link.focus();
  });
  return answers.get(link);
}

new Composer(first);
for (const link of document.querySelectorAll(".thread a.answer")) {
  link.ariaExpanded = false;
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    answer(link).body.focus();
  });
  if (stored(draftKey(first.dataset.writer, link.href))) answer(link);
}
