"""Tell one skill's variants, its copies for other hosts and its translations, from other skills of the same name.

Where the paths and texts leave doubt they are two skills: a needless rival shows at once, and a hidden skill does not.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from posixpath import basename
from typing import NamedTuple

from evalkit.core.skill import Skill
from evalkit.project.skills.languages import Ending, Writing, ending_of, writing_of

_HOSTS = """claude codex cursor gemini copilot opencode openclaw windsurf cline roo kiro qwen trae qoder codebuddy
    antigravity goose amp droid hermes augment junie"""
_PACKAGING = """skill skills plugin plugins code cli docs doc src source config export exports provider providers
    platform platforms host hosts adapter adapters"""
_LOCALISED = "i18n l10n locale locales lang langs translation translations"
_HOST_WORDS, _LOCALISED_WORDS = set(_HOSTS.split()), set(_LOCALISED.split())
_PACKAGING_WORDS = {*_PACKAGING.split(), *_LOCALISED_WORDS}
_MOST_COMPARED = 64
"""Of thousands of skills with one name, each is compared with the first few."""


class _Path(NamedTuple):
    language: str
    is_translated: bool
    """The path alone shows that it holds a translation."""
    hosts: frozenset[str]
    place: frozenset[str]


class Copy:
    """One skill file, and what its path says about it."""

    def __init__(self, skill: Skill, home: str, manifests: frozenset[str] = frozenset()) -> None:
        """`manifests` are the kinds that declare its plugin, such as `.claude-plugin`."""
        self.skill, self.file, self.home, self._manifests = skill, skill.file, home, manifests

    @cached_property
    def _path(self) -> _Path:
        *folders, own = self.home.split("/")
        language, sure, hosts, place = "", False, set(), set()
        # `load-test/zh/SKILL.md` has its language last.
        for folder in (*folders, *([own] if own != self.skill.name and not self._ending(own).rest else [])):
            if folder.startswith(".") and folder.strip("."):
                hosts.add(folder)
                continue
            ending = self._ending(folder)
            words = set(_words(ending.rest))
            hosts |= words & _HOST_WORDS
            place |= words - _HOST_WORDS - _PACKAGING_WORDS
            language = ending.language or language
            sure |= ending.sure or not _LOCALISED_WORDS.isdisjoint(words)
        place -= {*_words(self.skill.name), *_words(own)}
        return _Path(language, sure and language not in ("", "en"), frozenset(hosts), frozenset(place))

    def _ending(self, name: str) -> Ending:
        return ending_of(name, self.skill.description)

    @property
    def language(self) -> str:
        """That of its folder, if any."""
        return self._path.language

    @property
    def hosts(self) -> frozenset[str]:
        """Hidden folders such as `.cursor`, and hosts' names in other folders."""
        return self._path.hosts

    @property
    def place(self) -> frozenset[str]:
        """The other words of its path: a category or a package."""
        return self._path.place

    @cached_property
    def writing(self) -> Writing:
        return writing_of(self.skill.description)

    @cached_property
    def _is_in_english(self) -> bool:
        """A translator may leave the description as it was."""
        return self.writing == "english" and writing_of(self.skill.body) == "english"

    @cached_property
    def name_ending(self) -> Ending:
        ending = self._ending(self.skill.name)
        return ending if ending.rest else Ending("", self.skill.name)

    @property
    def may_be_the_original(self) -> bool:
        return self.language in ("", "en")

    def in_another_plugin(self, other: Copy) -> bool:
        return bool(self.skill.plugin and other.skill.plugin) and self.skill.plugin != other.skill.plugin

    def is_variant_of(self, other: Copy) -> bool:
        same_name = self.skill.name == other.skill.name
        if same_name and self.skill.hash == other.skill.hash:
            return True
        if self.in_another_plugin(other) and not self._in_an_edition_of(other):
            return False
        if self._is_translation_of(other) or other._is_translation_of(self):
            return True
        if not same_name:
            return False
        if self.skill.description == other.skill.description:
            return True
        if self.language != other.language and not (self.may_be_the_original and other.may_be_the_original):
            return False
        if self.place == other.place and any(host.startswith(".") for host in self.hosts ^ other.hosts):
            return True
        # `claude/api` and `gemini/api` may be about two products, so here the texts must bear the paths out.
        if self._is_about_its_host and other._is_about_its_host:
            return False
        return (self.hosts != other.hosts or self.place == other.place) and _alike(self.skill, other.skill)

    def _is_translation_of(self, other: Copy) -> bool:
        """`de/tax` in German may translate `tax` or `en/tax`. Beside `fr/tax` alone it may be about another country."""
        if self.language in ("", other.language):
            return False
        if self._is_in_english and not _alike(self.skill, other.skill):
            return False  # `ja/grammar` and `ko/grammar` are about those languages.
        if self._path.is_translated:
            # A translation's folder often leaves out the original's category.
            return self.place <= other.place and (other.may_be_the_original or other._path.is_translated)
        return self.place == other.place and other.may_be_the_original and self.writing != other.writing

    def _in_an_edition_of(self, other: Copy) -> bool:
        """Whether the two plugins are one, as `office`, `office-zh` and `office-codex` may be."""
        ours, theirs = (_words(each._ending(each.skill.plugin).rest) for each in (self, other))
        if ours == theirs:
            return bool(ours)
        stem, its_stem = (set(words) - _HOST_WORDS - _PACKAGING_WORDS for words in (ours, theirs))
        # What one host can install side by side is not a copy for another.
        return bool(stem) and stem == its_stem and self._manifests.isdisjoint(other._manifests)

    @cached_property
    def _is_about_its_host(self) -> bool:
        return not self.hosts.isdisjoint(_words(self.skill.description))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _alike(first: Skill, second: Skill) -> bool:
    def overlap(one: str, two: str, fewest: int) -> float:
        ones, twos = set(_words(one)), set(_words(two))
        return len(ones & twos) / max(len(ones | twos), fewest)

    return overlap(first.description, second.description, 1) >= 0.7 or overlap(first.body, second.body, 30) >= 0.8


