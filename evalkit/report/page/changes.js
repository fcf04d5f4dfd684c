// What changed since the baseline, with what the gate confirmed set apart from what may be noise.

function gainsSection() {
  if (!gains.size) return null;
  const columns = [CASE_COLUMN, EXPECTED_COLUMN, { label: "Evidence", cell: (row) => gains.get(row.id).evidence }];
  const lead = "Fresh trials on both libraries show that these pass more often now. Once accepted, the gain is guarded.";
  return section("gains", "Confirmed gains", lead, caseTable([...gains.keys()].map((id) => caseById.get(id)), 10, columns).element);
}

function changesCaveat() {
  if ([...changeSizes.keys()].every((change) => change === "still failing")) return "No case changed its outcome.";
  if (!report.gated) return "The gate has not judged these differences: `evalkit check` tells a regression from noise.";
  return `${report.proxy ? "" : "Some cases flip in any two runs. "}Only what the gate confirmed counts.`;
}

function changesSection() {
  const { diff, baseline, probes } = report;
  if (!diff) return null;
  const group = ([label, changes]) => {
    const links = changes.map((change) => {
      const size = changeSizes.get(change);
      return countLink(size, { change }, size && changeName(change, size), changeTone(change).replace("plain", ""));
    });
    return links.some(Boolean) && h("p.line", h("b", label), links);
  };
  const edit = ({ skill, change, fields }) => {
    const summary = [skillName(skill), chip(change), h("span.muted", fields.map((field) => field.name).join(", "))];
    return fields.length ? fold(summary, () => h("dl.words", fields.map(wordDiff)), report.edits.length === 1) : h("p.line", summary);
  };
  const removed = () => some(diff.removed, 50, (id) => h("p", h("code", id)));
  const card = h("div.card",
    report.change_groups.map(group),
    probes && h("p.line", h("b", "Probes"),
      h("span", `Of the ${number(probes.written)} that a model wrote, the old skills route ${number(probes.kept)} reliably.`,
        probes.kept > 0 && !probes.moves.length && " None was confirmed to move.")),
    report.edits.length > 0 && some(report.edits, 10, edit),
    diff.removed.length > 0 && fold(count(diff.removed.length, "removed case"), removed));
  const lead = cases.length > 0 && prose(`Against the baseline of ${baseline.date}. ${changesCaveat()}`);
  return card.hasChildNodes() && section("changes", "What changed", lead, card);
}
