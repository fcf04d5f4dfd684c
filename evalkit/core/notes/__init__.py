"""The findings that are not the state of one case. `report/notices.py` has the words for each."""

# ruff: noqa: F403, F405
from evalkit.core.notes.baseline import *
from evalkit.core.notes.limits import *
from evalkit.core.notes.probes import *
from evalkit.core.notes.pull_request import *
from evalkit.core.notes.reading import *
from evalkit.core.notes.unmeasured import *

OF_A_WORDING = (SpoiledDescription, Moved, Unprobed)
"""The subject of each is a skill, and its state that skill's entry in the listing."""
