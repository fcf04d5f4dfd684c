"""Find the calls in a case that no tool of evalkit's own loop could match, as a check on those cannot fail."""

from collections.abc import Iterable, Iterator

from evalkit._util.errors import suggest
from evalkit.agent.prompts import WORK_TOOLS
from evalkit.core.case import Case
from evalkit.core.messages import Tool
from evalkit.core.task import OwnTool, ToolCall


def misnamed(calls: Iterable[str | ToolCall], case: Case) -> Iterator[str]:
    """What is wrong with each call whose tool or argument the case does not offer."""
    offered: list[Tool | OwnTool] = [*WORK_TOOLS, *case.tools]
    tools = {tool.name: tool.parameters.get("properties") for tool in offered}
    for call in (ToolCall(tool=call) if isinstance(call, str) else call for call in calls):
        if call.tool not in tools:
            yield f"no tool is called {call.tool!r}. {suggest(call.tool, tools)}"
        known = tools.get(call.tool) or {}
        for argument in call.arguments if known else ():
            if argument not in known and argument.partition(".")[0] not in known:
                yield f"{call.tool} has no argument {argument!r}. {suggest(argument, known)}"
