"""Read other tools' eval files where they lie."""

import re
from collections import Counter
from dataclasses import dataclass, field
from posixpath import basename

from evalkit._util.errors import place
from evalkit._util.text import count, listed
from evalkit.core.case import Case, Expect, Turn
from evalkit.core.task import Output
from evalkit.project.suites.claims import Unusable, texts
from evalkit.project.suites.inputs import Inputs
from evalkit.project.suites.labels import Label, Labeller
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.requests import Message, request_of
from evalkit.project.suites.rows import Row, Setting
from evalkit.project.suites.skipped import Skipped
from evalkit.project.suites.sources import Source
from evalkit.project.suites.spellings import PROMPTS, QUESTIONS, TURNS, Vocabulary, spelled

_PROMPTS = set(spelled(PROMPTS))
_QUESTIONS = set(spelled(f"{QUESTIONS} {TURNS}"))
_TASK_PARTS = ("rubric", "answer", "contains", "contains_any_case", "contains_one")
_STRAY = "it lies under {!r}, which is not known as a list of cases. If it is one, name it under [[formats]]"
_HISTORY = "the conversation so far"


@dataclass
class Borrowed:
    cases: list[Case] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unread_checks: list[Skipped] = field(default_factory=list)


class Reader:
    """Turns the rows of one file into cases."""

    def __init__(self, source: Source, rows: list[Row], vocabulary: Vocabulary, owners: Owners, inputs: Inputs) -> None:
        self.source, self.vocabulary, self.owners, self.inputs = source, vocabulary, owners, inputs
        self.labeller = Labeller(source, rows, vocabulary, owners)
        # A mapping that turned up under some unknown key is a case only if it says so.
        bare = not any(row.setting.role for row in rows)
        self.rows: list[Row] = []
        self.strays: list[Row] = []
        for row in rows:
            is_case = row.setting.role or bare or self.labeller.is_labelled(row)
            (self.rows if is_case else self.strays).append(row)
        self._unread: Counter[str] = Counter()

    def is_eval(self, top_level_list: bool) -> bool:
        """Whether the file holds cases for skills, and not some other program's prompts or tests."""
        labeller = self.labeller
        if self.vocabulary.mapped or any(map(labeller.is_labelled, self.rows)):
            return bool(self.rows)
        asking = [row for row in self.rows if "query" in row.parts or "vars" in row.parts]
        listed_rows = [row for row in asking if row.setting.role]
        if any(map(labeller.is_hinted, asking if self.source.among_tests or top_level_list else listed_rows)):
            return True
        if any(self.owners.is_name(row.setting.skill) and row.source for row in listed_rows):
            return self.source.among_tests or any(_asks(row, _PROMPTS) or _is_task(row) for row in listed_rows)
        if self.source.among_evals:
            named_so = re.search("eval|trigger|prompt.(md|txt)", basename(self.source.file), re.IGNORECASE)
            return any(map(_is_task, asking)) or any(named_so or _asks(row, _QUESTIONS) for row in listed_rows)
        return self.source.among_tests and any(_asks(row, _PROMPTS) and _is_task(row) for row in asking)

    def holds_results(self) -> bool:
        return not self.vocabulary.mapped and all("result" in row.parts for row in self.rows)

    def holds_prompts(self) -> bool:
        return any(_asks(row, _PROMPTS) for row in (*self.rows, *self.strays))

    def read(self) -> Borrowed:
        found, file = Borrowed(), self.source.file
        for row in self.rows:
            try:
                found.cases.append(self._case(row, found.skipped))
            except Unusable as reason:
                found.skipped.append(Skipped(file, str(reason), row.line, unusable=1))
        if not found.cases and len(found.skipped) > 1 and len(reasons := {each.reason for each in found.skipped}) == 1:
            shared = f"each of its {len(self.rows):,} cases: {reasons.pop()}"
            found.skipped = [Skipped(file, shared, unusable=len(self.rows))]
        for row in self.strays:
            if _asks(row, _QUESTIONS) or _is_task(row):
                found.skipped.append(Skipped(file, _STRAY.format(row.setting.group), row.line))
        if self._unread:
            kinds = listed([kind for kind, _ in self._unread.most_common()], 5)
            found.unread_checks.append(Skipped(file, f"{count(self._unread.total(), 'check')}: {kinds}"))
        return found

    def _case(self, row: Row, skipped: list[Skipped]) -> Case:
        request = request_of(row, self.vocabulary, self.inputs)
        first, *later = request.messages
        own = [self._of_turn(message, row) for message in request.messages]
        whole = self.labeller.label(row, first.text, needed=not any(label.expect.routes for label in own))
        expects = _by_turn(whole, own)
        self._unread.update(kind for label in (whole, *own) for kind in label.claims.unread)
        return Case(
            query=first.text,
            expect=expects[0],
            turns=[Turn(query=message.text, expect=expect) for message, expect in zip(later, expects[1:], strict=True)],
            attachments={_HISTORY: request.history} if request.history else {},
            files=self._files(row, skipped),
            tags=list(dict.fromkeys(tag for value in row.values("tags") for tag in texts(value))),
            owner=whole.owner,
            file=self.source.file,
            line=row.line,
            inferred=whole.inferred,
        )

    def _of_turn(self, message: Message, row: Row) -> Label:
        """What one message of a conversation expects of its own answer."""
        if not message.source:
            return self.labeller.nothing()
        skill = next(iter(row.values("skill")), row.setting.skill)
        turn = Row(message.source, self.vocabulary.parts(message.source), row.line, Setting(skill=skill))
        return self.labeller.label(turn, message.text, needed=False)

    def _files(self, row: Row, skipped: list[Skipped]) -> dict[str, str]:
        file = self.source.file
        entries = [entry for entry in row.values("input_files") if entry]
        entries += [{"src": folder, "dest": "."} for folder in texts(row.values("input_folder"))]
        if any(map(self.vocabulary.flag, row.values("files_beside"))):
            entries += self.inputs.beside(file)
        if not entries:
            return {}
        files, problems = self.inputs.gather(entries, file, self.owners.home(file))
        where = place(file, row.line)
        skipped += [
            Skipped(each.file, f"an input of {where}, left out: {each.problem}", is_input=True) for each in problems
        ]
        return files


def _asks(row: Row, spellings: set[str]) -> bool:
    return any(path in spellings for path, _ in row.parts.get("query", ()))


def _is_task(row: Row) -> bool:
    return any(part in row.parts for part in _TASK_PARTS)


def _by_turn(whole: Label, own: list[Label]) -> list[Expect]:
    """The case's label may be met in any turn. Its checks are on the last answer, unless they name a turn."""
    expects = [label.expect for label in own]
    if whole.expect.routes and not expects[0].routes:
        expects[0] = whole.expect
        expects[0].any_turn = len(own) > 1
    for number, (expect, label) in enumerate(zip(expects, own, strict=True), 1):
        turns = (number, 0) if number == len(own) else (number,)
        outputs = [*label.claims.outputs.values(), *filter(None, map(whole.claims.outputs.get, turns))]
        expect.output = _joined([output for output in outputs if output.checks or output.rubric])
    return expects


def _joined(outputs: list[Output]) -> Output | None:
    if len(outputs) <= 1:
        return next(iter(outputs), None)
    joined = Output()
    for output in outputs:
        joined.contains += output.contains
        joined.not_contains += output.not_contains
        joined.regex += output.regex
        joined.rubric += output.rubric
    return joined
