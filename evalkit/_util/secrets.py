"""Find and mask credentials in text.

Time is linear: a pattern starts only at the start of a word and never backtracks over an unbounded run.
It is tried only on text that holds one of its anchors, so text with no secret costs a few substring searches.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from evalkit._util.errors import InputError

MASK = "[secret]"


class Secret(NamedTuple):
    """Where a credential lies. It does not hold the text, so printing one gives nothing away."""

    kind: str
    start: int
    end: int
    certain: bool
    """It has an issuer's format and looks random. Otherwise only its context suggests a secret."""


class _Format(NamedTuple):
    kind: str
    anchors: tuple[str, ...]
    """In lower case."""
    pattern: str
    """If it has a group, that alone is the secret."""
    issued: bool = True


_NAMES = ("key", "secret", "token", "passw")
_FORMATS = (
    _Format(
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]{4,12}: [\w ,.-]{1,60}+)*+"
        r"([A-Za-z0-9+/=]{20,}+(?:(?:\s|\\[rn])++[A-Za-z0-9+/=]{20,}+)*+"
        r"(?:(?:\s|\\[rn])++[A-Za-z0-9+/=]++(?=(?:\s|\\[rn])*+-----)){0,2})",
    ),
    _Format("API key", ("sk-",), r"sk-(?=[\w-]{0,200}?[A-Za-z0-9]{16})[\w-]{20,}+"),
    _Format("AWS access key", ("akia", "asia"), r"A[KS]IA[A-Z0-9]{16}\b"),
    _Format("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{30,}+"),
    _Format("GitHub token", ("github_pat_",), r"github_pat_\w{30,}+"),
    _Format("GitLab token", ("glpat-",), r"glpat-[\w-]{20,}+"),
    _Format("Slack token", ("xox",), r"xox[abeprs]-[A-Za-z0-9-]{20,}+"),
    _Format("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/(T\w++/B\w++/\w{20,}+)"),
    _Format("Google API key", ("aiza",), r"AIza[\w-]{35,}+"),
    _Format("Stripe key", ("k_live_",), r"[sr]k_live_[A-Za-z0-9]{20,}+"),
    _Format("Hugging Face token", ("hf_",), r"hf_[A-Za-z0-9]{30,}+"),
    _Format("npm token", ("npm_",), r"npm_[A-Za-z0-9]{36,}+"),
    _Format("PyPI token", ("pypi-age",), r"pypi-AgE[\w-]{50,}+"),
    _Format("NVIDIA API key", ("nvapi-",), r"nvapi-[\w-]{40,}+"),
    _Format("Alibaba Cloud access key", ("ltai",), r"LTAI[A-Za-z0-9]{12,20}\b"),
    _Format("JSON web token", ("eyj",), r"eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}+", issued=False),
    _Format("password in a URL", ("://",), r"[a-z][a-z0-9+]{1,20}://[^\s:/@]{0,100}+:([^\s/@]{3,200}+)@", issued=False),
    _Format(
        "password of a command",
        ("-u ", "--user"),
        r"(?:-u|--user)[ =][\"']?[\w.@-]{1,100}+:(?!\d++\b|//)([^\s\"']{6,200}+)",
        issued=False,
    ),
    _Format("bearer token", ("bearer ",), r"(?i:bearer) ++([\w.~+/=-]{20,}+)", issued=False),
    _Format(
        "key or password",
        _NAMES,
        r"(?=[\w-]{3,60}+\\?[\"']?[ \t]{0,8}[:=])"
        r"(?i:[\w-]{0,40}?(?:(?:api|access|secret|private|account)[_-]?key|secret|token|passw(?:or)?d))"
        r"\\?[\"']?[ \t]{0,8}[:=][ \t]{0,8}\\?[\"']?([\w+/=~!@#%^&*.-]{8,}+)(?!\()",
        issued=False,
    ),
)

