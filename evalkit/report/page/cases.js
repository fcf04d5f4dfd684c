// Lists of cases: failures by cause, special groups, the whole searchable list, and one case in full.

const queryText = (row, most) => (row.query.trim() ? h("bdi", clip(row.query, most)) : h("span.none", "empty query"));

function expectation({ expect, expected }) {
  if (expect.skills) return skillNames(expected);
  return expect.forbid ? [h("span.none", "not "), skillNames(expect.forbid)] : h("span.none", "any");
}

const CASE_COLUMN = {
  label: "Case", style: "case", value: (row) => row.id,
  cell: (row) => h("a", { href: caseHref(row.id) }, h("p.query", queryText(row, 200)),
    h("p.small", h("code", row.id), row.kind !== "normal" && ` · ${row.kind}`)),
};
const EXPECTED_COLUMN = { label: "Expected", style: "expected", value: (row) => row.expected[0], cell: expectation };
const CASE_COLUMNS = [
  CASE_COLUMN,
  {
    label: "Outcome", style: "outcome", value: (row) => `${row.status} ${row.outcome.cause ?? ""}`,
    cell: (row) => [chip(row.outcome.cause ?? row.status, TONES[row.status]),
      row.change && h("span", { class: `small ${TONES[row.change] ?? ""}` }, changeName(row.change))],
  },
  EXPECTED_COLUMN,
  {
    label: "Loaded", style: "loaded", value: (row) => row.loaded[0],
    cell: (row) => (row.outcome.error ? h("span.muted", DASH) : skillNames(row.loaded)),
  },
];

function caseTable(rows, size, columns = CASE_COLUMNS) {
  const table = new Table(columns, rows, size);
  table.element.classList.add("cases");
  return table;
}

function causesSection() {
  const groups = report.causes.map((cause) => [cause, cases.filter((row) => row.outcome.cause === cause)]);
  groups.sort((a, b) => b[1].length - a[1].length);
  if (report.totals.errored) groups.push(["errored, so not scored", cases.filter((row) => row.outcome.error)]);
  if (!groups.length) return null;
  const most = Math.max(...groups.map(([, rows]) => rows.length));
  const why = { label: "Why", style: "why", cell: (row) => clip(row.outcome.error ?? row.outcome.detail ?? "", 200) };
  const group = ([cause, rows]) => fold(
    [h("span.cause", capital(cause)), h("b.size", number(rows.length)), h("span.bar", h("i", { style: width(rows.length / most) }))],
    () => caseTable(rows, 10, [CASE_COLUMN, why]).element);
  return section("causes", "Failures by cause", null, h("div.card", groups.map(group)));
}

function forbidOnlySection() {
  const rows = cases.filter(isForbidOnly);
  if (!rows.length) return null;
  const rate = (label, key) => h("p.line", h("b", label), report.totals[key] == null ? "not measured" : joined(
    percent(report.totals[key]), report.totals.counts[key].map(number).join(" of "), `95% CI ${interval(report.totals, key)}`));
  const lead = "Loading nothing passes these, so a timid router looks good on them. Read the two rates together.";
  return section("forbid-only", "Forbid-only cases", lead, h("div.card",
    rate("Forbid-only", "forbid_only_correctness"), rate("Expecting a skill", "positive_correctness"),
    fold(count(rows.length, "forbid-only case"), () => caseTable(worstFirst(rows), 10).element)));
}

function luckySection() {
  const rows = cases.filter(isLucky);
  const lead = "The answer passed its checks, but by the wrong path. These count as failures.";
  return rows.length > 0 && section("lucky", "Lucky passes", lead, caseTable(rows, 10).element);
}

function worstFirst(rows) {
  const rank = (row) => (row.change === "regressed" ? 0 : { errored: 1, failed: 2, unchecked: 3, passed: 4 }[row.status]);
  return [...rows].sort((a, b) => rank(a) - rank(b));
}

// A case can be in several of these at once: one that the gate found unstable is also among the flips.
const changeSets = new Map([
  ...["regressed", "fixed", "still_failing", "new", "changed", "lost"]
    .map((key) => [key.replace("_", " "), new Set(report.diff?.[key])]),
  ["unstable", new Set(unstable.keys())],
]);
const namesIn = (row) => [...row.expected, ...row.loaded, ...(row.expect.forbid ?? [])];
const haystack = (row) => (row.text ??= [
  row.id, row.query, ...namesIn(row), row.outcome.detail, row.outcome.error, row.file, ...row.tags,
].join("\n").toLowerCase());

