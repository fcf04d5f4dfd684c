"""Which variant of each skill the agent sees, and which changes to the others that leaves unmeasured."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from posixpath import dirname

from evalkit._util.digest import digest
from evalkit._util.text import listed
from evalkit.config.hosts import HOST_OF_FOLDER
from evalkit.core.notes import VariantGone, VariantUnmeasured
from evalkit.core.router import model_view
from evalkit.core.skill import Library, Skill, Variant
from evalkit.project.skills.variants import Copy


def variant_of(skill: Skill) -> Variant:
    return Variant(hash=skill.hash, listing=digest(model_view(skill).listed, length=8))


class Chooser:
    def __init__(self, tested: Iterable[Copy], earlier: Library, host: str) -> None:
        """`tested` are the skill files that have evals beside them, and `earlier` is the baseline's library."""
        self._tested, self._earlier, self._host = tested, earlier, host
        self._seen_before = {skill.file: skill for skill in earlier}
        self._by_file = {file: skill for skill in earlier for file in skill.variants} | self._seen_before

    @cached_property
    def _tested_languages(self) -> Counter[str]:
        return Counter(copy.language for copy in self._tested)

    def had_its_name(self, family: list[Copy]) -> bool:
        """A namesake that is new does not take a name from the skill that the baseline knows by it."""
        return any((was := self._seen_before.get(copy.file)) and was.name == copy.skill.name for copy in family)

    def seen(self, family: list[Copy]) -> Copy:
        """The usual one, unless only a copy for another host was edited: then it is that edit that needs gating."""
        if len(family) == 1:
            return family[0]
        usual = min(family, key=lambda copy: self._preference(copy, family))
        if self._is_the_hosts(usual) or not any(copy.file in self._by_file for copy in family):
            return usual
        copies = [copy for copy in family if copy.language == usual.language]
        reworded = [copy for copy in copies if self._is_reworded(copy, family)]
        alike = [copy for copy in copies if _listing(copy) == _listing(usual)]
        candidates = reworded or [copy for copy in alike if self._is_edited(copy, family)] or [usual]
        return usual if usual in candidates else candidates[0]

    def _preference(self, copy: Copy, family: list[Copy]) -> tuple[bool, int, bool, bool]:
        """The baseline's; the language that most eval files are kept under; the original; the host's own."""
        differ = len({each.skill.hash for each in family}) > 1
        return (
            copy.file not in self._seen_before,
            -self._tested_languages[copy.language],
            not copy.may_be_the_original,
            differ and not self._is_the_hosts(copy),
        )

    def _is_the_hosts(self, copy: Copy) -> bool:
        return self._host in {HOST_OF_FOLDER.get(f".{folder.lstrip('.')}") for folder in copy.hosts}

    def _before(self, copy: Copy, family: list[Copy]) -> Variant | None:
        """How the baseline has the file. A new copy is held against the one that was measured."""
        was = self._by_file.get(copy.file)
        if was and copy.file in was.variants:
            return was.variants[copy.file]
        was = was or next((self._by_file[each.file] for each in family if each.file in self._by_file), None)
        return variant_of(was.edited(name=copy.skill.name)) if was else None

    def _is_edited(self, copy: Copy, family: list[Copy]) -> bool:
        before = self._before(copy, family)
        return before is not None and before.hash != copy.skill.hash

    def _is_reworded(self, copy: Copy, family: list[Copy]) -> bool:
        before = self._before(copy, family)
        return before is not None and before.listing != _listing(copy)

    def unmeasured(self, key: str, seen: Copy, family: list[Copy]) -> Iterator[VariantUnmeasured]:
        """The copies that are now listed in words which no trial will see. A new translation can break nothing."""
        for copy in family if len(family) > 1 else ():
            is_guarded = copy.file in self._by_file or copy.language == seen.language
            if is_guarded and self._is_reworded(copy, family) and _listing(copy) != _listing(seen):
                yield VariantUnmeasured(skill=key, file=copy.file, seen=seen.file, listing=_listing(copy))

    def remarks(self, key: str, seen: Copy, family: list[Copy]) -> Iterator[str]:
        """On the lesser changes that no trial will see."""
        told = {note.file for note in self.unmeasured(key, seen, family)}
        files = [
            copy.file
            for copy in family
            if copy.file not in told
            and copy.skill.hash != seen.skill.hash
            and self._is_edited(copy, family)
            and not (_listing(copy) == _listing(seen) and self._is_edited(seen, family))
        ]
        if files:
            yield f"{listed(files)} changed and was not measured, as the agent sees {seen.file}."

    def gone(self, key: str, family: list[Copy], elsewhere: Container[str]) -> Iterator[VariantGone]:
        """The baseline's variants that the skill no longer has. Files `elsewhere` are reported there."""
        records = (self._by_file[copy.file] for copy in family if copy.file in self._by_file)
        if not (was := next(records, self._earlier.get(key))) or not was.variants:
            return
        files = {copy.file for copy in family}
        arrived = [copy for copy in family if copy.file not in was.variants]
        for file, variant in was.variants.items():
            if file in files or file in elsewhere:
                continue
            hosts = Copy(was, dirname(file)).hosts
            moved = (c for c in arrived if c.hosts == hosts and (file == was.file or _listing(c) == variant.listing))
            if heir := next(moved, None):
                arrived.remove(heir)
            else:
                yield VariantGone(skill=key, file=file)


def _listing(copy: Copy) -> str:
    return variant_of(copy.skill).listing
