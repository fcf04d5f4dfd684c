// Puts the page together, and keeps it in step with the address and the keyboard.

const list = new CaseList();
const drawer = h("dialog", { "aria-labelledby": "case-title" });
const sections = [
  regressionsSection(), waivedSection(), gainsSection(), adviceSection(), diffSection(), upgradeSection(), skillsSection(), confusionSection(),
  kindsSection(), causesSection(), forbidOnlySection(), luckySection(), tokensSection(), permissionsSection(),
  unstableSection(), cases.length > 0 && list.element,
].filter(Boolean);

let openCase = null;
let addressBehind = "#top";

function showCase(id) {
  const row = (openCase = caseById.get(id));
  const button = (label, key, onclick) => h("button", { onclick, title: `${label} (${key})` }, label);
  const body = h("div.inside", { tabindex: "-1" }, row ? caseInFull(row) : h("p", "This report has no case with that id."));
  fill(drawer, h("header", h("h2", { id: "case-title" }, id),
    row && [button("Previous", "k", () => stepCase(-1)), button("Next", "j", () => stepCase(1))],
    button("Close", "Esc", closeCase)), body);
  if (!drawer.open) drawer.showModal();
  body.focus();
}

function closeCase() {
  history.pushState(null, "", addressBehind);
  drawer.close();
}

function stepCase(by) {
  const rows = list.table.rows.includes(openCase) ? list.table.rows : list.all;
  const row = rows[rows.indexOf(openCase) + by];
  if (!row) return;
  history.replaceState(null, "", caseHref(row.id));
  showCase(row.id);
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

function follow() {
  const address = location.hash;
  if (address.startsWith("#case=")) return showCase(new URLSearchParams(address.slice(1)).get("case"));
  const returning = drawer.open;
  drawer.close();
  if (!address.startsWith("#cases?")) return;
  const filters = new URLSearchParams(address.slice("#cases?".length));
  if (String(filters) !== String(list.filters)) list.filter(filters);
  if (!returning) list.element.scrollIntoView();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const search = list.controls.get("q");
  const by = event.key === "j" ? 1 : event.key === "k" ? -1 : 0;
  if (event.target === search && ["Enter", "ArrowDown"].includes(event.key)) stepRow(1);
  else if (event.target.matches("input, select")) return;
  else if (drawer.open && event.key === "Escape") closeCase();
  else if (by) (drawer.open ? stepCase : stepRow)(by);
  else if (event.key === "/" && !drawer.open) search.focus();
  else return;
  event.preventDefault();
}

function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

const keys = [["/", "search"], ["j", "next case"], ["k", "previous"], ["Enter", "open"], ["Esc", "close"]];
document.querySelector("main").append(scoreCards(), ...sections,
  h("footer.muted", keys.map(([key, action]) => h("span", h("kbd", key), ` ${action}`))));
document.querySelector("nav").append(
  h("div", sections.map(({ id }) => h("a", { href: `#${id}` }, capital(id)))),
  h("button", { onclick: toggleTheme, "aria-label": "Switch between light and dark" }, "◐"));
document.body.append(drawer);

drawer.addEventListener("click", (event) => event.target === drawer && closeCase());
drawer.addEventListener("cancel", closeCase);
addEventListener("keydown", onKey);
addEventListener("click", (event) => {
  // A link to the address that is already showing fires no hashchange.
  if (event.target.closest("a")?.href === location.href) follow();
});
addEventListener("hashchange", (event) => {
  const left = new URL(event.oldURL).hash;
  if (!left.startsWith("#case=")) addressBehind = left || "#top";
  follow();
});
follow();
if (sections.some(({ id }) => location.hash === `#${id}`)) document.querySelector(location.hash).scrollIntoView();
