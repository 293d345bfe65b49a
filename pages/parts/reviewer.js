// The review desk. An answer goes to the browser's storage first, and leaves it only once the
// server has stored it, so a reload or a lost connection cannot lose it.

const KEYS = { k: "keep", a: "accept", c: "choose", d: "drop", s: "skip", u: "undo" };
const GRID = { columns: 6, tiles: 18 };
const desks = new WeakMap();

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean)); // strings become text, never markup
  return made;
}

function chip(label) {
  const made = element("span", "chip", label.name);
  made.style.borderColor = label.colour;
  return made;
}

const picture = (card) => card.image && Object.assign(new Image(), { src: card.image, alt: `Row ${card.key}` });
const percent = (p) => (p > 0.99 ? "over 99%" : p < 0.01 ? "under 1%" : `${Math.round(100 * p)}%`);
const brief = (card) => (card.text || card.fields.slice(0, 6).map(([, value]) => value).join(" · ")).slice(0, 170);

function rowView(card) {
  const fields = card.fields.map(([name, value]) => element("div", "", element("span", "faint", name), value));
  const about = [`Row ${card.key}`, card.p_wrong !== null && `${percent(card.p_wrong)} likely to be wrong`, card.second];
  const claim = card.no_class ? ", but fits no class: drop it. The nearest is " : card.flagged ? ", but looks like " : ". Next best is ";
  const subject = element(
    "div", "subject",
    element("div", "claim", "Labelled ", chip(card.given), claim, chip(card.rival)),
    element("div", "faint", about.filter(Boolean).join(" · ")),
    picture(card),
    card.text && element("div", "words", card.text),
    fields.length && element("div", "fields", ...fields),
  );
  const near = (card.neighbours ?? []).map((n) => element("div", "", picture(n), chip(n.given), !n.image && ` ${brief(n)}`));
  const reasons = element("div", "", element("b", "", "Its nearest rows, with their labels"), element("div", card.image ? "near pictures" : "near", ...near));
  return element("div", "one", subject, near.length && reasons);
}

class Outbox {
  constructor(digest) {
    this.prefix = `labelsift-answer:${digest}:`;
  }

  // One key for each answer, so that two tabs never write over each other.
  get events() {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix)).sort();
    return keys.map((key) => JSON.parse(localStorage.getItem(key))).filter(Boolean);
  }

  add(answer) {
    this.time = Math.max(Date.now(), (this.time ?? 0) + 1);
    const id = `${this.time}-${Math.random().toString(36).slice(2)}`;
    localStorage.setItem(this.prefix + id, JSON.stringify({ id, ...answer }));
  }

  remove(ids) {
    for (const id of ids) localStorage.removeItem(this.prefix + id);
  }
}

class Desk {
  constructor(root, digest) {
    this.find = (selector) => root.querySelector(selector);
    this.outbox = new Outbox(digest);
    this.buttons = Object.fromEntries([...root.querySelectorAll("button")].map((b) => [b.dataset.action, b]));
    this.handled = new Map(); // row -> what was done with it, until the server's queue has caught up
    this.history = [];
    this.shown = []; // stays as it is under the reviewer's eyes, however the queue is re-ranked
    this.at = 0;
    for (const [action, button] of Object.entries(this.buttons)) button.onclick = () => this.act(action);
    this.find("input").oninput = () => this.hint();
    this.listener = (event) => this.pressed(event);
  }

  update(data, setStateValue) {
    if (this.data && data.queue !== this.data.queue) this.shown = [];
    const wasKnown = this.known;
    // A hosted copy first draws under a token that it offers, and would file answers under that.
    const known = !data.token || (localStorage.getItem("labelsift-token") ?? data.token) === data.token;
    Object.assign(this, { data, setStateValue, known });
    this.outbox.remove(data.stored);
    if (!wasKnown && this.outbox.events.length) {
      for (const event of this.outbox.events) this.handled.set(event.row, "answered");
      this.send();
    }
    this.draw();
  }

  send() {
    if (!this.known) return;
    const skipped = [...this.handled].filter(([, done]) => done === "skipped").map(([row]) => row);
    this.setStateValue("outbox", { events: this.outbox.events, skipped });
  }

  pressed(event) {
    const target = event.composedPath()[0];
    if (target === this.find("input")) return this.typed(event);
    if (target.matches?.("textarea, select, input:not([type=radio], [type=checkbox], [type=range])")) return;
    const key = event.key.toLowerCase();
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    const action = modified ? key === "z" && "undo" : KEYS[key];
    const steps = { arrowleft: -1, arrowright: 1, arrowup: -GRID.columns, arrowdown: GRID.columns };
    const step = this.data.grid && !modified && !target.closest?.("[data-testid=stSidebar]") && steps[key];
    if (!action && !step) return;
    event.preventDefault();
    event.stopPropagation();
    if (step) this.focus(this.at + step);
    else if (!event.repeat) this.act(action); // a key that is held down has checked nothing
  }

