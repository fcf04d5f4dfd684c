// Puts the page together, and keeps it in step with the address and the keyboard.

const list = new CaseList();
const drawer = h("dialog", { "aria-labelledby": "case-title" });
const edits = editsSection();
const sections = [
  gainsSection(), changesSection(), upgradeSection(), skillsSection(), upkeepSection(), confusionSection(), kindsSection(),
  causesSection(), forbidOnlySection(), luckySection(), tokensSection(), permissionsSection(), cases.length > 0 && list.element,
].filter(Boolean);

function showCase(id) {
  if (id == null) return drawer.close();
  const row = caseById.get(id);
  const button = (label, key, onclick) => h("button", { onclick, title: `${label} (${key})` }, label);
  const link = new URL(caseHref(id), location.href).href;
  const body = h("div.inside", { tabindex: "-1" }, row ? caseInFull(row) : h("p", "This report has no case with that id."));
  fill(drawer, h("header", h("h2", { id: "case-title" }, h("a", { href: link }, id)),
    row && [copyButton("Copy link", link), button("Previous", "k", () => stepCase(-1)), button("Next", "j", () => stepCase(1))],
    button("Close", "Esc", closeCase)), body);
  if (!drawer.open) drawer.showModal();
  body.focus();
}

/** Closing undoes the step that opened the case, or Back would open it again. */
function closeCase() {
  if (!drawer.open) return;
  drawer.close();
  if (history.state?.opensCase) history.back();
  else choose({ case: null });
}

function stepCase(by) {
  const open = caseById.get(chosen("case"));
  const rows = list.table.rows.includes(open) ? list.table.rows : list.all;
  const row = rows[rows.indexOf(open) + by];
  if (row) choose({ case: row.id });
}

function stepRow(by) {
  const { table } = list;
  const links = () => [...table.body.querySelectorAll("td.case a")];
  const from = links().indexOf(document.activeElement);
  const to = from < 0 ? table.page * table.size : table.page * table.size + from + by;
  if (to < 0 || to >= table.rows.length) return;
  if (Math.floor(to / table.size) !== table.page) table.turn(table.page + by);
  links()[to % table.size].focus();
}

const scrollToSection = () => document.getElementById(view.section)?.scrollIntoView();

/** A link changes only its own part of the address, so the reader's other choices stay. */
function onClick(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { section, params } = parseAddress(link.hash);
  if (params.has("case")) return drawer.open || choose({ case: params.get("case") }, { opensCase: true });
  view.section = section;
  const replaced = link.hash.startsWith("#cases?") ? LIST_KEYS : [];
  choose(Object.fromEntries(replaced.map((key) => [key, params.get(key)])), {});
  scrollToSection();
}

/** The browser restores the scroll of an address that was shown before, and such a one has a state. */
function follow() {
  Object.assign(view, parseAddress(location.hash));
  redraw();
  if (history.state) return;
  history.replaceState({}, "");
  if (location.hash) scrollToSection();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const by = event.key === "j" ? 1 : event.key === "k" ? -1 : 0;
  if (event.target === list.search && ["Enter", "ArrowDown"].includes(event.key)) stepRow(1);
  else if (event.target.matches("input, select")) return;
  else if (drawer.open && event.key === "Escape") closeCase();
  else if (by) (drawer.open ? stepCase : stepRow)(by);
  else if (event.key === "/" && !drawer.open) list.search.focus();
  else return;
  event.preventDefault();
}

/** A sandboxed viewer refuses storage, and there the theme lasts as long as the page. */
function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem("evalkit-theme", theme);
    return localStorage.getItem("evalkit-theme");
  } catch {
    return theme;
  }
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = storedTheme(dark ? "light" : "dark");
}

const keys = [["/", "search"], ["j", "next case"], ["k", "previous"], ["Enter", "open"], ["Esc", "close"]];
if (storedTheme()) document.documentElement.dataset.theme = storedTheme();
document.querySelector(".next .command").replaceWith(command(report.next.command));
for (const sentence of document.querySelectorAll("h1, .next .muted, .notice span")) fill(sentence, prose(sentence.textContent));
if (edits) document.querySelector("#remarks").before(edits);
document.querySelector("main").append(...[scoreCards(), ...sections].filter(Boolean),
  cases.length ? h("footer.muted", keys.map(([key, action]) => h("span", h("kbd", key), ` ${action}`))) : "");
document.querySelector("nav").append(
  h("div", [edits, ...sections].filter(Boolean).map(({ id }) => h("a", { href: `#${id}` }, capital(id)))),
  h("button", { onclick: toggleTheme, "aria-label": "Switch between light and dark" }, "◐"));
document.body.append(drawer);

drawer.addEventListener("click", (event) => event.target === drawer && closeCase());
drawer.addEventListener("cancel", closeCase);
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("popstate", follow);
watch(["case"], () => showCase(chosen("case")));
follow();
