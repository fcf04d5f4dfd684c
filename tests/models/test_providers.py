"""The example's first run, against a replay of each provider's documented rules. No hosted service is called."""

import json
from functools import cache

import jsonschema
import pytest
from providers import PROVIDERS, Anthropic, AnthropicAsOpenAI, DeepSeek, Ollama, OpenAI, Provider, environment, tokens
from scripted import Raw, Say, by_keyword, call, encode, load

from conftest import KEY


@pytest.fixture
def use(project, server, monkeypatch):
    """Makes a provider the project's model, with only that provider's variables set."""

    def use(provider, config=""):
        for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"):
            monkeypatch.delenv(name, raising=False)
        for name, value in environment(provider, server, KEY).items():
            monkeypatch.setenv(name, value)
        project.config(f'model = "{provider.model}"\n{provider.config}\n{config}\n')
        server.script = provider
        return provider

    return use


@pytest.fixture
def large(project):
    """The three skills, and one that makes the catalogue long enough for any provider's cache."""
    project.fill().skill("filler", "Pads the list out. " * 300)
    return project


def outcomes(done):
    """Those of the cases that every provider has room for, and is asked in the same words."""
    cases = [case for case in done.json["cases"] if case["kind"] != "oversized"]
    return {case["id"]: (case["status"], case["loaded"]) for case in cases}


_plain = {}


@pytest.mark.parametrize("provider", PROVIDERS, ids=lambda provider: provider.__name__)
def test_the_example_runs_is_accepted_and_checks(project, server, use, provider):
    project.ok("init")
    for router in {"agent", "choice"} - _plain.keys():
        _plain[router] = outcomes(project.ok("run", "--json", "--no-cache", "--model", "plain", "--router", router))
    use(provider())
    assert outcomes(project.ok("run", "--json", "--router", "choice")) == _plain["choice"]
    assert outcomes(project.ok("run", "--json")) == _plain["agent"]
    project.ok("accept")
    assert project.ok("check", "--json").json["spend"]["calls"] == 0
    project.edit("skills/room-booking/SKILL.md", "\n---\n", "\n---\nBe brief.\n")
    assert project.ok("check", "--json").json["spend"]["calls"] > 0


@cache
def validator_of(wire):
    """From the SDK's types, with no key allowed that they do not name."""
    from pydantic import TypeAdapter

    if wire == "messages":
        from anthropic.types.message_create_params import MessageCreateParamsNonStreaming as Params
    elif wire == "chat":
        from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming as Params
    else:
        from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming as Params
    schema = TypeAdapter(Params).json_schema()
    for part in (schema, *schema["$defs"].values()):
        part.setdefault("additionalProperties", False)
    return jsonschema.Draft202012Validator(schema)


def works_long(asked):
    """Load a skill, and read three files before the answer."""
    if asked.wants_json or not 0 < len(asked.results) < 4:
        return by_keyword(asked)
    return call("read_file", path="notes.txt")


LONG_TASK = {
    "id": "task",
    "query": "weekly report",
    "files": {"notes.txt": "A note. " * 400},
    "expect": {"output": {"contains": ["note"]}},
}


@pytest.mark.parametrize(
    "provider",
    [Anthropic(works_long), OpenAI(works_long), Provider(works_long, model=OpenAI.model)],
    ids=["messages", "responses", "chat"],
)
def test_requests_fit_the_sdks_own_types(project, server, use, provider):
    project.fill().suite(
        LONG_TASK,
        {"query": "standup notes", "turns": [{"query": "and the syslog"}]},
        {"query": " ", "expect": {"skills": []}},
        skill="weekly",
    )
    use(provider, "max_output_tokens = 2000\ntrials = 2")
    project.ok("run")
    project.ok("run", "--router", "choice")
    bodies = {json.dumps(asked.body): asked.body for asked in server.requests}
    validator = validator_of(server.requests[0].wire)
    assert [error.message[:300] for body in bodies.values() for error in validator.iter_errors(body)] == []
    assert all(any(word in text for text in bodies) for word in ("json_schema", "read_file", "cache", "Conversation"))
    assert not validator.is_valid(server.requests[0].body | {"tools": [{"name": "x", "schema": {}}]})


