"""The case model. The loader and the JSON Schema for editors both come from these classes."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, field

from evalkit._util.digest import digest
from evalkit._util.shapes import Shape, as_boolean
from evalkit.core.permissions import Permissions
from evalkit.core.task import Arguments, Output, OwnTool, Scripted, ToolCall

Kind = Literal["normal", "empty", "oversized", "malformed", "distractor"]
KINDS: tuple[Kind, ...] = get_args(Kind)

ANY_SKILL = "*"
MAX_QUERY_CHARACTERS = 10_000_000

STARTER = "starter"
"""The tag of a case that evalkit made with no model."""
MODEL_WRITTEN = "model-written"
"""The tag of a case whose query a model wrote."""


class Expect(Shape):
    """What must happen in reply to a query."""

    skills: list[str] | None = None
    """All of these must load, and no other. An empty list means that none may."""
    instead: list[str] = field(default_factory=list)
    """Any one of these may load in place of the first of `skills`."""
    allow: list[str] = field(default_factory=list)
    """These may load, and are neither right nor wrong. "*" allows any."""
    forbid: list[str] = field(default_factory=list)
    ordered: bool = False
    any_turn: bool = False
    """In a conversation, the first turn's routing is judged on the loads of all turns."""
    too_long: Literal["expected", "allowed"] | None = None
    """Whether a refusal for length is the right outcome, or an acceptable one."""
    output: Output | None = None
    arguments: Arguments | None = None
    question: bool = False
    """The agent must ask the user something, and not start the skill."""
    calls: list[str | ToolCall] = field(default_factory=list)
    call_order: Literal["any", "in_order", "exact"] = "any"
    """"any" and "in_order" allow other calls between and around these."""
    never_calls: list[str | ToolCall] = field(default_factory=list)
    files: dict[str, bool | Output] = field(default_factory=dict)
    """Files left in the workspace: true if one must exist, false if it must not, or checks on its text."""

    def __post_init__(self) -> None:
        if self.instead and not self.skills:
            raise ValueError("`instead` stands in for the first of `skills`. Name one skill there, and the rest here.")
        if self.question and self.arguments:
            raise ValueError("a turn cannot expect both a question and arguments. Put the arguments in the next turn.")
        if any(isinstance(checks, Output) and checks.rubric for checks in self.files.values()):
            raise ValueError("a rubric goes under `output`, where the judge sees the files too.")
        if both := set(self.forbid) & {*(self.skills or ()), *self.instead, *self.allow}:
            raise ValueError(f"{min(both)!r} is both wanted and forbidden. Remove one of the two.")

    @property
    def routes(self) -> bool:
        """Whether it says anything about which skills load."""
        return self.skills is not None or bool(self.forbid)

    @property
    def tool_checks(self) -> int:
        return (bool(self.calls) or self.call_order == "exact") + len(self.never_calls) + len(self.files)

    @property
    def task_checks(self) -> int:
        """Those that need no judge."""
        return (self.output.checks if self.output else 0) + self.tool_checks + bool(self.arguments) + self.question

    @property
    def rubric(self) -> list[str]:
        return self.output.rubric if self.output else []

    @property
    def names(self) -> list[str]:
        return [name for name in (*(self.skills or ()), *self.instead, *self.allow, *self.forbid) if name != ANY_SKILL]

    def without_rubric(self) -> Expect:
        if not (self.output and self.output.rubric):
            return self
        output = msgspec.structs.replace(self.output, rubric=[])
        return msgspec.structs.replace(self, output=output if output.checks else None)

    def renaming(self, renamed: dict[str, str]) -> Expect:
        def now(names: list[str]) -> list[str]:
            return list(dict.fromkeys(renamed.get(name, name) for name in names))

        skills, instead, allow = self.skills and now(self.skills), now(self.instead), now(self.allow)
        # Two names may have become one skill's.
        forbid = [name for name in now(self.forbid) if name not in (*(skills or ()), *instead, *allow)]
        return msgspec.structs.replace(self, skills=skills, instead=instead, allow=allow, forbid=forbid)


class Turn(Shape):
    """A later message of the user's. A skill that loaded earlier need not load again."""

    query: str
    expect: Expect = field(default_factory=Expect)


class Repeat(Shape):
    """`text` is repeated after the query until the message has `size` characters."""

    text: str
    size: Annotated[int, Meta(ge=1, le=MAX_QUERY_CHARACTERS)]

    def __post_init__(self) -> None:
        if not self.text:
            raise ValueError("'text' is empty, so it cannot fill anything. Give some text to repeat.")


class WrittenCase(Shape):
    """A case as a suite gives it."""

    id: str = ""
    kind: Kind = "normal"
    query: str | None = None
    repeat: Repeat | None = None
    context: dict[str, Any] = field(default_factory=dict)
    """Fields sent ahead of the query."""
    attachments: dict[str, str] = field(default_factory=dict)
    """Named texts sent ahead of the query."""
    files: dict[str, str] = field(default_factory=dict)
    """The workspace at the start: text by relative path."""
    fixtures: list[str] | dict[str, str] = field(default_factory=list)
    """Files of the project to copy there, relative to the suite: a list, or workspace path to file."""
    input_file: str = ""
    """What ${INPUT_FILE} stands for. By default it is any of the files."""
    tools: list[OwnTool] = field(default_factory=list)
    replies: list[Scripted] = field(default_factory=list)
    grant: Permissions | None = None
    """What the user allows in this conversation, beyond the skills' own permissions."""
    expect: Expect = field(default_factory=Expect)
    turns: list[Turn] = field(default_factory=list)
    isolated: bool | list[str] = False
    """Nothing from one turn may show in the next. A list gives the texts to look for."""
    full: bool = False
    """Run to the end even if only routing is checked."""
    tags: list[str] = field(default_factory=list)
    xfail: str = ""
    """Why the case is known to fail. It is then reported, and its failing does not fail the gate."""
    unreviewed: bool = False
    """A draft that `import` or `generate` wrote. It is skipped until this is removed."""

    def __post_init__(self) -> None:
        if self.xfail and as_boolean(self.xfail) is not None:
            raise ValueError("`xfail` takes the reason why the case fails. Give one, or remove the key.")


