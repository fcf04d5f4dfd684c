"""Which skills a borrowed case expects: from its fields and graders, and failing those from its author's words."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, splitext
from typing import Any, NamedTuple

from evalkit._util.located import as_typed
from evalkit._util.text import one_line
from evalkit.core.case import ANY_SKILL, Expect
from evalkit.project.suites.claims import Claims, Unusable, listed, texts
from evalkit.project.suites.graders import read_check, routes
from evalkit.project.suites.meanings import NO_SKILL
from evalkit.project.suites.outright import FLAG_PARTS, ROUTING_LIKE, Outright
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.prose import read_words
from evalkit.project.suites.rows import Row
from evalkit.project.suites.sources import Source
from evalkit.project.suites.spellings import LABELS, PARTS, Parts, Vocabulary, means_no_skill, spelled, squashed

_HINTS = set(spelled(PARTS["hint"]))
_NEGATIVE_KINDS = set(spelled("negative negatives near_miss neighbor_negative hard_negative out_of_scope off_topic"))
_NAMING_PARTS = ("skill", "allow", "alternative", "neighbour")
_ANY_ONE = set(spelled("any any_of one_of either"))
_LABEL_LIKE = re.compile(r"(?!force).*(?:trig|fire|invo[kc]|activat|load|skill|should|expect|match)", re.IGNORECASE)
_NEGATIVE_LIKE = re.compile(r"(?:is|expect|should)?(?:neg|decoy|distract|outofscope|offtopic|nearmiss)")
_NAME_LIKE = re.compile(r"\w+[-:][\w:-]+")
_HAND_OFF_NAME = re.compile(r"^(?:[\w-]{0,60}?[-_])?(defer|redirect|hand|delegat|rout)[a-z]*(?:[-_]off)?[-_]to[-_]")
"""As in `plots-defer-to-charts`."""
_NO_OWNER = "it names no skill, and its file lies in no skill's folder"


class Label(NamedTuple):
    expect: Expect
    owner: str
    inferred: bool
    claims: Claims


class Labeller:
    """Labels the rows of one file."""

    def __init__(self, source: Source, rows: list[Row], vocabulary: Vocabulary, owners: Owners) -> None:
        self.source, self.file, self.vocabulary, self.owners = source, source.file, vocabulary, owners
        self.owner = owners.of(source.file)
        self.outright = Outright(vocabulary, owners, source.file)
        self.trusted = bool(vocabulary.mapped) or source.among_evals
        hints = [hint for row in rows for hint in row.parts.get("hint", ())]
        self.skill_columns = {path for path, value in hints if any(map(owners.is_name, listed(value)))}
        self.other_columns = {path for path, value in hints if value is not None and vocabulary.flag(value) is None}
        """Those where a "no" or a 0 is an answer like any other, not a label."""
        self.some_labelled = any(self.is_labelled(row) or (row.setting.role and self.is_hinted(row)) for row in rows)

    def is_labelled(self, row: Row) -> bool:
        return bool(
            row.setting.plainly_sided
            or any(part in parts for parts in self._all_parts(row) for part in LABELS)
            or any(routes(check) for check in self._checks(row))
            or any(self.vocabulary.word(value) is not None for value in row.values("hint"))
        )

    def is_hinted(self, row: Row) -> bool:
        named = (name for part in _NAMING_PARTS for value in row.values(part) for name in listed(value))
        return bool(
            any(path in self.skill_columns for path, _ in row.parts.get("hint", ()))
            or any(map(self.owners.is_name, named))
            or (row.setting.side is not None and (self.trusted or self.owners.is_name(row.setting.skill)))
        )

    def _checks(self, row: Row) -> list[Any]:
        checks = [*row.setting.graders, *([] if "judge" in row.source else listed(row.setting.judge))]
        for path, value in row.parts.get("rubric", ()):
            if path == "assert" and "rubric" not in self.vocabulary.mapped:
                # Text under `assert` is Python, for some tools.
                checks += [item for item in listed(value) if isinstance(item, dict)]
            elif isinstance(value, str) and self.file.lower().endswith((".csv", ".tsv")):
                checks += [item.strip() for item in value.split("|")]
            elif not path.startswith("judge") or not isinstance(value, str):
                checks += listed(value)
        return checks

    def _all_parts(self, row: Row) -> Iterator[Parts]:
        """The row's, and those of each check that is a bare mapping such as `{skill_invoked: pdf}`."""
        yield row.parts
        for value in row.values("rubric"):
            for check in value if isinstance(value, list) else ():
                if isinstance(check, dict) and "type" not in check:
                    parts = self.vocabulary.parts({"checks": check})
                    yield {part: found for part, found in parts.items() if part in LABELS}

    def nothing(self) -> Label:
        return Label(Expect(), "", inferred=False, claims=Claims(self.owners, self.file))

    def label(self, row: Row, query: str, *, needed: bool = True) -> Label:
        """Unless one is `needed`, a row that states no label gets none."""
        claims = Claims(self.owners, self.file, fires=row.setting.side)
        owner, alternatives, stated = self._subject(row, claims)
        verdict = self.outright.verdict(row)
        routing = self.outright.without_side_keys(row, verdict, owner)
        for parts in self._all_parts(routing):
            self._fields(parts, claims)
        self._hints(routing, claims)
        for check in self._checks(row):
            read_check(claims, check)
        claims.fires = claims.fires if verdict is None else verdict
        had_owner = bool(owner)
        owner, alternatives = self._with_neighbours(row, claims, owner, alternatives)
        stated |= bool(owner) and not had_owner
        self._choices(row, claims, owner)
        if claims.fires is None and claims.routes and self._is_of_a_negative_kind(row, owner):
            claims.fires = False
        inferred = needed and not claims.routes and self._guess(row, claims, owner, query, stated, alternatives)
        expect = self._expect(row, claims, owner, alternatives) if claims.routes else Expect()
        self._output(row, claims)
        return Label(expect, owner, inferred, claims)

    def _is_of_a_negative_kind(self, row: Row, owner: str) -> bool:
        """Unless it expects its owner outright: then it is a tester's "negative", with bad input."""
        is_negative = any(squashed(kind[:40]) == "negative" for kind in texts(row.values("kind")))
        if not (is_negative and owner) or any(map(routes, self._checks(row))):
            return False
        return owner not in (*(self.outright.expected(row) or ()), *self._here(row, "allow"))

    def _with_neighbours(self, row: Row, claims: Claims, owner: str, alternatives: list[Any]) -> tuple[str, list[Any]]:
        """`owner: charts` says whose request it is in a negative of another skill, and otherwise whose case it is."""
        named = self._skills_in(row.values("neighbour"))
        if not owner and row.setting.side is not False and row.values("neighbour"):
            own = self._skills_in([value for path, value in row.parts["neighbour"] if path == "owner"])
            return next(iter(own), ""), alternatives
        return owner, alternatives if claims.wanted == [] else [*named, *alternatives]

    def _subject(self, row: Row, claims: Claims) -> tuple[str, list[Any], bool]:
        """The skill that the case is about, those that might take the query from it, and whether the case names it."""
        owner, alternatives = self.owner, row.values("alternative")
        if row.setting.skill is None and (titled := self.owners.named(row.setting.title, self.file)):
            if owner not in ("", titled):
                raise Unusable(f"it may be about {owner} or {titled}. Give its group a `skill`")
            owner = titled
        if row.setting.skill is not None:
            # A skill's own evals often keep its old name. Anywhere else, an unknown name is another skill's.
            at_home = self.source.among_tests and self.owners.home(self.file) is not None and not row.setting.title
            meant = self.owners.meant(row.setting.skill, self.file)
            if not (owner in meant or (at_home and not meant)):
                owner = claims.names(row.setting.skill)[0] if meant else as_typed(row.setting.skill)
        for value in row.values("skill")[:1]:
            if row.setting.side is False and owner:
                return owner, [*alternatives, value], False
            if len(names := claims.names(value)) == 1:
                return names[0], alternatives, True
            if not any(part in row.parts for part in LABELS):
                claims.expects(value)
        return owner, alternatives, False

    def _fields(self, parts: Parts, claims: Claims) -> None:
        def values(part: str) -> list[Any]:
            return [value for _, value in parts.get(part, ())]

        for part, positive in FLAG_PARTS:
            has_other = any(value is not None for other in LABELS if other != part for value in values(other))
            for value in values(part):
                if (flag := self.outright.flag(value)) is not None:
                    claims.fires = flag == positive
                elif self._is_names(value):
                    claims.expects(value) if positive else claims.forbid(claims.names(value))
                elif value not in (None, "") or not has_other:
                    seen = "blank" if value in (None, "") else repr(as_typed(value)[:40])
                    raise Unusable(f"its {part} is {seen}. Write true or false")
        for value in values("expect"):
            if isinstance(value, bool):
                claims.fires = value
            else:
                claims.expects(value)
        for value in values("any_of"):
            claims.choose(claims.names(value))
        for value in values("forbid"):
            claims.forbid(claims.names(value))
        if any(map(self.vocabulary.flag, values(NO_SKILL))):
            claims.want([])

    def _is_names(self, value: Any) -> bool:
        """Whether what stands in place of true or false is a skill, here or elsewhere, several, or none."""
        if not isinstance(value, str):
            return isinstance(value, list)
        first = re.split("[,|]| or ", value)[0]
        return self.owners.is_name(first) or bool(_NAME_LIKE.fullmatch(value)) or squashed(value) in ("none", "neither")

    def _hints(self, row: Row, claims: Claims) -> None:
        for path, value in row.parts.get("hint", ()):
            if (word := self.vocabulary.word(value)) is not None:
                claims.fires = word
            elif path in self.skill_columns and not isinstance(value, dict | bool):
                # `skills` may only list what is installed, so a plain label outranks it.
                if path != "skills" or (claims.wanted is None and claims.fires is None and not claims.choices):
                    claims.expects(value)
            elif claims.fires is None and path not in self.other_columns and (self.trusted or "skill" in row.parts):
                claims.fires = self.vocabulary.flag(value)

    def _choices(self, row: Row, claims: Claims, owner: str) -> None:
        """Lists that say "any one of these" without a key of their own."""
        if claims.wanted and any(squashed(mode[:20]) in _ANY_ONE for mode in texts(row.values("match"))):
            claims.choose(claims.wanted)
            claims.wanted = None
        allowed = self._here(row, "allow")
        if allowed and not claims.routes and (not owner or owner in allowed):
            claims.choose(allowed)

    def _here(self, row: Row, part: str) -> list[str]:
        """The skills of this project that a part names."""
        claims = Claims(self.owners, self.file)
        return [name for value in row.values(part) for name in claims.names(value) if name in self.owners.known]

    def _skills_in(self, values: list[Any]) -> list[str]:
        """The same for values that need not be names at all."""
        found = (self.owners.named(item, self.file) for value in values for item in listed(value))
        return [name for name in found if name]

    def _guess(self, row: Row, claims: Claims, owner: str, query: str, stated: bool, alternatives: list[Any]) -> bool:
        """Settle a case with no label. Return whether that took an inference."""
        stem = splitext(basename(self.file))[0]
        for value in (*texts(row.values("kind")), stem):
            if (word := self.vocabulary.word(value)) is not None and value != stem:
                claims.fires = word
                return False
            if squashed(value[:40]) == "positive" and value != stem:
                claims.fires = True
                return False
            if squashed(value[:40]) in _NEGATIVE_KINDS:
                claims.fires = False
                return squashed(value) != "outofscope"
        prose = [*claims.output.rubric, *texts(row.values("answer")), *texts(row.values("notes"))]
        names = [name for part in ("name", "kind", "tags") for value in row.values(part) for name in texts(value)]
        prose += [_HAND_OFF_NAME.sub(r"\1 to ", name) for name in names if " " in name or _HAND_OFF_NAME.search(name)]
        names += [stem, row.setting.group, basename(dirname(self.owners.within_home(self.file)))]
        said = read_words(prose, names, query, owner, self.file, self.owners)
        if said.doubt:
            quoted = repr(one_line(said.doubt, 80))
            raise Unusable(f"{quoted} leaves it unclear whether {owner or 'a skill'} should load. Give it a label")
        rivals = said.rivals or self._skills_in(alternatives)
        claims.fires = not said.ruled_out
        if rivals:
            # An owner that loads and then passes the request on has done as the author asked.
            claims.choose([*rivals, *([owner] if claims.fires and owner else [])])
        elif claims.fires:
            self._refuse_a_hidden_label(row, owner, stated)
        return not (stated and claims.fires and not rivals)

    def _refuse_a_hidden_label(self, row: Row, owner: str, stated: bool) -> None:
        """Taking a negative for a positive is worse than skipping it."""
        task = bool(row.parts.get("rubric")) or any(path not in _HINTS for path, _ in row.parts.get("answer", ()))
        if self.some_labelled and not (task or stated or row.values("kind")):
            raise Unusable("it has no label, though other cases in the file do")
        for path, value in self._unknown_fields(row):
            flag, key = self.vocabulary.flag(value), path.rpartition(".")[2]
            rival = any(self.owners.meant(each, self.file) not in ([], [owner]) for each in listed(value))
            worded = isinstance(value, bool) or (isinstance(value, str) and not value.isdigit())
            if (
                (flag is False and _LABEL_LIKE.match(key))
                or (flag and _NEGATIVE_LIKE.match(squashed(key)))
                or (rival and ROUTING_LIKE.match(key) and owner not in listed(value))
                or (isinstance(value, str) and value and means_no_skill(value) and "skill" in key.lower())
                or (
                    not task
                    and key == path
                    and not isinstance(value, list)
                    and (rival or (flag is not None and worded))
                )
            ):
                raise Unusable(f"{path!r} may be its label. Say what it means under [[formats]] in the config")

    def _unknown_fields(self, row: Row) -> Iterator[tuple[str, Any]]:
        """Those of the row, and those within its expectations that are about skills."""
        for key, value in row.source.items():
            if not isinstance(value, dict):
                yield from [] if self.vocabulary.knows(key) else [(key, value)]
                continue
            for inner, item in value.items() if _LABEL_LIKE.match(key) or key in ("checks", "metadata") else ():
                if re.search("trig|activat|skill", inner, re.IGNORECASE) and not self.vocabulary.knows(
                    f"{key}.{inner}"
                ):
                    yield f"{key}.{inner}", item

    def _expect(self, row: Row, claims: Claims, owner: str, alternatives: list[Any]) -> Expect:
        wanted, forbidden = list(claims.wanted or ()), claims.forbidden
        # Of a choice, the skills that are here are enough.
        choices = [name for name in claims.choices if name in self.owners.known] or claims.choices
        if set(choices).isdisjoint(wanted):
            wanted = [*choices[:1], *wanted]
        else:
            choices = choices if len(wanted) == 1 else []
        if claims.fires is False and (wanted == [owner] or not owner):
            # Beside a false `should_trigger`, `expected_skill` names the skill under test.
            wanted, choices, forbidden = [], [], [*forbidden, *wanted, *choices]
        if claims.fires and not wanted:
            if not owner:
                raise Unusable(_NO_OWNER)
            wanted = [owner]
        elif claims.fires is False or (claims.wanted == [] and not (wanted or forbidden or claims.closed)):
            out_of_scope = any(squashed(kind[:40]) == "outofscope" for kind in texts(row.values("kind")))
            if claims.wanted is None and not (owner or out_of_scope or forbidden):
                raise Unusable(_NO_OWNER)
            forbidden = [*forbidden, *filter(None, [owner])]
            wanted = [name for name in wanted or self._skills_in(alternatives)[:1] if name != owner]
            # The negative holds even if the skill that should take the request is not here.
            wanted = [name for name in wanted if name in self.owners.known]
        if ANY_SKILL in (*wanted, *forbidden):
            raise Unusable("it names no particular skill")
        if both := set(wanted) & set(forbidden):
            raise Unusable(f"it both expects and forbids {min(both)}")
        return self._built(row, claims, wanted, choices, forbidden)

    def _built(self, row: Row, claims: Claims, wanted: list[str], choices: list[str], forbidden: list[str]) -> Expect:
        twins = self.owners.names.twins
        instead = [*choices, *self._here(row, "instead"), *twins.get(wanted[0], ())] if wanted else []
        instead = [name for name in dict.fromkeys(instead) if name not in (*wanted, *forbidden)]
        allowed = [name for name in self._here(row, "allow") if name not in (*wanted, *instead, *forbidden)]
        translated = [twin for name in forbidden for twin in twins.get(name, ())]
        forbidden = [
            name for name in dict.fromkeys([*forbidden, *translated]) if name not in (*wanted, *instead, *allowed)
        ]
        if wanted:
            allow = allowed if claims.closed else [*allowed, ANY_SKILL]
            return Expect(skills=wanted, instead=instead, allow=allow, forbid=forbidden, ordered=claims.ordered)
        if forbidden and not claims.closed:
            return Expect(forbid=forbidden)
        if own := self.owners.no_skill_means(self.file):
            return Expect(forbid=[name for name in dict.fromkeys([*forbidden, *own]) if name not in allowed])
        return Expect(skills=[], allow=allowed, forbid=forbidden)

    def _output(self, row: Row, claims: Claims) -> None:
        for prefix, present in (("", True), ("not_", False)):
            for suffix in ("", "_any_case"):
                for value in row.values(f"{prefix}contains{suffix}"):
                    claims.mentions(value, present, any_case=bool(suffix))
        for value in row.values("contains_one"):
            claims.mentions_one(value)
        for path, value in row.parts.get("answer", ()):
            label = path in _HINTS and (path in self.skill_columns or path not in self.other_columns)
            if not (claims.output.rubric or label):
                claims.output.rubric += [f"The answer agrees with this: {text}" for text in texts(value)]
