"""Requests and replies, independent of any wire format."""

from typing import Any, Literal, Protocol

import msgspec
from msgspec import field


class Data(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Data that evalkit writes."""


class Usage(Data):
    """Token counts. `cached` and `cache_write` are parts of `input`, and `reasoning` of `output`."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0
    catalogue: int = 0
    """The share of `input` that the skill listing took, by size."""
    body: int = 0
    """The share of `input` that skill bodies took, by size."""
    estimated: bool = False

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cached=self.cached + other.cached,
            cache_write=self.cache_write + other.cache_write,
            reasoning=self.reasoning + other.reasoning,
            catalogue=self.catalogue + other.catalogue,
            body=self.body + other.body,
            estimated=self.estimated or other.estimated,
        )

    @property
    def total(self) -> int:
        return self.input + self.output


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