def test_claudes_replay_answers_in_the_sdks_own_types(project, use):
    from anthropic.types import Message

    claude = use(Anthropic())
    totals = project.fill().ok("run", "--full", "--json").json["totals"]
    assert {Message.model_validate(body).stop_reason for body in claude.replies} == {"tool_use", "end_turn"}
    assert (claude.refusals, totals["reasoning_tokens"]) == ([], 20 * len(claude.replies))


@pytest.mark.parametrize("provider", [Anthropic, OpenAI])
def test_the_examples_catalogue_is_read_from_the_cache(project, use, provider):
    project.ok("init")
    if provider is OpenAI:  # the example alone is under the 1,024 tokens that it caches
        project.skill("filler", "Pads the list out. " * 60)
    replay = use(provider(seconds_to_reply=0.002))
    project.ok("run")
    assert replay.share_of_catalogue_read > 0.85


@pytest.mark.parametrize("provider", [Anthropic, OpenAI])
def test_each_order_is_written_once_however_many_calls_start_together(large, use, provider):
    replay = use(provider(seconds_to_reply=0.03), "price = {input = 2, output = 10, cached = 0.1, cache_write = 2.5}")
    done = large.ok("run", "--json", "--trials", "3", "--concurrency", "32")
    spend = done.json["spend"]
    assert [read for _, read in replay.catalogues].count(False) == 3
    assert spend["cached_tokens"] == 6 * spend["cache_write_tokens"] > 6 * 3 * 1024
    fresh = spend["input_tokens"] - spend["cached_tokens"] - spend["cache_write_tokens"]
    dollars = 2 * fresh + 0.1 * spend["cached_tokens"] + 2.5 * spend["cache_write_tokens"] + 10 * 21 * 60
    assert (0 < fresh < 21 * 20, spend["cost_usd"]) == (True, pytest.approx(dollars / 1e6))


def test_a_refused_first_call_leaves_the_next_to_write_the_cache_alone(large, server, use):
    first = {"query": "1", "repeat": {"text": "1", "size": 9000}, "expect": {"skills": [], "too_long": "expected"}}
    large.suite(first, name="a")
    claude = use(Anthropic(seconds_to_reply=0.03, window=8000))
    large.ok("run")
    assert len(server.requests[0].query) > 8000
    assert (len(claude.refusals), [read for _, read in claude.catalogues]) == (1, [False] + [True] * 6)


def test_a_catalogue_under_the_shortest_cached_is_paid_in_full(large, use):
    use(Anthropic(model="claude-haiku-4-5", shortest_cached=4096))
    spend = large.ok("run", "--json").json["spend"]
    assert (spend["cached_tokens"], spend["cache_write_tokens"]) == (0, 0)


@pytest.mark.parametrize("provider", [Anthropic, OpenAI])
def test_a_shortlist_is_written_only_once_it_has_come_twice(project, server, use, provider):
    queries = {"syslog": 4, "standup": 1, "milestones": 1}
    for word, times in queries.items():
        project.skill(word, f"Handles {word}. " + "Pads the list out. " * 300)
        project.suite(*({"query": f"{word} {n}"} for n in range(times)), name=word, skill=word)
    replay = use(provider(seconds_to_reply=0.02), 'router = "shortlist"\nshortlist_size = 1')
    spend = project.ok("run", "--json").json["spend"]
    assert spend["cached_tokens"] == 2 * spend["cache_write_tokens"] > 0
    assert spend["cache_write_tokens"] < 1.1 * replay.catalogues[0][0]


@pytest.mark.parametrize("provider", [Anthropic, OpenAI])
def test_only_a_long_conversation_is_cached_past_its_catalogue(large, server, use, provider):
    large.remove("suites")
    large.suite(LONG_TASK, skill="weekly")
    replay = use(provider(works_long))
    large.ok("run")
    usages = [body["usage"] for body in replay.replies]
    reads = [
        each.get("cache_read_input_tokens") or each.get("input_tokens_details", {}).get("cached_tokens")
        for each in usages
    ]
    assert reads[1] == reads[2] == reads[3] < reads[4] - 2 * tokens(LONG_TASK["files"]["notes.txt"])


def test_claudes_thinking_is_dropped_only_where_new_tools_have_voided_it(project, use):
    project.fill().write("skills/weekly/references/style.md", "Be short.")
    claude = use(Anthropic(binds_thinking=True))
    assert project.ok("run", "--full", "--json", "--concurrency", "1").json["totals"]["passed"] == 7
    assert len(claude.refusals) == 2


