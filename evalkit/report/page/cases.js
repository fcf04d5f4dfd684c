// Lists of cases: failures by cause, special groups, and the whole searchable list.

const queryText = (row, most) => (row.query.trim() ? h("bdi", clip(row.query, most)) : h("span.none", "empty query"));

const CASE_COLUMN = {
  label: "Case", style: "case", value: (row) => row.id,
  cell: (row) => h("a", { href: caseHref(row.id) }, h("p.query", queryText(row, 200)),
    h("p.small", h("code", row.id), row.kind !== "normal" && ` · ${row.kind}`,
      row.later.length > 0 && ` · ${row.later.length + 1} turns`)),
};
const EXPECTED_COLUMN = { label: "Expected", style: "expected", value: (row) => row.wanted, cell: (row) => h("bdi.skill", row.wanted) };
const CASE_COLUMNS = [
  CASE_COLUMN,
  {
    label: "Outcome", style: "outcome", value: (row) => `${row.status} ${row.cause}`,
    cell: (row) => [chip(row.cause || row.status, statusTone(row.status, isRegression(row))),
      row.change && h(`span.small.${changeTone(row.change)}`, changeName(row.change))],
  },
  EXPECTED_COLUMN,
  {
    label: "Loaded", style: "loaded", value: (row) => row.loaded[0],
    cell: (row) => (row.status === "errored" ? h("span.muted", DASH) : skillNames(row.loaded)),
  },
];

function caseTable(rows, size, columns = CASE_COLUMNS, key = null) {
  const table = new Table(columns, rows, size, key);
  table.element.classList.add("cases");
  return table;
}

function causesSection() {
  const groups = report.causes.map((cause) => [cause, cases.filter((row) => row.cause === cause)]);
  groups.sort((a, b) => b[1].length - a[1].length);
  if (report.totals.errored) groups.push(["errored, so not scored", cases.filter((row) => row.status === "errored")]);
  if (!groups.length) return null;
  const most = Math.max(...groups.map(([, rows]) => rows.length));
  const why = { label: "Why", style: "why", cell: (row) => clip(row.why, 200) };
  const group = ([cause, rows]) => fold(
    [h("span.cause", capital(cause)), h("b.size", number(rows.length)), h("span.bar", h("i", { style: width(rows.length / most) }))],
    () => caseTable(rows, 10, [CASE_COLUMN, why]).element);
  return section("causes", "Failures by cause", null, h("div.card", groups.map(group)));
}

function forbidOnlySection() {
  const rows = cases.filter((row) => row.forbid_only);
  if (!rows.length) return null;
  const rate = (label, key) => h("p.line", h("b", label), report.totals[key] == null ? "not measured" : joined(
    percent(report.totals[key]), report.totals.counts[key].map(number).join(" of "), `95% CI ${interval(report.totals, key)}`));
  const lead = "Loading nothing passes these, so a timid router looks good on them. Read the two rates together.";
  return section("forbid-only", "Forbid-only cases", lead, h("div.card",
    rate("Forbid-only", "forbid_only_correctness"), rate("Expecting a skill", "positive_correctness"),
    fold(count(rows.length, "forbid-only case"), () => caseTable(worstFirst(rows), 10).element)));
}

function luckySection() {
  const rows = cases.filter((row) => row.lucky);
  const lead = "The path was wrong, and no check of the task noticed. They count as failures, and their checks may be too weak.";
  return rows.length > 0 && section("lucky", "Lucky passes", lead, caseTable(rows, 10).element);
}

function worstFirst(rows) {
  const rank = (row) => (isRegression(row) ? 0 : { errored: 1, failed: 3, unchecked: 4, passed: 5 }[row.status]
    - (["regressed", "advice", "waived"].includes(row.change) ? 1 : 0));
  return [...rows].sort((a, b) => rank(a) - rank(b));
}

const namesIn = (row) => [...row.expected, ...row.loaded, ...row.named];
const haystack = (row) => (row.text ??= [
  row.id, row.query, ...row.later, ...namesIn(row), row.status, row.cause, row.why, row.kind,
  row.change && changeName(row.change), row.file, ...row.tags,
].join("\n").toLowerCase());

