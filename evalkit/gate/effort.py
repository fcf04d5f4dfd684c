"""How many trials the gate spends on looking for a loss. No effort changes how much proof a regression needs."""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["case", "skill", "suite"]


@dataclass(frozen=True)
class Effort:
    name: str
    give_up_at: dict[Scope, float]
    """A suspicion is dropped once the odds of harm against no harm are this low."""
    guarded_above: float
    """A case that passed less often than this is not rerun for its own sake."""
    proving_hopeless: int
    """How often a case must have failed on its anchor before it is taken to be hopeless, and not just unlucky."""
    proving_new: float
    """The odds of failing at which a new case is taken to pass."""
    against_counts: int
    """The least trials a case when a new model is held against the stored counts."""
    sees_case_loss: float
    failures_to_notice: float
    """A pool's loss is usually seen if its trials should have had this many failures. The benchmark checks both."""


EFFORTS = {
    "lean": Effort("lean", {"case": 0.3, "skill": 2, "suite": 0.3}, 0.55, 2, 0.4, 2, 0.95, 3.5),
    "standard": Effort("standard", {"case": 0.07, "skill": 0.14, "suite": 0.18}, 0.35, 3, 0.1, 8, 0.7, 1.8),
    "thorough": Effort("thorough", {"case": 0.01, "skill": 0.02, "suite": 0.02}, 0.25, 5, 0.02, 16, 0.6, 3.0),
}
"""The least first."""

GLANCE = Effort("", {"case": 1, "skill": 3, "suite": 3}, 0.55, 0, 1, 1, 0.95, 4)
"""More trials only after a failure: for what was judged already, for a recorded `run`, and for misuse alone."""
