"""Reports of a noisy model on twenty skills: red is for what the gate confirmed, and numbers agree."""

import re
import shutil
from pathlib import Path

import pytest
from pages import GUILTY, SUITE, Folder, noisy_reports
from scripted import Server

from conftest import KEY
from evalkit.store.runs import read_run

expect = pytest.importorskip("playwright.sync_api").expect

COUNTED_LINKS = Path(__file__).with_name("counted_links.js").read_text("utf-8")
VICTIMS = [f"{skill}-{n}" for skill in ("charts", "invoices") for n in range(4)]
PHONE = {"width": 390, "height": 720}
IN_RED = """() => [...document.querySelectorAll("main *")].filter((element) => {
  const { color, backgroundColor } = getComputedStyle(element);
  return [color, backgroundColor].includes("rgb(176, 48, 42)");
})"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    server = Server()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", KEY)
        made = noisy_reports(tmp_path_factory.mktemp("noisy"), server)
    server.stop()
    return made


def listed(page):
    return page.locator("#cases td.case code")


def disagreeing(links):
    return [(address, said, opened) for address, said, opened in links if said != opened]


@pytest.mark.parametrize("name", ["run", "green", "red"])
def test_every_counted_link_opens_that_many_cases(visit, reports, name):
    links = visit(reports[name]).evaluate(COUNTED_LINKS)
    assert disagreeing(links) == []
    keys = {key for address, _, _ in links for key in re.findall(r"(\w+)=", address)}
    assert keys >= {"status", "expected", "kind", "victim", "thief", "right", "mend", "fault"}


def test_every_counted_link_of_a_real_library(visit, shared, tmp_path):
    shutil.copytree(shared / "data/libraries/product-on-purpose__pm-skills", tmp_path, dirs_exist_ok=True)
    folder = Folder(tmp_path, {}, [], 'router = "lexical"').accepted()
    rival = re.search(r"^description: (.*)", folder.read("skills/deliver-prd/SKILL.md"), re.M)[1]
    folder.skills({"rival": rival})
    links = visit(folder.evalkit("check", code=1)).evaluate(COUNTED_LINKS)
    assert (disagreeing(links), len(links) > 400) == ([], True)


def test_the_page_works_in_firefox(firefox, reports):
    firefox.send("Navigate", url=reports["red"].as_uri())
    assert firefox.text(".blame blockquote") == GUILTY
    assert firefox.evaluate(f"() => ({IN_RED})().length") > 0
    firefox.click(".edit header a")
    assert firefox.text(".shown") == f"8 of {len(SUITE)} cases"
    firefox.type("#cases input[type=search]", "invoices-2")
    firefox.click("#cases td.case a")
    assert firefox.text("dialog[open] .standing b") == "Confirmed regression"
    firefox.click("dialog > header button:last-child")
    firefox.click("body:has(dialog:not([open])) nav button")
    firefox.send("Refresh")
    assert firefox.text("[data-theme=dark] .shown") == f"1 of {len(SUITE)} cases"
    links = firefox.evaluate(f"\n{COUNTED_LINKS}")
    assert (disagreeing(links), len(links) > 50) == ([], True)


def test_noise_is_never_red(visit, reports):
    green = visit(reports["green"])
    expect(green.locator("#changes")).to_contain_text("unstable")
    assert green.locator("#skills .delta").count() > 5
    assert green.evaluate(f"({IN_RED})().length") == 0
    red = visit(reports["red"])

    def rows_in_red(section, name):
        rows = f"({IN_RED})().map((element) => element.closest('{section} tr')).filter(Boolean)"
        return sorted(set(red.evaluate(f"{rows}.map((row) => row.querySelector('{name}').textContent)")))

    assert rows_in_red("#skills", ".skill") == ["charts", "invoices", "weekly"]
    assert rows_in_red("#confusion", ".skill") == ["charts", "invoices"]
    assert rows_in_red("#cases", "code") == VICTIMS
    expect(red.locator("#scores")).not_to_contain_text("no loss confirmed")


def test_unstable_cases_do_not_shade_the_matrix(visit, reports):
    page = visit(reports["green"])
    shaded = page.locator(".matrix .counts a:not(.level-0)")
    expect(shaded).to_have_count(6)
    assert [title for link in shaded.all() if "unstable" in (title := link.get_attribute("title"))] == []
    expect(page.locator(".matrix .level-0")).to_have_count(5)


def test_the_terminal_and_markdown_name_only_what_was_confirmed(reports):
    for file in ("terminal.txt", "summary.md"):
        green, red = (reports[name].with_name(file).read_text("utf-8") for name in ("green", "red"))
        rows = r"^(?:\| ` )?(\w+) +(?:` \||lost|took)"
        assert (re.findall(rows, green, re.M), re.findall(rows, red, re.M)) == ([], ["weekly", "charts", "invoices"])
        assert (", was " in green, "newly failing" in red, red.count(GUILTY)) == (False, False, 1)


def test_each_table_has_a_filter_for_what_was_confirmed(visit, reports):
    page = visit(reports["red"])
    for box in page.get_by_label("Only confirmed").all():
        box.check()
    page.reload()
    expect(listed(page)).to_have_text(VICTIMS)
    expect(page.locator("#skills tbody .skill")).to_have_text(["charts", "invoices", "weekly"])
    expect(page.locator(".matrix th .skill")).to_have_text(["weekly", "charts", "invoices"])


def test_one_edit_is_one_card_under_the_terminals_next_step(visit, reports):
    page = visit(reports["red"])
    expect(page.locator("#edits article")).to_have_count(1)
    expect(page.locator("#edits blockquote")).to_have_text([GUILTY])
    expect(page.locator("#edits mark")).to_have_text([GUILTY])
    expect(page.locator(".next .command code")).to_have_text("evalkit fix weekly")
    expect(page.locator(".next .muted code")).to_have_text('evalkit accept --from red --all --reason "..."')
    assert "Next: evalkit fix weekly " in reports["red"].with_name("terminal.txt").read_text("utf-8")


def test_an_opened_case_says_whether_it_regressed(visit, reports):
    page = visit(reports["red"], "#case=invoices-1&status=failed", permissions=["clipboard-read", "clipboard-write"])
    expect(page.locator(".standing")).to_contain_text("Confirmed regression")
    expect(page.locator(".standing blockquote")).to_have_text(GUILTY)
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == reports["red"].as_uri() + "#case=invoices-1"
    unstable, evidence = next(iter(read_run(reports["red"].parent).to_dict()["unstable"].items()))
    for name, words in ((unstable, evidence), (unstable, "Not a regression"), ("swap-1", "Not a regression")):
        page.goto(f"{reports['red'].as_uri()}#case={name}")
        expect(page.locator(".standing")).to_contain_text(words)


def test_each_turns_checks_show_what_was_expected_and_what_came(visit, reports):
    page = visit(reports["run"], "#case=trip")
    first, second = page.locator(".checks tbody").all()
    expect(first.locator(".chip")).to_have_text(["held", "held"])
    expect(second.locator(".failed td")).to_contain_text(["failed", "answer", 'contains "EUR"', "Answer to expenses"])
    expect(page.locator(".traces .turn")).to_have_text(["Turn 1", "Turn 2"])


def test_search_finds_causes_and_later_turns_and_clear_drops_the_sort(visit, reports):
    page = visit(reports["run"])
    search = page.get_by_label("Search cases")
    search.fill("junket")
    expect(listed(page)).to_have_text(["trip"])
    search.fill("stolen swap")
    expect(listed(page)).to_have_text(["swap-1", "swap-2"])
    page.locator("#cases").get_by_role("button", name="Case", exact=True).click()
    page.get_by_role("link", name="Clear").click()
    expect(page.locator("#cases th[aria-sort]")).to_have_count(0)
    expect(search).to_have_value("")


def test_a_phone_shows_the_blame_at_once_and_can_sort_and_open_cases(visit, reports):
    page = visit(reports["red"], viewport=PHONE)
    expect(page.locator("#edits blockquote")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for section, column in (("#skills", "Path"), ("#upkeep", "Cases to win"), ("#upkeep", "Second lost to first")):
        box = page.locator(section).get_by_role("button", name=column, exact=True).bounding_box()
        assert box["x"] + box["width"] < PHONE["width"], column
    page.get_by_label("Sort by").select_option("-case")
    expect(listed(page).first).to_have_text("weekly-3")
    link = page.locator("#cases td.case a").first.bounding_box()
    assert (link["width"] > 300, link["height"] > 32) == (True, True)


def test_the_matrix_the_table_and_the_terminal_agree(visit, reports):
    result = read_run(reports["run"].parent).to_dict()
    for name, row in result["skills"].items():
        right = sum(cell["cases"] for cell in result["confusion"] if cell["expected"] == name and cell["correct"])
        assert right == row["counts"]["path_correctness"][0], name
    logs = result["skills"]["logs"]
    assert logs["tokens_per_case"] == (logs["input_tokens"] + logs["output_tokens"]) / (logs["cases"] - 1)
    page, terminal = visit(reports["run"]), reports["run"].with_name("terminal.txt").read_text("utf-8")
    intervals = re.findall(r"interval ([\d.]+)% to ([\d.]+%)", terminal)
    expect(page.locator(".score").get_by_text("95% CI")).to_have_text([f"95% CI {a}–{b}" for a, b in intervals])
    tokens = re.search(r"^logs .* (\d+)$", terminal, re.M)[1]
    expect(page.locator("#skills tr", has_text="logs")).to_contain_text(f"{tokens}over 4 cases")
