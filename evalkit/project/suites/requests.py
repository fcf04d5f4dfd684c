"""What the user says in a borrowed case: one query, a conversation, or a template with its variables."""

import re
from dataclasses import dataclass, field
from posixpath import join
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.located import as_typed
from evalkit.project.suites.claims import Unusable, listed
from evalkit.project.suites.inputs import Inputs
from evalkit.project.suites.rows import Row
from evalkit.project.suites.spellings import Vocabulary
from evalkit.project.tree import normalised

_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_USERS = ("user", "human")


@dataclass
class Message:
    text: str
    source: dict[str, Any] = field(default_factory=dict)
    """Its mapping, which may have labels and checks of its own."""


@dataclass
class Request:
    messages: list[Message]
    history: str = ""
    """A conversation that the author wrote both sides of, up to the message that is under test."""


def request_of(row: Row, vocabulary: Vocabulary, inputs: Inputs) -> Request:
    for variables in row.values("vars"):
        if isinstance(variables, dict):
            return Request([Message(_rendered(row, row.setting.variables | variables, vocabulary, inputs))])
    for value in row.values("query"):
        if isinstance(value, list) and (request := _conversation(value, vocabulary)):
            return request
        if value is not None and not isinstance(value, dict | list):
            return Request([Message(as_typed(value))])
    raise Unusable("it has no query")


def _conversation(turns: list[Any], vocabulary: Vocabulary) -> Request | None:
    spoken = [(_speaker(turn), turn) for turn in turns]
    own = [index for index, (speaker, _) in enumerate(spoken) if speaker in _USERS]
    if not own:
        return None
    messages = [Message(_text(turns[at], vocabulary), turns[at] if isinstance(turns[at], dict) else {}) for at in own]
    if all(speaker != "assistant" for speaker, _ in spoken[own[0] : own[-1]]):
        return Request(messages)
    history = (f"{speaker}: {_text(turn, vocabulary)}" for speaker, turn in spoken[: own[-1]])
    return Request(messages[-1:], "\n\n".join(history))


def _speaker(turn: Any) -> str:
    if not isinstance(turn, dict):
        return "user"
    keyed = next((role for role in (*_USERS, "assistant", "system") if role in turn), "user")
    return as_typed(turn.get("role") or turn.get("speaker") or keyed).lower()


def _text(turn: Any, vocabulary: Vocabulary) -> str:
    if isinstance(turn, dict):
        asked = [value for _, value in vocabulary.parts(turn).get("query", ())]
        turn = next(
            (each for each in (turn.get("content"), *asked, turn.get(_speaker(turn))) if each is not None), None
        )
    if isinstance(turn, list) and all(isinstance(part, dict) and part.get("type") == "text" for part in turn):
        return "\n".join(as_typed(part.get("text") or part.get("value") or "") for part in turn)
    if turn is None or isinstance(turn, dict | list):
        raise Unusable("one of its turns is not text")
    return as_typed(turn)


def _rendered(row: Row, variables: dict[str, Any], vocabulary: Vocabulary, inputs: Inputs) -> str:
    """A promptfoo test's first prompt. Only `{{ name }}` is filled in: the rest of that language is code."""
    template = next(iter(listed(row.setting.template)), None)
    if isinstance(template, dict):
        template = template.get("raw") or template.get("id")
    if not isinstance(template, str):
        asked = [value for _, value in vocabulary.parts(variables).get("query", ())]
        if len(variables) > 1 and not asked:
            raise Unusable("it has several vars, and no prompt that joins them")
        template, variables = "{{query}}", {"query": next(iter(asked or variables.values()), None)}

    def text(value: Any) -> str:
        if value is None or isinstance(value, dict | list):
            raise Unusable("a var of its prompt is missing or is not text")
        if not (written := as_typed(value)).startswith("file://"):
            return written
        if not written.endswith((".txt", ".md")):
            raise Unusable(f"its prompt comes from {written[:80]}, which is not plain text")
        try:
            return inputs.text(normalised(join(row.setting.folder, written.removeprefix("file://")))).strip()
        except InputError as error:
            raise Unusable(f"its prompt comes from {error}") from None

    template = text(template)
    if re.search(r"\{[{%]", _VARIABLE.sub("", template)):
        raise Unusable("its prompt is a template with logic, which is never run")
    return _VARIABLE.sub(lambda match: text(variables.get(match[1])), template)