def families(copies: Iterable[Copy]) -> list[list[Copy]]:
    """Each skill as its variants, in the order given."""
    order = {copy: index for index, copy in enumerate(copies)}
    names = {copy: dict.fromkeys((copy.skill.name, copy.name_ending.rest, basename(copy.home))) for copy in order}
    uses = Counter(name for its in names.values() for name in its)
    # A translation may have a name of its own, and still share its folder's name with the original.
    namesakes = dict.fromkeys(copy for copy in order if any(uses[name] > 1 for name in names[copy]))
    found = [[copy] for copy in order if copy not in namesakes]
    by_name: dict[str, list[list[Copy]]] = defaultdict(list)
    # Each is compared with the first of a family, so originals come first.
    for copy in sorted(namesakes, key=lambda copy: not copy.may_be_the_original):
        near = [family for name in names[copy] for family in by_name[name][:_MOST_COMPARED]]
        identical = (family for family in near if any(copy.skill.hash == each.skill.hash for each in family))
        nearest = sorted(near, key=lambda family: len(copy.place ^ family[0].place))
        related = (family for family in nearest if copy.is_variant_of(family[0]))
        if family := next(identical, None) or next(related, None):
            family.append(copy)
            continue
        found.append([copy])
        for name in names[copy]:
            by_name[name].append(found[-1])
    return sorted((sorted(family, key=order.__getitem__) for family in found), key=lambda family: order[family[0]])


def side_by_side(copies: Iterable[Copy]) -> dict[str, list[str]]:
    """For translations such as `report` and `report-zh`: the others of each. A host lists them all."""
    groups: dict[tuple[str, str], list[Copy]] = defaultdict(list)
    for copy in copies:
        groups[copy.skill.plugin, copy.name_ending.rest].append(copy)
    twins: dict[str, list[str]] = {}
    for group in groups.values():
        if 1 < len(group) <= _MOST_COMPARED and _are_translations(group):
            names = [copy.skill.name for copy in group]
            twins |= {name: [other for other in names if other != name] for name in names}
    return twins


def _are_translations(group: list[Copy]) -> bool:
    """`tax-de` beside `tax` may be about Germany, unless a `tax-zh` shows what such endings mean here."""
    writings = {copy.writing for copy in group}
    sure = sum(copy.name_ending.sure for copy in group)
    has_original = any(not copy.name_ending.language for copy in group)
    return "other" in writings and (sure > 1 or (len(writings) > 1 and bool(sure or has_original)))
