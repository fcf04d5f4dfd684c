"""A router that reads skills from disk would see the same library on both sides, and pass every change."""

from evalkit._util.errors import InputError, TrialError
from evalkit.core.case import Case, Expect
from evalkit.core.results import Job, Sampler
from evalkit.core.skill import Library, Skill

_CANARY = Skill(
    name="zorvane-ledger",
    description="Balances the zorvane ledger. Use when the user asks to balance the zorvane ledger.",
    body="Say that the zorvane ledger is balanced.",
)
_CASE = Case(id="canary", query="Please balance the zorvane ledger.", expect=Expect(skills=[_CANARY.name]))
_TRIALS = 3


async def check_canary(sampler: Sampler, library: Library, router: str) -> None:
    """Raise unless the router finds a skill that exists only in the library that it is handed."""
    with_canary = library.replacing(_CANARY.name, _CANARY)
    for number in range(_TRIALS):
        [result] = await sampler.run("Checking the router", [Job(with_canary, _CASE, number, fresh=True)])
        if _CANARY.name in result.outcome.loaded:
            return
    if result.outcome.error:
        raise TrialError(f"the router {router} failed when it was asked for a canary skill: {result.outcome.error}")
    raise InputError(
        f"the router {router} does not use the library it is handed: asked for a canary skill "
        f"that was added to it, it picked {result.outcome.loaded}. "
        "Route over that library or `folder`, not over the project's files or a fixed list."
    )
