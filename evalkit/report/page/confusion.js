// Who took whose queries. A full matrix is unreadable past a few dozen skills, so this one holds the worst pairs.

const MATRIX_SIDE = 12;
const SHADES = 3;

const pairFilters = (pair) => ({ victim: pair.expected ?? "", thief: pair.loaded ?? "", ...pair.within });
const pairKey = (victim, thief) => JSON.stringify([victim ?? "", thief ?? ""]);

function matrix(pairs, right) {
  const [rows, columns] = [new Map(), new Set()];
  let shown = 0;
  for (const pair of pairs) {
    const fits = (names, name) => names.has(name) || names.size < MATRIX_SIDE;
    if (!fits(rows, pair.expected) || !fits(columns, pair.loaded)) continue;
    if (!rows.has(pair.expected)) rows.set(pair.expected, new Map());
    rows.get(pair.expected).set(pair.loaded, pair);
    columns.add(pair.loaded);
    shown += 1;
  }
  const label = (name) => h("div", { title: name }, skillName(name));
  const most = Math.max(SHADES, ...pairs.map((pair) => pair.steady));
  const cell = (pair) => {
    if (!pair) return h("td");
    const title = `${pair.expected ?? "no skill"} → ${pair.loaded ?? "no skill"}: ${count(pair.cases, "case")}`
      + (pair.regressed ? `, ${number(pair.regressed)} regressed` : "")
      + (pair.steady < pair.cases ? `, ${number(pair.cases - pair.steady)} unstable` : "");
    const link = (look, size, filters) =>
      h(`a.count.${look}`, { href: casesHref({ ...pairFilters(pair), ...filters }), title, "aria-label": title }, number(size));
    const shade = `level-${Math.ceil((SHADES * (pair.steady - pair.regressed)) / most)}`;
    return h("td", h("div.counts",
      pair.regressed > 0 && link("regressed", pair.regressed, { change: "regression" }),
      pair.regressed < pair.cases && link(shade, pair.cases)));
  };
  const head = h("tr", h("td.corner", "expected ↓", h("br"), "loaded →"),
    [...columns].map((name) => h("th", { scope: "col" }, label(name))), h("th.right", { scope: "col" }, h("div", "right path")));
  const body = [...rows].map(([name, cells]) => h("tr", h("th", { scope: "row" }, label(name)),
    [...columns].map((column) => cell(cells.get(column))), h("td.right", countLink(right.get(name), { right: name ?? "" }) ?? "0")));
  return [
    h("div.scroll", h("table.matrix", h("thead", head), h("tbody", body))),
    shown < pairs.length && h("p.line.muted", `${number(shown)} of ${count(pairs.length, "pair")}, worst first. The list has all.`),
  ];
}

function confusionSection() {
  const [regressed, noise] = ["regression", "unstable"].map((change) => {
    const sizes = tally(cases.filter((row) => row.change === change),
      (row) => row.picks.filter(([, , correct]) => !correct).map((pick) => pairKey(...pick)));
    return (pair) => sizes.get(pairKey(pair.expected, pair.loaded)) ?? 0;
  });
  const pairs = report.confusion.filter((pair) => !pair.correct)
    .map((pair) => ({ ...pair, regressed: regressed(pair), steady: pair.cases - noise(pair) }))
    .sort((a, b) => b.regressed - a.regressed || b.steady - a.steady);
  if (!pairs.length) return null;
  const confirmed = pairs.filter((pair) => pair.regressed)
    .map((pair) => ({ ...pair, cases: pair.regressed, steady: pair.regressed, within: { change: "regression" } }));
  const right = new Map();
  for (const pair of report.confusion) if (pair.correct) right.set(pair.expected, (right.get(pair.expected) ?? 0) + pair.cases);
  const picture = h("div.card");
  const name = (label, key) => ({ label, value: (pair) => pair[key], cell: (pair) => skillName(pair[key]) });
  const list = new Table([
    name("Expected", "expected"),
    name("Loaded", "loaded"),
    casesColumn(pairFilters),
    confirmed.length > 0 && {
      ...numeric("Regressed", (pair) => pair.regressed),
      cell: (pair) => countLink(pair.regressed, { ...pairFilters(pair), change: "regression" }, null, "bad"),
    },
  ], pairs, 10, "pairs-sort");
  watch(["pairs-find", "pairs-confirmed"], () => {
    const found = (chosen("pairs-confirmed") ? confirmed : pairs)
      .filter((pair) => [pair.expected, pair.loaded].some((name) => holds(name ?? "", chosen("pairs-find"))));
    fill(picture, found.length > 0 && matrix(found, right));
    list.show(found);
  });
  const controls = [
    pairs.length > list.size && searchBox("Focus on a skill", "pairs-find"),
    confirmed.length > 0 && checkbox("Only confirmed regressions", "pairs-confirmed"),
  ];
  const lead = "Each count opens its cases."
    + (confirmed.length ? " A red one counts confirmed regressions." : "")
    + (pairs.some((pair) => pair.steady < pair.cases) ? " Unstable cases add no shade." : "");
  return section("confusion", "Who took whose queries", lead,
    controls.some(Boolean) && h("div.filters", controls), h("div.pair", picture, list.element));
}
