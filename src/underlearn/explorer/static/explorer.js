// The pages, and what each click and entry does. A tab keeps its own settings, and they outlive a reload.
"use strict";

const SETUP = JSON.parse(document.body.dataset.setup);
const TYPING_MS = 350;
const kept = JSON.parse(sessionStorage.getItem(TOKEN)) ?? { sources: SETUP.sources, views: {}, edits: {} };

class Page {
  constructor(element) {
    Object.assign(this, { element, name: element.dataset.page, settings: element.querySelector(".settings") });
    this.panels = [...element.querySelectorAll(".panel")].map((panel) => new Panel(this, panel));
  }

  get panel() {
    return this.panels.find((panel) => panel.view === kept.views[this.name]) ?? this.panels[0];
  }

  get source() {
    return kept.sources[this.name];
  }

  /** Each file has its own entries. One that is corrected and uploaded again finds them by its name. */
  get edits() {
    return (kept.edits[`${this.name} ${this.source.replace(/^upload\/[^/]*/, "")}`] ??= {});
  }

  field(name) {
    return fieldNamed(this.panel.element, name) ?? fieldNamed(this.settings, name);
  }

  showEntries() {
    showEntries(this.element, { ...this.edits, source: this.source });
  }

  record(entries) {
    for (const [name, value] of Object.entries(entries)) {
      // The server takes the last entry for the latest.
      delete this.edits[name];
      if (name === "source") kept.sources[this.name] = value;
      else if (value !== null) this.edits[name] = value;
    }
    sessionStorage.setItem(TOKEN, JSON.stringify(kept));
    this.showEntries();
  }

  change(entries, delay = 0) {
    this.record(entries);
    clearTimeout(this.typing);
    const panel = this.panel;
    if (!delay) return panel.changed();
    panel.stop();
    panel.setState("working", "");
    this.typing = setTimeout(() => panel.ask(), delay);
  }

  act(action) {
    clearTimeout(this.typing);
    this.panel.ask(action);
  }

  async upload(field, files) {
    const { name } = field.dataset;
    const { kind } = field.querySelector("[type=file]").dataset;
    const [panel, batch] = [this.panel, crypto.randomUUID()];
    panel.stop();
    const { signal } = (panel.request = new AbortController());
    panel.setState("working", "Opening the file…");
    let key;
    try {
      for (const file of files) {
        if (file.size > SETUP.limit) throw new RangeError(SETUP.tooLarge);
        const path = address("upload", { kind, batch, name: file.name });
        const response = await fetch(path, { method: "POST", body: file, signal });
        if (!response.ok) throw new RangeError(await response.text());
        if (!file.name.endsWith(".npz")) key = await response.text();
      }
      if (!key) throw new RangeError("Choose the scenario and its data together.");
      this.change({ [name]: key });
    } catch (error) {
      const message = error instanceof RangeError ? error.message : "The file could not be read, or the explorer has stopped.";
      if (!signal.aborted) panel.fail({ message, field: name, label: field.querySelector(".label").textContent });
    }
  }
}

const pages = [...document.querySelectorAll(".page")].map((element) => new Page(element));
let page;

function navigate() {
  const [name, view] = location.hash.slice(1).split("/");
  const before = page && !page.element.hidden ? page.panel : null;
  page = pages.find((one) => one.name === name) ?? pages.find((one) => one.name === SETUP.start);
  kept.views[page.name] = view ?? page.panel.view;
  page.record({});
  const hadFocus = before?.element.contains(document.activeElement);
  before?.leave();
  for (const one of pages) {
    one.element.hidden = one !== page;
    for (const panel of one.panels) panel.element.hidden = panel !== page.panel;
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = [`#${page.name}`, `#${page.name}/${page.panel.view}`].includes(link.hash) ? "page" : null;
  }
  document.title = `${page.panel.element.dataset.title} – underlearn`;
  if (hadFocus) page.panel.element.focus({ preventScroll: true });
  page.panel.enter();
}

// What a button does, by the name of its data attribute.
const BUTTONS = {
  action: (action) => page.act(action),
  cancel() {
    clearTimeout(page.typing);
    page.panel.cancel();
  },
  edits: (edits) => page.change(JSON.parse(edits)),
  reset: () => page.change(Object.fromEntries(Object.keys(page.edits).map((name) => [name, null]))),
  open: (name, button) => (name ? page.field(name) : button.closest(".field")).querySelector("[type=file]").click(),
  go(place, { dataset }) {
    if (dataset.source) pages.find((one) => one.name === place).record({ source: dataset.source });
    history.pushState(null, "", `#${place}`);
    navigate();
    if ("run" in dataset) page.act("run");
  },
  field(name) {
    unfold(page.field(name));
    page.field(name).querySelector("[name]:not([type=range])")?.focus();
  },
  skip: () => page.panel.element.focus(),
  code() {
    page.panel.recipe.focus();
    page.panel.recipe.scrollIntoView();
  },
  async copy(_, button) {
    await navigator.clipboard.writeText(button.nextElementSibling.textContent);
    button.textContent = "Copied";
  },
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button:not([aria-disabled=true])");
  const name = button && Object.keys(BUTTONS).find((one) => one in button.dataset);
  if (name) BUTTONS[name](button.dataset[name], button);
});

document.addEventListener("input", ({ target }) => {
  if (target.name) page.change({ [target.name]: entryOf(target) }, target.type === "text" ? TYPING_MS : 0);
});

document.addEventListener("change", ({ target }) => {
  if (target.type !== "file" || !target.files.length) return;
  page.upload(target.closest(".field"), [...target.files]);
  target.value = "";
});

document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.type === "text") page.act("run");
  if (key === "Escape" && page.panel.request) BUTTONS.cancel();
});

document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  const field = event.target.closest(".field.file") ?? page.field("advise:candidates") ?? page.field("source");
  if (field?.querySelector("[type=file]")) page.upload(field, files);
});

addEventListener("hashchange", navigate);
navigate();
