"""The reference of the commands, made from their help. Run this file to write docs/commands.md."""

from pathlib import Path

from evalkit.cli import COMMANDS, build_parser

REFERENCE = Path(__file__).parents[2] / "docs/commands.md"
INTRODUCTION = """\
# Commands

PATH is a project's folder, by default the current one. [Exit codes](formats.md#exit-codes) are the same for all.

For shell completion, load what `evalkit completion SHELL` prints: in bash, `eval "$(evalkit completion bash)"`.
"""


def reference():
    def table(actions):
        rows = [
            f"| `{' '.join(filter(None, [*action.option_strings, action.metavar])) or action.dest}` | {action.help} |"
            for action in actions
            if action.dest != "help"
        ]
        return "\n".join(["", "| Argument | Meaning |", "|---|---|", *rows, ""]) if rows else ""

    text, shared = INTRODUCTION, []
    for name, parser in build_parser()._subparsers._group_actions[0].choices.items():
        own = [action for group in parser._action_groups[:2] for action in group._group_actions]
        common = [action for action in parser._actions if action not in own]
        shared = max(shared, common, key=len)
        also = " It takes the [settings flags](#settings-flags)." if common else ""
        text += f"\n## {name}\n\n{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}".removesuffix("?") + f".{also}\n"
        text += table(own)
    return f"{text}\n## Settings flags\n\nThese override [the config](settings.md).\n{table(shared)}"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
