"""Gather a project's cases from all its suites and eval files."""

import re
from collections.abc import Container
from dataclasses import dataclass, field, replace
from posixpath import basename, dirname, join
from typing import Any

from evalkit._util.errors import InputError, place
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.project.suites.borrowed import Reader
from evalkit.project.suites.inputs import Inputs
from evalkit.project.suites.native import read_suite
from evalkit.project.suites.overlay import OVERLAY, overlaid
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.recognise import Place, is_native, seems_native
from evalkit.project.suites.rows import Finder, Setting
from evalkit.project.suites.skipped import Skipped
from evalkit.project.suites.sources import Source, load, look, may_hold_cases
from evalkit.project.suites.spellings import Vocabulary
from evalkit.project.suites.texts import is_part_of_a_case
from evalkit.project.tree import TEXT_SUFFIXES, Tree, matches, normalised, under

_NATIVE_SUFFIXES = (".json", ".yaml", ".yml")
_NO_CASES = "holds no case that can be read. Restore its cases, or delete the file."
_NONE_USABLE = "none of its cases can be used. `evalkit cases` gives the reason for each."
_ONLY_TEXT = "it looks like cases, but as free text. To run them, put them in a suite"
_UNKNOWN_SHAPE = "no case was recognised in it. If it has some, describe them under [[formats]] in the config"


@dataclass
class Collection:
    cases: list[Case] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unread: list[Skipped] = field(default_factory=list)
    """Checks that were left out of cases which still run."""
    borrowed: set[str] = field(default_factory=set)
    """The files in other tools' formats."""


def collect(tree: Tree, settings: Settings, owners: Owners, had: Container[str] = ()) -> Collection:
    """Read the cases under `settings.suites`, or everywhere. `had` holds the files that the baseline has cases from."""
    return _Collector(tree, settings, owners, had).run()