def test_a_schema_that_claude_refuses_is_told_in_words_and_still_checked(project, server, use):
    either = [{"required": ["week"]}, {"required": ["date"]}]
    project.skill("weekly", "Writes the weekly report.", input_schema={"properties": {"week": {}}, "anyOf": either})
    project.suite({"query": "weekly report"}, skill="weekly")
    use(Anthropic(lambda a: [load("weekly"), call("start_weekly", month=3), Say("Done.")][len(a.results)]))
    assert list(project.ok("run", "--full", "--json").json["causes"]) == ["wrong arguments"]
    assert json.dumps(either) in server.requests[-1].body["tools"][-1]["description"]


def test_an_effort_in_params_keeps_the_schema(project, server, use):
    use(Anthropic(), 'router = "choice"\nparams = {output_config = {effort = "low"}}')
    assert project.fill().ok("run", "--json").json["totals"]["passed"] == 7
    assert set(server.requests[0].body["output_config"]) == {"effort", "format"}


@pytest.mark.parametrize("provider", [Anthropic, OpenAI, DeepSeek])
def test_a_recording_with_reasoning_replays(project, server, use, provider):
    project.fill().suite({"query": "standup notes", "turns": [{"query": "and the syslog"}]}, skill="daily")
    use(provider(), "full = true")
    live = outcomes(project.ok("run", "--json", "--record"))
    server.requests.clear()
    assert (outcomes(project.ok("run", "--json", "--offline")), server.requests) == (live, [])


def test_a_judge_may_put_a_sentence_beside_its_verdicts(project, use):
    verdict = json.dumps({"1": {"reason": "It is {short}.", "holds": True}})
    project.fill().suite({"query": "weekly report", "expect": {"output": {"rubric": ["It is short."]}}}, skill="weekly")
    use(AnthropicAsOpenAI(lambda asked: Say(verdict) if asked.wants_json else by_keyword(asked)))
    assert project.ok("run", "--json", "--judge", Anthropic.model).json["totals"]["task_completion"] == 1


@pytest.mark.parametrize("window", [4096, 10_000, 32_768])
@pytest.mark.parametrize("text", ['{"sku":"A1","qty":2},', "7", "x", "主持人：看排期。", "Plain words go here. "])
def test_ollama_cuts_no_prompt_unnoticed_and_no_whole_one_is_taken_for_cut(project, use, window, text):
    def case(share, too_long):
        size = int(share * (window - 200) * len(text * 400) / tokens(text * 400))
        return {"query": "syslog ", "repeat": {"text": text, "size": size}, "expect": {"too_long": too_long}}

    project.fill().suite(case(1.1, "expected"), case(3, "expected"), case(0.9, None), skill="logs")
    use(Ollama(window=window))
    assert project.ok("run", "--json").json["totals"]["passed"] == 10


@pytest.mark.parametrize(("text", "characters_a_token"), [("-", 64), ("0", 16), ("Это простые слова. ", 4.5)])
def test_text_that_a_tokenizer_packs_tightly_is_not_taken_for_cut(agent, server, text, characters_a_token):
    agent.suite({"query": "syslog ", "repeat": {"text": text, "size": 90_000}}, skill="logs")
    server.script = lambda a: Raw(encode(a, by_keyword(a), int(4 * (150 + len(a.query) / characters_a_token))))
    assert agent.ok("run", "--json").json["totals"]["passed"] == 8


def test_whole_prompts_whose_count_looks_like_a_limit_cost_one_more_call_and_hide_no_cut(project, server, use):
    project.skill("logs", "Sorts syslog lines. " + "Pad it. " * 400)
    project.suite({"query": "syslog "}, skill="logs")
    ollama = use(Ollama())
    project.ok("run")
    spare = 2050 - ollama.size(server.requests[0])
    cut = {"query": "syslog " + "4" * 2800, "expect": {"too_long": "expected"}}
    project.suite(*({"query": "syslog " + digit * spare} for digit in "123"), cut, skill="logs")
    done = project.ok("run", "--json", "--concurrency", "1")
    assert [body["usage"]["prompt_tokens"] for body in ollama.replies].count(2050) == 3 + 2
    assert (done.json["totals"]["passed"], done.json["spend"]["calls"]) == (4, 4 + 2)
