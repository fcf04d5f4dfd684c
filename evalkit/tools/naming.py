"""Whether a query names its skill. Such a query passes by the name alone, whatever happens to the description."""

import re

from evalkit._util.sentences import squeezed
from evalkit.core.skill import Skill
from evalkit.project.skills.discover import written_name
from evalkit.retrieval.terms import normalised


def names_skill(query: str, skill: Skill) -> bool:
    return bool(_name_pattern(skill).search(normalised(query)))


def without_name(query: str, skill: Skill) -> str:
    return squeezed(_name_pattern(skill).sub(" ", normalised(query))).replace(" ,", ",")


def _name_pattern(skill: Skill) -> re.Pattern[str]:
    """Its name or an alias, in any case, with any separators, and in the plural."""
    spellings = [
        r"[\W_]*".join(parts)
        for name in (written_name(skill), *skill.names_in("aliases"))
        if (parts := re.findall(r"[^\W_]+", normalised(name)))
    ]
    either = "|".join(spellings) or re.escape(skill.name)
    # Only Latin letters and digits join a name into a longer word, since Chinese puts no blank around one.
    return re.compile(rf"[./$]?(?<![a-z0-9])(?:{either})s?(?![a-z0-9])", re.IGNORECASE)
