"""The summary that a command prints."""

from collections.abc import Iterable, Iterator, Sequence

from evalkit._util.text import count, dollars, listed, one_line, percent
from evalkit.report import changes, story
from evalkit.report.report import Earlier, Report

_MOST_SKILLS = 20
_MOST_GROUPS = 8
_MOST_WARNINGS = 5
_MOST_TO_MEND = 5


def table(rows: Iterable[Sequence[object]], headers: Sequence[str] = (), left: int = 1) -> str:
    """The first `left` columns are aligned left, and the rest right."""
    from tabulate import tabulate

    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    align = ["left" if column < left else "right" for column in range(len(cells[0]))] if cells else None
    style = "simple" if headers else "plain"
    return tabulate(cells, [one_line(header) for header in headers], style, disable_numparse=True, colalign=align)


def summary(result: Report) -> str:
    """What a reader has seen on every run since the baseline is left to the page, so that what is printed gets read."""
    blocks = [
        _opening(result),
        _skills(result),
        _scores(result),
        _remarks(result),
        _upgrade(result),
        *([f"{heading}:", *map(_indented, outline)] for heading, outline in story.findings(result, _MOST_GROUPS)),
        _probes(result),
        _gains(result),
        _upkeep(result),
        _notices(result),
        [*filter(None, [result.could_see]), one_line(result.headline)],
    ]
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks)))


def _opening(result: Report) -> Iterator[str]:
    profile = "" if result.profile == "default" else f" Profile: {result.profile}."
    standing = sum(notice.standing for notice in result.notices)
    known = f" The report has {count(standing, 'standing note')}." if standing else ""
    yield one_line(f"Router: {story.agent(result)}.{profile}{known}")
    if (read := result.read) and not result.gated:
        cases = count(result.totals.cases, "case")
        line = f"Read {count(read.skills, 'skill')}, and ran {cases} from {count(read.files, 'file')}"
        if read.inferred_labels and not result.baseline:
            line += f" ({read.inferred_labels:,} with inferred labels)"
        if read.skipped_files or read.skipped_cases:
            amounts = {"file": read.skipped_files, "case": read.skipped_cases}
            skipped = " and ".join(count(amount, noun) for noun, amount in amounts.items() if amount)
            line += f". Skipped {skipped}: see `evalkit cases`"
        yield line + "."


def _skills(result: Report) -> Iterator[str]:
    """Under the gate, only those that it confirmed a change of."""
    skills, before = result.skills, result.baseline.skills if result.baseline else {}

    def cell(name: str, key: str) -> str:
        now, was = getattr(skills[name], key), getattr(before.get(name), key, None)
        points = 0 if now is None or was is None else round((now - was) * 100, 1)
        return percent(now) + (f" ({points:+g})" if points else "")

    def need(name: str) -> tuple[bool, float]:
        path = skills[name].path_correctness
        return "(" not in cell(name, "path_correctness"), 2 if path is None else path

    wanted = story.involved(result) if result.gated else list(skills)
    names = wanted if len(wanted) <= _MOST_SKILLS else sorted(wanted, key=need)[:_MOST_SKILLS]
    keys = [*(key for key in story.SCORE_NAMES if result.totals.rate(key) is not None), "call_rate"]
    headers = ["skill", "cases", *(story.SCORE_NAMES.get(key, "called") for key in keys)]
    rows = [[one_line(name, 50), skills[name].cases, *(cell(name, key) for key in keys)] for name in names]
    if result.totals.tokens_per_case:
        headers.append("tokens a case")
        for name, row in zip(names, rows, strict=True):
            row.append(f"{tokens:,.0f}" if (tokens := skills[name].tokens_per_case) else "-")
    if result.gated:
        headers.insert(1, "confirmed")
        for name, row in zip(names, rows, strict=True):
            row.insert(1, story.confirmed(result, name))
    if names and result.totals.cases > result.totals.errored:
        yield table(rows, headers, left=1 + result.gated)
        if len(wanted) > len(names):
            yield f"These {len(names)} changed or did worst. The report has all {len(skills):,}."


def _scores(result: Report) -> Iterator[str]:
    totals, before = result.totals, result.baseline.totals if result.baseline else None
    is_the_same = before and (before.counts, before.input_tokens) == (totals.counts, totals.input_tokens)
    if totals.cases and not (result.gated and is_the_same):
        yield table(story.scores(result), left=2)


