// The scores: overall, across a model upgrade, per skill, per kind of case, and where the tokens go.

const RATES = [
  { key: "path_correctness", label: "Path correctness", short: "Path", score: "path" },
  { key: "task_completion", label: "Task completion", short: "Completion", score: "completion" },
  { key: "misuse_rate", label: "Misuse rate", short: "Misuse", score: "misuse" },
];
const FURTHER_RATES = [{ key: "argument_accuracy", short: "Arguments" }, { key: "output_compliance", short: "Output" }];
const TOKEN_PARTS = [["catalogue", "catalogue_tokens"], ["body", "body_tokens"], ["rest", "other_tokens"]];

const skillRows = [...skills].map(([name, row]) => ({ ...row, name, before: baselineSkills.get(name) }));
const anySkill = (key) => skillRows.some((row) => row[key] != null);
const SKILL_COLUMN = {
  label: "Skill", style: "name", value: (row) => row.name,
  cell: (row) => (row.cases ? casesLink({ expected: row.name }, skillName(row.name)) : skillName(row.name)),
};
const numeric = (label, value, format = number, group) =>
  ({ label, group, value, style: "number", cell: (row) => format(value(row)) });
const TOKENS_COLUMN = {
  ...numeric("Tokens a case", (row) => row.tokens_per_case),
  cell: (row) => [h("p", estimated(row, row.tokens_per_case)), h("p.small", metered(row))],
};
const casesColumn = (filtersOf) =>
  ({ ...numeric("Cases", (row) => row.cases), cell: (row) => countLink(row.cases, filtersOf(row)) ?? "0" });

/** A case that was refused for its length, or errored, may have used no token. */
const metered = (row) => row.metered_cases > 0 && row.metered_cases < row.cases && `over ${count(row.metered_cases, "case")}`;

/** The interval as a band on a scale from 0 to 100%, with today's rate and the baseline's. */
function band(row, key, before) {
  const [low, high] = row.intervals[key];
  const at = (rate) => ({ left: `${rate * 100}%` });
  return h("span.band", { "aria-hidden": "true" }, h("i", { style: { ...at(low), ...width(high - low) } }),
    before != null && h("u", { style: at(before) }), h("b", { style: at(row[key]) }));
}

function scoreCards() {
  const { totals } = report;
  if (!totals.cases) return null;
  const broken = tally(regressions, (row) => stories.get(row.id).loss.score);
  // A stolen case is judged on its path and raises misuse too, so one loss speaks against every score's all-clear.
  const isClear = report.gated && !changeSizes.has("regression") && !changeSizes.has("waived");
  const before = report.baseline?.totals;
  const card = (label, ...content) => h("div.score", h("h2", label), content);
  const missing = (was) => [h("p.value.muted.absent", "not measured"), was && h("p.muted", `was ${was}`)];
  const rateCard = ({ key, label, score }) => {
    const was = before?.[key];
    if (totals[key] == null) return card(label, missing(was != null && percent(was)));
    return card(label,
      h("p.value", percent(totals[key]), delta(difference(totals[key], was), " pts")),
      band(totals, key, was),
      h("p.muted", `95% CI ${interval(totals, key)}`),
      h("p.muted", joined(totals.counts[key].map(number).join(" of "), was != null && was !== totals[key] && `was ${percent(was)}`)),
      h("p.confirmed", countLink(broken.get(score), { change: "regression", score }, "regressed", "bad")
        ?? (isClear && delta(difference(totals[key], was), "") && h("span.muted", "no loss confirmed"))));
  };
  const tokens = totals.tokens_per_case == null ? missing() : [
    h("p.value", estimated(totals, totals.tokens_per_case),
      delta(report.diff?.token_change, "%")),
    tokenBar(totals, 1),
    h("p.muted", joined(`${estimated(totals, totals.input_tokens + totals.output_tokens)} in all`, metered(totals),
      totals.cost_usd == null ? "price unknown" : dollars(totals.cost_usd))),
    Boolean(report.diff?.token_change) && h("p.muted", "the change is on cases in both runs"),
  ];
  const statuses = STATUSES.map((status) => countLink(totals[status], { status }, status));
  return h("div.card", { id: "scores" }, h("div.scores", RATES.map(rateCard), card("Tokens a case", tokens)),
    h("p.line.muted", count(totals.cases, "case"), statuses,
      totals.reused > 0 && h("span", `${number(totals.reused)} reused from the baseline`),
      totals.not_applicable > 0 && h("span", `${count(totals.not_applicable, "check")} that this router cannot make`),
      totals.loads_per_case != null && h("span", `${totals.loads_per_case.toFixed(2)} skills loaded a case`)));
}

function rateColumn({ key, short }) {
  const cell = (row) => {
    if (row[key] == null) return h("span.muted", { title: "not measured" }, DASH);
    return [
      h("p", h("b", percent(row[key])), delta(difference(row[key], row.before?.[key]), "")),
      h("p.small", row.counts[key].join("/"), h("span.interval", ` · ${interval(row, key)}`)),
    ];
  };
  return { label: short, style: "rate", value: (row) => row[key], cell };
}

