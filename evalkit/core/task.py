"""The parts of a case that set up a task and check how it was done."""

import re
from typing import Annotated, Any

from msgspec import Meta, field

from evalkit._util.shapes import Shape


def check_patterns(patterns: list[str]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"{pattern!r} is not a regular expression: {error}. Escape it with \\.") from None


class Output(Shape):
    """Checks on an answer or a file. All must hold."""

    contains: list[str] = field(default_factory=list)
    not_contains: list[str] = field(default_factory=list)
    regex: list[str] = field(default_factory=list)
    schema: dict[str, Any] | None = None
    """A JSON Schema for the text, read as JSON."""
    fields: dict[str, Any] = field(default_factory=dict)
    """Values at dotted paths in the text, read as JSON."""
    rubric: list[str] = field(default_factory=list)
    """Statements in prose that a judge must find true of the answer."""

    def __post_init__(self) -> None:
        check_patterns(self.regex)
        if "" in (*self.contains, *self.not_contains, *self.regex, *self.rubric):
            raise ValueError("an output check on empty text says nothing. Fill it in or remove it.")
        if self.schema is not None:
            from evalkit._util.schemas import checked_schema

            self.schema = checked_schema(self.schema)

    @property
    def checks(self) -> int:
        """How many there are, not counting the rubric."""
        return sum(map(len, (self.contains, self.not_contains, self.regex, self.fields))) + (self.schema is not None)


class Arguments(Shape):
    """Checks on the arguments that the model fills in for a skill's `input_schema`."""

    exact: dict[str, Any] | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """Values at dotted paths. Other arguments may be given too."""
    regex: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_patterns(list(self.regex.values()))
        if self.exact is None and not self.fields and not self.regex:
            raise ValueError("'arguments' checks nothing. Give `exact`, `fields` or `regex`.")


class ToolCall(Shape):
    """Calls to a tool. Each of `arguments` must match, and `*` in its text matches anything."""

    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.tool}({', '.join(f'{key}={value!r}' for key, value in self.arguments.items())})"


class Scripted(ToolCall):
    """What matching calls get back: a reply, or a failure."""

    reply: Any = None
    error: str = ""
    times: Annotated[int, Meta(ge=1)] | None = None
    """How many calls it answers before the next entry takes over."""

    def __post_init__(self) -> None:
        if (self.reply is None) == (not self.error):
            raise ValueError("give either `reply` or `error`.")


class OwnTool(Shape):
    """A tool that only this case has. `replies` must answer it."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})

    def __post_init__(self) -> None:
        from evalkit._util.schemas import checked_schema

        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ValueError("a tool's name may hold up to 64 letters, digits, '_' and '-'.")
        self.parameters = checked_schema(self.parameters)
