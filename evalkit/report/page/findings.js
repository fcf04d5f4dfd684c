// What changed since the baseline: regressions and their blame, advice, and the plain diff.

const CONTEXT = 160;

function wordDiff({ name, pieces }) {
  const box = h("dd", { class: name === "body" ? "body" : null });
  let mark = null;
  pieces.forEach(([change, text, guilty], at) => {
    if (name === "body" && change === "same" && !guilty && text.length > 3 * CONTEXT) {
      text = `${at ? text.slice(0, CONTEXT) : ""} … ${at < pieces.length - 1 ? text.slice(-CONTEXT) : ""}`;
    }
    mark = guilty ? mark ?? box.appendChild(h("mark")) : null;
    const tag = change === "removed" ? "del" : pieces[at - 1]?.[0] === "removed" ? "ins.instead" : "ins";
    (mark ?? box).append(change === "same" ? text : h(tag, text));
  });
  return [h("dt", name), box];
}

const blamesShown = new Set();

function blameBox(at) {
  const blame = report.blames[at];
  const place = blame.file && h("code.muted", blame.line ? `${blame.file}:${blame.line}` : blame.file);
  const what = blame.action
    ? [`The marked text was ${blame.action} in `, blame.change === "added" && "the new skill ", skillName(blame.skill)]
    : [skillName(blame.skill), ` was ${blame.change}`];
  const marked = blame.fields.some((field) => field.pieces.some(([, , guilty]) => guilty));
  const words = () =>
    h("dl.words", blame.fields.map(wordDiff), blame.text && !marked && [h("dt", "sentence"), h("dd", h("mark", blame.text))]);
  if (blamesShown.has(at)) return fold(h("span", "The same edit to ", skillName(blame.skill), " as above"), words);
  blamesShown.add(at);
  return h("div.blame", h("p", h("span", what, blame.accepted && ", before the last accept"), place), words());
}

function regressedCase([id, evidence, note, undone], open) {
  const row = caseById.get(id);
  const proof = undone.filter(([, total]) => total).map(([hits, total]) => `passed ${hits} of ${total} with the edit undone`);
  const summary = h("div",
    h("p.query", queryText(row, 240), h("a.id", { href: caseHref(id) }, id)),
    h("p.muted", `${capital([evidence, ...proof].join("; "))}.`),
    note && h("p.note", note));
  return fold(summary, () => tracePanes(row), open);
}

function findingGroup(group, tone, open) {
  return h(`article.card.finding.${tone}`, h("h3", group.title, chip(group.score)), group.blamed.map(blameBox),
    some(group.cases, 5, (found, at) => regressedCase(found, open && !at)));
}

function regressionsSection() {
  if (!report.regressions.length) return null;
  const groups = some(report.regressions, 10, (group, at) => findingGroup(group, "bad", !at));
  return section("regressions", "Regressions", null, groups);
}

function waivedSection() {
  if (!report.waived.length) return null;
  return section("waived", "Let through with a reason", null, some(report.waived, 5, (group) => findingGroup(group, "plain", false)));
}

function gainsSection() {
  if (!report.gains.length) return null;
  const evidence = new Map(report.gains.map((gain) => [gain.case, gain.evidence]));
  const columns = [CASE_COLUMN, EXPECTED_COLUMN, { label: "Evidence", cell: (row) => evidence.get(row.id) }];
  return section("gains", "Confirmed gains", null, caseTable([...evidence.keys()].map((id) => caseById.get(id)), 10, columns).element);
}

function adviceSection() {
  if (!report.advice.length) return null;
  const lead = "These are not failures. They flipped under a proxy router, as some do after most harmless edits.";
  return section("advice", "Advice", lead, some(report.advice, 5, (group) => findingGroup(group, "plain", false)));
}

function diffSection() {
  const { diff, baseline, edits } = report;
  if (!diff) return null;
  const tally = (key) => {
    const [size, label] = [diff[key].length, key.replace("_", " ")];
    const content = [h("b", number(size)), changeName(label)];
    if (!size) return key !== "lost" && h("span.muted", content);
    const href = key === "removed" ? null : casesHref({ change: label });
    return h(href ? "a" : "span", { href, class: TONES[key] }, content);
  };
  const tokens = diff.token_change != null && h("span", h("b", delta(diff.token_change, "%", 0) ?? "0%"),
    `tokens: ${number(diff.tokens_before)} to ${number(diff.tokens_after)}`);
  const edit = ({ skill, change, fields }) => {
    const summary = [skillName(skill), chip(change), h("span.muted", fields.map((field) => field.name).join(", "))];
    return fields.length ? fold(summary, () => h("dl.words", fields.map(wordDiff))) : h("p.line", summary);
  };
  const lead = `Case by case against the baseline of ${baseline.date}. ` + (report.gated
    ? "A newly failing case fails the gate only if it is listed under Regressions."
    : "The gate has not judged the differences: evalkit check tells a regression from noise.");
  const removed = () => some(diff.removed, 50, (id) => h("p", h("code", id)));
  return section("diff", "Diff with the baseline", lead, h("div.card",
    h("div.tallies", ["regressed", "fixed", "still_failing", "new", "changed", "removed", "lost"].map(tally), tokens),
    some(edits, 10, edit),
    diff.removed.length > 0 && fold(count(diff.removed.length, "removed case"), removed)));
}

function unstableSection() {
  const rows = [...unstable.keys()].map((id) => caseById.get(id)).filter(Boolean);
  if (!rows.length) return null;
  const evidence = { label: "Evidence", cell: (row) => unstable.get(row.id) };
  const lead = "More trials did not settle these cases either way. They do not fail the gate.";
  return section("unstable", "Unstable", lead, caseTable(rows, 10, [CASE_COLUMN, EXPECTED_COLUMN, evidence]).element);
}
