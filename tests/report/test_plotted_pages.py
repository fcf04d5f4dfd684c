"""The pages of `history`, `compare` and `sweep`, in a browser."""

import pytest
from scripted import Say, by_keyword

CUT_OFF = """() => [...document.querySelectorAll("h1, svg text, td.prose")].filter((element) => {
  const { left, right } = element.getBoundingClientRect();
  return left < 0 || right > innerWidth;
}).map((element) => element.textContent)"""


@pytest.mark.parametrize(
    "command", ["history", "compare --models one,a-model-with-a-very-long-name --effort lean", "sweep --effort lean"]
)
def test_the_plots_are_drawn_in_both_themes_and_fit_a_phone(agent, server, visit, command):
    agent.baseline()
    server.script = lambda asked: Say("Too many.") if len(asked.skills) > 2 else by_keyword(asked)
    agent.ok(*command.split())
    file, colours = agent.root / "reports/latest" / command.split()[0] / "report.html", set()
    for scheme in ("light", "dark"):
        page = visit(file, viewport={"width": 390, "height": 720}, color_scheme=scheme)
        assert (page.evaluate("document.documentElement.scrollWidth"), page.evaluate(CUT_OFF)) == (390, [])
        colours.add(page.locator(".plot circle").first.evaluate("(dot) => getComputedStyle(dot).fill"))
    assert len(colours) == 2