  focus(at) {
    if (this.shown[at]) this.at = at;
    this.draw();
  }

  act(action) {
    const card = this.shown[this.at];
    if (this.buttons[action].disabled) return;
    if (action === "undo") return this.undo();
    if (action === "choose") return this.chooser(true);
    if (action === "skip") return this.settle(card, "skipped");
    if (action === "drop") return this.settle(card, "dropped", { drop: true });
    this.relabel(card, (action === "keep" ? card.given : card.rival).name);
  }

  relabel(card, label) {
    this.settle(card, label === card.given.name ? "kept" : `now ${label}`, { label });
  }

  settle(card, done, answer) {
    this.history.push({ card, answer, shown: this.shown, at: this.at, before: this.handled.get(card.row) });
    this.handled.set(card.row, done);
    if (answer) this.outbox.add({ row: card.row, ...answer });
    const open = this.shown.map((_, step) => (this.at + step) % this.shown.length).find((at) => !this.handled.has(this.shown[at].row));
    if (open === undefined) this.shown = [];
    this.at = open ?? 0;
    this.chooser(false);
    this.send();
    this.draw();
  }

  undo() {
    const { card, answer, shown, at, before } = this.history.pop();
    const earlier = this.history.findLast((step) => step.card.row === card.row && step.answer);
    if (answer) this.outbox.add({ row: card.row, ...earlier?.answer });
    if (before) this.handled.set(card.row, before);
    else this.handled.delete(card.row);
    Object.assign(this, { shown, at });
    this.send();
    this.draw();
  }

  chooser(open) {
    const input = this.find("input");
    this.find(".chooser").hidden = !open;
    input.value = "";
    if (open) input.focus();
    else input.blur();
    this.hint();
  }

  // The classes that fit what was typed, the best first.
  matches() {
    const typed = this.find("input").value.trim().toLowerCase();
    const place = (name) => (name.toLowerCase() === typed ? -0.5 : name.toLowerCase().indexOf(typed));
    return this.data.classes.filter((name) => place(name) !== -1).sort((a, b) => place(a) - place(b));
  }

  hint() {
    const typed = this.find("input").value.trim();
    const [best, ...rest] = this.matches();
    const others = rest.length ? ` Also: ${rest.slice(0, 8).join(", ")}.` : "";
    this.find(".hint").textContent = !typed
      ? `${this.data.classes.slice(0, 12).join(", ")}${this.data.classes.length > 12 ? ", …" : ""}. Escape cancels.`
      : best === undefined
        ? `Enter adds the new class “${typed}”.`
        : `Enter picks “${best}”.${others} Shift+Enter takes “${typed}” as typed.`;
  }

  typed(event) {
    event.stopPropagation();
    const typed = this.find("input").value.trim();
    if (event.key === "Escape") this.chooser(false);
    if (event.key === "Enter" && typed && !event.isComposing) {
      this.relabel(this.shown[this.at], event.shiftKey ? typed : (this.matches()[0] ?? typed));
    }
  }

  tile(card, at) {
    const done = this.handled.get(card.row);
    const made = element(
      "div", `tile${at === this.at ? " focus" : ""}${done ? " done" : ""}`,
      picture(card),
      element("div", "", chip(card.given)),
      done ? element("b", "", done) : element("div", "", element("span", "faint", card.no_class ? "no class, or " : card.flagged ? "looks like " : "or "), chip(card.rival)),
    );
    made.onclick = () => this.focus(at);
    return made;
  }

  draw() {
    if (!this.shown.length) {
      this.shown = this.data.cards.filter((card) => !this.handled.has(card.row)).slice(0, this.data.grid ? GRID.tiles : 1);
      this.at = 0;
    }
    const card = this.shown[this.at];
    const waiting = this.outbox.events.length;
    for (const button of Object.values(this.buttons)) button.disabled = !card;
    this.buttons.keep.disabled = !card || card.given.code < 0;
    this.buttons.undo.disabled = !this.history.length;
    this.find("[data-action=keep] span").textContent = card ? `Keep ${card.given.name}` : "Keep";
    this.find("[data-action=accept] span").textContent = card ? `Change to ${card.rival.name}` : "Change";
    this.find(".saved").textContent = waiting ? "Saving…" : this.history.length ? "All answers saved" : "";
    this.find(".note").textContent = `${this.data.note} ${this.data.grid ? "The arrow keys move between pictures." : ""}`;
    this.find(".stage").replaceChildren(
      !card ? element("p", "", waiting ? "Fetching more rows…" : "No rows are left in this queue.")
        : this.data.grid ? element("div", "grid", ...this.shown.map((each, at) => this.tile(each, at)))
        : rowView(card),
    );
  }
}

export default function ({ data, parentElement, setStateValue }) {
  if (!desks.has(parentElement)) desks.set(parentElement, new Desk(parentElement, data.digest));
  const desk = desks.get(parentElement);
  desk.update(data, setStateValue);
  window.addEventListener("keydown", desk.listener, true);
  return () => window.removeEventListener("keydown", desk.listener, true);
}
