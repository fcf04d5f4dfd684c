"""Read other tools' eval files where they lie."""

import re
from dataclasses import dataclass, field
from posixpath import basename, join, splitext
from typing import Any

from evalkit._util.errors import InputError, place
from evalkit._util.located import as_typed
from evalkit.core.case import ANY_SKILL, Case, Expect
from evalkit.core.task import Output
from evalkit.project.suites.claims import Claims, Unusable, listed, routes, texts
from evalkit.project.suites.inputs import Inputs
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.rows import Row
from evalkit.project.suites.skipped import Skipped
from evalkit.project.suites.sources import Source
from evalkit.project.suites.spellings import LABELS, PARTS, PROMPTS, QUESTIONS, Vocabulary, spelled, squashed
from evalkit.project.tree import normalised

_PROMPTS = set(spelled(PROMPTS))
_QUESTIONS = set(spelled(QUESTIONS))
_HINTS = set(spelled(PARTS["hint"]))
_TASK_PARTS = ("rubric", "answer", "contains", "contains_any_case")
_NEGATIVE_KINDS = set(spelled("negative negatives near_miss neighbor_negative hard_negative out_of_scope off_topic"))
_NEGATIVE_NAME = re.compile(
    r"(?:not|(?<![a-z])(?:no|non|anti))[\W_]?(?:trigger|fire|activat)|negative[\W_]?(?:trigger|control|quer|prompt)"
    r"|trigger[\W_]?negative",
    re.IGNORECASE,
)
_LABEL_LIKE = re.compile(r"(?!force).*(?:trig|fire|invo[kc]|activat|load|skill|should|expect|match)", re.IGNORECASE)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


@dataclass
class Borrowed:
    cases: list[Case] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