const FILTERS = new Map([
  ["q", (row, words) => words.every((word) => haystack(row).includes(word))],
  ["status", (row, status) => row.status === status],
  ["cause", (row, cause) => row.outcome.cause === cause],
  ["skill", (row, name) => namesIn(row).includes(name)],
  ["kind", (row, kind) => row.kind === kind],
  ["change", (row, change) => changeSets.get(change)?.has(row.id)],
  ["expected", (row, name) => row.expected.includes(name)],
  ["victim", (row, name, filters) => inPair(row, name, filters.get("thief") ?? "")],
]);

class CaseList {
  constructor() {
    this.all = worstFirst(cases);
    const tokens = report.totals.input_tokens > 0
      && { ...numeric("Tokens", (row) => row.tokens || null), style: "number tokens" };
    this.table = caseTable([], 50, [...CASE_COLUMNS, tokens]);
    this.controls = new Map([["q", searchBox("Search cases  ( / )", () => this.changed("q"))]]);
    this.menu("status", STATUSES.filter((status) => report.totals[status]));
    this.menu("cause", report.causes);
    this.menu("skill", [...skills.keys()]);
    this.menu("kind", Object.keys(report.kinds));
    this.menu("change", [...changeSets].filter(([, ids]) => ids.size).map(([change]) => change));
    this.state = h("span.state", { role: "status" });
    const filters = h("div.filters", [...this.controls.values()], this.state);
    this.element = section("cases", "Cases", null, filters, this.table.element);
    this.filter(new URLSearchParams());
  }

  menu(key, values) {
    if (!values.length) return;
    const options = [h("option", { value: "" }, `Any ${key}`), values.map((value) => h("option", { value }, key === "change" ? changeName(value) : value))];
    this.controls.set(key, h("select", { "aria-label": capital(key), onchange: () => this.changed(key) }, options));
  }

  changed(key) {
    const { value } = this.controls.get(key);
    if (value) this.filters.set(key, value);
    else this.filters.delete(key);
    this.filter(this.filters);
    history.replaceState(null, "", casesHref(this.filters));
  }

  filter(filters) {
    this.filters = filters;
    for (const [key, control] of this.controls) {
      // Writing to the box, even the same text, would break off an input method's composition.
      if (control.value !== (filters.get(key) ?? "")) control.value = filters.get(key) ?? "";
    }
    let rows = this.all;
    for (const [key, text] of filters) {
      const value = key === "q" ? text.toLowerCase().split(/\s+/) : text;
      if (FILTERS.has(key)) rows = rows.filter((row) => FILTERS.get(key)(row, value, filters));
    }
    this.table.show(rows);
    const filtered = String(filters) !== "";
    fill(this.state,
      filters.has("victim") && h("span", skillName(filters.get("victim")), " → ", skillName(filters.get("thief"))),
      filters.has("expected") && h("span", "expecting ", skillName(filters.get("expected"))),
      h("span.muted", `${filtered ? `${number(rows.length)} of ` : ""}${count(cases.length, "case")}`),
      filtered && casesLink({}, "Clear"));
  }
}

function caseInFull(row) {
  const { line, print, given } = detailOf(row);
  const [repeat, context, attachments, inferred] = given ?? [null, {}, [], false];
  const { skills: _, forbid, allow, ordered, ...checks } = row.expect;
  const fact = (label, value) => value && [h("dt", label), h("dd", value)];
  const json = (value) => Object.keys(value).length > 0 && longText(JSON.stringify(value));
  const held = (good, yes, no) => good != null && (good ? chip(yes, "good") : chip(no, "bad"));
  const { path, completion, misuse, error } = row.outcome;
  return [
    h("dl.words",
      fact("query", row.query.trim() ? longText(row.query) : queryText(row)),
      fact("filled with", repeat && `“${clip(repeat.text, 200)}” to ${count(repeat.size, "character")}`),
      fact("fields", json(context)),
      attachments.map(([name, ref]) => fact("attachment", [h("code", name), longText(storedText(ref))])),
      fact("expected", [expectation(row), ordered && ", in this order", inferred && " (inferred from the case's file)"]),
      fact("allowed", allow && skillNames(allow)),
      fact("forbidden", row.expect.skills && forbid && skillNames(forbid)),
      fact("checks", json(checks)),
      fact("loaded", !error && skillNames(row.loaded)),
      fact("scores", (path ?? completion ?? misuse) != null && [
        held(path, "right path", "wrong path"), held(completion, "task done", "task not done"),
        held(misuse == null ? null : !misuse, "no misuse", "misuse"), isLucky(row) && chip("lucky pass", "warn")]),
      fact("change", joined(changeName(row.change), unstable.get(row.id))),
      fact("source", h("span.muted", joined(row.file && (line ? `${row.file}:${line}` : row.file), row.kind,
        row.tags.join(", "), print && `fingerprint ${print}`)))),
    tracePanes(row, true),
  ];
}
