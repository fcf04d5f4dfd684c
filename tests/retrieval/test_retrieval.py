"""The `lexical` and `hybrid` routers, `route`, and the gate under a proxy."""

import asyncio
import io
import json
import socket
import sys

import numpy as np
import proxy_gate
import pytest
import retrieval as benchmark
from scripted import Raw, error

from conftest import BASELINE, KEY
from evalkit._util.errors import InputError
from evalkit.config.settings import Settings
from evalkit.core.skill import Library
from evalkit.retrieval import hub, local
from evalkit.retrieval.rankers import rank, ranker

MEANINGS = ("weekly milestones friday", "standup today scrum", "syslog lines journal", "bread", "brakes", "moons")
HYBRID = ("--router", "hybrid")


def route(project, query, *flags):
    return project.ok("route", query, "--json", *flags).json


def loaded(project, query, *flags):
    return route(project, query, *flags)["loaded"]


def test_route_shows_what_matched_and_what_counted_against(project):
    project.fill().skill("tables", "Draws a table of figures. Not for syslog.")
    found = route(project, "syslog table, zebra")
    assert found["loaded"] == ["logs"]
    logs, tables = found["ranking"]
    assert set(logs["matched"]) == {"syslog", "table"}
    assert (list(tables["matched"]), list(tables["against"])) == (["table"], ["syslog"])
    assert tables["score"] == pytest.approx(tables["matched"]["table"] + tables["against"]["syslog"], abs=0.01)
    assert found["unmatched"] == ["zebra"]
    text = project.ok("route", "syslog", "--top", 1).out
    assert text.startswith("logs would load")
    assert "Turned away by tables: syslog -" in text
    assert "proxy" in text


def test_route_agrees_with_run(project):
    project.ok("init")
    cases = [case for case in project.ok("run", "--json").json["cases"] if case["kind"] == "normal"]
    for case in cases[::8]:
        found = route(project, case["query"])
        assert [row["skill"] for row in found["ranking"]] == case["ranking"]
        assert found["loaded"] == case["loaded"][:1]


def test_route_takes_a_profile_a_path_and_standard_input(project, monkeypatch):
    project.fill().config('[profiles.small]\nonly = ["daily"]\nmodel = "any"\n')
    monkeypatch.chdir(project.root.parent)
    small = project.ok("route", "syslog", "project", "--profile", "small", "--router", "lexical", "--json")
    assert small.json["ranking"] == []
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"syslog \xff")))
    assert project.ok("route", "-", "project").out.startswith("logs would load")
    assert project("route", "syslog", "project", "--top", 0).code == 2


@pytest.mark.parametrize(
    "clause",
    [
        "Not for invoices.",
        "Do NOT use for: receipts; invoices; quotes.",
        "Don't trigger on invoices.",
        "It does not handle invoices.",
        "Handles letters (not invoices).",
        "Handles letters rather than invoices, quickly.",
        "For invoices, use the billing skill instead.",
        "To send invoices, use billing-run.",
        "不适用于 invoices。",
        "invoices には使用しないでください。",
        "invoices 에는 사용하지 마세요.",
    ],
)
def test_an_exclusion_is_no_reason_to_match(project, clause):
    project.skill("mail", f"Drafts letters. {clause} Also postcards.")
    assert route(project, "invoices")["ranking"] == []
    assert loaded(project, "postcards") == ["mail"]


@pytest.mark.parametrize(
    "clause",
    [
        "Use when invoices do not add up.",
        'Use when they say "do not use paper for invoices".',
        "Not for receipts; this skill sends invoices.",
        "Handles letters (not for receipts) and invoices.",
        "For invoices, use mail-room.",
        "Use this skill for invoices instead of a typewriter.",
    ],
)
def test_a_negative_word_alone_excludes_nothing(project, clause):
    project.skill("mail-room", f"Drafts letters. {clause}")
    assert loaded(project, "invoices") == ["mail-room"]


def test_it_sees_the_listing_and_the_registry_fields_and_bodies_only_if_told(project):
    fields = {"when_to_use": "Postcards.", "when_not_to_use": "Parcels.", "tags": ["stamps"]}
    project.skill("mail", "Drafts letters.", "Seal envelopes. " * 9, aliases=["SnailPost"], **fields)
    project.skill("phone", "Dials.", metadata={"trigger-keywords": "voicemail, ringtone"})
    seen = {word: loaded(project, word) for word in ("postcard", "snail", "ringtones", "parcels", "stamps", "envelope")}
    assert list(seen.values()) == [["mail"], ["mail"], ["phone"], [], [], []]
    project.config("[retrieval]\nbodies = true\n")
    assert loaded(project, "envelope") == ["mail"]


