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
DE = "Erstellt eine Rechnung, wenn der Nutzer sie braucht."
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
    ("skills/invoice", "skills/zht/invoice", ZH, 1),
    ("skills/billing/invoice", "docs/zh-CN/skills/invoice", ZH, 1),
    ("skills/uk/invoice", "skills/de/invoice", DE, 2),
    ("skills/go/invoice", "skills/it/invoice", "Bills laptop repairs.", 2),
    ("skills/invoice", "skills/hr/invoice", "Bills recruiting fees.", 2),
    ("skills/us/invoice", "skills/cn/invoice", ZH, 2),
    ("skills/invoice", "skills/jp/invoice", OTHER, 2),
    ("skills/ja/invoice", "skills/ko/invoice", OTHER, 2),
    ("skills/english/invoice", "skills/chinese/invoice", OTHER, 2),
    ("skills/invoice", "docs/ja-JP/skills/invoice", f"{BILLS} Fast.", 1),
    ("skills/us-CA/invoice", "skills/us-NY/invoice", OTHER, 2),
    ("skills/en-US/invoice", "skills/en-GB/invoice", OTHER, 2),
    ("plugins/claude/skills/invoice", "plugins/codex/skills/invoice", f"{BILLS} Fast.", 2),
    ("plugins/docs/skills/invoice", "plugins/cli/skills/invoice", BILLS, 2),
]


@pytest.mark.parametrize(("first", "second", "description", "skills"), PAIRS)
def test_variants_are_one_skill_and_namesakes_are_two(project, first, second, description, skills):
    skill_at(project, first, BILLS)
    skill_at(project, second, description, body="Do it another way.")
    assert len(files_seen(project)) == skills


def test_a_code_that_may_be_a_country_needs_an_original(project):
    skill_at(project, "skills/de/invoice", DE)
    skill_at(project, "skills/es/invoice", ES)
    assert len(files_seen(project)) == 2
    skill_at(project, "skills/en/invoice", BILLS)
    assert files_seen(project) == ["skills/en/invoice"]


def test_skills_about_two_hosts_are_not_copies(project):
    for host in ("codex", "gemini"):
        skill_at(project, f"skills/{host}/ask", f"Use when the user wants a second opinion from {host}.", name="ask")
        project.skill("review", f"Reviews a diff with great care for bugs, as {host}.", folder=f"ask-{host}/skills")
        project.write(f"ask-{host}/.claude-plugin/plugin.json", "{}")
        project.skill("plan", "Plans the work.", f"Run {host}.", folder=f"ask-{host}/skills")
    assert len(files_seen(project)) == 6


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
    assert unseen(copies("check", "--json")) == (3, ["VariantUnmeasured"])


def unseen(done):
    return done.code, [each["kind"] for each in done.json["notices"] if each["level"] in ("fail", "unmeasured")]


@pytest.mark.parametrize("as_pull_request", [False, True])
def test_an_edit_to_one_copy_does_not_hide_anothers_ruin(copies, as_pull_request):
    copies.baseline()
    flags = ["--base", copies.copy("base")] if as_pull_request else []
    copies.edit(".claude/skills/invoice/SKILL.md", "drafted.", "drafted or sent.")
    copies.edit(".cursor/skills/invoice/SKILL.md", BILLS, "Does things.")
    assert unseen(copies("check", "--json", *flags)) == (3, ["VariantUnmeasured"])


@pytest.mark.parametrize("host", ["claude", "cursor"])
def test_deleting_a_hosts_copy_needs_a_reason(copies, host):
    base = copies.baseline().copy("base")
    copies.remove(f".{host}/skills/invoice")
    assert unseen(copies("check", "--json")) == (1, ["VariantGone"])
    copies.ok("run")
    assert copies("accept").code == 2
    copies.ok("accept", "--all", "--reason", "that host is dropped")
    assert copies.ok("check", "--json").json["notices"] == []
    assert [copies("check", "--base", base, *flags).code for flags in ([], ["--approve"])] == [1, 0]


def test_a_copy_that_moves_or_gets_a_profile_is_not_gone(copies):
    copies.baseline().move(".cursor/skills/invoice", ".cursor/skills/money/invoice")
    copies.ok("check")
    copies.config('router = "lexical"\n[profiles.cursor]\nskills = [".cursor"]')
    copies.move(".cursor/skills/money/invoice", ".cursor/skills/invoice")
    copies.ok("check", "--profile", "default")


