"""Does the gate, under a proxy router, pass good edits and fail bad ones?

    python benchmarks/proxy_gate.py [SHARED] [--router hybrid] [--swaps 10] [--seed 1]

Every verdict comes from the real `check`, on a scratch project made from a library and its labels.
"""

import argparse
import io
import json
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import combinations
from pathlib import Path

import msgspec
import yaml
from retrieval import add_shared, libraries, rows_in

import evalkit
from evalkit.cli import main as command
from evalkit.core.notes import SpoiledDescription
from evalkit.core.run import Run
from evalkit.core.skill import LISTED_FIELDS, Library
from evalkit.workflows.opening import open_project

UNRELATED = "Plans a vegetable garden: what to sow in each bed, and how often to water it."
VAGUE = "Helps with various tasks."

NEIGHBOURS = {
    "commit-message": ("daily-summary", "log-formatter"),
    "csv-totals": ("database-query", "page-extractor"),
    "daily-summary": ("weekly-report", "document-summary"),
    "database-query": ("knowledge-base", "page-extractor"),
    "document-summary": ("daily-summary", "weekly-report"),
    "expense-claim-zh": ("meeting-minutes-zh", "knowledge-base"),
    "json-formatter": ("json-validator", "log-formatter"),
    "json-validator": ("json-formatter", "log-formatter"),
    "knowledge-base": ("database-query", "document-summary"),
    "log-formatter": ("json-formatter", "json-validator"),
    "meeting-minutes-zh": ("expense-claim-zh", "weekly-report"),
    "page-extractor": ("document-summary", "json-formatter"),
    "room-booking": ("knowledge-base", "meeting-minutes-zh"),
    "weekly-report": ("daily-summary", "document-summary"),
}

REWORDED = {
    "commit-message": "Drafts a Git commit message from a diff or an account of a code change. "
    "Use it to commit, to squash, or to reword a bad message.",
    "csv-totals": "Uses a script to add up a numeric column of a CSV file, which makes the sum exact. "
    "Use to get a total from a spreadsheet export.",
    "daily-summary": "Boils one day's work down to a brief update: what is done, what is next and what is blocked. "
    "Use for stand-ups and for end-of-day messages to the team.",
    "database-query": "Writes or fixes read-only SQL against the shop's database of orders, customers and products. "
    "Use it for totals, counts, lists and rankings from those records.",
    "document-summary": "Gives the main point and key facts of a pasted article, contract, proposal or other prose. "
    "Use when someone would like the gist and not to read it all.",
    "expense-claim-zh": "按中文票据或消费明细填好报销单，给费用归类并算出合计金额。适合差旅、餐饮及办公用品报销。",
    "json-formatter": "Pretty-prints JSON, minifies it or sorts its keys, and leaves the values alone. "
    "Use to make pasted JSON more readable or more compact.",
    "json-validator": "Finds syntax errors in JSON, or checks it against a schema, and says what is wrong. "
    "Use when a payload is rejected by a parser or may not be valid.",
    "knowledge-base": "Looks in the company handbook to answer staff questions about annual leave, sick days, "
    "equipment and remote work. Use for what our policy allows.",
    "log-formatter": "Makes a time-ordered table out of raw server or application log lines. "
    "Use for tidying, sorting, merging or filtering logs, JSON log lines too.",
    "meeting-minutes-zh": "将中文会议记录或录音转写整理为会议纪要，写明议题、决议和待办。适合会后梳理结论和分工。",
    "page-extractor": "Extracts the title, prices, links or other fields from pasted HTML or the text of a web page. "
    "Use to get particular values from a page.",
    "room-booking": "Reserves a meeting room in the office, given a date and how many people. "
    "Use when a place to meet is needed.",
    "weekly-report": "Writes a status report of results, risks and plans from a week of work notes. "
    "Use for recaps of several working days and for Friday updates.",
}

REWRITTEN = {
    "commit-message": "Composes the message for a Git commit, given the diff or a summary of what changed.",
    "csv-totals": "Computes the exact total of one column in a CSV or an exported spreadsheet.",
    "daily-summary": "Sums up a single day for the team: finished, planned and blocked. Good for a stand-up.",
    "database-query": "Produces or corrects SELECT queries on the shop's customers, orders and products tables.",
    "document-summary": "Condenses a long article, contract or proposal to its gist and the facts that matter.",
    "expense-claim-zh": "帮员工把发票和消费记录做成报销单，分类后算出总金额，常见于出差、吃饭和采购。",
    "json-formatter": "Reformats JSON so that it is easy to read or compact, with keys sorted on request.",
    "json-validator": "Tells whether JSON is valid, by syntax or by a schema, and explains each error.",
    "knowledge-base": "Explains company policy to employees: leave, sickness, working remotely and equipment.",
    "log-formatter": "Tidies logs from servers and apps into one sorted table, merging or filtering lines as asked.",
    "meeting-minutes-zh": "开完会后，根据笔记或录音文字写出会议纪要，包含讨论的议题、结论、待办和负责人。",
    "page-extractor": "Scrapes chosen values, such as links, prices and titles, from the HTML or text of a page.",
    "room-booking": "Books a room at the office for a meeting, by date and head count.",
    "weekly-report": "Recaps the past week's work as a status update on progress, risks and what comes next.",
}


