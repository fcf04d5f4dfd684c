"""Which skills compete: plugins, variants and archives."""

import json
import shlex
import shutil

import pytest
from evals import put, read, statuses

INVOICE, PRINTER, DATABASE = "draft an invoice", "the printer jams", "the database is slow"
OFFICE = "doctor@plugins/office/skills/doctor"
BILLS = "Use when the user wants an invoice drafted."
OTHER = "Explains the tax rules for importing goods."


def files_seen(project, *flags):
    return sorted(
        skill["file"].removesuffix("/SKILL.md") for skill in project.ok("cases", "--json", *flags).json["skills"]
    )


def skill_at(project, home, description, name="invoice", body="Do it."):
    project.write(f"{home}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n---\n{body}\n")


@pytest.fixture
def market(project):
    for plugin, job in (("database", "Tunes a slow database."), ("office", "Clears printer jams.")):
        project.skill("doctor", job, folder=f"plugins/{plugin}/skills")
        project.write(f"plugins/{plugin}/.claude-plugin/plugin.json", json.dumps({"name": f"{plugin}-kit"}))
    project.skill("invoice", BILLS, folder="plugins/office/skills")
    return project


def expecting(*pairs):
    return [{"query": query, "expected_skill": name} for query, name in pairs]


def test_a_prefix_means_that_plugins_skill(market):
    rows = expecting((PRINTER, "office-kit:doctor"), (DATABASE, "/database:doctor"), (INVOICE, "invoice"))
    unclear = expecting(("a bike", "cycling:doctor"), ("a bill", "database-kit:invoice"), ("either", "doctor"))
    listing = put(market, {"evals/routing.json": rows + unclear})
    assert read(listing) == {PRINTER: f"+{OFFICE}", DATABASE: "+doctor", INVOICE: "+invoice"}
    assert (len(listing["skipped"]), listing["notes"]) == (3, [])
    market.baseline().skill("doctor", "Does things.", folder="plugins/office/skills")
    done = market("check", "--json")
    assert [done.cases[case]["query"] for case in done.regressed] == [PRINTER]


def test_a_bare_name_means_the_nearest_namesake(market):
    files = {
        "plugins/office/evals/a.json": expecting((PRINTER, "doctor")),
        "tests/office/doctor/eval.yaml": {"scenarios": [{"prompt": "paper is stuck", "rubric": ["Helps"]}]},
        "plugins/database/evals/b/prompt.md": "out of toner",
        "plugins/database/evals/b/graders/a.md": "---\ntype: tool_used\ntool: Skill\ninput_match: office:doctor\n---",
    }
    assert {said.rstrip("?") for said in read(put(market, files)).values()} == {f"+{OFFICE}"}


def test_a_marketplace_may_list_each_plugins_skills(project):
    for name, folder in (("invoice", "skills"), ("doctor", "skills/a"), ("doctor", "skills/b")):
        project.skill(name, f"The one in {folder}.", folder=folder)
    entries = [{"name": name, "source": "./", "skills": [f"./skills/{at}/doctor"]} for name, at in ("xa", "yb")]
    files = {".claude-plugin/marketplace.json": {"plugins": entries}, "evals/a.json": expecting((PRINTER, "y:doctor"))}
    assert read(put(project, files)) == {PRINTER: "+doctor@skills/b/doctor"}


def test_a_plugins_evals_speak_only_of_its_own_skills(market):
    grader = "---\ntype: tool_used\ntool: Skill\n{}---"
    files = {
        "plugins/office/evals/a/prompt.md": DATABASE,
        "plugins/office/evals/a/graders/a.md": grader.format("min: 0\nmax: 0\n"),
        "plugins/office/evals/b/prompt.md": INVOICE,
        "plugins/office/evals/b/graders/a.md": grader.format(""),
        "plugins/office/evals/c.json": expecting(("hello", None)),
        "evals/d.json": expecting(("good day", None)),
    }
    ours = f"-{OFFICE} -invoice"
    assert read(put(market, files)) == {
        DATABASE: ours,
        "hello": ours,
        INVOICE: f"+{OFFICE}|invoice",
        "good day": "none",
    }
    assert set(statuses(market).values()) == {"passed"}


def test_a_profile_of_one_plugin_leaves_its_namesakes_cases(market):
    put(market, {"evals/a.json": expecting((PRINTER, "office:doctor"), (DATABASE, "database:doctor"))})
    market.config('skills = ["plugins/office"]')
    assert statuses(market) == {PRINTER: "passed"}
    market.config('skills = ["plugins/office", "plugins/database"]')
    assert statuses(market) == {PRINTER: "passed", DATABASE: "passed"}


