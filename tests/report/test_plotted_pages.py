"""The pages of `history`, `compare` and `sweep`, in a browser."""

import pytest
from scripted import Say, by_keyword

CUT_OFF = """() => [...document.querySelectorAll("h1, svg text, td.prose")].filter((element) => {
  const { left, right } = element.getBoundingClientRect();
  return left < 0 || right > innerWidth;
}).map((element) => element.textContent)"""
COMMANDS = ["history", "compare --models one,a-model-with-a-very-long-name --effort lean", "sweep --effort lean"]


@pytest.fixture
def page_of(agent, server):
    agent.baseline()
    server.script = lambda asked: Say("Too many.") if len(asked.skills) > 2 else by_keyword(asked)

    def page_of(command):
        agent.ok(*command.split())
        return agent.root / "reports/latest" / command.split()[0] / "report.html"

    return page_of


@pytest.mark.parametrize("command", COMMANDS)
def test_the_plots_are_drawn_in_both_themes_and_fit_a_phone(page_of, visit, command):
    file, colours = page_of(command), set()
    for scheme in ("light", "dark"):
        page = visit(file, viewport={"width": 390, "height": 720}, color_scheme=scheme)
        assert (page.evaluate("document.documentElement.scrollWidth"), page.evaluate(CUT_OFF)) == (390, [])
        colours.add(page.locator(".plot circle").first.evaluate("(dot) => getComputedStyle(dot).fill"))
    assert len(colours) == 2


@pytest.mark.slow
def test_the_plots_are_drawn_in_firefox(page_of, firefox):
    for command in COMMANDS:
        firefox.send("Navigate", url=page_of(command).as_uri())
        assert firefox.evaluate(CUT_OFF) == []
        assert firefox.evaluate('() => document.querySelector(".plot circle").getBoundingClientRect().width') > 2