function skillsSection() {
  if (!skillRows.length || !cases.length) return null;
  const [lost, gained] = ["regression", "gain"].map((change) =>
    tally(cases.filter((row) => row.change === change), (row) => row.expected));
  const took = tally(regressions, takers);
  const isConfirmed = (row) => [lost, took, gained].some((sizes) => sizes.has(row.name));
  const state = (row) => !row.hash ? "deleted" : !report.baseline ? "" : !row.before?.hash ? "new"
    : row.before.hash !== row.hash ? "edited" : "";
  const losses = (row) => lost.get(row.name) ?? 0;
  const rows = [...skillRows].sort((a, b) =>
    losses(b) - losses(a) || isConfirmed(b) - isConfirmed(a) || Boolean(state(b)) - Boolean(state(a))
    || (a.path_correctness ?? 2) - (b.path_correctness ?? 2));
  const table = new Table([
    { ...SKILL_COLUMN, cell: (row) => [SKILL_COLUMN.cell(row), state(row) && chip(state(row), "accent")] },
    rows.some(isConfirmed) && {
      label: "Confirmed", style: "rate", value: (row) => (gained.get(row.name) ?? 0) - losses(row),
      cell: (row) => [
        h("p", countLink(lost.get(row.name), { expected: row.name, change: "regression" }, "regressed", "bad")),
        h("p", countLink(took.get(row.name), { thief: row.name, change: "regression" }, "taken", "bad")),
        h("p", countLink(gained.get(row.name), { expected: row.name, change: "gain" }, "gained", "good"))],
    },
    casesColumn((row) => ({ expected: row.name })),
    ...[...RATES, ...FURTHER_RATES].map((rate) => anySkill(rate.key) && rateColumn(rate)),
    {
      ...numeric("Call rate", (row) => row.call_rate),
      cell: (row) => [h("p", percent(row.call_rate)), h("p.small", delta(difference(row.call_rate, row.before?.call_rate), ""))],
    },
    anySkill("tokens_per_case") && TOKENS_COLUMN,
    anySkill("cost_usd") && numeric("Cost", (row) => row.cost_usd, dollars),
    { label: "Version", value: (row) => row.version, cell: (row) => [h("p", row.version), h("p.small", h("code", row.hash))] },
  ], rows, 25, "skills-sort");
  watch(["skills-find", "skills-confirmed"], () => table.show(rows.filter((row) =>
    holds(row.name, chosen("skills-find")) && (isConfirmed(row) || !chosen("skills-confirmed")))));
  const controls = [
    rows.length > table.size && searchBox("Find a skill", "skills-find"),
    rows.some(isConfirmed) && checkbox("Only confirmed changes", "skills-confirmed"),
  ];
  const lead = "Over the cases that expect each skill. Intervals are at 95%."
    + (report.baseline ? " A grey change, in points since the baseline, may be noise." : "");
  return section("skills", "Skills", lead, controls.some(Boolean) && h("div.filters", controls), table.element);
}

function upgradeSection() {
  const { baseline, upgrade } = report;
  if (!upgrade) return null;
  const stages = [
    ["Old model", baseline], ["New model, same skills", upgrade], ["New model, today's skills", report],
  ].map(([label, stage]) => ({ ...stage.totals, label, model: stage.model ?? stage.router, skills: mapOf(stage.skills) }));
  stages.forEach((stage, at) => (stage.before = stages[at - 1]));
  const overall = new Table([
    { label: "All cases", style: "name", cell: (stage) => [h("p", h("b", stage.label)), h("p.small", stage.model)] },
    ...RATES.map((rate) => rateColumn(rate)),
    TOKENS_COLUMN,
    numeric("Cost", (stage) => stage.cost_usd, dollars),
  ].map((column) => ({ ...column, value: null })), stages);
  const of = (stage, row, key) => stage?.skills.get(row.name)?.[key];
  const rates = RATES.filter(({ key }) => stages.some((stage) => stage[key] != null));
  const columns = stages.flatMap((stage) => [
    ...rates.map(({ key, short }) => ({
      ...numeric(short, (row) => of(stage, row, key), percent, stage.label),
      cell: (row) => [h("p", percent(of(stage, row, key))),
        h("p.small", delta(difference(of(stage, row, key), of(stage.before, row, key)), ""))],
    })),
    numeric("Cost", (row) => of(stage, row, "cost_usd"), dollars, stage.label),
  ]);
  const fall = (row) => difference(...[1, 0].map((at) => of(stages[at], row, "path_correctness"))) ?? 0;
  const rows = [...skillRows].sort((a, b) => fall(a) - fall(b));
  const lead = "Each change is against the step before, so the model's effect shows apart from the effect of edits. "
    + "What the gate confirmed is in the cards above.";
  return section("upgrade", "Model upgrade", lead, overall.element, new Table([SKILL_COLUMN, ...columns], rows).element);
}

