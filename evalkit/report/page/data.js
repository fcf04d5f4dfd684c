// Reading the blocks that payload.py wrote. Whatever is keyed by a user's name goes in a Map.

const blocks = new Map();

function block(id) {
  if (!blocks.has(id)) blocks.set(id, JSON.parse(document.getElementById(`data-${id}`).textContent));
  return blocks.get(id);
}

const mapOf = (object) => new Map(Object.entries(object ?? {}));
const STATUSES = ["passed", "failed", "errored", "unchecked"];

function statusOf(outcome) {
  if (outcome.error || outcome.cause) return outcome.error ? "errored" : "failed";
  return outcome.unchecked || (outcome.path ?? outcome.completion) == null ? "unchecked" : "passed";
}

const report = block("summary");
const skills = mapOf(report.skills);
const baselineSkills = mapOf(report.baseline?.skills);
const unstable = mapOf(report.unstable);

const cases = block("rows").map(([id, kind, query, expect, outcome, change, tokens, file, tags], at) => ({
  id, kind, expect, outcome, change, tokens, file, tags, at,
  query: query ?? "",
  status: statusOf(outcome),
  expected: expect.skills ?? [],
  loaded: outcome.loaded ?? [],
}));
const caseById = new Map(cases.map((row) => [row.id, row]));

function detailOf(row) {
  const size = report.cases_per_block;
  return block(`details-${Math.floor(row.at / size)}`)[row.at % size];
}

const storedText = (ref) => block("texts")[ref];
const isLucky = (row) => row.outcome.completion === true && row.outcome.path === false;
const isForbidOnly = (row) => !row.expect.skills && Boolean(row.expect.forbid);
// Only the gate may call a case a regression, so the plain diff uses a milder word.
const changeName = (change) => (change === "regressed" ? "newly failing" : change === "lost" ? "no longer measured" : change);
const TONES = { passed: "good", failed: "bad", errored: "warn", regressed: "bad", fixed: "good", unstable: "warn" };
