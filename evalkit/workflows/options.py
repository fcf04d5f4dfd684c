"""How one command evaluates. What is evaluated is in the project and its settings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalkit.config.credentials import private_segments
from evalkit.core.findings import Finding
from evalkit.core.messages import Backend
from evalkit.core.results import Result
from evalkit.core.run import Invocation
from evalkit.core.trace import Trace, TraceKey
from evalkit.core.usage import Spend
from evalkit.replay.runner import Watch

_OF_THE_AGENT = (
    "model",
    "router",
    "judge",
    "writer",
    "host",
    "base_url",
    "trials",
    "effort",
    "full",
    "offline",
    "run_scripts",
    "all_cases",
    "run_code",
)


@dataclass(frozen=True)
class Measured:
    """What the shards of a run have measured already."""

    results: dict[str, Result]
    traces: Mapping[TraceKey, Trace]
    spend: Spend


@dataclass(frozen=True)
class Options:
    gate: bool = False
    out: Path | None = None
    """Where the run is stored. None stores nothing."""
    cache: bool = True
    record: bool = False
    quick: bool = False
    upgrade: bool = False
    approve: bool = False
    advice: bool = False
    """Let the lexical proxy stand in for a router that cannot be reached. Its findings settle nothing."""
    select: Collection[str] | None = None
    """The ids of the cases to run. None runs all."""
    shard: tuple[int, int] | None = None
    """Which share of the cases to run, from 1, and of how many."""
    measured: Measured | None = None
    siblings: tuple[str, ...] = ()
    notes: tuple[Finding, ...] = ()
    """What the caller has found already."""
    invocation: Invocation = field(default_factory=Invocation)
    watch: Watch = field(default_factory=Watch)
    backend: Backend | None = None
    """Answers in place of the settings' endpoint, with no cache."""
    spent: Spend | None = None
    """What earlier stages of the command have spent of its limits."""


def agent_flags(given: Mapping[str, Any]) -> tuple[str, ...]:
    """The flags that choose the same agent as these settings, for a next step on the command line."""
    flags = []
    for name in _OF_THE_AGENT:
        flag, value = f"--{name.replace('_', '-')}", given.get(name)
        if value is True:
            flags.append(flag)
        elif value:
            flags += [flag, "URL" if name == "base_url" and private_segments(str(value)) else str(value)]
    return (*flags, *(["--no-probes"] if given.get("probes") is False else []))