def test_priority_settles_a_conflict_group_among_skills_that_both_fit(project):
    project.skill("quick", "Deploys the service to staging, and tails canary metrics.", conflict_group="d", priority=1)
    project.skill("careful", "Deploys the service after approval.", conflict_group="d", priority=2)
    queries = {"both": "deploy the service to staging", "one": "quick, tail canary metrics of the staging service"}
    project.suite(*({"id": key, "query": query} for key, query in queries.items()), skill="quick")
    cases = project.ok("run", "--json").cases
    assert (cases["both"]["ranking"][0], cases["both"]["loaded"]) == ("quick", ["careful"])
    assert cases["one"]["loaded"] == ["quick"]
    assert project.ok("route", queries["both"], "--top", 1).out.startswith("careful would load: quick scores more")
    project.edit("skills/careful/SKILL.md", "conflict_group: d", "conflict_group: other")
    assert loaded(project, queries["both"]) == ["quick"]


def test_other_scripts(project):
    asked = {
        "a": ("把会议记录整理成纪要。", "帮我写个会议纪要"),
        "b": ("根据票据填写报销单。", "这些发票怎么报销"),
        "c": ("請求書を作成してメールで送ります。", "ﾒｰﾙで請求書を送ってください"),
        "d": ("カレンダーに予定を追加します。", "明日の予定をカレンダーに入れてください"),
        "e": ("주간 보고서를 작성합니다.", "보고서 좀 써 주세요"),
        "f": ("항공권을 예약합니다.", "제주도 항공권이 필요해요"),
        "g": ("Rédige un résumé.", "RESUME"),
        "h": ("मौसम की जानकारी देता है।", "आज का मौसम"),
    }
    for name, (description, _) in asked.items():
        project.skill(f"skill-{name}", description)
    for name, (_, query) in asked.items():
        assert loaded(project, query) == [f"skill-{name}"]
    for query in ("我的猫是不是饿了", "ありがとうございます", "안녕하세요"):
        assert loaded(project, query) == []


def test_empty_huge_and_unrelated_queries(project):
    project.fill()
    filler = "lorem ipsum " * 17_000
    for query in ("", " \n", "?!", "\udcff", "x" * 200_000, filler, "can you help me with this please"):
        assert loaded(project, query) == []
    assert loaded(project, f"sort this syslog: {filler}") == loaded(project, f"{filler} sort that syslog") == ["logs"]
    weak = project.ok("route", "which famous painters lived longest, according to statues").out
    assert weak.startswith("No skill would load: the best, weekly,")
    assert rank(Library(), "anything") == []


def test_ties_go_by_name_and_no_hash_seed_changes_a_score(project, monkeypatch):
    project.ok("init")
    for number in range(12):
        project.skill(f"twin-{number:02}", "Feeds the goldfish.")
    assert [row["skill"] for row in route(project, "goldfish")["ranking"]] == [f"twin-{n:02}" for n in range(10)]
    outputs = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        outputs.append(project.process("route", "sort the json logs 会议纪要", "--json").json)
    assert outputs[0] == outputs[1]
    assert len(outputs[0]["ranking"]) > 2


def test_words_that_hundreds_of_skills_share_still_count(project):
    for number in range(300):
        project.skill(f"s{number}", "Exports ledgers." if number else "Exports ledgers and ledgers.")
    project.skill("other", "Imports maps.")
    ranking = route(project, "ledgers", "--top", 400)["ranking"]
    assert (len(ranking), ranking[0]["skill"]) == (300, "s0")


def vector(text):
    """One axis for each of MEANINGS, and one for all else."""
    hits = [float(any(word in text.lower() for word in meaning.split())) for meaning in MEANINGS]
    return [*hits, float(not any(hits))]


def embeddings(asked):
    rows = [{"index": index, "embedding": vector(text)} for index, text in enumerate(asked.body["input"])]
    return Raw({"data": rows[::-1]})


@pytest.fixture
def remote(project, server):
    server.script = embeddings
    project.config(f'router = "hybrid"\n[retrieval]\nmodel = "vectors"\nbase_url = "{server.url}"\n')
    return project.fill()


def sent(server):
    texts = [text for asked in server.requests for text in asked.body["input"]]
    server.requests.clear()
    return texts


