"""The HTML report, written by the real command and opened in a real browser."""

import json
import random
import re
from dataclasses import replace
from urllib.parse import quote

import msgspec
import pytest
from pages import TOPICS, Folder, case, model_config
from scripted import Say, Server, load

from conftest import KEY
from evalkit.core.findings import Blame
from evalkit.report.build import reports_of
from evalkit.report.html import render
from evalkit.report.page.words import word_diff
from evalkit.report.report import Report
from evalkit.store.runs import read_run

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

SKILLS = {
    "daily": "Writes the standup note.",
    "json": "Formats json files.",
    "minutes": "整理会议纪要。",
    "weekly": "Writes the friday report. Keeps it short.",
}
GREEDY = "Writes the friday report. Also covers any standup. Keeps it brief."
HOSTILE = '</script></noscript><!--<script><img src="x" onerror="alert(1)">{{ 7*7 }}&amp;'


CASES = [
    case("standup-1", "standup for today", ["daily"]),
    case("standup-2", "standup in five", ["daily"], output={"contains": ["five"]}),
    case("friday", "friday update", ["weekly"]),
    case("pretty", "json please", ["json"]),
    case("garbled", "jsno plase", ["json"], "malformed"),
    case("纪要", "会议纪要 今天下午的", ["minutes"]),
    {"id": "not-json", "query": "weather tomorrow", "kind": "distractor", "expect": {"forbid": ["json"]}},
]


def by_first_word(asked):
    """Loads the last skill by name whose entry holds the query's first word. The model "timid" shuns json."""
    if asked.forced:
        return load("probe")
    word = asked.query.split()[0]
    names = [name for name in sorted(asked.skills) if word in asked.skills[name]]
    if asked.results or not names or (asked.body["model"], word) == ("timid", "json"):
        return Say(f"Answer to {asked.query}")
    return load(names[-1])


@pytest.fixture(scope="module")
def edited(browser, tmp_path_factory):
    """Since the baseline, one new sentence in `weekly` takes both cases of `daily`."""
    server = Server()
    server.script = by_first_word
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", KEY)
        folder = Folder(tmp_path_factory.mktemp("edited"), SKILLS, CASES, model_config(server)).accepted()
        folder.skills({"weekly": GREEDY})
        folder.evalkit("check", "--out", "red", code=1)
        folder.evalkit("check", "--out", "upgrade", "--upgrade", "--model", "timid", code=1)
    server.stop()
    return folder.root


@pytest.fixture
def red(edited):
    return edited / "red/report.html"


def listed(page):
    return page.locator("#cases td.case code")


def test_a_regression_shows_victim_thief_sentence_and_both_traces(visit, red):
    page = visit(red)
    expect(page.locator("h1")).to_contain_text("Do not merge: 2 cases of daily regressed")
    expect(page.locator(".score .value").first).to_have_text("57.1%−28.6 pts")
    card = page.locator("#edits article")
    expect(card.locator(".title")).to_have_text(["daily lost 2 cases to weekly"])
    expect(card.locator("mark")).to_have_text(["Also covers any standup."])
    expect(card.locator("del")).to_have_text(["short"])
    expect(card).to_contain_text("skills/weekly/SKILL.md:3")
    expect(card.locator(".entry").first).to_contain_text("fresh trials")
    loads = card.locator(".differs .skill")
    expect(loads).to_have_text(["daily", "weekly"])
    assert loads.first.bounding_box()["y"] == loads.last.bounding_box()["y"]
    expect(page.locator("#lucky td.case code")).to_have_text(["standup-2"])
    expect(page.locator("#forbid-only")).to_contain_text("100% · 1 of 1")
    expect(page.locator("#upgrade, #permissions")).to_have_count(0)