_PLACEHOLDER = re.compile(
    r"(?i)example|your|placeholder|redacted|change_?me|dummy|sample|xxxxx|\*\*\*|\.\.\.|^[$<{%]|[<{]\w+[>}]"
)
_MADE_UP = re.compile(r"(?i)abcdef|123456|fake|[_-]test[_-]")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}+\d{0,4}+|[A-Z]{2,}+\d{0,4}+|[A-Za-z]?\d{0,4}+[\W_])++")


_STAND_INS = {"sk-no-key-required", "no-key-required", "not-required", "token-abc123", "your-api-key"}
"""What local servers' manuals give as a key. A skill may well quote one."""

_live: set[str] = set()
"""Values that this process holds as credentials, and that no ordinary text would contain by chance."""
_live_in_errors: set[str] = set()
"""Those, and the ones that could also be an ordinary word. Masking them in an answer would change its score."""


def protect(value: str, *, only_in_errors: bool = False) -> None:
    """From now on, mask `value` in the text that enters evalkit."""
    if not (value := value.strip()):
        return
    spellings = {value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace")}
    _live_in_errors.update(spellings)
    distinctive = len(value) >= 12 or (len(value) >= 6 and not value.isalpha() and any(map(str.isdigit, value)))
    if distinctive and not only_in_errors and value not in _STAND_INS:
        _live.update(spellings)


def hide_live(text: str) -> str:
    """For files and replies: `text` without the protected values."""
    for value in sorted(_live, key=len, reverse=True):
        text = text.replace(value, MASK)
    return text


def mask_error(text: str, width: int | None = 300) -> str:
    """What another program said went wrong, on one line. It is masked before it is cut, or half a key would show."""
    for value in sorted(_live_in_errors, key=len, reverse=True):
        whole_word = rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])"
        text = text.replace(value, MASK) if len(value) >= 6 else re.sub(whole_word, MASK, text)
    return mask(" ".join(text.split()))[:width]


def find(text: str) -> list[Secret]:
    """The credentials in `text`, in order, leaving out placeholders such as a row of x."""
    found = []
    for shape, start, end in _matches(text):
        value = text[start:end]
        if not _placeholder(value) and (shape.issued or _random(value)):
            found.append(Secret(shape.kind, start, end, shape.issued and not _MADE_UP.search(value[:80])))
    return _apart(found)


def mask(text: str) -> str:
    """`text` with each credential replaced, and its line breaks kept.

    It hides more than `find` reports, since hiding a placeholder costs little and showing a weak password much.
    """
    text = hide_live(text)
    found = [
        Secret(shape.kind, start, end, False)
        for shape, start, end in _matches(text)
        if shape.issued or shape.kind == "password in a URL" or _random(text[start:end])
    ]
    pieces, done = [], 0
    for _, start, end, _ in _apart(found):
        pieces += [text[done:start], MASK, "\n" * text.count("\n", start, end)]
        done = end
    return "".join([*pieces, text[done:]])


@contextmanager
def masking_errors() -> Iterator[None]:
    """An error about bad input may quote that input."""
    try:
        yield
    except InputError as error:
        raise InputError(mask(error.problem), mask(error.file), error.line) from None


def _matches(text: str) -> Iterator[tuple[_Format, int, int]]:
    lowered = text.lower()
    for shape in _FORMATS:
        for anchor in shape.anchors:
            if anchor in lowered:
                for match in _compiled(shape.pattern).finditer(text):
                    yield shape, *match.span(match.lastindex or 0)
                break


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """A word also starts after an escaped line break, as in a JSON log, and after the dashes of a flag."""
    return re.compile(rf"(?:(?<![\w-])|(?<=\\[nrt])|(?<=\s--)){pattern}", re.ASCII)


def _apart(found: list[Secret]) -> list[Secret]:
    """In order, with overlaps merged under the first one's kind."""
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if merged and secret.start < (last := merged[-1]).end:
            merged[-1] = last._replace(end=max(last.end, secret.end), certain=last.certain or secret.certain)
        else:
            merged.append(secret)
    return merged


def _placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value[:80])) or len(set(value[-16:])) < 4


def _random(value: str) -> bool:
    """Whether it has letters and digits, and is not a run of words such as a variable's name."""
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return mixed and not _WORDS.fullmatch(value[:200])