def _remarks(result: Report) -> Iterator[str]:
    totals, spend = result.totals, result.spend
    if not result.baseline:
        yield from _how_to_read_the_scores(result)
    if totals.lucky_passes > (result.baseline.totals.lucky_passes if result.baseline else 0) and not result.gated:
        yield f"{count(totals.lucky_passes, 'case')} took a wrong path that no check of the task noticed."
    if spend.calls:
        line = f"Sent {count(spend.calls, 'call')}"
        if spend.input_tokens:
            cached = f", {percent(spend.cached_tokens / spend.input_tokens)} of input from the provider's cache"
            line += f" ({spend.input_tokens + spend.output_tokens:,} tokens, cost {dollars(spend.cost_usd)}"
            line += f"{cached if spend.cached_tokens else ''})"
        yield line + "."
    if spend.cache_hits:
        yield f"Cached replies: {spend.cache_hits:,}."
    yield from filter(None, [changes.sentence(result)])


def _how_to_read_the_scores(result: Report) -> Iterator[str]:
    totals = result.totals
    passed, forbidding = totals.counts["forbid_only_correctness"]
    if forbidding:
        yield f"Cases that only forbid a skill, which loading nothing would pass: {passed:,} of {forbidding:,} passed."
    if totals.first_pick_cases:
        yield f"{count(totals.first_pick_cases, 'case')} scored on the first pick; --full runs them to the end."
    if totals.not_applicable:
        yield f"{count(totals.not_applicable, 'check')} not applicable with this profile."


def _upgrade(result: Report) -> Iterator[str]:
    old, new = result.baseline, result.upgrade
    if not (old and new):
        return
    sides: list[Earlier | Report] = [old, new, result]
    rows = [
        [name, *(percent(getattr(side.skills.get(name), "path_correctness", None)) for side in sides)]
        for name in result.skills
    ]
    rows = [row for row in rows if len(set(row[1:])) > 1]
    rows += [
        [f"all: {label}", *(percent(side.totals.rate(key)) for side in sides)]
        for key, label in story.SCORE_NAMES.items()
    ]
    rows.append(["all: cost", *(dollars(side.totals.cost_usd) for side in sides)])
    was, now = (side.model or side.router for side in (old, new))
    yield table(rows, ["path, where it moved", f"{was} (baseline)", f"{now}, same skills", f"{now}, today's skills"])


def _indented(line: story.Line) -> str:
    return "  " * (line.depth + 1) + one_line(line.text, 600)


def _probes(result: Report) -> Iterator[str]:
    if result.probes and result.probes.moves:
        yield f"A model wrote these queries. `{one_line(result.probes.keep)}` adds them to your cases."


def _gains(result: Report) -> Iterator[str]:
    if lines := story.gains(result):
        yield "Confirmed gains:"
        yield from (f"  {one_line(line)}" for line in lines[:_MOST_GROUPS])
    if len(lines) > _MOST_GROUPS:
        yield f"  and {len(lines) - _MOST_GROUPS} more in the report"


def _upkeep(result: Report) -> Iterator[str]:
    """It is about the library and not about a change, so the gate leaves it to the page."""
    if result.gated:
        return
    fix, merge, retire = result.upkeep.fix, result.upkeep.merge, result.upkeep.retire
    if fix:
        rows = [[one_line(r.skill, 50), r.cases, r.missed, r.lost, r.took, r.task] for r in fix[:_MOST_TO_MEND]]
        yield table(rows, ["fix first", "cases to win", "missed", "lost", "took", "task"])
    if merge:
        pairs = ["{} and {} ({} and {})".format(*pair.skills, *pair.lost) for pair in merge]
        yield one_line(f"These take each other's queries: {listed(pairs)}.")
    if wanted := [row.skill for row in retire if row.cases]:
        yield one_line(f"Expected, but never loaded: {listed(wanted)}.")
    if idle := [row for row in retire if not row.cases]:
        tokens, names = sum(row.catalogue_tokens for row in idle), listed([row.skill for row in idle])
        yield one_line(f"Never expected or loaded, at about {tokens:,} tokens in every prompt: {names}.")


def _notices(result: Report) -> Iterator[str]:
    labels = {"fail": "Failed", "unmeasured": "Not measured", "warning": "Warning", "info": "Note"}
    fresh = [notice for notice in story.notices(result) if not notice.standing]
    for level, label in labels.items():
        texts = [n.text for n in fresh if n.level == level and not result.headline.endswith(n.text)]
        yield from (f"{label}: {one_line(text)}" for text in texts[:_MOST_WARNINGS])
        if len(texts) > _MOST_WARNINGS:
            yield f"{label}: the report has {len(texts) - _MOST_WARNINGS} more."
