"""`evalkit doctor`."""

from argparse import ArgumentParser, Namespace

from evalkit._util.text import one_line
from evalkit.cli import shared
from evalkit.tools.doctor import examine


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    shared.add_agent(parser)


def main(args: Namespace) -> int:
    with shared.progress():
        findings = list(examine(args.path, args.profile, shared.overrides(args)))
    if args.json:
        shared.print_json({"format": 1, "findings": [finding._asdict() for finding in findings]})
    else:
        print("\n".join(f"{state:8} {part:9} {one_line(text)}" for part, state, text in findings))
    return 2 if any(finding.state == "problem" for finding in findings) else 0
