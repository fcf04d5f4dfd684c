"""The report as one HTML file that needs no network."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

import msgspec
from jinja2 import Environment, StrictUndefined, Template

from evalkit._util.text import count, percent
from evalkit.core.run import Run
from evalkit.report import story
from evalkit.report.page.payload import payload
from evalkit.report.report import Report

# They share one scope, so each comes after those whose constants it needs.
_SCRIPTS = (
    *("dom", "format", "address", "data", "table", "trace", "edits", "scores", "upkeep", "confusion"),
    *("cases", "changes", "drawer", "main"),
)
_STYLES = ("base", "parts")
_MOST_WITH_NO_SCRIPT = 10


def render(run: Run, result: Report) -> str:
    # A card tells of a notice about an edit, and the headline may be another.
    notices = [each for each in story.notices(result) if not (each.skill or result.headline.endswith(each.text))]
    findings = story.findings(result, _MOST_WITH_NO_SCRIPT)
    return _template().render(result=result, notices=notices, findings=findings, blocks=payload(run, result))


@cache
def _template() -> Template:
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    style = "\n".join(_asset(f"{name}.css") for name in _STYLES)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_function"] = lambda value, **_: msgspec.json.encode(value).decode()
    environment.filters |= {"count": count, "percent": percent}
    # Allowing the page's own code by hash means that markup which slipped through still could not run.
    policy = (
        f"default-src 'none'; script-src '{allowed_by_hash(script)}'; style-src '{allowed_by_hash(style)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return environment.from_string(_asset("page.html"), {"script": script, "style": style, "policy": policy})


def _asset(name: str) -> str:
    return files("evalkit.report.page").joinpath(name).read_text(encoding="utf-8")


def allowed_by_hash(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
