// One case in full: what the gate made of it, each check, and the traces.

const CAVEATS = {
  "still failing": "Not a regression: it fails in the baseline too.",
  unstable: "Not a regression: more trials did not bear the failure out.",
  advice: "Not a regression: a proxy's flips fail the gate only when there are many.",
  regressed: "Not a confirmed regression, so it may be noise.",
  fixed: "Not confirmed, so it may be noise.",
  new: "Not a regression: the baseline does not have it.",
  changed: "Not a confirmed regression. The case itself was edited.",
  unsettled: "Neither confirmed nor cleared.",
};

/** What the gate found, with the blame. */
function standing(row) {
  if (!row.change) return null;
  const story = stories.get(row.id);
  const evidence = story?.evidence ?? gains.get(row.id)?.evidence ?? unstable.get(row.id) ?? detailOf(row).gate;
  const caveat = report.gated ? CAVEATS[row.change] : "The gate has not judged this run.";
  return h(`div.standing.${changeTone(row.change)}`,
    h("p", h("b", capital(changeName(row.change))), evidence && h("span", ` · ${evidence}`)),
    caveat && h("p", caveat),
    story && [
      h("p", story.loss.title), story.loss.remarks.map((remark) => h("p", remark)),
      story.cause.blames.map((blame) => blameBox(blame, isRegression(row))),
      story.undone && h("p", story.undone), story.cause.note && h("p", story.cause.note),
      detailOf(row).before?.status === "failed"
        && h("p", "The one trial that the baseline keeps failed too. The verdict rests on the fresh trials."),
    ]);
}

function checksTable(row, checks) {
  const queries = [row.query, ...row.later];
  const verdict = (held) => (held == null ? chip("not shown") : held ? chip("held", "accent") : chip("failed", statusTone("failed", isRegression(row))));
  const line = ([, subject, expected, got, held]) => h(held === false ? "tr.failed" : "tr",
    h("td.verdict-of", held == null && !detailOf(row).now.reused ? chip("not made") : verdict(held)),
    h("td.subject", subject), h("td.wanted", expected), h("td.got", got));
  const turn = (query, at) => h("tbody",
    queries.length > 1 && h("tr.turn", h("td", { colspan: 4 }, h("b", `Turn ${at + 1} `), h("bdi", clip(query, 300)))),
    checks.filter(([own]) => own === at).map(line));
  return h("div.card", h("table.checks", h("thead", h("tr", ["", "Check", "Expected", "Got"].map((label) => h("th", label)))), queries.map(turn)));
}

function caseInFull(row) {
  const { line, print, given, allowed, checks } = detailOf(row);
  const [repeat, context, attachments, inferred] = given ?? [null, {}, [], false];
  const fact = (label, value) => value && [h("dt", label), h("dd", value)];
  return [
    standing(row),
    h("dl.words",
      fact("query", row.query.trim() ? longText(row.query) : queryText(row)),
      fact("filled with", repeat && `“${clip(repeat.text, 200)}” to ${count(repeat.size, "character")}`),
      fact("fields", Object.keys(context).length > 0 && longText(JSON.stringify(context))),
      attachments.map(([name, ref]) => fact("attachment", [h("code", name), longText(storedText(ref))])),
      fact("expected", [h("bdi.skill", row.wanted), inferred && " (inferred: no field of the case says so)"]),
      fact("allowed", allowed && skillNames(allowed)),
      fact("loaded", row.status !== "errored" && [skillNames(row.loaded), row.lucky && chip("lucky pass", "warn")]),
      fact("source", h("span.small", joined(row.file && (line ? `${row.file}:${line}` : row.file), row.kind,
        row.tags.join(", "), print && `fingerprint ${print}`)))),
    checks && checksTable(row, checks),
    traces(row),
  ];
}
