"""Codex has no tool for skills: it loads one with a shell command that reads the file."""

import re

READ = re.compile(
    r"(?:^|[\"'`(;&|\n])\s*(?:cat|sed(?! -i)|head|tail|nl|less|more|bat|type|(?i:get-content)) ([^;&|>\n]{1,2000})"
)
"""Its group is the arguments of a command that prints files."""
