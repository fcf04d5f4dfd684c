"""A run as plain data: what `--json` prints, and what every other report is drawn from."""

import shlex
from dataclasses import asdict, replace
from typing import Any

import msgspec

from evalkit._util.text import count, listed
from evalkit.config.settings import DEFAULT_PROFILE
from evalkit.core.results import Regression, Result, Run, Snapshot
from evalkit.scoring import audit, tables
from evalkit.scoring.compare import compare

FORMAT = 1

Document = dict[str, Any]

_COMPARED = (*tables.RATES, "call_rate", "tokens_per_case", "cost_usd", "version", "hash", "cases")


def document(run: Run) -> Document:
    now, findings = run.now, run.findings
    diff = run.before and compare(run.before, now, run.left_out)
    changes: dict[str, str] = {}
    if diff:
        for change in ("still_failing", "fixed", "regressed", "new", "changed"):
            changes |= dict.fromkeys(getattr(diff, change), change.replace("_", " "))
    if findings:
        changes |= dict.fromkeys(findings.unstable, "unstable")
    totals = tables.totals(now) | {
        "model_calls": run.spend.calls,
        "reused": sum(r.reused for r in now.results.values()),
    }
    result: Document = {
        "format": FORMAT,
        "verdict": run.verdict,
        "headline": "",
        "gated": findings is not None,
        "profile": run.profile,
        "router": now.identity.router,
        "model": now.identity.model,
        "served_model": now.served_model or None,
        "proxy": now.identity.proxy,
        "shard": run.shard,
        "partial": bool(run.left_out),
        "date": now.date,
        "seconds": run.seconds,
        "read": run.read,
        "totals": totals,
        "spend": msgspec.structs.asdict(run.spend),
        "skills": tables.by_skill(now),
        "kinds": tables.by_kind(now),
        "causes": tables.by_cause(now),
        "confusion": tables.confusion(now),
        "permissions": audit.permissions(now),
        "judge": audit.judging(now),
        "regressions": [_regression(found, now) for found in findings.regressions] if findings else [],
        "advice": [_regression(found, now) for found in findings.advice] if findings else [],
        "unstable": findings.unstable if findings else {},
        "diff": diff and asdict(diff) | {"token_change": diff.token_change},
        "baseline": run.before and _earlier(run.before, run),
        "other_baseline": run.other_baseline,
        "upgrade": run.upgraded and _earlier(run.upgraded, run),
        "notices": [msgspec.structs.asdict(notice) for notice in run.notices],
        "cases": [case_row(result, changes.get(key)) for key, result in now.results.items()],
    }
    result["headline"] = _headline(result)
    return result


def _earlier(snapshot: Snapshot, run: Run) -> Document:
    """Scores to set beside today's, so over no case that this run left out."""
    left_out = set(run.left_out)
    shared = replace(snapshot, results={k: r for k, r in snapshot.results.items() if k not in left_out})
    return {
        "router": snapshot.identity.router,
        "model": snapshot.identity.model,
        "date": snapshot.date,
        "totals": tables.totals(shared),
        "skills": {name: {key: row[key] for key in _COMPARED} for name, row in tables.by_skill(shared).items()},
    }


def case_row(result: Result, change: str | None) -> Document:
    case, outcome = result.case, result.outcome
    return {
        "id": case.id,
        "query": case.query or "",
        "kind": case.kind,
        "status": outcome.status,
        "cause": outcome.cause or None,
        "detail": outcome.detail or None,
        "error": outcome.error or None,
        "expected": case.expect.skills,
        "allow": case.expect.allow,
        "forbid": case.expect.forbid,
        "loaded": outcome.loaded,
        "ranking": result.trace.ranking,
        "path": outcome.path,
        "completion": outcome.completion,
        "misuse": outcome.misuse,
        "lucky": outcome.lucky,
        "change": change,
        "input_tokens": result.usage.input,
        "output_tokens": result.usage.output,
        "passes": result.passes,
        "reused": result.reused,
        "inferred": case.inferred,
        "tags": case.tags,
        "file": case.file,
        "line": case.line,
        "fingerprint": result.fingerprint,
    }


def _regression(found: Regression, now: Snapshot) -> Document:
    case = now.results[found.case].case
    return msgspec.structs.asdict(found) | {
        "skill": found.skill or None,
        "thief": found.thief or None,
        "query": case.query or "",
        "file": case.file,
        "line": case.line,
        "evidence": _evidence(found),
        "blame": [msgspec.structs.asdict(blame) for blame in found.blame],
    }