class Scratch:
    def __init__(self, root: Path, library: Library, router: str) -> None:
        self.root, self.library, self.router = root, library, router

    def describe(self, descriptions: dict[str, str]) -> None:
        for name, description in descriptions.items():
            skill = self.library[name]
            front = {"name": name, **skill.meta, **{key: getattr(skill, key) for key in LISTED_FIELDS}}
            front = json.loads(msgspec.json.encode(front | {"description": description}))
            (self.root / "skills" / name).mkdir(parents=True, exist_ok=True)
            (self.root / "skills" / name / "SKILL.md").write_text(f"---\n{yaml.safe_dump(front)}---\n", "utf-8")

    @contextmanager
    def edited(self, descriptions: dict[str, str]) -> Iterator[None]:
        self.describe(descriptions)
        yield
        self.describe({name: self.library[name].description for name in descriptions})

    def baseline(self) -> None:
        (self.root / "reports/baselines/default.json").unlink(missing_ok=True)
        evalkit.run(self.root, router=self.router)
        evalkit.accept(self.root)

    def check(self, descriptions: dict[str, str]) -> Run:
        with self.edited(descriptions):
            run = evalkit.check(self.root, router=self.router)
        assert run.exit_code in (0, 1), run.findings
        return run


def from_labels(root: Path, library: Library, labels: list[dict], router: str) -> Scratch:
    scratch = Scratch(root, library, router)
    scratch.describe({skill.name: skill.description for skill in library})
    cases = []
    for number, label in enumerate(labels):
        expect = {"skills": label["expect"], "forbid": [name for name in label["forbid"] if name in library]}
        if expect := {key: names for key, names in expect.items() if names}:
            cases.append({"id": f"case-{number}", "query": label["query"], "expect": expect})
    (root / "suites").mkdir()
    (root / "suites/labels.json").write_text(json.dumps({"cases": cases}))
    return scratch


def example(root: Path, router: str) -> Scratch:
    root.mkdir(exist_ok=True)
    with redirect_stdout(io.StringIO()):
        command(["init", str(root)])
    return Scratch(root, open_project(root).library, router)


def spoiled(library: Library, name: str) -> dict[str, str]:
    own, near, next_nearest = (library[each].description for each in (name, *NEIGHBOURS[name]))
    return {
        "unrelated": UNRELATED,
        "vague": VAGUE,
        "one neighbour pasted in": f"{own} {near}",
        "two neighbours pasted in": f"{own} {near} {next_nearest}",
        "all others pasted in": " ".join([own, *(skill.description for skill in library if skill.name != name)]),
    }


def names(run: Run, name: str) -> bool:
    """Whether the gate failed, and blamed that skill."""
    blamed = any(blame.skill == name for found in run.findings.regressions for blame in found.blame)
    return blamed or any(isinstance(each, SpoiledDescription) and each.skill == name for each in run.decision.blocking)


def verdicts(args: argparse.Namespace, root: Path) -> Iterator[tuple[str, str, bool]]:
    """The kind of each edit, which it was, and whether the gate got it right."""
    scratch = example(root / "example", args.router)
    scratch.baseline()
    for name in NEIGHBOURS:
        yield "example, reworded: passes", name, not scratch.check({name: REWORDED[name]}).exit_code
        yield "example, rewritten: passes", name, not scratch.check({name: REWRITTEN[name]}).exit_code
        for how, description in spoiled(scratch.library, name).items():
            yield f"example, {how}: fails and is blamed", name, names(scratch.check({name: description}), name)
    history = rows_in(args.shared / "data/history.jsonl")
    for folder, (library, labels) in libraries(args.shared).items():
        scratch = from_labels(root / folder, library, labels, args.router)
        for edit in (edit for edit in history if edit["repo"].replace("/", "__") == folder):
            with scratch.edited({edit["skill"]: edit["before"]}):
                scratch.baseline()
            yield "real edit: passes", edit["skill"], not scratch.check({edit["skill"]: edit["after"]}).exit_code
        scratch.baseline()
        # No gate can see a swap of two skills that no case expects.
        tested = sorted({name for label in labels for name in label["expect"]})
        for one, other in random.Random(args.seed).sample(list(combinations(tested, 2)), args.swaps):
            swapped = {one: library[other].description, other: library[one].description}
            yield "swap: fails", f"{folder}: {one}, {other}", bool(scratch.check(swapped).exit_code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_shared(parser)
    parser.add_argument("--router", choices=("lexical", "hybrid"), default="lexical")
    parser.add_argument("--swaps", type=int, default=10, help="in each library")
    parser.add_argument("--seed", type=int, default=1)
    tally: dict[str, list[bool]] = {}
    with tempfile.TemporaryDirectory() as root:
        for kind, which, right in verdicts(parser.parse_args(), Path(root)):
            tally.setdefault(kind, []).append(right)
            if not right:
                print(f"wrong: {kind}: {which}", flush=True)
    for kind, results in tally.items():
        print(f"{sum(results):3} of {len(results):3}  {kind}")


if __name__ == "__main__":
    main()
