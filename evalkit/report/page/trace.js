// Traces side by side, step against step. Every field of an event is drawn, so a new type of event needs no code here.

const SHORT_TEXT = 400;
const DEPTHS = new Map([["pick", "first pick only"], ["ranked", "ranked"]]);

function longText(text, folded = text.length > SHORT_TEXT) {
  if (!folded) return h("pre", text);
  const summary = [h("span.peek", clip(text, 90)), h("span.muted", count(text.length, "character"))];
  return fold(summary, () => h("pre", text));
}

function eventData({ type, data }) {
  if (data == null) return null;
  if (type === "ranking") return ranking(data);
  if (type === "offer" && Array.isArray(data)) return h("p.muted", `tools: ${data.join(", ")}`);
  if (type === "reply" && Array.isArray(data)) return data.map((call) => longText(`${call.name} ${call.arguments}`));
  const line = typeof data === "string" ? data : JSON.stringify(data);
  return longText(line.length > 80 && line !== data ? JSON.stringify(data, null, 2) : line);
}

function ranking(scores) {
  if (!scores.length) return h("p.muted", "No skill matched.");
  const best = Math.max(...scores.map(([, score]) => score));
  const bar = (score) => h("span.bar", h("i", { style: width(best > 0 ? Math.max(0, score) / best : 0) }));
  return h("div.ranking", scores.map(([name, score]) => [skillName(name), bar(score), h("span.muted", String(score))]));
}

function usageText(usage) {
  const cached = usage.cached ? ` (${number(usage.cached)} cached)` : "";
  const mark = usage.estimated ? "≈" : "";
  return `${mark}${number(usage.input ?? 0)} in${cached}, ${mark}${number(usage.output ?? 0)} out`;
}

function step(event) {
  const text = event.ref ? storedText(event.ref) : event.text;
  const failed = event.ok === false || ["invalid", "denied"].includes(event.type);
  const facts = joined(
    event.type !== "user" && event.actor && `by ${event.actor}`,
    event.parent && `asked for by ${event.parent}`,
    event.skill,
    event.usage && usageText(event.usage),
    event.seconds && seconds(event.seconds),
  );
  const head = h("p", event.name && h("bdi.skill", event.name), event.ok === false && chip("not ok", "warn"),
    facts && h("span.muted", facts));
  const shown = text && longText(text, event.type === "offer" && text.length > 90 ? true : undefined);
  // A tool's arguments come before its result, and any other data describes the text above it.
  const content = event.type === "tool" ? [eventData(event), shown] : [shown, eventData(event)];
  return h(failed ? "div.step.failed" : "div.step", h("span.type", event.type), h("div", head.firstChild && head, content));
}

/** Rows with a place for each trace. Steps of the same turn and type share a row, and every trace keeps its order. */
function aligned(traces) {
  const rows = [];
  traces.forEach((events, side) => {
    let from = 0;
    for (const event of events) {
      const turn = event.turn ?? 0;
      while (from < rows.length && rows[from].turn < turn) from += 1;
      let at = rows.findIndex((row, place) => place >= from && row.turn === turn && row.type === event.type);
      if (at < 0) rows.splice((at = from), 0, { turn, type: event.type, events: traces.map(() => null) });
      rows[at].events[side] = event;
      from = at + 1;
    }
  });
  return rows;
}

/** Wording always varies, so only what was done counts as a difference. */
function differs({ type, events }) {
  if (!["load", "tool", "denied", "arguments", "invalid", "output"].includes(type) || events.length < 2) return false;
  return new Set(events.map((event) => JSON.stringify(event && [event.name, event.ok]))).size > 1;
}

function traceHead([title, trial], confirmed) {
  const { trace } = trial;
  const facts = joined(
    trial.status === "unchecked" && "no check failed, but this router cannot make them all",
    DEPTHS.get(trace.depth),
    trace.trial && "a further trial",
    trial.passes && `passed ${trial.passes[0]} of ${trial.passes[1]} trials`,
    trial.reused && "reused from the baseline",
  );
  return h("div.side",
    h("p", h("b", title), chip(trial.cause || trial.status, statusTone(trial.status, confirmed)), h("span.muted", facts)),
    trial.why && h("p", trial.why),
    trial.reason && h("p", `Accepted because: ${trial.reason}`),
    !trace.events && h("p.muted", "No step was recorded."));
}

/** The baseline beside today. */
function traces(row) {
  const { before, upgraded, now } = detailOf(row);
  const today = { ...now, status: row.status, cause: row.cause, why: row.why };
  const sides = [["Baseline", before], ["New model, same skills", upgraded], ["This run", today]].filter(([, trial]) => trial);
  const rows = aligned(sides.map(([, trial]) => trial.trace.events ?? []));
  const draw = (line, at) => {
    // Every side was sent the same message, though a baseline does not keep it.
    const cells = line.type === "user" ? [line.events.findLast(Boolean)] : line.events;
    return [
      row.later.length > 0 && line.turn !== rows[at - 1]?.turn && h("p.turn", `Turn ${line.turn + 1}`),
      h(differs(line) ? "div.abreast.differs" : "div.abreast", cells.map((event) => (event ? step(event) : h("div.step")))),
    ];
  };
  const heads = sides.map((side) => traceHead(side, side[1] === today && isRegression(row)));
  return h("div.traces", h("div.abreast", heads), rows.map(draw));
}