def _evidence(found: Regression) -> str:
    new = f"{found.new[0]} of {found.new[1]}"
    if found.basis == "proxy":
        change = "now loads a wrong skill" if found.score == "misuse" else "passed in the baseline and fails now"
        return f"{change}, under a proxy router"
    if found.basis in ("new", "model") and not found.new[1]:
        return "a new or changed case that fails" if found.basis == "new" else "fails under the new router"
    if found.basis == "new":
        return f"a new or changed case that passed {new} trials"
    if found.basis == "model":
        return f"passed on the old model, and {new} trials on the new one with the same skills"
    if found.basis == "record":
        return f"passed {new} trials; its passing record is from other skills or router code than the baseline's"
    together = {"case": "", "skill": ", with the skill's other cases", "suite": ", over all cases"}[found.basis]
    return f"passed {found.old[0]} of {found.old[1]} fresh trials before and {new} now (p = {found.p:.1g}{together})"


def _headline(result: Document) -> str:
    """The verdict in one sentence."""
    totals, regressions = result["totals"], result["regressions"]
    if regressions:
        victims = sorted({found["skill"] for found in regressions if found["skill"]})
        culprits = sorted({blame["skill"] for found in regressions for blame in found["blame"]})
        of = f" of {listed(victims)}" if victims else ""
        cause = f", caused by the change to {listed(culprits)}" if culprits else ""
        if all(found["basis"] == "new" for found in regressions):
            return f"Do not merge: {count(len(regressions), 'new or changed case')}{of} failed."
        return f"Do not merge: {count(len(regressions), 'case')}{of} regressed{cause}."
    for level, lead in (("fail", "Failed"), ("unmeasured", "Could not measure")):
        for notice in result["notices"]:
            if notice["level"] == level:
                return f"{lead}: {notice['text']}"
    scope = " of a partial run" if result["partial"] else ""
    if result["gated"]:
        return f"No regression in {count(totals['cases'], 'case')}{scope}."
    return f"{totals['passed']:,} of {count(totals['cases'], 'case')}{scope} passed."


def next_command(result: Document, path: str = ".", flags: str = "") -> tuple[str, str]:
    """What to type next, and why. `flags` repeats those that chose the agent."""
    where = "" if path == "." else f" {shlex.quote(path)}"
    where += "" if result["profile"] == DEFAULT_PROFILE else f" --profile {result['profile']}"
    diff, regressions = result["diff"], result["regressions"]
    if result["shard"]:
        return "evalkit merge DIR...", "with every shard's folder"
    if regressions and all(found["basis"] == "model" for found in regressions):
        return f'evalkit accept{where} --all --reason "..."', "to move the baseline to the new model as it is"
    if regressions:
        spoiled = {notice["skill"] for notice in result["notices"] if notice.get("skill")}
        victims = {found["skill"] for found in regressions} | spoiled
        if len(regressions) == 1 and not spoiled:
            chosen = f"--case {regressions[0]['case']}"
        else:
            chosen = f"--skill {shlex.quote(*victims)}" if len(victims) == 1 and all(victims) else "--all"
        meant = f'If it is meant: evalkit accept{where} {chosen} --reason "..."'
        blamed = [b["skill"] for found in regressions for b in found["blame"] if b["field"] == "description"]
        if blamed and " --base " not in flags:
            return f"evalkit fix {shlex.quote(blamed[0])}{where}{flags}", f"or mend it by hand. {meant}"
        return f"evalkit check{where}{flags}", f"after a fix. {meant}"
    if result["verdict"] != "pass":
        return f"evalkit {'check' if result['gated'] else 'run'}{where}{flags}", "once that is put right"
    if not diff and result["other_baseline"]:
        return f"evalkit check{where} --upgrade{flags}", "to compare with the baseline's agent"
    if not diff:
        return f"evalkit accept{where}", "to make this run the baseline"
    if not result["gated"] or result["partial"]:
        return f"evalkit check{where}{flags}", "to judge the differences" if diff["regressed"] else "to gate a change"
    before = result["baseline"]["skills"]
    edited = {name: row["hash"] for name, row in result["skills"].items()} != {n: r["hash"] for n, r in before.items()}
    if edited or result["upgrade"] or any(diff[key] for key in ("fixed", "new", "changed", "removed")):
        return f"evalkit accept{where}", "to bring the baseline up to date"
    return f"evalkit check{where}{flags}", "after your next change"
