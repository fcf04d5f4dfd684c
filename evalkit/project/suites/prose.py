"""What an author's words say about a case that has no label: in its expected output, its assertions and its name.

Where they leave doubt the case is skipped, never taken for a positive.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from evalkit._util.sentences import sentences
from evalkit.project.skills.names import slug
from evalkit.project.suites import phrases
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.phrases import OTHER, OWN, WORD

_LONGEST_TEXT, _LONGEST_SENTENCE = 4000, 600
_NAME = re.compile(
    r"""(?P<mark>[`*"'/$“「]*+)(?:skills/)?(?P<name>\w[\w:-]*+)(?:/SKILL\.md)?(?![./]\w|\()(?:[`*"”」]|'(?!s))*""",
    re.ASCII,
)
_NEGATIVE = re.compile(r"\bnegative \w+")


@dataclass
class Said:
    ruled_out: bool = False
    """The owner must not load."""
    rivals: list[str] = field(default_factory=list)
    """The skills that the request is handed to."""
    doubt: str = ""
    """Words that speak against the owner without settling the matter."""


def read_words(texts: list[str], names: list[str], query: str, owner: str, file: str, owners: Owners) -> Said:
    """`texts` are the case's prose, and `names` its id, title and the like."""
    reading, texts = _Reading(owner, file, owners), [text[:_LONGEST_TEXT] for text in texts]
    for text in texts:
        for sentence in sentences(text):
            reading.add(" ".join(sentence[:_LONGEST_SENTENCE].split()))
    named = _names_say(names, owner, query, " ".join(texts))
    ruled_out = reading.ruled_out or named.ruled_out
    not_its_job = reading.not_its_job or named.hands_off
    rivals = reading.firm or (reading.loose if ruled_out or reading.against or not_its_job else [])
    if reading.wanted:
        # Words for and against the owner, as in "loads it for the first half, and not for the second".
        return Said(doubt=ruled_out)
    # Two signs that are each unsure bear each other out.
    doubt = reading.against or reading.doubt
    if ruled_out or (named.doubt and (rivals or doubt or reading.not_its_job)) or (reading.against and reading.firm):
        return Said(ruled_out=True, rivals=rivals)
    return Said(rivals=rivals, doubt="" if rivals else doubt or named.doubt)


@dataclass
class _Named:
    ruled_out: str = ""
    doubt: str = ""
    """The name that says so, surely or perhaps."""
    hands_off: bool = False


def _names_say(names: list[str], owner: str, query: str, prose: str) -> _Named:
    found = _Named()

    def unless_the_subject(match: re.Match[str]) -> str:
        """`negative-balance` is about a balance, if the case speaks of one."""
        return "subject" if match[0] in query.lower() or f" {match[0]}" in prose else match[0]

    for name in names:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).lower().replace("'", "")
        words = " ".join(re.findall(r"[^\W_]+", words)).replace("false negative", "subject")
        marked = words.replace(slug(owner).replace("-", " ") or "\0", OWN)
        words = " ".join(marked.replace(OWN, "").split())
        is_plain = phrases.NAMED_PLAINLY_NEGATIVE.search(words) and "negativ" not in query.lower()
        if phrases.NAMED_NEGATIVE.search(words) or (is_plain and not phrases.BAD_INPUT.search(prose)):
            found.ruled_out = name
        elif phrases.NAMED_DOUBTFULLY.search(_NEGATIVE.sub(unless_the_subject, marked)) or (
            not prose and phrases.NAMED_A_SKIP.search(words)
        ):
            found.doubt = name
        found.hands_off |= bool(phrases.NAMED_A_HAND_OFF.search(words))
    return found