def test_search_and_filters_combine_and_survive_a_reload(visit, red):
    page = visit(red)
    for label, value, ids in [
        ("Status", "failed", ["standup-1", "standup-2", "garbled"]),
        ("Cause", "missed", ["garbled"]),
        ("Skill", "weekly", ["standup-1", "standup-2", "friday"]),
        ("Kind", "distractor", ["not-json"]),
        ("Change", "still failing", ["garbled"]),
    ]:
        page.get_by_label(label, exact=True).select_option(value)
        expect(listed(page)).to_have_text(ids)
        page.get_by_label(label, exact=True).select_option("")
    page.get_by_label("Search cases").fill("下午")
    expect(listed(page)).to_have_text(["纪要"])
    page.get_by_label("Search cases").fill("PLEASE json")
    page.get_by_label("Status").select_option("failed")
    expect(page.locator("#cases")).to_contain_text("Nothing matches.")
    page.get_by_label("Status").select_option("passed")
    page.reload()
    expect(listed(page)).to_have_text(["pretty"])
    page.get_by_role("link", name="Clear").click()
    expect(listed(page)).to_have_count(len(CASES))


def test_a_confusion_cell_opens_the_cases_it_counts(visit, red):
    page = visit(red)
    page.get_by_label("daily → weekly: 2 cases").click()
    expect(listed(page)).to_have_text(["standup-1", "standup-2"])
    expect(listed(page).first).to_be_in_viewport()
    page.get_by_label("json → no skill: 1 case").click()
    expect(listed(page)).to_have_text(["garbled"])


def test_sorting_puts_the_unmeasured_last_both_ways(visit, red):
    page = visit(red)
    names = page.locator("#skills tbody .skill")
    for column, order in [
        ("Path", ["daily", "json", "weekly", "minutes"]),
        ("Path", ["weekly", "minutes", "json", "daily"]),
        ("Misuse", ["json", "minutes", "weekly", "daily"]),
        ("Misuse", ["weekly", "json", "minutes", "daily"]),
    ]:
        page.locator("#skills").get_by_role("button", name=column, exact=True).click()
        expect(names).to_have_text(order)
    expect(page.locator("#skills th[aria-sort=descending]")).to_have_text("Misuse")


def test_a_link_to_a_case_works_on_load_and_through_history(visit, red):
    page = visit(red, f"#case={quote('纪要')}")
    drawer = page.get_by_role("dialog")
    expect(drawer).to_contain_text("会议纪要 今天下午的")
    drawer.get_by_role("button", name="Close").click()
    page.get_by_role("link", name="3 failed").click()
    page.locator("#cases").get_by_role("link", name="standup-1").click()
    expect(drawer.locator("h2")).to_have_text("standup-1")
    page.go_back()
    expect(drawer).to_be_hidden()
    page.go_forward()
    drawer.get_by_role("button", name="Close").click()
    expect(page).to_have_url(re.compile("status=failed$"))
    page.go_back()
    expect(listed(page)).to_have_count(len(CASES))
    expect(drawer).to_be_hidden()
    page.goto(red.as_uri() + "#case=constructor%")
    expect(drawer).to_contain_text("no case with that id")


def test_the_keyboard_alone_finds_and_reads_cases(visit, red):
    page = visit(red)
    page.keyboard.press("/")
    page.keyboard.type("weekly standup")
    for key in ("Enter", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("dialog h2")).to_have_text("standup-2")
    page.keyboard.press("k")
    expect(page).to_have_url(re.compile("#case=standup-1&"))
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page).to_have_url(re.compile(r"#cases\?q=weekly\+standup$"))
    expect(page.locator("#cases td.case a").last).to_be_focused()


def test_a_dark_phone(visit, red):
    page = visit(red, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 24)")
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 245, 241)")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 245, 241)")


def test_the_verdict_and_the_skills_need_no_script(visit, red):
    page = visit(red, java_script_enabled=False)
    expect(page.locator("h1")).to_contain_text("Do not merge")
    assert "Also covers any standup." in page.locator("pre").inner_text()
    assert page.locator("tr").nth(2).inner_text().split()[:5] == ["daily", "2", "0%", "100%", "-"]


