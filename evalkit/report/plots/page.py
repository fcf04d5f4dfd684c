"""A sheet as one HTML file that needs no network and runs no script."""

from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from evalkit.report.html import allowed_by_hash
from evalkit.report.plots.sheet import Sheet


def render(sheet: Sheet) -> str:
    base, own, page = (
        files("evalkit.report").joinpath(name).read_text(encoding="utf-8")
        for name in ("page/base.css", "plots/plots.css", "plots/page.html")
    )
    style = f"{base}\n{own}"
    policy = f"default-src 'none'; style-src '{allowed_by_hash(style)}'; img-src data:; base-uri 'none'"
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["path"] = quote
    return environment.from_string(page).render(sheet=sheet, style=style, policy=policy)
