"""Requests and replies, independent of any wire format."""

from typing import Any, Literal, Protocol

from msgspec import field

from evalkit._util.shapes import Data
from evalkit.core.usage import Usage


class Call(Data):
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


class Reply(Data):
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    ending: Literal["done", "cut off", "too long"] = "done"
    """"too long" is the server's refusal of the prompt, with its message in `text`."""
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


class Backend(Protocol):
    """Something that answers requests. It raises `TrialError` rather than return a bad reply."""

    async def send(self, request: Request) -> Reply: ...

    async def close(self) -> None: ...