class _Reading:
    def __init__(self, owner: str, file: str, owners: Owners) -> None:
        self._owner, self._file, self._owners = owner, file, owners
        self.ruled_out = self.against = self.doubt = ""
        """The first sentence that surely rules the owner out, that may do so, and that says out of scope."""
        self.wanted = self.not_its_job = False
        self.firm: list[str] = []
        """Skills that the request is handed to."""
        self.loose: list[str] = []
        """Skills that are only recommended, or used for a part of it or a later step."""

    def add(self, sentence: str) -> None:
        marked, others = self._marked(sentence)
        self._weigh(sentence, marked)
        self.not_its_job |= bool(phrases.NOT_THE_OWNERS_JOB.search(marked))
        in_passing = bool(phrases.IN_PASSING.search(marked.partition(OTHER)[0]))
        if not in_passing and any(not _is_negated(marked, match) for match in self._doubts(marked)):
            self.doubt = self.doubt or sentence
        for match in phrases.HAND_OFF.finditer(marked) if others else ():
            if _is_negated(marked, match):
                continue
            first = marked.index(OTHER, match.start())
            either = re.match(rf"{OTHER}(?:(?:,| or|, or| ?/) ?(?:the )?{OTHER})*", marked[first:])
            assert either
            start = marked.count(OTHER, 0, first)
            for_a_part = re.match(r" (?:for|to|on)\b(?! this| it\b)", marked[first + either.end() :])
            leads = match["loads"] and re.fullmatch(r"(?:\W*|.*\b(?:should|must|agent) )", marked[: match.start()])
            is_firm = match["firm"] or match["takes"] or (leads and not for_a_part)
            into = self.firm if is_firm and not in_passing else self.loose
            into += [name for name in others[start : start + either[0].count(OTHER)] if name not in into]

    def _weigh(self, sentence: str, marked: str) -> None:
        """Note what the sentence says of the owner itself."""
        sure = phrases.RULED_OUT.search(marked)
        denial = sure or phrases.AGAINST.search(marked)
        if denial and denial[0].lower().startswith("without") and _is_negated(marked, denial):
            self.wanted = True  # It does not answer without loading the skill.
        elif sure and not phrases.SUPPOSING.search(marked):
            self.ruled_out = self.ruled_out or sentence
        elif denial:
            self.against = self.against or sentence
        elif phrases.MARKED_NEGATIVE.search(marked):
            if phrases.BAD_INPUT.search(marked):
                self.doubt = self.doubt or sentence
            else:
                self.ruled_out = self.ruled_out or sentence
        elif any(not _is_negated(marked, match) for match in phrases.WANTED.finditer(marked)):
            self.wanted = True

    def _doubts(self, marked: str) -> Iterator[re.Match[str]]:
        yield from phrases.OUT_OF_SCOPE.finditer(marked)
        yield from phrases.HAND_OFF_TO_STRANGER.finditer(marked)

    def _marked(self, sentence: str) -> tuple[str, list[str]]:
        """The sentence with a mark for each skill, and the other skills in order."""
        others: list[str] = []

        def mark(match: re.Match[str]) -> str:
            name, after = match["name"].rstrip(":-"), sentence[match.end() : match.end() + 9].lower()
            called_skill = after.lstrip().startswith(("skill", "技能"))
            # A name that is a plain word, such as `pdf`, counts where it is set off, called a skill or ends a clause.
            is_set_off = match["mark"] or called_skill or re.search(r"[-_:]", name)
            alone = name.islower() and re.match(r"$|[.,;)]| (?:instead|should|must|is|stays|or)\b", after)
            key = self._owners.named(name, self._file) if is_set_off or alone else None
            if key is None and called_skill and "-" in name and name.lower() in self._owner:
                key = self._owner
            if key is None:
                return match[0]
            if key != self._owner:
                others.append(key)
            is_a_word = name.isalnum() and not (called_skill or re.search(r"^[/$]|skills/|SKILL\.md", match[0]))
            return (OTHER if key != self._owner else WORD if is_a_word else OWN) + match["name"][len(name) :]

        marked = _NAME.sub(mark, re.sub(f"[{OWN}{OTHER}{WORD}]", "", sentence))
        marked = re.sub(rf"([{OWN}{OTHER}]) ?(?:skill\b(?!\.md)|SKILL\.md|技能)", r"\1", marked, flags=re.IGNORECASE)
        return phrases.THE_SKILL.sub(OWN, marked), others


def _is_negated(sentence: str, match: re.Match[str]) -> bool:
    return bool(phrases.NEGATED.search(sentence[max(0, match.start() - 40) : match.start()]))