def test_an_endpoint_finds_what_words_miss_and_is_asked_for_each_text_once(remote, server):
    remote.skill("daily", "Summarises today for the standup. Not for poems.", "A secret body.")
    remote.suite({"id": "scrum", "query": "scrum"}, {"query": "", "expect": {"skills": []}}, skill="daily")
    assert remote.ok("run", "--json").json["totals"]["path_correctness"] == 1
    assert (server.requests[0].path, server.requests[0].headers["Authorization"]) == ("/v1/embeddings", f"Bearer {KEY}")
    texts = sent(server)
    assert len(texts) == len(set(texts))
    assert all(text and "poems" not in text and "secret" not in text for text in texts)
    assert loaded(remote, "scrum", "--router", "lexical") == []
    assert route(remote, "scrum")["ranking"][0]["meaning"] > 5
    remote.baseline("--offline")
    assert sent(server) == []
    remote.edit("skills/weekly/SKILL.md", "Covers milestones.", "Covers all milestones.")
    assert remote("check", "--offline").code == 2
    remote.ok("check")
    assert ["Covers all milestones." in text for text in sent(server)] == [True, True]


def test_a_baseline_does_not_say_where_the_model_is_served(remote, server):
    stored = remote.baseline().read(BASELINE)
    assert '"vectors"' in stored and "127.0.0.1" not in stored


def test_a_pull_request_brings_no_vectors_of_its_own(remote, server):
    target = remote.baseline().copy("target")
    for file in (target / ".evalkit").iterdir():
        file.unlink()
    first = sent(server)
    remote.ok("check", "--base", target)
    assert sorted(sent(server)) == sorted(first)


@pytest.mark.parametrize(
    ("reply", "code", "said"),
    [
        (error(401, f"bad key {KEY}"), 2, "refused the key"),
        (error(404, "no such model"), 2, "no such model"),
        (error(500, "oops", {"retry-after": "0"}), 3, "keeps failing"),
        (error(413, "too big"), 3, "refused the request"),
        (Raw({"data": []}), 3, "a vector for each text"),
        (Raw({"data": [{"embedding": [0, 0]}] * 4}), 3, "a vector for each text"),
        (Raw({"data": [{"embedding": [1, 1]}] * 4}), 3, "one vector"),
    ],
)
def test_a_failing_endpoint_is_an_error_and_never_no_skill(remote, server, reply, code, said):
    server.script = lambda _: reply
    done = remote("run")
    assert done.code == code
    assert said in " ".join((done.out + done.err).split())
    assert KEY not in done.out + done.err
    assert len(server.requests) <= 6


def test_a_passing_fault_is_retried_and_a_refused_query_spoils_only_its_case(remote, server):
    faults = [error(429, "slow down", {"retry-after": "0"})]

    def script(asked):
        if "capital of France" in asked.body["input"]:
            return error(400, "no")
        return faults.pop() if faults else embeddings(asked)

    server.script = script
    done = remote("run", "--json")
    assert done.code == 3
    assert (done.cases["none"]["status"], done.json["totals"]["passed"]) == ("errored", 6)


def test_an_endpoint_leaves_no_connection_open(remote):
    done = remote.process("route", "scrum")
    assert (done.code, done.err) == (0, "")


def test_a_missing_extra_or_model_name_says_what_to_do(project, monkeypatch):
    monkeypatch.setattr(local, "EXTRA", ("not_installed",))
    done = project.fill()("run", *HYBRID)
    assert (done.code, "[hybrid]" in done.err) == (2, True)
    project.config('[retrieval]\nbase_url = "http://127.0.0.1/v1"\n')
    assert "evalkit.toml:1: an embeddings `base_url` needs a `model`" in project("run", *HYBRID).err


@pytest.fixture
def extra():
    for package in local.EXTRA:
        pytest.importorskip(package, reason="the hybrid extra is not installed")