class _Collector:
    def __init__(self, tree: Tree, settings: Settings, owners: Owners, had: Container[str]) -> None:
        self.tree, self.owners, self.had = tree, owners, had
        self.named = [normalised(folder) for folder in settings.suites]
        self.usual = Vocabulary(owners.is_name)
        self.formats = [
            (normalised(files), Vocabulary(owners.is_name, each)) for each in settings.formats for files in each.files
        ]
        self.inputs = Inputs(tree)
        self.cases: dict[str, list[Case]] = {}
        self.skipped: dict[str, list[Skipped]] = {}
        self.unread: dict[str, list[Skipped]] = {}
        self.borrowed: set[str] = set()
        self.strict: set[str] = set()
        """Suites in which a mistake stops the run."""
        self.included: dict[str, list[tuple[str, Setting]]] = {}
        """By folder, the files that a config there keeps its cases in."""

    def run(self) -> Collection:
        texts = [
            file for file in self.tree.text_files if file in self.had or may_hold_cases(self.tree, file, self.owners)
        ]
        files = [
            file
            for file in dict.fromkeys([*self.tree.data_files, *texts])
            if self.in_scope(file) and file != OVERLAY and not is_part_of_a_case(self.tree, file)
        ]
        for file in files:
            self.read(file)
        # A file that a config includes is read again, now with the skill, prompt and graders that it inherits.
        for file in files if self.included else ():
            if setting := self.inherited(file):
                self.read(file, setting)
        skipped = [each for file in files for each in self.skipped.get(file, ())]
        for pattern, _ in self.formats:
            if not any(matches(file, pattern) for file in self.tree.data_files):
                reason = "[[formats]] names these files, but there are none. Correct the pattern."
                skipped.append(Skipped(pattern, reason, broken=True))
        cases = _with_ids([case for file in files for case in self.cases.get(file, ())], self.strict, skipped)
        cases = overlaid(self.tree, cases, self.borrowed, self.owners.known, self.in_scope, skipped)
        unread = [each for file in files for each in self.unread.get(file, ())]
        return Collection([case for case in cases if self.runnable(case, skipped)], skipped, unread, self.borrowed)

    def in_scope(self, file: str) -> bool:
        return not self.named or any(under(file, folder) for folder in self.named)

    def runnable(self, case: Case, skipped: list[Skipped]) -> bool:
        absent = [name for name in case.expected if name not in self.owners.known] if case.file in self.borrowed else []
        if absent:
            bare = absent[0].rpartition(":")[2]
            meant = case.owner if bare in case.owner != absent[0] else self.owners.named(bare, case.file)
            hint = f". Did you mean {meant!r}?" if meant else ""
            reason = f"it expects {absent[0]}, which is no skill here{hint}"
            skipped.append(Skipped(case.file, reason, case.line, unusable=1))
        return not absent

    def inherited(self, file: str) -> Setting | None:
        folder = file
        while folder:
            folder = dirname(folder)
            for pattern, setting in self.included.get(folder, ()):
                if matches(file, normalised(join(folder, pattern))):
                    return setting
        return None

    def place(self, file: str) -> Place:
        if any(under(file, folder) for folder in self.named or ["suites"]):
            return "suites"
        return "tests" if self.own_tests(file) else "elsewhere"

    def own_tests(self, file: str) -> bool:
        return self.owners.within_home(file).startswith("tests/") and self.owners.home(file) is not None

    def read(self, file: str, inherited: Setting | None = None) -> None:
        source, where = look(self.tree, file, self.owners), self.place(file)
        vocabulary = next((each for pattern, each in self.formats if matches(file, pattern)), self.usual)
        may_be_native = vocabulary is self.usual and file.lower().endswith(_NATIVE_SUFFIXES)
        suite_like = may_be_native and seems_native(source.keys, where, dirname(file) in ("suites", *self.named))
        owed = file in self.had or file in self.named or vocabulary is not self.usual
        near_suites = where != "elsewhere" and not source.keys.isdisjoint({b"cases", b"query"})
        is_text = file.lower().endswith(TEXT_SUFFIXES)
        if not (source.promising or is_text or suite_like or near_suites or owed or inherited):
            if where == "suites" or (source.has_queries and source.among_evals):
                self.skipped[file] = [Skipped(file, _UNKNOWN_SHAPE)]
            return
        self.cases[file], self.skipped[file] = [], []
        fatal = suite_like and not source.foreign
        try:
            document = load(self.tree, file, vocabulary)
            if may_be_native and (
                is_native(document, where, vocabulary) or (suite_like and not isinstance(document, dict | list))
            ):
                owed, fatal = True, where != "elsewhere"
                self.native(document, file, strict=fatal)
                return
            fatal = False
            self.borrow(document, source, vocabulary, inherited, owed)
        except InputError as error:
            if fatal:
                raise
            if owed or source.labelled or (self.meant_for_cases(source) and not is_text):
                problem = error.problem if error.file == file else str(error)
                self.skipped[file] = [Skipped(file, problem, error.line if error.file == file else 0, broken=True)]
            elif source.among_evals:
                self.skipped[file] = [Skipped(file, error.problem)]

    def native(self, document: Any, file: str, strict: bool) -> None:
        home = self.owners.home(file)
        owner = self.owners.homes[home] if home is not None and (home or self.own_tests(file)) else ""
        self.cases[file] = list(read_suite(document, file, owner, self.owners.known, self.tree))
        if strict:
            self.strict.add(file)

    def borrow(
        self, document: Any, source: Source, vocabulary: Vocabulary, inherited: Setting | None, owed: bool
    ) -> None:
        file = source.file
        finder = Finder(vocabulary, self.owners)
        setting = inherited or Setting(folder=dirname(file))
        listed = isinstance(document, list)
        rows = list(finder.rows(document, replace(setting, role="cases") if listed or inherited else setting))
        if finder.included and not inherited:
            # Paths start at the config's folder or at its skill's.
            for start in {dirname(file), self.owners.home(file)} - {None}:
                self.included.setdefault(start or "", []).extend(finder.included)
        reader = Reader(source, rows, vocabulary, self.owners, self.inputs)
        recognised = reader.is_eval(listed)
        if recognised and reader.holds_results() and not owed:
            self.skipped[file] = [Skipped(file, "it holds the results of a run, not cases")]
            return
        if recognised:
            found = reader.read()
            self.cases[file], self.skipped[file], self.unread[file] = found.cases, found.skipped, found.unread_checks
            self.borrowed.add(file)
        if self.cases[file] or (finder.included and file not in self.had):
            return
        is_text = file.lower().endswith(TEXT_SUFFIXES)
        empty = not (rows or is_text) and (not document or (finder.hollow and not _holds_rows(document)))
        if recognised:
            # Each case has its reason. The file is at fault only if it is known to have given some.
            self.skipped[file] += [Skipped(file, _NONE_USABLE, broken=True)] if owed else []
        elif empty and (owed or self.meant_for_cases(source, blank=document in (None, []))):
            self.skipped[file].append(Skipped(file, _NO_CASES, broken=True))
        elif owed:
            self.skipped[file].append(Skipped(file, _UNKNOWN_SHAPE, broken=True))
        elif is_text and not file.endswith(".toml"):
            self.skipped[file].append(Skipped(file, _ONLY_TEXT))
        elif (
            self.place(file) == "suites"
            or self.meant_for_cases(source, blank=True)
            or (source.among_tests and reader.holds_prompts())
        ):
            self.skipped[file].append(Skipped(file, _UNKNOWN_SHAPE))

    def meant_for_cases(self, source: Source, blank: bool = False) -> bool:
        """Whether a file that gave no case should have, going by its name."""
        if not source.among_evals:
            return False
        stem = basename(source.file).partition(".")[0]
        in_evals = re.search(r"(^|/)(evals?|evaluations?|\.reach)/", self.owners.within_home(source.file))
        named_so = re.search("eval|trigger|queries|cases|prompts", basename(source.file), re.IGNORECASE)
        if not in_evals:
            return bool(named_so and self.owners.home(source.file) and not self.own_tests(source.file))
        return bool(named_so or self.owners.is_name(stem) or source.has_queries or (blank and "result" not in stem))


