"""Requests and replies, independent of any wire format."""

from typing import Any, Literal, Protocol

from msgspec import DecodeError, field, json

from evalkit._util.shapes import Data
from evalkit.core.usage import Usage


class Call(Data):
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""

    @property
    def given(self) -> dict[str, Any] | None:
        """The arguments, or None if they are not a JSON object."""
        try:
            return json.decode(self.arguments, type=dict)
        except DecodeError, RecursionError:
            return None


class Reply(Data):
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    ending: Literal["done", "cut off", "too long", "refused", "aborted", "malformed"] = "done"
    """"too long" is the server's refusal of the prompt, with its message in `text`. No router sees the last three."""
    usage: Usage = field(default_factory=Usage)
    model: str = ""
    """The id that the server gave."""
    seconds: float = 0.0
    """How long the server took, which a cached reply remembers."""
    carry: Any = None
    """Reasoning fields that the provider needs back in the next request."""


class Message(Data):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    call_id: str = ""
    carry: Any = None
    ending: str = ""
    """What follows `text`, and differs from trial to trial. A provider can cache all that comes before it."""

    @property
    def whole(self) -> str:
        return self.text + self.ending


class Tool(Data):
    name: str
    description: str
    parameters: dict[str, Any]


class Request(Data):
    messages: list[Message]
    tools: list[Tool] = field(default_factory=list)
    force_tool: bool = False
    schema: dict[str, Any] | None = None
    """A JSON Schema that the answer must follow."""
    worth_caching: bool = True
    """Whether other requests are likely to start with the same system message. A provider may bill a cache write."""


class Backend(Protocol):
    """Something that answers requests. It raises `TrialError` if it has no reply."""

    async def send(self, request: Request) -> Reply: ...

    async def close(self) -> None: ...


def without_reasoning(text: str, tags: tuple[str, ...]) -> str:
    """`text` without a block such as <think>...</think> at its start. One that never closes leaves nothing."""
    for tag in tags:
        if text.lstrip().startswith(f"<{tag}>"):
            return text.partition(f"</{tag}>")[2].lstrip()
    return text
