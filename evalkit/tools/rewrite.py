"""Change the description in a skill's file, and no other byte."""

import json
import re
import stat
from contextlib import suppress
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.files import write_text
from evalkit.core.skill import Skill
from evalkit.project.skills.parse import parse_skill, split

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def with_description(text: str, skill: Skill, description: str) -> str:
    """`text` is the file as stored, with its byte-order mark and line ends."""

    def plain(raw: str) -> str:
        return re.sub(r"\r\n?", "\n", raw.removeprefix("\ufeff"))

    lines, front = _LINE.findall(text), split(plain(text), skill.file)[0]
    start = next((line for key, line in front.lines.items() if key.lower() == "description"), 1) - 1
    key, ending = lines[start].partition(":")[0], lines[start][len(lines[start].rstrip("\r\n")) :]
    comment = re.search(r"\s+#[^\r\n]*", lines[start])
    kept = comment[0] if comment and comment[0].strip() not in skill.description else ""
    simple = re.fullmatch(r"[^\W\d](?:(?!: | #).)*[^\s:]", description)
    value = description if simple else json.dumps(description, ensure_ascii=False)
    wanted = parse_skill(plain(text), skill.file, skill.name).edited(description=description)
    following = min([line - 1 for line in front.lines.values() if line - 1 > start], default=len(lines))
    # The old value's last line is the first after which the file reads as it should.
    for end in range(start + 1, min(following, start + 200) + 1):
        rewritten = "".join([*lines[:start], f"{key}: {value}{kept}{ending}", *lines[end:]])
        continued = end < len(lines) and re.match(r"[ \t]+[^\s#]", lines[end])
        with suppress(InputError):
            if not continued and parse_skill(plain(rewritten), skill.file, skill.name) == wanted:
                return rewritten
    raise InputError("the description cannot be replaced alone. Paste the new one in by hand.", skill.file, start + 1)


def overwrite(path: Path, text: str) -> None:
    real = path.resolve()
    mode = stat.S_IMODE(real.stat().st_mode)
    write_text(real, text)
    real.chmod(mode)