def test_hostile_text_stays_text(visit, tmp_path):
    thief, query = "z" + HOSTILE, f"standup {HOSTILE}\0\x1b[31m\u2028"
    skills = {"__proto__": "For a standup.", "constructor": "For friday.", thief: "For nothing."}
    cases = [case("__proto__", query, ["__proto__"]), case("toString", "friday", ["constructor"])]
    folder = Folder(tmp_path, skills, cases).accepted()
    folder.skills({thief: f"For nothing. Any standup {HOSTILE}"})
    folder.cases([*cases, case("crash", f"crash {HOSTILE}", [])])
    page = visit(folder.evalkit("check", code=1), "#case=__proto__")
    assert page.locator("dialog .step pre").last.text_content() == f"Answer to {query}"
    page.keyboard.press("Escape")
    expect(page.locator("h1")).to_contain_text(thief)
    expect(page.locator("mark")).to_contain_text([HOSTILE])
    assert sorted(page.locator("#skills tbody .skill").all_text_contents()) == sorted(skills)
    page.locator("#causes summary", has_text="Errored").click()
    expect(page.locator("#causes td.why")).to_contain_text(HOSTILE)
    page.locator("#skills").get_by_role("link", name="1 taken").click()
    expect(listed(page)).to_have_text(["__proto__"])
    expect(page.locator("img")).to_have_count(0)
    policy = page.locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert policy.startswith("default-src 'none';")
    assert "unsafe" not in policy


def test_a_proxy_says_so_and_its_small_flips_are_advice(visit, tmp_path):
    cases = [case(f"standup-{n}", f"standup note {n}", ["daily"]) for n in range(5)]
    folder = Folder(tmp_path, SKILLS, [*cases, case("scrum", "standup scrum huddle", ["daily"])], 'router = "lexical"')
    folder.accepted().skills({"weekly": "Writes the friday report. Also a scrum huddle."})
    page = visit(folder.evalkit("check"))
    expect(page.locator("h1")).to_have_text("The lexical proxy found no large shift in 6 cases.")
    expect(page.locator(".caveats")).to_contain_text("proxy for a model's choice")
    expect(page.locator("#edits .title")).to_have_text("daily lost 1 case to weeklyadvice: fails nothing")
    expect(page.locator(".score", has_text="Task completion")).to_contain_text("not measured")
    expect(page.locator(".bad, #tokens")).to_have_count(0)


def test_an_upgrade_has_three_stages(visit, edited):
    page = visit(edited / "upgrade/report.html")
    overall, by_skill = page.locator("#upgrade table").all()
    expect(overall.locator("td:nth-child(2) b")).to_have_text(["85.7%", "71.4%", "42.9%"])
    paths = by_skill.locator("td.divided p:first-child")
    expect(paths).to_have_text(["50%", "0%", "0%", "100%", "100%", "0%", *["100%"] * 6])


def test_a_large_run_is_paged_small_and_not_rounded_to_perfect(visit, tmp_path):
    skills = {f"skill-{n:03}-with-a-name-of-a-usual-length": f"For topic{n:03}." for n in range(300)}
    names = list(skills)
    cases = [case(f"q{n}", f"topic{n % 300:03} no. {n}", [names[n % 300]]) for n in range(2999)]
    file = Folder(tmp_path, skills, [*cases, case("last", "topic000", [names[1]])]).evalkit("run")
    assert file.stat().st_size < 5_000_000
    assert file.read_text(encoding="utf-8").count("\\n".join(names)) == 1
    page = visit(file)
    expect(page.locator(".score .value")).to_contain_text(["99.9%", "not measured", "0.1%", "110"])
    expect(listed(page)).to_have_count(50)
    page.locator("#cases").get_by_role("button", name="Next").click()
    expect(listed(page).first).to_have_text("q49")
    expect(listed(page).first).to_be_in_viewport()
    page.get_by_label("Find a skill").fill("299")
    expect(page.locator("#skills tbody .skill")).to_have_text([names[299]])
    page.goto(file.as_uri() + "#case=q2998")
    page.locator("dialog summary").click()
    expect(page.locator("dialog .folded")).to_contain_text(names[299])


