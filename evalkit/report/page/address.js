// All that the reader has chosen lives in the address, so a reload, Back and a copied link all keep it.
// The forms are #SECTION?KEY=VALUE&... and, with a case open, #case=ID&KEY=VALUE&...

function parseAddress(hash) {
  if (hash.startsWith("#case=")) return { section: null, params: new URLSearchParams(hash.slice(1)) };
  const [section, ...query] = hash.slice(1).split("?");
  return { section: section || "top", params: new URLSearchParams(query.join("?")) };
}

const view = parseAddress(location.hash);
const chosen = (key) => view.params.get(key);
const watchers = [];

/** Calls `draw` now, and whenever one of those keys changes. */
function watch(keys, draw) {
  let seen = null;
  const watcher = () => {
    const now = JSON.stringify(keys.map(chosen));
    if (now === seen) return;
    seen = now;
    draw();
  };
  watchers.push(watcher);
  watcher();
}

const redraw = () => watchers.forEach((watcher) => watcher());

function address() {
  const rest = new URLSearchParams(view.params);
  rest.delete("case");
  if (view.params.has("case")) return caseHref(chosen("case")) + (rest.size ? `&${rest}` : "");
  return `#${view.section ?? (rest.size ? "cases" : "top")}${rest.size ? `?${rest}` : ""}`;
}

/** Sets keys, and with null deletes them. `step` makes it a step that Back undoes, and is kept as that step's state. */
function choose(changes, step) {
  for (const [key, value] of Object.entries(changes)) {
    if (value == null) view.params.delete(key);
    else view.params.set(key, value);
  }
  if (step) history.pushState(step, "", address());
  else history.replaceState(history.state, "", address());
  redraw();
}

const caseHref = (id) => `#case=${encodeURIComponent(id)}`;
const casesHref = (filters) => `#cases?${new URLSearchParams(filters)}`;
const casesLink = (filters, ...content) => h("a", { href: casesHref(filters) }, content);

/** A number of cases, which opens just those. None is no link. */
function countLink(size, filters, noun, tone) {
  if (!size) return null;
  return h("a.count", { href: casesHref(filters), class: tone && `count ${tone}` }, number(size), noun && ` ${noun}`);
}

/** A control's change belongs to its section, so that is where the address then leads. */
function chooseIn(control, changes) {
  view.section = control.closest("section").id;
  choose(changes);
}

function bound(control, key) {
  control.addEventListener("input", () => chooseIn(control, { [key]: control.value || null }));
  watch([key], () => {
    // Writing to a box, even the same text, would break off an input method's composition.
    if (control.value !== (chosen(key) ?? "")) control.value = chosen(key) ?? "";
  });
  return control;
}

const searchBox = (label, key) => bound(h("input", { type: "search", placeholder: label, "aria-label": label }), key);

/** `options` are [value, text], and the first stands for no choice. */
const menu = (label, key, options) =>
  bound(h("select", { "aria-label": label }, options.map(([value, text]) => h("option", { value }, text))), key);

function checkbox(label, key, value = "1") {
  const box = h("input", { type: "checkbox", onchange: () => chooseIn(box, { [key]: box.checked ? value : null }) });
  watch([key], () => (box.checked = chosen(key) === value));
  return h("label.toggle", box, label);
}