def test_a_failed_download_says_what_to_do(project, extra, monkeypatch, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        done = project.fill().process("run", *HYBRID)
    assert done.code == 2
    assert "cannot download" in done.err
    assert "Traceback" not in done.err


def test_a_static_model_in_a_folder(project, extra):
    from safetensors.numpy import save

    words = ["[UNK]", *" ".join(MEANINGS).split()]
    model = {"type": "WordLevel", "vocab": {word: at for at, word in enumerate(words)}, "unk_token": "[UNK]"}
    tokenizer = {"normalizer": {"type": "Lowercase"}, "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    project.fill().config('router = "hybrid"\n[retrieval]\nmodel = "./model"\n')
    assert "lacks config.json" in project("route", "scrum").err
    project.write("model/config.json", '{"model_type": "model2vec"}')
    project.write("model/tokenizer.json", json.dumps({"version": "1.0", "added_tokens": [], **tokenizer}))
    project.write("model/model.safetensors", b"cut short")
    assert "cannot run the embedding model" in project("route", "scrum").err
    table = np.array([vector(word)[:-1] for word in words], np.float32)
    project.write("model/model.safetensors", save({"embeddings": table}))
    assert (loaded(project, "scrum"), loaded(project, "journal")) == (["daily"], ["logs"])
    project.baseline().config(f"router = 'hybrid'\n[retrieval]\nmodel = '{project.root / 'model'}'\n")
    stored = project.read(BASELINE)
    assert project.baseline().read(BASELINE) == stored and project.root.parent.name not in stored


def downloaded(model, project):
    try:
        hub.model_folder(model, project.root, offline=False)
    except InputError as problem:
        pytest.skip(f"the model hub is out of reach: {problem}")
    project.config(f'router = "hybrid"\n[retrieval]\nmodel = "{model}"\n')
    project.skill("forecast", "Tells whether it will rain or be sunny.")
    project.skill("recipes", "Suggests meals to cook.")


@pytest.mark.slow
def test_by_default_a_query_goes_to_a_model_that_can_read_it(project, extra):
    for model in hub.ALIASES:
        downloaded(model, project)
    project.config('router = "hybrid"\n')
    assert (loaded(project, "明天会下雨吗"), loaded(project, "who won the world cup")) == (["forecast"], [])


def test_the_english_model(project, extra):
    downloaded("english", project)
    project.skill("minutes", "把会议记录整理成纪要。")
    assert loaded(project, "what's the weather tomorrow") == ["forecast"]
    assert loaded(project, "who won the world cup") == []
    assert route(project, "西红柿炒鸡蛋先放哪个")["ranking"] == []
    assert asyncio.run(ranker("hybrid", Settings(), None).rank(Library(), "anything", 5)) == []


@pytest.mark.parametrize("model", ["multilingual", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"])
@pytest.mark.slow
def test_a_multilingual_model_matches_across_languages(project, extra, model):
    downloaded(model, project)
    assert loaded(project, "明天会下雨吗") == ["forecast"]


def test_lexical_on_the_public_libraries(shared):
    using = ranker("lexical", Settings(), None)
    sets = benchmark.libraries(shared).values()
    assert np.mean([asyncio.run(benchmark.measure(using, *each))["top-1"] for each in sets]) >= 0.75


@pytest.fixture
def example(project):
    scratch = proxy_gate.example(project.root, "lexical")
    scratch.baseline()
    return scratch


def test_rewording_the_example_passes_and_a_swap_fails(project, example):
    for rewording in (proxy_gate.REWORDED, {"document-summary": proxy_gate.REWRITTEN["document-summary"]}):
        with example.edited(rewording):
            project.ok("check", "--router", "lexical")
    one, other = example.library["page-extractor"], example.library["commit-message"]
    example.describe({one.name: other.description, other.name: one.description})
    done = project("check", "--json")
    assert done.code == 1
    assert one.name in {blame["skill"] for found in done.json["regressions"] for blame in found["blame"]}


def test_a_skill_that_loses_its_only_case_by_far_fails(project):
    project.fill().skill("mail", "Drafts letters.")
    project.suite({"id": "letter", "query": "draft a letter"}, skill="mail")
    project.baseline().skill("mail", "Feeds goldfish.")
    assert [found["case"] for found in project("check", "--json").json["regressions"]] == ["letter"]


@pytest.mark.parametrize("name", ["commit-message", "daily-summary"], ids=["no case flips", "cases flip"])
def test_a_spoiled_description_is_accepted_only_by_name_and_with_a_reason(project, example, name):
    example.describe({name: "asdf qwer"})
    done, before = project("check"), project.read(BASELINE)
    assert done.code == 1 and f"description of {name}" in done.out
    assert [project("accept", *flags).code for flags in ((), ("--skill", name))] == [2, 2]
    assert project.read(BASELINE) == before
    project.ok("accept", "--skill", name, "--reason", "retired on purpose")
    assert "retired on purpose" in project.read(BASELINE)
    project.ok("check")