function kindsSection() {
  const kinds = Object.keys(report.kinds);
  if (kinds.length < 2) return null;
  const share = (counts) => (counts?.[1] ? counts[0] / counts[1] : null);
  const column = (kind) => {
    const cell = (row) => {
      const counts = row.kinds[kind];
      if (!counts) return h("span.muted", DASH);
      const [held, measured] = counts;
      if (held === measured) return h("span.heat.muted", `0 of ${number(measured)}`);
      return h(share(counts) >= 0.5 ? "span.heat.part" : "span.heat.poor",
        countLink(measured - held, { expected: row.name, kind, status: "failed" }), ` of ${number(measured)}`);
    };
    return { label: `${capital(kind)}: failed`, style: "centre", value: (row) => share(row.kinds[kind]), cell };
  };
  const rows = skillRows.filter((row) => row.cases).sort((a, b) => b.failed - a.failed);
  const overall = new Table([
    { label: "Kind", cell: ({ kind }) => casesLink({ kind }, capital(kind)) },
    casesColumn(({ kind }) => ({ kind })),
    ...RATES.map((rate) => report.totals[rate.key] != null && rateColumn(rate)),
    report.totals.tokens_per_case != null && TOKENS_COLUMN,
  ], kinds.map((kind) => ({ ...report.kinds[kind], kind })));
  const columns = kinds.filter((kind) => rows.some((row) => row.kinds[kind])).map(column);
  const bySkill = columns.length > 1 && new Table([SKILL_COLUMN, ...columns], rows, 10).element;
  return section("kinds", "Kinds of case", null, overall.element, bySkill);
}

function tokenBar(row, scale) {
  const total = row.input_tokens + row.output_tokens;
  return h("span.stack", { style: width(scale) }, TOKEN_PARTS.map(([part, key]) =>
    h(`i.${part}`, { style: width(row[key] / total), title: `${part}: ${number(row[key])}` })));
}

function tokensSection() {
  const { totals, spend, judge } = report;
  const total = totals.input_tokens + totals.output_tokens;
  if (!total && !spend.calls && !judge?.calls) return null;
  const spent = (label, of, ...more) => h("p.line", h("b", label), joined(count(of.calls, "model call"),
    `${number(of.input_tokens)} tokens in`, `${number(of.output_tokens)} out`,
    of.calls && (of.cost_usd == null ? "price unknown" : dollars(of.cost_usd)), ...more));
  const legend = TOKEN_PARTS.map(([part, key]) =>
    h("span", h(`i.${part}`), `${part} `, h("b", percent(totals[key] / total)), h("span.muted", ` ≈${number(totals[key])}`)));
  const overall = h("div.card",
    total > 0 && h("div.split", tokenBar(totals, 1), h("p.legend", legend)),
    totals.input_tokens > 0 && h("p.line", h("b", "Provider cache"),
      `${percent(totals.cached_tokens / totals.input_tokens)} of input tokens were reported as cached`),
    spent("Sent in this run", spend, spend.cache_hits && `${number(spend.cache_hits)} from the reply cache`),
    judge && spent("Judge", judge, judge.model));
  const rows = skillRows.filter((row) => row.tokens_per_case).sort((a, b) => b.tokens_per_case - a.tokens_per_case);
  const perCase = (row, key) => (row[key] / (row.input_tokens + row.output_tokens)) * row.tokens_per_case;
  const table = rows.length > 0 && new Table([
    SKILL_COLUMN,
    TOKENS_COLUMN,
    { label: "", style: "wide", cell: (row) => tokenBar(row, row.tokens_per_case / rows[0].tokens_per_case) },
    ...TOKEN_PARTS.map(([part, key]) => numeric(capital(part), (row) => perCase(row, key), (n) => (n ? `≈${number(n)}` : 0))),
  ], rows, 10).element;
  const lead = "≈ marks an estimate. The split is always estimated, from the size of each text in the prompt."
    + (totals.tokens_estimated ? " The server left some usage unreported, so the totals are estimates too." : "");
  return section("tokens", "Tokens", total > 0 && lead, overall, table);
}

function permissionsSection() {
  const rows = [...mapOf(report.permissions)]
    .map(([name, { unused, denied }]) => ({ name, unused: unused ?? [], denied: [...mapOf(denied)] }))
    .filter((row) => row.unused.length || row.denied.length);
  if (!rows.length) return null;
  return section("permissions", "Permissions", null, new Table([
    SKILL_COLUMN,
    { label: "Denied", cell: (row) => row.denied.map(([text, times]) => h("p", h("code", text), ` × ${number(times)}`)) },
    { label: "Granted but never used", cell: (row) => row.unused.map((text) => h("p", h("code", text))) },
  ], rows, 15).element);
}
