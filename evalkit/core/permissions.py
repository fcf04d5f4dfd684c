"""What a skill may do, and which of its rules allows an action."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from posixpath import normpath

from msgspec import field

from evalkit._util.shapes import Shape

WORKSPACE = "/workspace"


class Filesystem(Shape):
    """Globs, which may use ${WORKSPACE} and ${INPUT_FILE}. A folder stands for all that is in it."""

    read: list[str] = field(default_factory=list)
    write: list[str] = field(default_factory=list)


class Allowed(Shape):
    allow: list[str] = field(default_factory=list)


class Permissions(Shape):
    """What is not listed is denied."""

    filesystem: Filesystem = field(default_factory=Filesystem)
    network: list[str] | Allowed = field(default_factory=list)
    """`none`, or hosts such as api.example.com and *.example.com."""
    commands: list[str] | Allowed = field(default_factory=list)
    """Scripts, interpreters or whole command lines, as globs."""
    credentials: list[str] = field(default_factory=list)

    @property
    def rules(self) -> dict[str, list[str]]:
        """The patterns for each kind of action."""
        hosts, commands = (part.allow if isinstance(part, Allowed) else part for part in (self.network, self.commands))
        return {
            "read": self.filesystem.read,
            "write": self.filesystem.write,
            "fetch": [host for host in hosts if host.lower() not in ("none", "false")],
            "run": commands,
        }

    def rule_for(self, action: str, targets: Sequence[str], inputs: Iterable[str]) -> str:
        """The rule that allows `action` on any of `targets`, which are names for one thing, or ""."""
        for pattern in self.rules[action]:
            if action in ("read", "write"):
                allowed = _covers(pattern, targets[0], inputs)
            else:
                wanted = pattern.lower() if action == "fetch" else pattern
                allowed = any(fnmatchcase(target, wanted) for target in targets)
            if allowed:
                return f"{action} {pattern}"
        return ""


UNDECLARED = Permissions(filesystem=Filesystem(read=["**"], write=["**"]), network=["*"], commands=["*"])
"""For a skill that declares nothing: the whole workspace, its own scripts, and whatever fetches are scripted."""


def in_workspace(path: str) -> str | None:
    """`path` relative to the workspace, "" for the workspace itself, or None if it leads out."""
    text = path.replace("\\", "/").replace("${WORKSPACE}", WORKSPACE)
    if "\0" in text or text.startswith("~") or text[1:2] == ":":
        return None
    whole = normpath(text if text.startswith("/") else f"{WORKSPACE}/{text}")
    return whole[len(WORKSPACE) + 1 :] if f"{whole}/".startswith(f"{WORKSPACE}/") else None


def _covers(pattern: str, path: str, inputs: Iterable[str]) -> bool:
    from wcmatch import glob

    spelled = [pattern.replace("${INPUT_FILE}", glob.escape(name, unix=True)) for name in inputs]
    rooted = [
        normpath(each if each.startswith(("/", "~")) else f"{WORKSPACE}/{each}")
        for text in (spelled if "${INPUT_FILE}" in pattern else [pattern])
        for each in [text.replace("${WORKSPACE}", WORKSPACE)]
    ]
    folders = [f"{each}/**" for each in rooted if "*" not in each]
    return glob.globmatch(f"{WORKSPACE}/{path}", rooted + folders, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX)
