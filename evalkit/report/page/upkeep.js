// What to fix, merge or retire.

const FAULTS = new Map([
  ["missed", "Nothing loaded"], ["lost", "Lost to another"], ["took", "Took another's"], ["task", "Task failed"],
]);

function fixTable(rows) {
  const faults = [...FAULTS].filter(([fault]) => rows.some((row) => row[fault]));
  const bar = (row) => h("span.stack", { style: width(row.cases / rows[0].cases) },
    faults.map(([fault, label]) => h(`i.${fault}`, { style: width(row[fault] / row.cases), title: label })));
  const table = new Table([
    { label: "Fix", style: "name", value: (row) => row.skill, cell: (row) => skillName(row.skill) },
    { ...casesColumn((row) => ({ mend: row.skill })), label: "Cases to win" },
    { label: "", style: "wide", cell: bar },
    ...faults.map(([fault, label]) =>
      ({ ...numeric(label, (row) => row[fault]), cell: (row) => countLink(row[fault], { mend: row.skill, fault }) })),
  ], rows, 10);
  table.heads.slice(3).forEach((head, at) => head.prepend(h(`i.swatch.${faults[at][0]}`)));
  return table.element;
}

function mergeTable(rows) {
  const way = (label, from) => ({
    ...numeric(label, (row) => row.lost[from]),
    cell: (row) => [
      countLink(row.lost[from], { victim: row.skills[from], thief: row.skills[1 - from], mend: row.skills[1 - from] }),
      h("span.muted", ` of ${number(row.cases[from])}`)],
  });
  return new Table([
    { label: "Merge, or tell apart", cell: (row) => [skillName(row.skills[0]), h("span.muted", " and "), skillName(row.skills[1])] },
    way("First lost to second", 0),
    way("Second lost to first", 1),
  ], rows, 5).element;
}

function retireTable(rows) {
  const why = (row) => (row.cases
    ? h("span.muted", countLink(row.cases, { expected: row.skill }, row.cases > 1 ? "cases expect it" : "case expects it"),
      ": mend it, or what takes them")
    : h("span.muted", "No case asks for it: write one, or retire it"));
  return new Table([
    { label: "Never loaded", style: "name", value: (row) => row.skill, cell: (row) => skillName(row.skill) },
    numeric("Tokens in every prompt", (row) => row.catalogue_tokens, (tokens) => `≈${number(tokens)}`),
    { label: "What to do", style: "advice", value: (row) => row.cases, cell: why },
  ], rows, 5).element;
}

function upkeepSection() {
  const { fix, merge, retire } = report.upkeep;
  if (!fix.length && !merge.length && !retire.length) return null;
  const lead = "Skills by the failing cases that mending them could win back. A stolen case counts for both skills, "
    + "and an unstable one for neither.";
  return section("upkeep", "Fix, merge or retire", fix.length > 0 && lead,
    fix.length > 0 && fixTable(fix), merge.length > 0 && mergeTable(merge), retire.length > 0 && retireTable(retire));
}