class Reader:
    """Turns the rows of one file into cases."""

    def __init__(self, source: Source, rows: list[Row], vocabulary: Vocabulary, owners: Owners, inputs: Inputs) -> None:
        self.source, self.vocabulary, self.owners, self.inputs = source, vocabulary, owners, inputs
        self.owner = owners.of(source.file)
        self.trusted = bool(vocabulary.mapped) or source.among_evals
        self.skill_columns = {
            path for row in rows for path, value in row.parts.get("hint", ()) if any(map(owners.named, listed(value)))
        }
        hints = [hint for row in rows for hint in row.parts.get("hint", ())]
        self.other_columns = {path for path, value in hints if value is not None and vocabulary.flag(value) is None}
        """Those where a "no" or a 0 is an answer like any other, not a label."""
        # A mapping that turned up under some unknown key is a case only if it says so.
        bare = bool(rows) and not any(row.setting.role for row in rows)
        self.rows = [row for row in rows if row.setting.role or bare or self._labelled(row)]
        self.some_labelled = any(self._labelled(row) or self._hinted(row) for row in self.rows)

    def is_eval(self, top_level_list: bool) -> bool:
        """Whether the file holds cases for skills, and not some other program's prompts or tests."""
        if self.vocabulary.mapped or any(map(self._labelled, self.rows)):
            return bool(self.rows)
        asking = [row for row in self.rows if "query" in row.parts or "vars" in row.parts]
        listed_rows = [row for row in asking if row.setting.role]
        if any(map(self._hinted, asking if self.source.among_tests or top_level_list else listed_rows)):
            return True
        if any(self.owners.named(row.setting.skill) and row.source for row in listed_rows):
            return self.source.among_tests or any(
                self._asks(row, _PROMPTS) or self._is_task(row) for row in listed_rows
            )
        if self.source.among_evals:
            named_so = re.search("eval|trigger", basename(self.source.file), re.IGNORECASE)
            return any(map(self._is_task, asking)) or any(
                named_so or self._asks(row, _QUESTIONS) for row in listed_rows
            )
        return self.source.among_tests and any(self._asks(row, _PROMPTS) and self._is_task(row) for row in asking)

    def holds_results(self) -> bool:
        return not self.vocabulary.mapped and all("result" in row.parts for row in self.rows)

    def _labelled(self, row: Row) -> bool:
        return bool(
            row.setting.plainly_sided
            or any(part in row.parts for part in LABELS)
            or any(routes(check) for check in self._checks(row))
            or any(self.vocabulary.word(value) is not None for value in row.values("hint"))
        )

    def _hinted(self, row: Row) -> bool:
        return bool(
            any(path in self.skill_columns for path, _ in row.parts.get("hint", ()))
            or any(map(self.owners.named, row.values("skill")))
            or (row.setting.side is not None and (self.trusted or self.owners.named(row.setting.skill)))
        )

    def _asks(self, row: Row, spellings: set[str]) -> bool:
        return any(path in spellings for path, _ in row.parts.get("query", ()))

    def _is_task(self, row: Row) -> bool:
        return any(part in row.parts for part in _TASK_PARTS)

    def _checks(self, row: Row) -> list[Any]:
        checks = list(row.setting.graders)
        for path, value in row.parts.get("rubric", ()):
            if path == "assert" and "rubric" not in self.vocabulary.mapped:
                # Text under `assert` is Python, for some tools.
                checks += [item for item in listed(value) if isinstance(item, dict)]
            elif isinstance(value, str) and self.source.file.lower().endswith((".csv", ".tsv")):
                checks += [item.strip() for item in value.split("|")]
            else:
                checks += listed(value)
        return checks

    def read(self) -> Borrowed:
        found = Borrowed()
        for row in self.rows:
            try:
                found.cases.append(self._case(row, found.skipped))
            except Unusable as reason:
                found.skipped.append(Skipped(self.source.file, str(reason), row.line, unusable=1))
        if not found.cases and len(found.skipped) > 1 and len(reasons := {each.reason for each in found.skipped}) == 1:
            shared = f"each of its {len(self.rows):,} cases: {reasons.pop()}"
            found.skipped = [Skipped(self.source.file, shared, unusable=len(self.rows))]
        return found

    def _case(self, row: Row, skipped: list[Skipped]) -> Case:
        file, query = self.source.file, self._query(row)
        claims = Claims(self.owners, self.owner, fires=row.setting.side)
        owner, alternatives, stated = self._subject(row, claims)
        self._labels(row, claims)
        for check in self._checks(row):
            claims.check(check)
        inferred = claims.fires is None and claims.wanted is None and not claims.forbidden
        if inferred:
            inferred = self._guess(row, claims, stated)
        expect = self._expect(row, claims, owner, alternatives)
        self._output(row, claims)
        expect.output = claims.output if claims.output != Output() else None
        files: dict[str, str] = {}
        if entries := [entry for entry in row.values("input_files") if entry]:
            files, problems = self.inputs.gather(entries, file, self.owners.home(file))
            where = place(file, row.line)
            skipped += [Skipped(each.file, f"an input of {where}, left out: {each.problem}") for each in problems]
        tags = list(dict.fromkeys(tag for value in row.values("tags") for tag in texts(value)))
        return Case(
            query=query, expect=expect, files=files, tags=tags, owner=owner, file=file, line=row.line, inferred=inferred
        )

    def _query(self, row: Row) -> str:
        for variables in row.values("vars"):
            if isinstance(variables, dict):
                return self._rendered(row, row.setting.variables | variables)
        for value in row.values("query"):
            if isinstance(value, list):
                turns = [turn for turn in value if not isinstance(turn, dict) or turn.get("role", "user") == "user"]
                if len(turns) > 1:
                    raise Unusable("it has several turns")
                value = turns[0] if turns else None
                value = value.get("content", value.get("prompt")) if isinstance(value, dict) else value
            if value is not None and not isinstance(value, dict | list):
                return as_typed(value)
        raise Unusable("it has no query")

    def _rendered(self, row: Row, variables: dict[str, Any]) -> str:
        """A promptfoo test's first prompt. Only `{{ name }}` is filled in: the rest of that language is code."""
        template = next(iter(listed(row.setting.template)), None)
        if isinstance(template, dict):
            template = template.get("raw") or template.get("id")
        if not isinstance(template, str):
            asked = [value for _, value in self.vocabulary.parts(variables).get("query", ())] or [*variables.values()]
            if len(variables) > 1 and "query" not in self.vocabulary.parts(variables):
                raise Unusable("it has several vars, and no prompt that joins them")
            template, variables = "{{query}}", {"query": next(iter(asked), None)}

        def text(value: Any) -> str:
            if value is None or isinstance(value, dict | list):
                raise Unusable("a var of its prompt is missing or is not text")
            if not (written := as_typed(value)).startswith("file://"):
                return written
            if not written.endswith((".txt", ".md")):
                raise Unusable(f"its prompt comes from {written[:80]}, which is not plain text")
            try:
                return self.inputs.text(normalised(join(row.setting.folder, written.removeprefix("file://")))).strip()
            except InputError as error:
                raise Unusable(f"its prompt comes from {error}") from None

        template = text(template)
        if re.search(r"\{[{%]", _VARIABLE.sub("", template)):
            raise Unusable("its prompt is a template with logic, which is never run")
        return _VARIABLE.sub(lambda match: text(variables.get(match[1])), template)

    def _subject(self, row: Row, claims: Claims) -> tuple[str, list[Any], bool]:
        """The skill that the case is about, those that might take the query from it, and whether the case names it."""
        owner, alternatives = self.owner, row.values("alternative")
        if row.setting.skill is not None:
            # A skill's own evals often keep its old name. Anywhere else, an unknown name is another skill's.
            at_home = self.source.among_tests and self.owners.home(self.source.file) is not None
            declared = self.owners.named(row.setting.skill, owner)
            owner = declared or (owner if at_home else as_typed(row.setting.skill))
        for value in row.values("skill")[:1]:
            if row.setting.side is False and owner:
                return owner, [*alternatives, value], False
            if len(names := claims.names(value)) == 1:
                return names[0], alternatives, True
            if not any(part in row.parts for part in LABELS):
                claims.want(names)
        return owner, alternatives, False

    def _labels(self, row: Row, claims: Claims) -> None:
        for part, positive in (("should_trigger", True), ("should_not_trigger", False)):
            for value in row.values(part):
                if (flag := self.vocabulary.flag(value)) is not None:
                    claims.fires = flag == positive
                elif isinstance(value, list) or self.owners.named(value):
                    (claims.want if positive else claims.forbid)(claims.names(value))
                elif value is not None or not (self._has_other_label(row, part)):
                    seen = "blank" if value is None else repr(as_typed(value)[:40])
                    raise Unusable(f"its {part} is {seen}. Write true or false")
        for value in row.values("expect"):
            claims.want(claims.names(value))
        for value in row.values("forbid"):
            claims.forbid(claims.names(value))
        for path, value in row.parts.get("hint", ()):
            if (word := self.vocabulary.word(value)) is not None:
                claims.fires = word
            elif path in self.skill_columns and not isinstance(value, dict | bool):
                # `skills` may only list what is installed, so a plain label outranks it.
                if path != "skills" or (claims.wanted is None and claims.fires is None):
                    claims.want(claims.names(value))
            elif claims.fires is None and path not in self.other_columns and (self.trusted or "skill" in row.parts):
                claims.fires = self.vocabulary.flag(value)

    def _has_other_label(self, row: Row, part: str) -> bool:
        return any(value is not None for other in LABELS if other != part for value in row.values(other))

    def _guess(self, row: Row, claims: Claims, stated: bool) -> bool:
        """Settle a case with no label. Return whether that took an inference."""
        stem = splitext(basename(self.source.file))[0]
        for value in (*texts(row.values("kind")), stem):
            if (word := self.vocabulary.word(value)) is not None and value != stem:
                claims.fires = word
                return False
            if squashed(value[:40]) in _NEGATIVE_KINDS:
                claims.fires = False
                return squashed(value) != "outofscope"
        claims.fires = not any(_NEGATIVE_NAME.search(name) for name in (*texts(row.values("name")), stem))
        if claims.fires:
            self._refuse_a_hidden_label(row, stated)
        return not (stated and claims.fires)

    def _refuse_a_hidden_label(self, row: Row, stated: bool) -> None:
        """Taking a negative for a positive is worse than skipping it."""
        task = bool(row.parts.get("rubric")) or any(path not in _HINTS for path, _ in row.parts.get("answer", ()))
        if self.some_labelled and not (task or stated or row.values("kind")):
            raise Unusable("it has no label, though other cases in the file do")
        for key, value in row.source.items():
            if self.vocabulary.knows(key):
                continue
            flag = self.vocabulary.flag(value)
            rival = self.owners.named(value) not in (None, self.owner)
            worded = isinstance(value, bool) or (isinstance(value, str) and not value.isdigit())
            if (flag is False and _LABEL_LIKE.match(key)) or (not task and (rival or (flag is not None and worded))):
                raise Unusable(f"{key!r} may be its label. Say what it means under [[formats]] in the config")

    def _expect(self, row: Row, claims: Claims, owner: str, alternatives: list[Any]) -> Expect:
        wanted, forbidden = list(claims.wanted or ()), claims.forbidden
        out_of_scope = any(squashed(kind[:40]) == "outofscope" for kind in texts(row.values("kind")))
        if claims.fires is False and (wanted == [owner] or not owner):
            # Beside a false `should_trigger`, `expected_skill` names the skill under test.
            wanted, forbidden = [], [*forbidden, *wanted]
        if claims.fires and not wanted:
            if not owner:
                raise Unusable("it names no skill, and its file lies in no skill's folder")
            wanted = [owner]
        elif claims.fires is False or (claims.wanted == [] and not forbidden and not claims.closed):
            if claims.wanted is None and not (owner or out_of_scope):
                raise Unusable("it names no skill, and its file lies in no skill's folder")
            forbidden = [*forbidden, *filter(None, [owner])]
            rivals = (self.owners.named(name) for value in alternatives for name in listed(value))
            wanted = [name for name in wanted or [rival for rival in rivals if rival][:1] if name != owner]
        if ANY_SKILL in (*wanted, *forbidden):
            raise Unusable("it names no particular skill")
        if both := set(wanted) & set(forbidden):
            raise Unusable(f"it both expects and forbids {min(both)}")
        named = (self.owners.named(name) for value in row.values("allow") for name in claims.names(value))
        allowed = [name for name in named if name and name not in (*wanted, *forbidden)]
        forbidden = list(dict.fromkeys(forbidden))
        if wanted or claims.closed or not forbidden:
            open_ended = bool(wanted) and not claims.closed
            allow = [*allowed, ANY_SKILL] if open_ended else allowed
            return Expect(skills=wanted, allow=allow, forbid=forbidden, ordered=claims.ordered)
        return Expect(forbid=forbidden)

    def _output(self, row: Row, claims: Claims) -> None:
        for prefix, present in (("", True), ("not_", False)):
            for suffix in ("", "_any_case"):
                for value in row.values(f"{prefix}contains{suffix}"):
                    claims.mentions(value, present, any_case=bool(suffix))
        for path, value in row.parts.get("answer", ()):
            label = path in _HINTS and (path in self.skill_columns or path not in self.other_columns)
            if not (claims.output.rubric or label):
                claims.output.rubric += [f"The answer agrees with this: {text}" for text in texts(value)]