def test_a_new_namesake_does_not_take_the_name(market):
    put(market, {"evals/a.json": expecting((DATABASE, "database:doctor"))})
    market.config('router = "lexical"')
    market.baseline().skill("doctor", "Trues bicycle wheels.", folder="plugins/bikes/skills")
    assert market.ok("check", "--json").json["diff"]["removed"] == []


ZH, ES = "当用户需要开发票时使用。", "Redacta facturas cuando se piden."
PAIRS = [
    (".claude/skills/invoice", ".cursor/skills/invoice", OTHER, 1),
    ("skills/invoice", ".agents/skills/invoice", OTHER, 1),
    ("skills/billing/invoice", "cli/assets/.kiro/skills/invoice", f"{BILLS} Fast.", 1),
    ("skills/invoice", "exports/openclaw/invoice", f"{BILLS} Fast.", 1),
    ("plugins/books/skills/invoice", "plugins/books-codex/skills/invoice", f"{BILLS} Fast.", 1),
    ("skills/invoice", "docs/zh-CN/skills/invoice", ZH, 1),
    ("skills/en/billing/invoice", "skills/zh/billing/invoice", ZH, 1),
    ("skills/invoice", "skills-i18n/es/invoice", ES, 1),
    ("skills/invoice", "skills_ja/invoice", ZH, 1),
    ("skills/invoice", "skills/invoice/zh", ZH, 1),
    ("plugins/books/skills/invoice", "plugins/books-zh/skills/invoice", ZH, 1),
    ("skills/hr/invoice", "skills/it/invoice", OTHER, 2),
    ("skills/claude/invoice", "skills/gemini/invoice", OTHER, 2),
    ("skills/flutter/invoice", "skills/golang/invoice", f"{BILLS} Fast.", 2),
    ("apps/a/.claude/skills/invoice", "apps/b/.claude/skills/invoice", OTHER, 2),
    ("plugins/a/skills/invoice", "plugins/b/skills/invoice", BILLS, 2),
    ("plugins/a/skills/invoice", ".claude/skills/invoice", OTHER, 2),
]


@pytest.mark.parametrize(("first", "second", "description", "skills"), PAIRS)
def test_variants_are_one_skill_and_namesakes_are_two(project, first, second, description, skills):
    skill_at(project, first, BILLS)
    skill_at(project, second, description, body="Do it another way.")
    assert len(files_seen(project)) == skills


@pytest.fixture
def copies(project):
    for host in ("claude", "cursor", "gemini"):
        project.skill("invoice", BILLS, f"Run .{host}/total.sh", folder=f".{host}/skills")
    project.skill("tax", OTHER, folder=".claude/skills")
    project.config('router = "lexical"')
    put(project, {".gemini/skills/invoice/evals/a.json": [{"query": "get it drafted for me", "should_trigger": True}]})
    return project


@pytest.mark.parametrize("host", ["claude", "cursor", "gemini"])
def test_ruining_any_hosts_copy_fails_the_gate(copies, host):
    assert "the agent sees .claude/skills/invoice/SKILL.md, not .cursor" in copies.ok("cases").out
    copies.baseline().edit(f".{host}/skills/invoice/SKILL.md", BILLS, "Does things.")
    done = copies("check")
    assert done.code == 1 and f".{host}/skills/invoice/SKILL.md:3" in done.out


def test_a_profile_that_names_a_host_sees_that_hosts_copy(copies):
    copies.skill("invoice", BILLS, "Run it.", folder=".codex/skills")
    copies.config('router = "lexical"\nhost = "codex"')
    assert ".codex/skills/invoice" in files_seen(copies)
    copies.baseline().edit(".cursor/skills/invoice/SKILL.md", BILLS, "Does things.")
    assert ".cursor/skills/invoice/SKILL.md changed and was not measured" in copies.ok("check").out


def test_an_edit_to_every_copy_is_one_quiet_edit(copies):
    copies.baseline()
    for host in ("claude", "cursor", "gemini"):
        copies.edit(f".{host}/skills/invoice/SKILL.md", "drafted.", "drafted or sent.")
    assert copies.ok("check", "--json").json["notices"] == []


