// Building elements. Strings only ever become text nodes, so no data is read as markup.

/** `h("a.chip.bad", {href}, "text", [more])`. Children that are null, false or "" are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
      else if (key === "style") Object.assign(element.style, value);
      else if (value != null) element.setAttribute(key, value);
    }
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

function section(id, title, lead, ...content) {
  return h("section", { id }, h("h2", title), lead && h("p.lead", lead), content);
}

/** A fold whose content is built when it first opens. */
function fold(summary, build, open = false) {
  const body = h("div.folded", open && build());
  const ontoggle = () => body.firstChild || fill(body, build());
  return h("details", { open: open ? "" : null, ontoggle }, h("summary", summary), body);
}

/** The first items, and a button for `step` more. A single item takes no more room than the button would. */
function some(items, step, draw, atFirst = step) {
  let shown = 0;
  const button = h("button.more", { onclick: () => extend(step) });
  const box = h("div.some", button);
  function extend(wanted) {
    const by = shown + wanted === items.length - 1 ? wanted + 1 : wanted;
    button.before(...items.slice(shown, shown + by).map((item, at) => draw(item, shown + at)));
    shown += by;
    button.textContent = `Show more (${number(items.length - shown)} left)`;
    if (shown >= items.length) button.remove();
  }
  extend(atFirst);
  return box;
}

/** Browsers offer the clipboard only to files and to https. Elsewhere the text beside it can still be selected. */
function copyButton(label, text) {
  const onclick = async () => {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  };
  const button = h("button.copy", { onclick }, label);
  return navigator.clipboard && button;
}

/** A sentence, with what it puts in backticks, and any evalkit command, set as code. */
const prose = (text) => text.split(/(`[^`]+`|(?<=: )evalkit .+?(?=, |\. |$))/)
  .map((part, at) => (at % 2 ? h("code", part.replace(/^`|`$/g, "")) : part));
const command = (text) => h("span.command", h("code", text), copyButton("Copy", text));
const chip = (text, tone = "plain") => h(`span.chip.${tone}`, text);
const skillName = (name) => (name ? h("bdi.skill", name) : h("span.none", "no skill"));
const skillNames = (names) => (names.length ? names.map((name, at) => [at ? ", " : "", skillName(name)]) : skillName());
const width = (fraction) => ({ width: `${fraction * 100}%` });
