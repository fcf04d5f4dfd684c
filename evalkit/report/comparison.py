"""Several agents side by side, and what each skill is worth against having none."""

from typing import Any

from msgspec import to_builtins

from evalkit._util.text import dollars, one_line, percent
from evalkit.report.report import Report
from evalkit.report.terminal import table

Document = dict[str, Any]


def comparison(results: dict[str, Report]) -> Document:
    sides = {
        name: to_builtins(result.totals)
        | {key: to_builtins(getattr(result, key)) for key in ("router", "model", "proxy", "notices")}
        for name, result in results.items()
    }
    skills = sorted({skill for result in results.values() for skill in result.skills})
    completion = {
        skill: {name: getattr(result.skills.get(skill), "task_completion", None) for name, result in results.items()}
        for skill in skills
    }
    measured = {skill: rates for skill, rates in completion.items() if any(r is not None for r in rates.values())}
    return {"format": 1, "sides": sides, "task_completion": measured}


def comparison_tables(result: Document) -> str:
    sides = result["sides"]
    rows = [
        [
            name + (" (a proxy)" if side["proxy"] else ""),
            *(percent(side[key]) for key in ("path_correctness", "task_completion", "misuse_rate")),
            f"{side['tokens_per_case']:,.0f}" if side["tokens_per_case"] else "-",
            dollars(side["cost_usd"]),
            "-" if side["median_seconds"] is None else f"{side['median_seconds']:.2f}",
            side["errored"],
        ]
        for name, side in sides.items()
    ]
    blocks = [table(rows, ["", "path", "completion", "misuse", "tokens a case", "cost", "median seconds", "errored"])]
    if result["task_completion"]:
        rates = [[skill, *map(percent, by_side.values())] for skill, by_side in result["task_completion"].items()]
        blocks.append(table(rates, ["completion by skill", *sides]))
    if any(side["unchecked"] and side["path_correctness"] is None for side in sides.values()):
        blocks.append(
            "With no skills, only cases that check a task are run, so its tokens and time are of those alone."
        )
    errors = [
        f"{name}: {n['text']}"
        for name, side in sides.items()
        for n in side["notices"]
        if side["errored"] and n["level"] == "unmeasured"
    ]
    return "\n\n".join([*blocks, *map(one_line, errors)])