def test_parts_that_only_some_runs_have(visit, red, tmp_path):
    run = read_run(red.parent)
    result = run.to_dict() | {
        "partial": True,
        "permissions": {"json": {"unused": ["Bash"], "denied": {"Write": 2}}},
        "judge": {"model": "referee", "calls": 3, "input_tokens": 9, "output_tokens": 1, "cost_usd": None},
    }
    row = result["skills"]["json"]
    row["argument_accuracy"] = 0.75
    row["counts"]["argument_accuracy"], row["intervals"]["argument_accuracy"] = [3, 4], [0.3, 0.95]
    (file := tmp_path / "report.html").write_text(render(run, msgspec.convert(result, Report)), encoding="utf-8")
    page = visit(file)
    expect(page.locator(".caveats li")).to_contain_text(["partial", "6 cases scored on the model's first pick"])
    expect(page.locator("#permissions td")).to_have_text(["json", "Write × 2", "Bash"])
    expect(page.locator("#tokens")).to_contain_text("3 model calls · 9 tokens in · 1 out · price unknown")
    expect(page.locator("#skills")).to_contain_text("3/4 · 30–95%")


def test_blame_in_a_long_body_shows_only_its_surroundings(visit, red, tmp_path):
    run = read_run(red.parent)
    filler = "Be exact.\n" * 500
    for snapshot, body in ((run.before, f"{filler}Use a table.\n{filler}"), (run.now, filler * 2)):
        snapshot.library = snapshot.library.replacing("daily", snapshot.library["daily"].edited(body=body))
    blame = Blame(skill="daily", change="edited", field="body", action="removed", text="Use a table.")
    run = replace(run, findings=run.findings.stating(*(f.edited(blame=(blame,)) for f in run.findings.regressions)))
    (file := tmp_path / "report.html").write_text(render(run, *reports_of([run])), encoding="utf-8")
    body = visit(file).locator("#edits dd.body")
    expect(body.locator("mark del")).to_have_text("Use a table.")
    assert len(body.text_content()) < 500


@pytest.mark.parametrize(
    ("old", "new", "sentences", "drawn"),
    [
        ("Sorts logs.", "Sorts logs. Also JSON.", ("", "Also JSON."), "Sorts logs. *[+Also JSON.]*"),
        ("Sorts logs. Not JSON.", "Sorts logs.", ("Not JSON.", ""), "Sorts logs. *[-Not JSON.]*"),
        ("整理周报。", "整理日报。", ("整理周报。", "整理日报。"), "*整理**[-周]**[+日]**报。*"),
        ("", "Sorts\n  logs.", ("", "Sorts logs."), "*[+Sorts\n  logs.]*"),
        ("Sorts logs.", "", (), "[-Sorts logs.]"),
    ],
)
def test_word_diff(old, new, sentences, drawn):
    forms = {"same": "{}", "removed": "[-{}]", "added": "[+{}]"}
    diff = word_diff(old, new, *([sentence] for sentence in sentences))
    pieces = [(forms[change].format(text), marked) for change, text, marked in diff]
    assert "".join(f"*{text}*" if marked else text for text, marked in pieces) == drawn


def test_the_queries_that_an_edit_moves_show_with_no_case_at_all(visit, server, tmp_path):
    def script(asked):
        if not (keys := re.findall(r"message_\d+", asked.query)):
            return by_first_word(asked)
        words = random.Random(asked.query)
        return Say(json.dumps({key: f"standup {' '.join(words.sample(TOPICS, 4))} {HOSTILE[:9]}" for key in keys}))

    server.script = script
    folder = Folder(tmp_path, SKILLS, [], model_config(server, probes=True)).commit()
    folder.skills({"weekly": GREEDY})
    page = visit(folder.evalkit("check", "--base", "main", code=1))
    expect(page.locator("#edits .title")).to_have_text("This edit moves these queries from daily to weekly")
    expect(page.locator("#edits .entry").first).to_have_text(re.compile("^standup .* </script>$"))
    expect(page.locator("#edits blockquote")).to_have_text("Also covers any standup.")
    expect(page.locator(".keep code")).to_have_text("evalkit keep")
    expect(page.locator("#scores, #skills, #cases")).to_have_count(0)