class Suite(Shape):
    cases: list[WrittenCase]
    skill: str = ""
    """A normal case with no `skills` or `forbid` expects this skill."""
    schema: str = field(default="", name="$schema")


class Given(msgspec.Struct, frozen=True, kw_only=True):
    """One turn of a case as the agent gets it: all its inputs, and nothing of what is expected."""

    query: str
    repeat: Repeat | None
    message: str
    """The query, with any described filler written out."""
    context: dict[str, Any]
    attachments: dict[str, str]
    files: dict[str, str]
    input_file: str
    tools: list[OwnTool]
    replies: list[Scripted]
    grant: Permissions | None


class Case(WrittenCase, dict=True):
    """A case ready to run, with where it came from."""

    owner: str = ""
    file: str = ""
    line: int = 0
    inferred: bool = False
    """No field gives the label. It comes from whose file the case is in, or from the author's prose."""
    former_id: str = ""
    """Set if the case has left the suite and only the baseline still has it: the id that it had there."""

    @property
    def given(self) -> Given:
        return Given(
            query=self.query or "",
            repeat=self.repeat,
            message=self.message,
            context=self.context,
            attachments=self.attachments,
            files=self.files,
            input_file=self.input_file,
            tools=self.tools,
            replies=self.replies,
            grant=self.grant,
        )

    @property
    def message(self) -> str:
        """The user's message, with any described filler written out."""
        query = self.query or ""
        if not self.repeat:
            return query
        missing = max(0, self.repeat.size - len(query))
        return query + (self.repeat.text * (missing // len(self.repeat.text) + 1))[:missing]

    @property
    def steps(self) -> list[Case]:
        """Each turn as a case of its own."""
        if not self.turns:
            return [self]
        later = self.edited(turns=[], repeat=None, context={}, attachments={})
        return [self.edited(turns=[]), *(later.edited(query=turn.query, expect=turn.expect) for turn in self.turns)]

    @property
    def expected(self) -> list[str]:
        if not self.turns:
            return self.expect.skills or []
        return list(dict.fromkeys(name for step in self.steps for name in step.expected))

    @property
    def is_starter(self) -> bool:
        return STARTER in self.tags

    @property
    def covers(self) -> list[str]:
        """The skills that count as tested by it. A starter catches only gross damage, so it covers none."""
        return [] if self.is_starter else [*self.expected, *self.expect.instead]

    @property
    def group(self) -> str:
        """The skill whose cases it is counted with, or "" if it expects none."""
        return next(iter(self.expected), "")

    @property
    def uses_tools(self) -> bool:
        return bool(self.files or self.replies or self.grant or any(s.expect.tool_checks for s in self.steps))

    @property
    def routing_only(self) -> bool:
        """Whether the first pick settles it, given no judge."""
        more = self.full or self.turns or self.replies or self.grant
        return len(self.expected) <= 1 and not more and not self.expect.task_checks

    @property
    def inputs(self) -> tuple[object, ...]:
        """All that the agent is given."""
        task = self.files, self.input_file, self.tools, self.replies, self.grant, [turn.query for turn in self.turns]
        return self.query or "", self.repeat, self.context, self.attachments, *task

    @cached_property
    def hash(self) -> str:
        """Of all that can change its outcome."""
        return digest(self.inputs, self.expect, [turn.expect for turn in self.turns], self.isolated, self.full)

    @property
    def derived_id(self) -> str:
        """The id of a case that gives none. It survives reordering and relabelling."""
        return f"{safe_id(self.owner) or 'case'}-{digest(self.owner, [p for p in self.inputs if p], length=8)}"

    def without_rubrics(self) -> Case:
        """What is left of the case where there is no judge."""
        turns = [Turn(query=turn.query, expect=turn.expect.without_rubric()) for turn in self.turns]
        return self.edited(expect=self.expect.without_rubric(), turns=turns)

    def edited(self, **changes: Any) -> Case:
        return msgspec.structs.replace(self, **changes)

    def renaming(self, renamed: dict[str, str]) -> Case:
        """The same case after skills changed their names."""
        if not renamed:
            return self
        turns = [Turn(query=turn.query, expect=turn.expect.renaming(renamed)) for turn in self.turns]
        case = self.edited(owner=renamed.get(self.owner, self.owner), expect=self.expect.renaming(renamed), turns=turns)
        return case.edited(id=self.id.replace(self.derived_id, case.derived_id))


def uncovered(names: Iterable[str], cases: Iterable[Case]) -> list[str]:
    """Those of the skills that no case covers."""
    covered = {name for case in cases for name in case.covers}
    return [name for name in names if name not in covered]


def with_starters_only(names: Iterable[str], cases: Sequence[Case]) -> list[str]:
    """Those of the skills that have cases, and are uncovered all the same."""
    expected = {name for case in cases for name in case.expected}
    return [name for name in uncovered(names, cases) if name in expected]


def safe_id(text: str) -> str:
    """Ids appear in pytest node ids, `-k` expressions and shell commands, so they hold no special character."""
    return re.sub(r"[^\w.-]+", "-", text).strip("-")
