"""What a skill declares about its own use. A declaration is read only when a trial needs it."""

from typing import Any

from evalkit._util.errors import InputError, TrialError
from evalkit._util.schemas import checked_schema, closed_object
from evalkit._util.shapes import fit
from evalkit.core.permissions import Permissions
from evalkit.core.skill import Skill


def permissions_of(skill: Skill) -> Permissions | None:
    if (declared := skill.registry("permissions")) is None:
        return None
    # `metadata` is free for any use, so there only a mapping with one of these keys is a declaration.
    is_ours = isinstance(declared, dict) and (
        not declared or not declared.keys().isdisjoint(Permissions.__struct_fields__)
    )
    if not (is_ours or "permissions" in skill.meta):
        return None
    try:
        return fit(declared, Permissions, "", name="'permissions'")
    except InputError as error:
        raise TrialError(f"{skill.file}: in `permissions`, {error.problem}") from None


def schema_of(skill: Skill, key: str) -> dict[str, Any] | None:
    """`input_schema` or `output_schema`."""
    if (schema := skill.registry(key)) is None:
        return None
    try:
        if not isinstance(schema, dict):
            raise ValueError("it must be a mapping.")
        return checked_schema(schema or closed_object())
    except ValueError as error:
        raise TrialError(f"{skill.file}: `{key}` cannot be used: {error}") from None


def dependencies_of(skill: Skill) -> list[str]:
    """Packages, commands or skills, however they are grouped."""
    declared = skill.registry("dependencies")
    if not isinstance(declared, dict):
        return skill.names_in("dependencies")
    return [str(name) for key, group in declared.items() for name in (group if isinstance(group, list) else [key])]


def number_in(skill: Skill, key: str) -> float:
    value = skill.registry(key) or 0
    try:
        return float(value)
    except TypeError, ValueError:
        raise TrialError(f"{skill.file}: `{key}` must be a number, not {value!r}.") from None
