"""A `[[formats]]` table of the config."""

from msgspec import field

from evalkit._util.shapes import Shape


class FieldMap(Shape):
    """Where some files keep each part of a case. Each is a dotted path, or a list of them to try in turn.

    A part that is not given keeps its usual spellings.
    """

    files: list[str]
    """Patterns for the files that have this shape."""
    cases: list[str] = field(default_factory=list)
    """The list of cases."""
    positive: list[str] = field(default_factory=list)
    """A list of cases that should load the file's skill."""
    negative: list[str] = field(default_factory=list)
    skill: list[str] = field(default_factory=list)
    """The skill that a file or a case is about."""
    query: list[str] = field(default_factory=list)
    should_trigger: list[str] = field(default_factory=list)
    true_values: list[str] = field(default_factory=list)
    """Further words for a true `should_trigger`."""
    false_values: list[str] = field(default_factory=list)
    expect: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    forbid: list[str] = field(default_factory=list)
    rubric: list[str] = field(default_factory=list)
    contains: list[str] = field(default_factory=list)
    not_contains: list[str] = field(default_factory=list)
    input_files: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.files:
            raise ValueError("'files' is empty, so the format applies to nothing. Give a pattern such as 'qa/*.json'.")
