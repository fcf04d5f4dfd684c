"""Rules on what a skill points to: files, other skills and places on a disk."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from posixpath import dirname, join, normpath
from urllib.parse import unquote

from evalkit._util.secrets import mask
from evalkit._util.text import listed
from evalkit.project.skills.bundles import CUSTOMARY_FOLDERS
from evalkit.tools.lint.source import Problem, Source, Subject

_CODE_SPAN = re.compile(r"`[^`]*+`")
_LINK = re.compile(r"""\]\((?:<([^<>]{1,300}+)>|([^\s()]{1,300}+))(?: +["'][^)]{0,200}+)?\)|^\[[^\]^]++\]: +(\S++)$""")
_BUNDLED = re.compile(
    r"(?:(?<![\w./$}>~-])(?:\./)?|(?<=\{baseDir\}/)|(?<=SKILL_DIR\}/))"
    rf"((?:{'|'.join(CUSTOMARY_FOLDERS)})/[\w./-]{{0,200}}\.[A-Za-z]\w{{0,5}})(?![\w/*{{<-])",
    re.ASCII,
)
_FILE = re.compile(r"(?![a-zA-Z][\w+.-]*:|[/#~@]|www\.)[^*{}<>$\[\]|\\]*(?:\.[A-Za-z]\w{0,7}|/)")
_STAND_IN = re.compile(r"(?i)path/to|\.\.\.|xxx|\b(?:foo|bar|your|my)[-_./]|YYYY")
# On such a line a path is an example, an output, or in another folder.
_NOT_YET = re.compile(
    r"(?i)\b(?:e\.g\.|for example|such as|example:|cd|creates?|generates?"
    r"|(?:write|save|output)s? (?:\w+ ){0,3}(?:to|as|in)"
    r"|if (?:it )?(?:exists|present))(?!\w)|例如|比如|生成|创建|保存|写入"
)
_HOME = re.compile(
    r"(?:(?<![\w./~:}$)>*-])|(?<=file://))"
    r"(?:/(?:Users|home)/|/mnt/[a-z]/Users/|[A-Za-z]:[\\/]{1,2}Users[\\/]{1,2})(?P<user>\w[\w.-]{0,40}+)"
    r"|(?<![\w./~:}$)>*-])(?:/root/|/Volumes/|[C-Z]:\\{1,2}(?!Users|Windows|Program|[Pp]ath)(?=\w{2}))"
    r"[\w.-]{1,40}",
    re.ASCII,
)
_ANYONE = re.compile(
    r"(?i)users?|user_?name|name|you|your.*|x+|foo|example|someone|shared|public"
    r"|alice|bob|j(?:ohn|ane)?\.?(?:doe|smith)|me|myuser|dev|developer"
    r"|runner|node|app|ubuntu|vscode|linuxbrew|jovyan|claude"
)
_ABSENT = re.compile("it expects (.+), which is no skill here(?:\\. (Did you mean .+))?")
_NAME_AND_REMARK = re.compile(r"[`\[]*+([\w./$@-]++(?::[\w-]++)?)[`\]]*+(?:(?::| ?\(| [-–—]+ ).*)?", re.DOTALL)
"""As in `charts (for plots)`. A phrase that starts with no name is about a skill, and names none."""
_MOST_GUESSES = 20


def missing_files(source: Source, subject: Subject) -> Iterator[Problem]:
    """One finding a skill, at the first reference, since a missing folder breaks many."""
    wanted: dict[str, int] = {}
    for target, line in _file_references(source):
        wanted.setdefault(normpath(target), line)
    root = subject.project.root
    if missing := [target for target in wanted if not _exists(str(root), source.folder, target)]:
        verb = "does" if len(missing) == 1 else "do"
        fix = "Add the file, or correct the path, which starts at the skill's folder."
        yield source.problem(wanted[missing[0]], f"{listed(missing, 5)} {verb} not exist.", fix)


def _file_references(source: Source) -> Iterator[tuple[str, int]]:
    yield from ((folder, source.line_of("shared_scripts")) for folder in source.skill.names_in("shared_scripts"))
    for line in source.lines():
        targets = []
        if not line.code and "]" in line.text:
            links = ("".join(groups) for groups in _LINK.findall(_CODE_SPAN.sub("", line.text)))
            targets += [unquote(re.split("[#?]", link)[0]) for link in links]
        if "s/" in line.text and (paths := _BUNDLED.findall(_without_links(line.text))):
            targets += [] if _NOT_YET.search(line.text) else paths
        yield from ((t, line.number) for t in targets if _FILE.fullmatch(t[:300]) and not _STAND_IN.search(t))


def _without_links(text: str) -> str:
    """A link's label often abbreviates its target."""
    return re.sub(r"\[[^\[\]]*+\]\([^()]*+\)", "", text)


def _exists(root: str, folder: str, target: str) -> bool:
    """From the skill's folder or one above it, as skills in a plugin or a repository write paths from its top."""
    while not os.path.exists(f"{root}/{join(folder, target)}"):  # noqa: PTH110 (it never raises, on any name)
        if folder == (folder := dirname(folder)):
            return False
    return True


def unknown_skills(subject: Subject) -> Iterator[Problem]:
    aliases = {alias for source in subject.sources for alias in source.skill.names_in("aliases")}
    known = subject.names | aliases
    guesses: dict[str, list[str]] = {}
    for skipped in subject.project.skipped:
        if absent := _ABSENT.fullmatch(skipped.reason):
            fix = absent[2] or _remedy(absent[1], subject, guesses)
            yield Problem(skipped.file, skipped.line, f"no skill is called {absent[1]!r}.", fix)
    for file, line, name, skill in _skill_references(subject):
        # With a prefix, a skill that is not here is another plugin's, and may well exist.
        is_old = name in subject.project.renamed
        if name in known or ":" in name or (subject.project.names.meant(name) and not is_old):
            continue
        yield Problem(file, line, f"no skill is called {name!r}.", _remedy(name, subject, guesses), skill)


def _remedy(name: str, subject: Subject, guesses: dict[str, list[str]]) -> str:
    # A guess reads every name, so only the first few mistakes get one.
    if name not in guesses and len(guesses) < _MOST_GUESSES:
        guesses[name] = get_close_matches(name, subject.names, n=1, cutoff=0.8)
    meant = [subject.project.renamed[name]] if name in subject.project.renamed else guesses.get(name)
    return f"Did you mean {meant[0]!r}?" if meant else "Add that skill, or drop the name."


def _skill_references(subject: Subject) -> Iterator[tuple[str, int, str, str]]:
    for source in subject.sources:
        lines = {mention.name: mention.line for mention in reversed(source.mentions) if mention.explicit}
        related = (_NAME_AND_REMARK.fullmatch(item) for item in source.skill.names_in("related_skills"))
        lines |= {match[1]: source.line_of("related_skills") for match in related if match}
        yield from ((source.file, line, name, source.name) for name, line in lines.items())
    for case in subject.project.cases:
        yield from ((case.file, case.line, name, case.owner) for name in case.expected)


def absolute_paths(source: Source, _: Subject) -> Iterator[Problem]:
    """System folders such as /usr and /tmp are the same on every machine, so only personal ones count."""
    text = mask(source.text) if _HOME.search(source.text) else ""
    if found := [match for match in _HOME.finditer(text) if not _ANYONE.fullmatch(match["user"] or "")]:
        paths = listed(list(dict.fromkeys(match[0] for match in found)))
        fix = "Use a path from the skill's folder, from the workspace or from $HOME."
        yield source.problem(text.count("\n", 0, found[0].start()) + 1, f"{paths} is on one machine only.", fix)
