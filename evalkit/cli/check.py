"""`evalkit check`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from evalkit._util.errors import InputError
from evalkit._util.files import write_text
from evalkit._util.text import listed, one_line
from evalkit.cli import shared
from evalkit.replay.plan import changed_skills
from evalkit.report.markdown import markdown
from evalkit.workflows.commands import gated_projects, out_folder, reported
from evalkit.workflows.evaluate import Options, dry_run, plan_for

_WORST_FIRST = ("regressed", "unmeasured", "pass")


def arguments(parser: ArgumentParser) -> None:
    shared.add_evaluation(parser)
    parser.add_argument(
        "--base", metavar="REF_OR_DIR", help="take the baseline and all settings from the target branch"
    )
    parser.add_argument("--approve", action="store_true", help="with --base: allow removed or weakened cases")
    parser.add_argument("--locked", action="store_true", default=None, help="fail if skills differ from the lock file")
    parser.add_argument("--quick", action="store_true", help="only changed skills, their neighbours and no-skill cases")
    parser.add_argument(
        "--advice", action="store_true", help="with no key: only the lexical proxy's advice, and exit 3"
    )
    parser.add_argument("--upgrade", action="store_true", help="measure afresh, to move the baseline to another model")


def main(args: Namespace) -> int:
    if args.approve and not args.base:
        raise InputError("--approve goes with --base. To accept a regression here, use `evalkit accept`.")
    options = Options(gate=True, cache=not args.no_cache, record=args.record, shard=args.shard)
    options = replace(options, quick=args.quick, upgrade=args.upgrade, approve=args.approve, advice=args.advice)
    with gated_projects(
        args.path,
        args.profile,
        shared.overrides(args) | {"lock": args.locked},
        args.base,
        "--profile" if args.shard else "",
    ) as (projects, notices):
        if args.dry_run:
            return shared.print_forecasts(args, [dry_run(project, options) for project in projects])
        for project in projects[1:]:
            plan_for(project, options)  # so that a set-up error in any profile comes before all spending
        top, others = out_folder(projects[0], args.out), [project.profile for project in projects[1:]]
        each = [
            replace(options, out=top, siblings=others, notices=notices),
            *(replace(options, out=top / n) for n in others),
        ]
        with shared.progress() as watch:
            done = [reported(project, replace(own, watch=watch)) for project, own in zip(projects, each, strict=True)]
    run, result = min(done, key=lambda pair: _WORST_FIRST.index(pair[0].verdict))
    shared.export(args, result, top)
    agents = {
        each.profile: {
            "verdict": each.verdict,
            "headline": told["headline"],
            "changed_skills": changed_skills(each.before.library, each.now.library) if each.before else [],
        }
        for each, told in done
    }
    if others:
        write_text(top / "summary.md", "\n".join(markdown(told) for _, told in done))
    if args.json:
        shared.print_json(result | {"profiles": agents})
        return run.exit_code
    for (_, told), own in zip(done, each, strict=True):
        shared.print_summary(args, told, own.out or top)
        print(end="\n" if others else "")
    for name, agent in agents.items() if others else ():
        affected = f"affected by {listed(agent['changed_skills'])}" if agent["changed_skills"] else "not affected"
        print(one_line(f"Agent {name}, {affected}. {agent['headline']}"))
    return run.exit_code