/** By key: whether a case meets the value. */
const FILTERS = new Map([
  ["q", (row, words) => words.every((word) => haystack(row).includes(word))],
  ["status", (row, status) => row.status === status],
  ["cause", (row, cause) => row.cause === cause],
  ["skill", (row, name) => namesIn(row).includes(name)],
  ["kind", (row, kind) => row.kind === kind],
  ["change", (row, change) => row.change === change],
  ["expected", (row, name) => row.expected.includes(name)],
  ["victim", (row, name) => row.picks.some(([own, loaded, correct]) => !correct && own === name && loaded === (chosen("thief") ?? loaded))],
  ["thief", (row, name) => takers(row).includes(name)],
  ["right", (row, name) => row.picks.some(([own, , correct]) => correct && own === name)],
  ["mend", (row, name) => row.faults.some(([skill, fault]) => skill === name && fault === (chosen("fault") ?? fault))],
  ["fault", (row, part) => row.faults.some(([, fault]) => fault === part)],
  ["edit", (row, key) => stories.get(row.id)?.card.key === key],
  ["loss", (row, key) => stories.get(row.id)?.loss.key === key],
  ["score", (row, score) => stories.get(row.id)?.loss.score === score],
]);
const LIST_KEYS = [...FILTERS.keys(), "sort"];

/** The filters that have no control of their own, in words. */
const FILTER_WORDS = new Map([
  ["expected", (name) => ["expecting ", skillName(name)]],
  ["victim", (name) => ["meant for ", skillName(name)]],
  ["thief", (name) => ["went to ", skillName(name)]],
  ["right", (name) => ["right path to ", skillName(name)]],
  ["mend", (name) => ["to win by mending ", skillName(name)]],
  ["fault", (fault) => FAULTS.get(fault)?.toLowerCase()],
  ["edit", (key) => report.cards.find((card) => card.key === key)?.title],
  ["loss", (key) => [...stories.values()].find(({ loss }) => loss.key === key)?.loss.title],
  ["score", (score) => `on ${score}`],
]);

class CaseList {
  constructor() {
    this.all = worstFirst(cases);
    const tokens = report.totals.input_tokens > 0
      && { ...numeric("Tokens", (row) => row.tokens || null), style: "number tokens" };
    this.table = caseTable([], 50, [...CASE_COLUMNS, tokens], "sort");
    this.search = searchBox("Search cases  ( / )", "q");
    const choice = (key, values, name = String) =>
      values.length > 0 && menu(capital(key), key, [["", `Any ${key}`], ...values.map((value) => [value, name(value)])]);
    const sorting = this.table.sortMenu("Worst first");
    sorting.classList.add("sorting");
    this.state = h("span.state", { role: "status" });
    const filters = h("div.filters", this.search,
      choice("status", STATUSES.filter((status) => report.totals[status])),
      choice("cause", report.causes),
      choice("skill", [...skills.keys()]),
      choice("kind", Object.keys(report.kinds)),
      choice("change", Object.keys(report.change_names).filter((change) => changeSizes.has(change)), changeName),
      sorting,
      regressions.length > 0 && checkbox("Only confirmed regressions", "change", "regression"),
      this.state);
    this.element = section("cases", "Cases", null, filters, this.table.element);
    watch(LIST_KEYS, () => this.filter());
  }

  filter() {
    const set = LIST_KEYS.filter((key) => view.params.has(key));
    let rows = this.all;
    for (const key of set.filter((key) => FILTERS.has(key))) {
      const value = key === "q" ? chosen(key).toLowerCase().split(/\s+/) : chosen(key);
      rows = rows.filter((row) => FILTERS.get(key)(row, value));
    }
    this.table.show(rows);
    fill(this.state,
      set.filter((key) => FILTER_WORDS.has(key)).map((key) => h("span.applied", FILTER_WORDS.get(key)(chosen(key)))),
      h("span.muted.shown", `${rows === this.all ? "" : `${number(rows.length)} of `}${count(cases.length, "case")}`),
      set.length > 0 && casesLink({}, "Clear"));
  }
}
