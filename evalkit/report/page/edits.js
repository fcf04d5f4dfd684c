// One card for each edit that did something: the sentence at fault, what it cost, and the edit in full.

const CONTEXT = 160;
const KIND_NOTES = { waived: "let through", advice: "advice: fails nothing", effect: "fails nothing" };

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

function blameBox(blame, fails) {
  const what = blame.action
    ? [`${capital(blame.action)} in the ${blame.field} of `, blame.change === "added" && "the new skill ", skillName(blame.skill)]
    : [blame.field && `The ${blame.field} of `, skillName(blame.skill), ` was ${blame.change}`];
  return h(`div.blame.${fails ? "bad" : "plain"}`,
    h("p", h("span", what, blame.accepted && ", before the last accept"),
      blame.file && h("code", blame.line ? `${blame.file}:${blame.line}` : blame.file)),
    blame.text && h("blockquote", h(blame.action === "removed" ? "s" : "bdi", blame.text)),
    blame.before && h("p", h("span", "It was: ", h("bdi", blame.before))));
}

function lossBox(loss) {
  const fails = loss.kind === "regression";
  const atFirst = fails ? 3 : 1;
  const caseLine = ({ id, evidence }) => h("a.entry", { href: caseHref(id) },
    h("span.query", queryText(caseById.get(id), 200)), h("span.small", h("code", id), ` · ${evidence}`));
  return h("div.loss",
    h("p.title", h("b", loss.title), !fails && chip(KIND_NOTES[loss.kind]),
      loss.cases.length > atFirst + 1 && countLink(loss.cases.length, { loss: loss.key }, "cases in a list")),
    loss.remarks.map((remark) => h("p.muted", remark)),
    some(loss.cases, 10, caseLine, atFirst));
}

function moveBox(move) {
  const way = [" from ", skillName(move.from), " to ", skillName(move.to)];
  return h("div.loss.move",
    h("p.title", h("b", { class: move.kind === "regression" ? "bad" : null },
      `This edit moves ${move.queries.length > 1 ? "these queries" : "this query"}`, way),
    move.kind !== "regression" && chip(KIND_NOTES[move.kind])),
    move.remarks.map((remark) => h("p.muted", remark)),
    some(move.queries, 20, (query) => h("p.entry", h("bdi", query)), 4));
}

const causeFails = (cause) => [...cause.losses, ...cause.moves].some(({ kind }) => kind === "regression");

function causeBox(cause) {
  const effects = [...cause.losses.map((loss) => [loss, lossBox]), ...cause.moves.map((move) => [move, moveBox])];
  effects.sort(([a], [b]) => (b.kind === "regression") - (a.kind === "regression"));
  return h("div.cause-of",
    cause.blames.map((blame) => blameBox(blame, causeFails(cause))),
    cause.note && h("p.note", cause.note),
    some(effects, 20, ([effect, draw]) => draw(effect), 4));
}

function editCard(card, at) {
  const failing = card.causes.flatMap((cause) => cause.losses).filter((loss) => loss.kind === "regression");
  const victims = failing.flatMap((loss) => loss.cases).map(({ id }) => caseById.get(id));
  const example = victims.find((row) => detailOf(row).before?.status === "passed") ?? victims[0];
  const size = victims.length;
  const diffs = card.diffs.filter(({ fields }) => fields.length).map(({ skill, fields }) =>
    fold(h("span", "The whole edit to ", skillName(skill)), () => h("dl.words", fields.map(wordDiff)), at === 0));
  return h(`article.card.edit.${card.fails ? "bad" : "plain"}`,
    h("header", h("h2", card.title), countLink(size, { edit: card.key, change: "regression" }, changeName("regression", size), "bad")),
    some(card.causes, 3, causeBox),
    card.notices.map(({ level, text }) => h("p.note", level === "fail" && [chip("fails the gate", "bad"), " "], prose(text))),
    card.causes.some((cause) => cause.moves.length)
      && h("p.line.keep", h("span.muted", "A model wrote these queries. To keep them as cases:"), command(report.probes.keep)),
    diffs,
    example && fold(h("span", "Before and now: ", h("code", example.id)), () => traces(example), at === 0));
}

function editsSection() {
  return report.cards.length > 0 && h("section", { id: "edits", "aria-label": "What each edit did" }, some(report.cards, 8, editCard));
}
