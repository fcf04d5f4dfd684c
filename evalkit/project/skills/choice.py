"""Which variant of each skill the agent sees."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from evalkit._util.text import listed
from evalkit.config.hosts import HOST_OF_FOLDER
from evalkit.core.router import model_view
from evalkit.core.skill import Library, Skill
from evalkit.project.skills.variants import Copy


class Chooser:
    def __init__(self, tested: Iterable[Copy], earlier: Library, host: str) -> None:
        """`tested` are the skill files that have evals beside them, and `earlier` is the baseline's library."""
        self._tested, self._host = tested, host
        self._by_file = {skill.file: skill for skill in earlier}

    @cached_property
    def _tested_languages(self) -> Counter[str]:
        return Counter(copy.language for copy in self._tested)

    def had_its_name(self, family: list[Copy]) -> bool:
        """A namesake that is new does not take a name from the skill that the baseline knows by it."""
        return any((was := self._by_file.get(copy.file)) and was.name == copy.skill.name for copy in family)

    def seen(self, family: list[Copy]) -> Copy:
        """The usual one, unless only a copy for another host was edited: then it is that edit that needs gating."""
        if len(family) == 1:
            return family[0]
        usual = min(family, key=lambda copy: self._preference(copy, family))
        if self._is_the_hosts(usual):
            return usual
        edited = [copy for copy in self._edited(family) if copy.language == usual.language]
        was = self._was(family)
        reworded = [copy for copy in edited if was and _listed(copy.skill) != _listed(was.edited(name=copy.skill.name))]
        candidates = reworded or edited or [usual]
        return usual if usual in candidates else candidates[0]

    def _preference(self, copy: Copy, family: list[Copy]) -> tuple[bool, int, bool, bool]:
        """The baseline's; the language that most eval files are kept under; the original; the host's own."""
        was, differ = self._was(family), len({each.skill.hash for each in family}) > 1
        return (
            not (was and was.file == copy.file),
            -self._tested_languages[copy.language],
            not re.match("en|$", copy.language),
            differ and not self._is_the_hosts(copy),
        )

    def _is_the_hosts(self, copy: Copy) -> bool:
        return self._host in {HOST_OF_FOLDER.get(f".{folder.lstrip('.')}") for folder in copy.hosts}

    def _was(self, family: list[Copy]) -> Skill | None:
        """The baseline's record of the skill, if it has it as one skill."""
        records = [self._by_file[copy.file] for copy in family if copy.file in self._by_file]
        return records[0] if len(records) == 1 else None

    def _edited(self, family: list[Copy]) -> list[Copy]:
        """The variants that are new or changed since the baseline."""
        if len(family) == 1 or not (was := self._was(family)):
            return []
        # A baseline that lists no variants had only identical ones.
        measured = was.edited(name=next(copy.skill.name for copy in family if copy.file == was.file)).hash
        return [copy for copy in family if copy.skill.hash != was.variants.get(copy.file, measured)]

    def unmeasured(self, seen: Copy, family: list[Copy]) -> list[str]:
        files = [copy.file for copy in self._edited(family) if _listed(copy.skill) != _listed(seen.skill)]
        if not files:
            return []
        return [
            f"{listed(files)} changed and was not measured, as the agent sees {seen.file}. "
            "To gate another set of variants, add a profile that names its folder under `skills`."
        ]


def _listed(skill: Skill) -> str:
    return model_view(skill).listed