def test_the_tested_language_is_seen_and_an_edit_to_another_is_named(project):
    skill_at(project, "skills/en/invoice", BILLS)
    skill_at(project, "skills/zh/invoice", ZH, name="开发票")
    put(project, {"skills/zh/invoice/evals/a.json": [{"query": "帮我开发票", "should_trigger": True}]})
    assert files_seen(project) == ["skills/zh/invoice"]
    project.baseline().edit("skills/en/invoice/SKILL.md", "drafted", "sent")
    assert "skills/en/invoice/SKILL.md changed and was not measured" in project.ok("check").out
    project.ok("accept")
    assert "was not measured" not in project.ok("check").out
    project.config('[profiles.en]\nskills = ["skills/en"]')
    assert files_seen(project, "--profile", "en") == ["skills/en/invoice"]


def test_a_translation_beside_its_original_may_load_for_it(project):
    project.skill("invoice", BILLS)
    project.skill("invoice-zh", ZH)
    rows = [{"query": INVOICE, "should_trigger": True}, {"query": "who drafted this", "should_trigger": False}]
    put(project, {"skills/invoice-zh/evals/a.json": rows})
    assert statuses(project) == {INVOICE: "passed", "who drafted this": "failed"}


def test_a_baseline_and_a_suite_that_know_a_copy_as_a_rival_still_work(copies):
    rival = "invoice@.gemini/skills/invoice"
    (copies.root / ".gemini/skills/invoice/evals/a.json").unlink()
    copies.edit(".gemini/skills/invoice/SKILL.md", "name: invoice", f"name: {rival}")
    copies.suite({"id": "a", "query": "gemini skills invoice", "expect": {"skills": [rival], "allow": ["invoice"]}})
    copies.baseline().edit(".gemini/skills/invoice/SKILL.md", f"name: {rival}", "name: invoice")
    done = copies.ok("check", "--json")
    assert (done.cases["a"]["expected"], done.json["diff"]["removed"]) == (["invoice"], [])
    copies.ok("accept")
    assert copies.ok("check", "--json").json["notices"] == []


@pytest.mark.parametrize(
    "to", ["skills/.archive/invoice", "_deprecated/2025/invoice", "skills-disabled/invoice", "skills/invoice.bak"]
)
def test_an_archived_skill_is_retired(project, to):
    project.skill("invoice", BILLS)
    project.skill("tax", OTHER)
    put(project, {"evals/invoice.json": [{"query": INVOICE, "should_trigger": True}]})
    project.baseline().move("skills/invoice", to)
    done = project("check")
    assert done.code == 1 and "invoice was deleted" in done.out
    project.ok(*shlex.split(done.out.rpartition("If it is meant: evalkit ")[2]))
    shutil.rmtree(project.root / "reports")
    listing = put(project, {})
    assert listing["cases"] == [] and "archived" in listing["passed_over"][0]["reason"]


def test_only_a_folder_of_skills_is_an_archive(project):
    live = ["skills/archive", "skills/backup/restic", "skills/legacy/cobol", "plugins/archive/skills/zip"]
    for home in (*live, "archive/old"):
        skill_at(project, home, f"Lives in {home}.", name=home.rpartition("/")[2])
    project.write("plugins/archive/.claude-plugin/plugin.json", "{}")
    assert files_seen(project) == sorted(live)
    project.config('skills = [".", "archive"]')
    assert "archive/old" in files_seen(project)


def test_deleting_a_skill_leaves_a_shared_files_ids_alone(project):
    project.skill("invoice", BILLS)
    project.skill("tax", OTHER)
    [before] = put(project, {"evals/routing.json": expecting((INVOICE, "invoice"))})["cases"]
    project.baseline().remove("skills/invoice")
    assert project("check", "--json").regressed == [before["id"]]


@pytest.mark.parametrize("front", ["---\nname: invoice\n---\n", ""])
def test_a_skill_with_no_description_competes_where_its_host_lists_it(project, front):
    def descriptions():
        return {skill["name"]: skill["description"] for skill in put(project, {})["skills"]}

    project.skill("tax", OTHER)
    project.write("skills/invoice/SKILL.md", f"{front}# Invoice\n\nDrafts bills\nfor clients.\n\nStep one.")
    assert "invoice" not in descriptions()
    project.config('host = "claude-code"')
    assert descriptions()["invoice"] == "Drafts bills for clients."
    project.config("")
    project.move("skills", ".claude/skills")
    assert descriptions()["invoice"] == "Drafts bills for clients."
    assert "it has no description" in project.ok("lint", "--host", "codex").out