def test_a_variant_ruined_beyond_recognition_is_not_green(copies):
    skill_at(copies, "skills/es/invoice", ES)
    copies.baseline().edit("skills/es/invoice/SKILL.md", ES, "Does things.")
    assert "VariantGone" in unseen(copies("check", "--json"))[1]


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
    project.baseline().edit("skills/en/invoice/SKILL.md", "Do it.", "Do it well.")
    assert "skills/en/invoice/SKILL.md changed and was not measured" in project.ok("check").out
    project.edit("skills/en/invoice/SKILL.md", "drafted", "sent")
    done = project("check")
    assert done.code == 3 and "skills/en/invoice/SKILL.md changed and was not measured" in done.out
    project.ok(*shlex.split(done.out.rpartition("If it is meant: evalkit ")[2]))
    assert "was not measured" not in project.ok("check").out
    project.config('[profiles.en]\nskills = ["skills/en"]')
    assert files_seen(project, "--profile", "en") == ["skills/en/invoice"]


def test_a_translation_beside_its_original_may_load_for_it(project):
    project.skill("invoice", BILLS)
    project.skill("invoice-zh", ZH)
    rows = [{"query": INVOICE, "should_trigger": True}, {"query": "who drafted this", "should_trigger": False}]
    put(project, {"skills/invoice-zh/evals/a.json": rows})
    assert statuses(project) == {INVOICE: "passed", "who drafted this": "failed"}


def test_every_translation_beside_an_original_stands_in_for_it(project):
    for name, text in (("invoice", BILLS), ("invoice-zh", ZH), ("invoice-zht", f"{ZH}繁"), ("invoice-es", ES)):
        project.skill(name, text)
    for name, text in (("tax", OTHER), ("tax-de", DE), ("ship", "Ships code."), ("ship-it", "Approves a change.")):
        project.skill(name, text)
    rows = expecting(("a", "invoice-zht"), ("b", "tax"), ("c", "ship"))
    assert read(put(project, {"evals/a.json": rows})) == {
        "a": "+invoice-zht|invoice|invoice-es|invoice-zh",
        "b": "+tax",
        "c": "+ship",
    }


def test_a_name_may_hold_a_colon_and_a_label_may_use_an_alias(project):
    skill_at(project, "skills/git-commit", "Commits.", name="git:commit")
    skill_at(project, "skills/commit", "Promises.\naliases: [pledge]", name="commit")
    skill_at(project, "skills/push", "Nags.", name="push")
    names = ["git:commit", "/git:commit", "kit:git:commit", "commit", "Pledge", "kit:pledge", "git:push"]
    files = {"evals/a.json": expecting(*((name, name) for name in names))}
    files["evals/b.json"] = [{"query": "all", "assert": [{"type": "skill-used", "value": {"pattern": "git:*"}}]}]
    for number, pattern in enumerate(["kit:git:commit", "(?:kit:)?git:commit"]):
        files[f"evals/{number}/prompt.md"] = f"p{number}"
        files[f"evals/{number}/graders/a.md"] = f"---\ntype: tool_used\ntool: Skill\ninput_match: '{pattern}'\n---"
    right = dict.fromkeys([*names[:3], "all", "p0", "p1"], "+git:commit") | dict.fromkeys(names[3:6], "+commit")
    assert read(put(project, files)) == right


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


@pytest.mark.parametrize(
    ("home", "description", "is_live"),
    [
        ("skills/archive/wayback", "Saves a page.", True),
        ("skills/trash/empty", "Frees the disk.", True),
        ("plugins/archives/skills/zip", "Packs files.", True),
        ("skills/legacy-skills/cobol", "Reads COBOL.", True),
        ("skills/db.backup", "Dumps a database.", True),
        ("skills/deprecated/finder", "Finds deprecated calls.", True),
        ("skills/deprecated/finder", "This skill is deprecated and does nothing.", False),
        ("skills/retired/finder", "Finds calls.", False),
        ("skills/archive/tax", "The former one.", False),
        ("skills/tax/archive/v1", "The former one.", False),
    ],
)
def test_a_subject_is_no_archive(project, home, description, is_live):
    project.skill("tax", OTHER)
    skill_at(project, home, description, name=home.rpartition("/")[2])
    assert (home in files_seen(project)) == is_live


def test_a_move_into_what_may_be_an_archive_needs_a_reason(project):
    project.skill("invoice", BILLS)
    project.skill("tax", OTHER)
    put(project, {"evals/invoice.json": [{"query": INVOICE, "should_trigger": True}]})
    project.baseline().move("skills/invoice", "skills/archive/invoice")
    assert unseen(project("check", "--json")) == (1, ["MaybeArchived"])
    project.ok("accept", "--all", "--reason", "it is a category")
    project.ok("check")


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
