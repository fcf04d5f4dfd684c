"""`evalkit compare`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.text import one_line
from evalkit.cli import shared
from evalkit.config.settings import Config
from evalkit.core.case import safe_id
from evalkit.project.contents import project_root
from evalkit.report.comparison import comparison, comparison_tables
from evalkit.routers.registry import NO_SKILLS, STRATEGIES
from evalkit.store.folder import claim
from evalkit.workflows.commands import evaluate_all
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options
from evalkit.workflows.planning import dry_run
from evalkit.workflows.publish import cleared_outputs, default_out, publish


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--profiles", type=_names, metavar="A,B", help="the profiles to compare (default: all)")
    parser.add_argument(
        "--routers", type=_names, metavar="A,B", help=f"routers to try on one profile, such as {','.join(STRATEGIES)}"
    )
    parser.add_argument("--out", metavar="DIR", help="each side gets a folder here (default: reports/latest/compare)")
    parser.add_argument("--dry-run", action="store_true", help="say what would run, and the cost")
    shared.add_agent(parser)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def main(args: Namespace) -> int:
    sides = _sides(args)
    if args.dry_run:
        return shared.print_forecasts(
            args, [dry_run(side, Options()) | {"profile": name} for name, side in sides.items()]
        )
    top = Path(args.out) if args.out else default_out(args.path)
    claim(top)
    top = top if args.out else top / "compare"
    done = {}
    with shared.progress() as watch:
        for name, side in sides.items():
            outputs = cleared_outputs(args.path, top / safe_id(name))
            runs = evaluate_all([side], Options(cache=not args.no_cache, watch=watch), outputs.out)
            [done[name]] = publish(runs, outputs)
    result = comparison(done)
    if args.json:
        shared.print_json(result)
    else:
        print(f"{comparison_tables(result)}\n\nReports: {one_line(shared.shown_path(top))}")
    return 3 if any(side["errored"] or not side["cases"] for side in result["sides"].values()) else 0


def _sides(args: Namespace) -> dict[str, Project]:
    """Those named; or else every profile and no skills at all; or, with one profile, each loading strategy."""

    def side(profile: str | None, router: str | None = None) -> Project:
        project = open_project(args.path, profile, shared.overrides(args) | ({"router": router} if router else {}))
        project.baseline = None
        return project

    config = Config(project_root(args.path))
    profiles, routers = args.profiles or [], args.routers or []
    if not profiles and not routers:
        live = [name for name in config.profiles if not config.settings(name, {}).offline]
        profiles = live if len(live) > 1 and not args.profile else []
        has_model = config.settings(args.profile or "default", shared.overrides(args)).model
        routers = [] if not has_model else [NO_SKILLS] if profiles else list(STRATEGIES)
    sides = {name: side(name) for name in profiles} | {name: side(args.profile, name) for name in routers}
    if not sides:
        raise InputError("there is nothing to compare. Pass --model, or name --profiles or --routers.")
    return sides
