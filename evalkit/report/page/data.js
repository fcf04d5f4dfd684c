// Reading the blocks that payload.py wrote. Whatever is keyed by a user's name goes in a Map.

const blocks = new Map();

function block(id) {
  if (!blocks.has(id)) blocks.set(id, JSON.parse(document.getElementById(`data-${id}`).textContent));
  return blocks.get(id);
}

const mapOf = (object) => new Map(Object.entries(object ?? {}));
const STATUSES = ["passed", "failed", "errored", "unchecked"];

const report = block("summary");
const skills = mapOf(report.skills);
const baselineSkills = mapOf(report.baseline?.skills);
const unstable = mapOf(report.unstable);
const gains = new Map(report.gains.map((gain) => [gain.case, gain]));

/** Each has the fields of `Row` in payload.py, which decides what a case is counted with. */
const cases = block("rows").map((values, at) => {
  const row = { at };
  report.row_fields.forEach((field, place) => (row[field] = values[place]));
  return row;
});
const caseById = new Map(cases.map((row) => [row.id, row]));

/** By case id: the card, the cause and the loss that tell of it. */
const stories = new Map();
report.cards.forEach((card, at) => {
  card.key = String(at + 1);
  card.causes.flatMap((cause) => cause.losses.map((loss) => [cause, loss])).forEach(([cause, loss], place) => {
    loss.key = `${card.key}.${place + 1}`;
    for (const found of loss.cases) stories.set(found.id, { card, cause, loss, ...found });
  });
});

function detailOf(row) {
  const size = report.cases_per_block;
  return block(`details-${Math.floor(row.at / size)}`)[row.at % size];
}

const storedText = (ref) => block("texts")[ref];
const isRegression = (row) => row.change === "regression";
const regressions = cases.filter(isRegression);
const changeSizes = tally(cases, (row) => row.change ?? []);
/** The skills that a case wrongly went to. "" stands for no skill. */
const takers = (row) => row.picks.filter(([, , correct]) => !correct).map(([, loaded]) => loaded);

/** `size` picks the singular or the plural. */
const changeName = (change, size = 1) => report.change_names[change][size === 1 ? 0 : 1];
/** Red and green are for what the gate confirmed. */
const changeTone = (change) => ({ regression: "bad", gain: "good", unsettled: "warn" })[change] ?? "plain";
const statusTone = (status, confirmed) =>
  ({ failed: confirmed ? "bad" : "warn", errored: "warn", passed: "accent" })[status] ?? "plain";

/** How many of the rows have each of the keys that `keysOf` gives. */
function tally(rows, keysOf) {
  const sizes = new Map();
  for (const key of rows.flatMap(keysOf)) sizes.set(key, (sizes.get(key) ?? 0) + 1);
  return sizes;
}