def _holds_rows(value: Any) -> bool:
    """Whether there is a list of mappings anywhere in it, which may be cases in a shape that is not known."""
    if isinstance(value, dict):
        return any(map(_holds_rows, value.values()))
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _with_ids(cases: list[Case], strict: set[str], skipped: list[Skipped]) -> list[Case]:
    given: dict[str, Case] = {}
    derived: dict[str, dict[str, Case]] = {}
    kept = []
    # Suites that lie where they should come first, and so keep their ids.
    for case in sorted(cases, key=lambda case: case.file not in strict):
        twin = given.setdefault(case.id, case) if case.id else None
        twin = twin or derived.setdefault(case.derived_id, {}).setdefault(case.hash, case)
        if twin is case:
            kept.append(case)
        elif twin.hash == case.hash and not (case.id and twin.file == case.file):
            skipped.append(Skipped(case.file, f"the same case as {place(twin.file, twin.line)}", case.line))
        elif case.file in strict:
            raise InputError(_taken(case, twin), case.file, case.line)
        else:
            skipped.append(Skipped(case.file, _taken(case, twin), case.line, broken=True))
    for shared, group in derived.items():
        for case in group.values():
            # One query with several expectations: each gets a suffix, so that none depends on its position.
            case.id = shared if len(group) == 1 and shared not in given else f"{shared}-{case.hash[:6]}"
    return kept


def _taken(case: Case, twin: Case) -> str:
    return f"the id {case.id!r} is taken by {place(twin.file, twin.line)}. Rename one."
