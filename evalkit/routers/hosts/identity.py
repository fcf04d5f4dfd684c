"""What a host adds to a baseline's identity and to fingerprints."""

from typing import Any

from msgspec import to_builtins

from evalkit._util.files import digest
from evalkit.agent import prompts
from evalkit.config.settings import Settings
from evalkit.core.skill import Library
from evalkit.routers.hosts.listing import description_of, hidden_by
from evalkit.routers.hosts.rules import RULES, rules_of


def host_identity(settings: Settings) -> dict[str, Any]:
    """For a host router, the installed version. For `--host`, the version that our rules describe."""
    options = {key: value for key, value in to_builtins(settings.hosts).items() if value and key != "executable"}
    if settings.router_name in RULES:
        from evalkit.routers.hosts.program import installed

        return {"version": installed(settings).version, **options}
    options.pop("allow", None)
    return {"host": settings.host, "version": rules_of(settings.host or "").version, **options}


def host_view(library: Library, host: str) -> object:
    """All that the host's listing is made from, under any budget."""
    rules = rules_of(host)
    skills = [(skill.name, description_of(skill, rules), hidden_by(skill, rules)) for skill in library]
    return digest(prompts.AGENT_AS_HOST), skills
