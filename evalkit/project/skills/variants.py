"""Tell one skill's variants, its copies for other hosts and its translations, from other skills of the same name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from posixpath import basename

from evalkit.core.skill import Skill

_HOSTS = """claude codex cursor gemini copilot opencode openclaw windsurf cline roo kiro qwen trae qoder codebuddy
    antigravity goose amp droid hermes augment junie"""
_PACKAGING = """skill skills plugin plugins code cli docs doc src source config export exports provider providers
    platform platforms host hosts adapter adapters i18n l10n locale locales lang langs translation translations"""
_HOST_WORDS, _PACKAGING_WORDS = set(_HOSTS.split()), set(_PACKAGING.split())
_LANGUAGES = {"cn": "zh", "chinese": "zh", "中文": "zh", "jp": "ja", "japanese": "ja", "kr": "ko", "korean": "ko"}
_LANGUAGES |= {"english": "en"} | {code: code for code in ("en", "zh", "ja", "ko")}
# `it` and `hr` are departments too, and `de` a jurisdiction, so these count only for a text that is not English.
_MAYBE_LANGUAGES = """ar bg bn ca cs da de el es fa fi fr he hi hr hu id it ms nl no pl pt ro ru sk sv th tr tw ua uk
    ur vi spanish french german italian portuguese russian"""
_MAYBE_LANGUAGE_WORDS = set(_MAYBE_LANGUAGES.split())
_REGIONAL = re.compile(r"(?:^|[-_.])([a-z]{2}[-_](?:[A-Z]{2}|Han[st])|zh[-_](?:cn|tw|hk|han[st])|pt[-_]br|en[-_]us)$")
_ENGLISH = re.compile(r"\b(?:the|when|and|with|for|of|to)\b", re.IGNORECASE)
_MOST_COMPARED = 64
"""Of thousands of skills with one name, each is compared with the first few."""


class Copy:
    """One skill file, and what its path says about it."""

    def __init__(self, skill: Skill, home: str) -> None:
        self.skill, self.file, self.home = skill, skill.file, home

    @cached_property
    def _path(self) -> tuple[str, frozenset[str], frozenset[str]]:
        *folders, own = self.home.split("/")
        language, hosts, place = "", set(), set()
        # `load-test/zh/SKILL.md` has its language last.
        for folder in (*folders, *([own] if own != self.skill.name and self._language_in(own)[1] == "" else [])):
            said, rest = self._language_in(folder)
            words = set(_words(rest)) - _PACKAGING_WORDS
            if folder.startswith(".") and folder.strip("."):
                hosts.add(folder)
                continue
            hosts |= words & _HOST_WORDS
            place |= words - _HOST_WORDS
            language = said or language
        return language, frozenset(hosts), frozenset(place - set(_words(self.skill.name)))

    def _language_in(self, name: str) -> tuple[str, str]:
        """The language that a name is or ends in, as in `zh`, `pt-BR` and `skills_ja`, and the rest of the name."""
        if regional := _REGIONAL.search(name):
            return regional[1].lower().replace("_", "-"), name[: regional.start()]
        *_, last = re.split("[-_.]", name.lower())
        if last in _LANGUAGES or (last in _MAYBE_LANGUAGE_WORDS and not _ENGLISH.search(self.skill.description)):
            return _LANGUAGES.get(last, last), name[: -len(last)].rstrip("-_.")
        return "", name

    @property
    def language(self) -> str:
        """That of its folder, if any."""
        return self._path[0]

    @property
    def hosts(self) -> frozenset[str]:
        """Hidden folders such as `.cursor`, and hosts' names in other folders."""
        return self._path[1]

    @property
    def place(self) -> frozenset[str]:
        """The other words of its path: a category or a package."""
        return self._path[2]

    @cached_property
    def plugin(self) -> frozenset[str]:
        """The same for `office`, `office-codex` and `office-zh`."""
        return frozenset(_words(self._language_in(self.skill.plugin)[1])) - _HOST_WORDS - _PACKAGING_WORDS

    @cached_property
    def original_name(self) -> str:
        """Its name without a language at the end."""
        return self._language_in(self.skill.name)[1] or self.skill.name

    def in_another_plugin(self, other: "Copy") -> bool:
        return bool(self.skill.plugin and other.skill.plugin) and self.plugin != other.plugin

    def is_variant_of(self, other: "Copy") -> bool:
        same_name = self.skill.name == other.skill.name
        if same_name and self.skill.hash == other.skill.hash:
            return True
        if self.in_another_plugin(other):
            return False
        if self.language != other.language and (self.place <= other.place or other.place <= self.place):
            return True
        if not same_name:
            return False
        if self.skill.description == other.skill.description:
            return True
        if self.place == other.place and any(host.startswith(".") for host in self.hosts ^ other.hosts):
            return True
        # `claude/api` and `gemini/api` may be about two products, so here the texts must bear the paths out.
        return (self.hosts != other.hosts or self.place == other.place) and _alike(self.skill, other.skill)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _alike(first: Skill, second: Skill) -> bool:
    def overlap(one: str, two: str, fewest: int) -> float:
        ones, twos = set(_words(one)), set(_words(two))
        return len(ones & twos) / max(len(ones | twos), fewest)

    return overlap(first.description, second.description, 1) >= 0.7 or overlap(first.body, second.body, 30) >= 0.8


def families(copies: Iterable[Copy]) -> list[list[Copy]]:
    """Each skill as its variants, in the order given."""
    found: list[list[Copy]] = []
    by_name: dict[str, list[list[Copy]]] = defaultdict(list)
    for copy in copies:
        # A translation may have a name of its own, and still share its folder's name with the original.
        names = dict.fromkeys((copy.skill.name, copy.original_name, basename(copy.home)))
        near = [family for name in names for family in by_name[name][:_MOST_COMPARED]]
        identical = (family for family in near if any(copy.skill.hash == each.skill.hash for each in family))
        nearest = sorted(near, key=lambda family: len(copy.place ^ family[0].place))
        related = (family for family in nearest if copy.is_variant_of(family[0]))
        if family := next(identical, None) or next(related, None):
            family.append(copy)
            continue
        found.append([copy])
        for name in names:
            by_name[name].append(found[-1])
    return found


def side_by_side(copies: Iterable[Copy]) -> dict[str, list[str]]:
    """For skills such as `report` and `report-zh`, in different scripts: the others of each. A host lists them all."""
    groups: dict[tuple[str, str], list[Skill]] = defaultdict(list)
    for copy in copies:
        groups[copy.skill.plugin, copy.original_name].append(copy.skill)
    twins = {
        skill.name: [other.name for other in group if _is_latin(other) != _is_latin(skill)]
        for group in groups.values()
        if 1 < len(group) <= _MOST_COMPARED
        for skill in group
    }
    return {name: others for name, others in twins.items() if others}


def _is_latin(skill: Skill) -> bool:
    letters = "".join(_words(skill.description))
    return sum(letter > "\u024f" for letter in letters) < len(letters) / 5
