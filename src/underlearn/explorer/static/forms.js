// Forms come from the server with their defaults. These functions read and restore what the user has entered.
"use strict";

const lastHtml = new WeakMap();

/** Replace an element's content unless it is the same, keeping the focus, the caret and what is unfolded. */
function fill(element, html) {
  if (lastHtml.get(element) === html) return false;
  lastHtml.set(element, html);
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const caret = focused?.type === "text" ? [focused.selectionStart, focused.selectionEnd] : null;
  const unfolded = new Set([...element.querySelectorAll("details[open][id]")].map((details) => details.id));
  element.innerHTML = html;
  for (const details of element.querySelectorAll("details")) details.open = unfolded.has(details.id);
  if (focused) {
    const twin = document.getElementById(focused.id);
    (twin ?? element.closest("[tabindex]"))?.focus({ preventScroll: true });
    // The caret can be placed only once the entries are back.
    if (caret) queueMicrotask(() => twin?.setSelectionRange(...caret));
  }
  return true;
}

function fieldNamed(root, name) {
  return [...root.querySelectorAll(".field")].find((field) => field.dataset.name === name);
}

function entryOf(input) {
  const field = input.closest(".field");
  if (field.matches(".choices")) return [...field.querySelectorAll(":checked")].map((box) => box.value);
  return input.type === "checkbox" ? input.checked : input.value;
}

/** Show each field's entry, or else its default. */
function showEntries(root, edits) {
  for (const field of root.querySelectorAll(".field")) {
    const entry = edits[field.dataset.name];
    for (const input of field.querySelectorAll("[name]:not([type=range])")) {
      if (input.type === "checkbox") {
        input.checked = Array.isArray(entry) ? entry.includes(input.value) : (entry ?? input.defaultChecked);
      } else if (input.options) {
        const options = [...input.options];
        const chosen = options.find((one) => one.value === entry) ?? options.find((one) => one.defaultSelected);
        input.selectedIndex = chosen?.index ?? 0;
      } else if (input.value !== (entry ?? input.defaultValue)) {
        input.value = entry ?? input.defaultValue;
      }
    }
    const slider = field.querySelector("[type=range]");
    if (slider) {
      const box = field.querySelector("[type=text]");
      const text = box.value || box.placeholder;
      const number = parseFloat(text.replace(/,(?=\d{3})/g, "")) / (text.endsWith("%") ? 100 : 1);
      slider.classList.toggle("unset", isNaN(number));
      slider.value = isNaN(number) ? slider.min : number;
    }
  }
}

function unfold(field) {
  const details = field.closest("details");
  if (details) details.open = true;
}

function clearFaults(root) {
  for (const fault of root.querySelectorAll(".fault:not(:empty)")) fault.textContent = "";
  for (const input of root.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
}

function showFault(field, message) {
  unfold(field);
  field.querySelector(".fault").textContent = message;
  for (const input of field.querySelectorAll("[name]")) input.setAttribute("aria-invalid", "true");
  // A field at the foot of the settings would hide its message.
  if (field.contains(document.activeElement)) field.scrollIntoView({ block: "nearest" });
}
