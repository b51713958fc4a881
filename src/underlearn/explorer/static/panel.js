// A panel is one view. It has one request at a time, so an old answer can never replace a newer one.
"use strict";

const TOKEN = new URLSearchParams(location.search).get("token");
// While a slider moves, a request gets this long to show something before the next replaces it.
const PATIENCE_MS = 250;
const SLOW_MS = 1000;
const COMPILING = "The first use compiles, which can take up to a minute.";
const NO_SERVER = "The explorer has stopped. Start it again, and open the address that it prints.";

function address(path, query = {}) {
  return `${path}?${new URLSearchParams({ ...query, token: TOKEN })}`;
}

function create(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

async function* eventsOf(response) {
  if (!response.ok) return yield { fault: { message: await response.text() } };
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done; ) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

class Panel {
  constructor(page, element) {
    Object.assign(this, { page, element, view: element.dataset.view });
    for (const part of ["controls", "status", "trouble", "result", "recipe"]) {
      this[part] = element.querySelector(`.${part}`);
    }
    this.progress = element.querySelector("progress");
    this.isLive = !element.querySelector(".bar .primary");
  }

  /** The settings that this view reads. Those of the page's other views are no reason to start again. */
  get question() {
    const others = this.page.panels.map((panel) => panel.view).filter((view) => view !== this.view);
    const unread = others.filter((view) => !(this.view === "advise" && view === "audit"));
    const edits = Object.entries(this.page.edits).filter(([name]) => !unread.includes(name.match(/^(\w+):/)?.[1]));
    return { source: this.page.source, edits: Object.fromEntries(edits) };
  }

  enter() {
    if (!this.request || this.asked !== JSON.stringify(this.question)) this.ask();
  }

  leave() {
    if (this.isLive) this.stop();
  }

  changed() {
    if (this.request && this.patience) this.isBehind = true;
    else this.ask();
  }

  stop() {
    this.request?.abort();
    clearTimeout(this.patience);
    clearTimeout(this.slow);
    this.request = this.patience = null;
    this.isBehind = false;
  }

  cancel() {
    this.stop();
    this.setState("cancelled", "Cancelled.");
  }

  catchUp() {
    clearTimeout(this.patience);
    this.patience = null;
    if (this.isBehind) this.ask();
  }

  setState(state, words) {
    const focused = document.activeElement;
    this.element.dataset.state = state;
    this.element.setAttribute("aria-busy", ["working", "refining"].includes(state));
    this.status.textContent = words;
    for (const button of this.element.querySelectorAll(".exports button")) {
      button.setAttribute("aria-disabled", state !== "done");
    }
    // Cancel comes and goes, and must not take the keyboard's place with it.
    if (focused.closest(".bar") && !focused.offsetParent) this.element.focus({ preventScroll: true });
  }

  async ask(action = "look") {
    this.stop();
    const request = (this.request = new AbortController());
    const question = this.question;
    const isExport = !["look", "run"].includes(action);
    const works = !isExport && (action === "run" || this.isLive);
    const doing = works ? this.element.dataset.working : isExport ? "Writing the files" : "Reading";
    const slowly = works && "compiles" in this.element.dataset ? `${doing}… ${COMPILING}` : `${doing}…`;
    this.asked = JSON.stringify(question);
    if (question.source !== this.shownSource) this.show("", "");
    this.shownSource = question.source;
    this.progress.removeAttribute("value");
    this.setState("working", this.hasAnswered ? `${doing}…` : slowly);
    this.patience = setTimeout(() => this.catchUp(), PATIENCE_MS);
    this.slow = setTimeout(() => (this.status.textContent = slowly), SLOW_MS);
    try {
      const body = JSON.stringify({ ...question, action });
      const path = address(`answer/${this.page.name}/${this.view}`);
      for await (const event of eventsOf(await fetch(path, { method: "POST", body, signal: request.signal }))) {
        if (request.signal.aborted) return;
        this.receive(event, doing);
      }
      if (!request.signal.aborted && this.element.getAttribute("aria-busy") === "true") throw new Error("cut short");
    } catch {
      if (!request.signal.aborted) this.fail({ message: NO_SERVER });
    }
  }

  receive(event, doing) {
    if ("form" in event) {
      fill(this.controls, event.controls);
      if (!this.element.hidden) fill(this.page.settings, event.form);
      this.page.showEntries();
    } else if ("progress" in event) {
      clearTimeout(this.slow);
      this.progress.value = event.progress;
      if (this.element.dataset.state === "working") this.status.textContent = `${doing}…`;
    } else if (event.fault) {
      this.fail(event.fault);
    } else {
      this.answer(event);
    }
  }

  show(html, recipe) {
    fill(this.result, html);
    fill(this.recipe, recipe);
  }

  answer({ state, html, recipe = "", note, download }) {
    clearTimeout(this.slow);
    this.hasAnswered = true;
    this.progress.removeAttribute("value");
    if (!this.element.hidden) clearFaults(this.page.element);
    this.trouble.replaceChildren();
    if (html !== undefined) this.show(html, recipe);
    if (download) create("a", { href: address(`download/${download}`), download: "" }).click();
    const stale = this.result.childElementCount && this.recipe.childElementCount;
    if (state === "ready" && !stale) this.show("", "");
    const ready = stale ? "The settings have changed since this result." : "";
    const words = { ready, refining: "A first estimate. Refining…", done: "Done." };
    this.setState(state, note ?? words[state] ?? "");
    this.finish(state);
  }

  finish(state) {
    if (state !== "refining" && !this.isBehind) this.request = null;
    this.catchUp();
  }

  fail({ message, field, label, remedies = [] }) {
    clearTimeout(this.slow);
    const words = create("p", { textContent: message });
    const buttons = [...(field ? [[field, label]] : []), ...remedies].map(([name, text]) => {
      const button = create("button", { textContent: `Go to ${text}` });
      button.dataset.field = name;
      return button;
    });
    this.trouble.replaceChildren(words, ...buttons);
    if (!this.element.hidden) {
      clearFaults(this.page.element);
      const culprit = this.page.field(field);
      if (culprit) showFault(culprit, message);
    }
    this.setState("failed", this.recipe.childElementCount ? "Not done. Below is an earlier result." : "Not done.");
    this.finish("failed");
  }
}
