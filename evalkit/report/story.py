"""Sentences about a run that the terminal, Markdown, JUnit and pytest all use."""

from collections.abc import Iterable

from evalkit._util.errors import place
from evalkit._util.text import count, dollars, listed, one_line, percent
from evalkit.report.document import Document

SCORE_NAMES = {"path_correctness": "path", "task_completion": "completion", "misuse_rate": "misuse"}


def agent(result: Document) -> str:
    if result["proxy"]:
        return f"{result['router']}, a proxy for a model's choice"
    return f"{result['router']} on {result['model']}" if result["model"] else str(result["router"])


def grouped(regressions: Iterable[Document]) -> list[list[Document]]:
    """Regressions that tell one story, the largest group first."""
    groups: dict[object, list[Document]] = {}
    for found in regressions:
        blamed = tuple((blame["skill"], blame["text"]) for blame in found["blame"])
        kind = found["basis"] if found["basis"] in ("new", "model") else ""
        groups.setdefault((found["skill"], found["thief"], found["score"], blamed, kind), []).append(found)
    return sorted(groups.values(), key=len, reverse=True)


def loss(group: list[Document]) -> str:
    first, cases = group[0], count(len(group), "case")
    skill, thief = first["skill"], first["thief"]
    if first["basis"] == "new":
        return f"{count(len(group), 'new or changed case')}{f' of {skill}' if skill else ''} failing"
    lead = "On the new model, " if first["basis"] == "model" else ""
    if first["score"] == "completion":
        return f"{lead}{skill or 'the agent'} no longer completes {cases}"
    if skill and first["score"] == "path":
        return f"{lead}{skill} lost {cases}" + (f" to {thief}" if thief else "")
    return f"{lead}{thief} took {cases} not meant for it" if thief else f"{lead}{cases} broke"


def cause(blame: Document) -> str:
    where = f" ({place(blame['file'], blame['line'])})" if blame["file"] else ""
    if not blame["text"]:
        part = f"the {blame['field']} of " if blame["field"] else ""
        return f"{part}{blame['skill']} was {blame['change']}{where}"
    was = f', was "{blame["before"]}"' if blame["before"] else ""
    return f'{blame["action"]} in the {blame["field"]} of {blame["skill"]}{where}: "{blame["text"]}"{was}'


def explanation(found: Document) -> list[str]:
    lines = [f"cause: {cause(blame)}" for blame in found["blame"]]
    return [*lines, *([found["note"]] if found["note"] else [])]


def expectation(case: Document) -> str:
    parts = [] if case["expected"] is None else [", ".join(case["expected"]) or "no skill"]
    return "; ".join([*parts, *([f"not {', '.join(case['forbid'])}"] if case["forbid"] else [])]) or "any skill"


def failure(case: Document, found: Document | None = None) -> list[str]:
    """Why one case did not pass, a fact to a line."""
    lines = [f"query:    {one_line(case['query'], 300) or '(empty)'}", f"expected: {one_line(expectation(case))}"]
    if case["error"]:
        return [*lines, f"error:    {one_line(case['error'])}"]
    lines.append(f"loaded:   {one_line(', '.join(found['loaded'] if found else case['loaded'])) or 'nothing'}")
    if case["cause"]:
        lines.append(f"cause:    {case['cause']}: {one_line(case['detail'])}")
    if found:
        lines.append(f"evidence: {found['evidence']}")
        lines += [f"blame:    {one_line(line.removeprefix('cause: '))}" for line in explanation(found)]
    return lines


def scores(result: Document) -> list[tuple[str, str]]:
    """The overall scores as (name, text), with any change since the baseline."""
    totals, before = result["totals"], result["baseline"] and result["baseline"]["totals"]
    rows = []
    for key in SCORE_NAMES:
        text = "not measured"
        if totals[key] is not None:
            (hits, total), (low, high) = totals["counts"][key], totals["intervals"][key]
            text = f"{percent(totals[key])} ({hits:,} of {total:,}; 95% interval {percent(low)} to {percent(high)})"
        was = f", was {percent(before[key])}" if before and before[key] != totals[key] else ""
        rows.append((key.replace("_", " "), text + was))
    for key in ("argument_accuracy", "output_compliance"):
        if totals[key] is not None:
            rows.append(
                (key.replace("_", " "), "{} ({:,} of {:,})".format(percent(totals[key]), *totals["counts"][key]))
            )
    if tokens := totals["input_tokens"] + totals["output_tokens"]:
        text = f"{tokens:,}{' (estimated)' if totals['tokens_estimated'] else ''}, cost {dollars(totals['cost_usd'])}"
        if result["diff"] and (change := result["diff"]["token_change"]) is not None:
            text += f", {change:+.1%} against the baseline"
        rows.append(("tokens", text))
    if judge := result["judge"]:
        rows.append(
            ("judge", f"{judge['input_tokens'] + judge['output_tokens']:,} tokens, cost {dollars(judge['cost_usd'])}")
        )
    return rows


def changes(result: Document) -> str:
    diff = result["diff"]
    names = {"regressed": "newly failing", "still_failing": "still failing"}
    keys = ("regressed", "fixed", "still_failing", "new", "changed", "removed")
    parts = [f"{len(diff[key]):,} {names.get(key, key)}" for key in keys if diff[key]]
    return f"Since the baseline of {result['baseline']['date']}: {', '.join(parts) or 'no measured case changed'}."


def unstable(result: Document) -> str:
    cases = list(result["unstable"])
    return f"{count(len(cases), 'unstable case')}, not failing the gate: {listed(cases)}."
