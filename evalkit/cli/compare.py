"""`evalkit compare`."""

import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from msgspec import structs

from evalkit._util.errors import InputError
from evalkit._util.text import count, dollars, one_line
from evalkit._util.waiting import wait_for
from evalkit.cli import shared, sheets
from evalkit.config.services import OPENAI
from evalkit.config.settings import DEFAULT_PROFILE, Config
from evalkit.models.endpoint import endpoint_of
from evalkit.project.contents import project_root
from evalkit.report.comparison import sheet_of
from evalkit.routers.registry import NO_SKILLS, STRATEGIES
from evalkit.store.folder import withdraw_reports
from evalkit.tools.compare import Lineup, compare, forecasts
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options

_AT_AN_ADDRESS = re.compile(r"@(?=\w+://|localhost\b|[\w.-]+:\d+(?:/|$))")
"""A model's own name may have an @ in it too."""


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument(
        "--models",
        type=_names,
        metavar="A,B",
        help="models to try on one profile; NAME@URL for one at another endpoint",
    )
    parser.add_argument("--profiles", type=_names, metavar="A,B", help="the profiles to compare (default: all)")
    parser.add_argument(
        "--routers", type=_names, metavar="A,B", help=f"routers to try on one profile, such as {','.join(STRATEGIES)}"
    )
    parser.add_argument(
        "--out", metavar="DIR", help="where report.html and each side's folder go (default: reports/latest/compare)"
    )
    parser.add_argument("--dry-run", action="store_true", help="say what would run, and the cost")
    shared.add_agent(parser)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def main(args: Namespace) -> int:
    lineup = Lineup(_sides(args), repeats=bool(args.models or args.effort), one_budget=bool(args.models))
    if args.dry_run:
        return _print_forecasts(args, forecasts(lineup))
    top = sheets.cleared_folder(args)
    for folder in lineup.folders.values():
        withdraw_reports(top / folder)
    with shared.progress() as watch:
        result = wait_for(compare(lineup, Options(cache=not args.no_cache, watch=watch), top))
    sheets.show(args, result, sheet_of(result), top)
    return 0 if result.is_whole else 3


def _print_forecasts(args: Namespace, plans: list[dict[str, Any]]) -> int:
    if args.json:
        return shared.print_forecasts(args, plans)
    for plan in plans:
        print(one_line(f"{plan['profile']}: {count(plan['to_run'], 'case')}. {_likely_calls(plan)}"))
    if any(plan["most_calls"] > plan["model_calls"] for plan in plans):
        print("A side gets no more trials once it is beaten, or too close to matter. --effort sets the most.")
    if any(plan["model_calls"] for plan in plans):
        print("These are estimates: a model may take more turns. --max-calls or --max-cost sets a limit.")
    for note in dict.fromkeys(plan["note"] for plan in plans if plan["note"]):
        print(note)
    return 0


def _likely_calls(plan: dict[str, Any]) -> str:
    if not plan["model_calls"]:
        return "No model call."
    tokens = plan["input_tokens"] + plan["output_tokens"]
    first = f"About {count(plan['model_calls'], 'call')} and {tokens:,} tokens (cost {dollars(plan['cost_usd'])})"
    if plan["most_calls"] == plan["model_calls"]:
        return f"{first}."
    return f"{first} at first, up to {plan['most_calls']:,} calls (cost {dollars(plan['most_cost_usd'])})."


def _sides(args: Namespace) -> dict[str, Project]:
    """Those named; or else every profile and no skills at all; or, with one profile, each loading strategy."""
    config = Config(project_root(args.path))
    profiles, routers = args.profiles or [], args.routers or []
    by_default = not (profiles or routers or args.models is not None)
    if by_default:
        live = [name for name in config.profiles if not config.settings(name, {}).offline]
        profiles = live if len(live) > 1 and not args.profile else []
        has_model = config.settings(args.profile or DEFAULT_PROFILE, shared.overrides(args)).model
        routers = [] if not has_model else [NO_SKILLS] if profiles else list(STRATEGIES)
    sides = {name: _open(args, name) for name in profiles}
    sides |= {name: _open(args, args.profile, router=name) for name in routers}
    if by_default and NO_SKILLS in routers and not _checks_a_task(sides[NO_SKILLS]):
        del sides[NO_SKILLS]
    if args.models is not None:
        models = _models(args, config)
        if shared_name := sides.keys() & models.keys():
            raise InputError(f"{min(shared_name)!r} names both a profile and a model. Drop it from one of the lists.")
        sides |= models
        if len(sides) < 2:
            raise InputError("--models needs two or more, such as --models A,B. `evalkit run --model A` measures one.")
    if not sides:
        raise InputError("there is nothing to compare. Pass --model, or name --models, --profiles or --routers.")
    return sides


def _open(args: Namespace, profile: str | None, **settings: str | None) -> Project:
    given = {key: value for key, value in settings.items() if value}
    return replace(open_project(args.path, profile, shared.overrides(args) | given), baseline=None)


def _checks_a_task(project: Project) -> bool:
    checks = (step.expect for case in project.cases for step in case.steps)
    return any(each.task_checks or (each.rubric and project.settings.judge) for each in checks)


def _models(args: Namespace, config: Config) -> dict[str, Project]:
    """The profile with each model in turn. The judge stays the profile's, so that all are judged alike."""
    if args.model or args.routers:
        raise InputError("--models cannot go with --model or --routers. List every model in it, and give one --router.")
    usual = config.settings(args.profile or DEFAULT_PROFILE, shared.overrides(args))
    entries = [(*_AT_AN_ADDRESS.split(entry, maxsplit=1), "")[:2] for entry in args.models]
    uses, sides = Counter(model for model, _ in entries), dict[str, Project]()
    for model, url in entries:
        if not model or "://" in model:
            raise InputError("--models has an address with no model. Write it like NAME@http://127.0.0.1:8000/v1.")
        project = _open(args, args.profile, model=model, base_url=url)
        if not project.router.noisy:
            raise InputError(f"the {project.router.identity.router} router calls no model. Add --router agent.")
        settings = structs.replace(project.settings, judge=usual.judge)
        if model != usual.model:
            settings.price = None  # the configured price is another model's
        if url and usual.base_url and url.rstrip("/") != usual.base_url.rstrip("/"):
            # These were set for the profile's own server, and its key is not for this one.
            settings.api_key_env, settings.api_version, settings.wire = OPENAI.key, None, None
        address = urlsplit(endpoint_of(settings).url).netloc
        if (name := f"{model}@{address}" if uses[model] > 1 else model) in sides:
            raise InputError(f"--models has {model!r} twice at one host and port. Drop one, or make each a profile.")
        sides[name] = replace(project, settings=settings)
    return sides
