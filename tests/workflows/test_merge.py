"""`--shard` and `merge`."""

import pytest

from conftest import GREEDY

SHARDS = [f"shard{index}" for index in range(1, 5)]


def shard(project, command, *flags):
    for index, folder in enumerate(SHARDS, 1):
        project(command, "--shard", f"{index}/4", "--out", folder, *flags)


@pytest.mark.parametrize("router", ["agent", "lexical"])
@pytest.mark.parametrize("command", ["run", "check"])
def test_four_merged_shards_equal_one_run(agent, command, router):
    agent.baseline("--router", router).skill("daily", GREEDY)
    agent.skill("logs", "Unrelated.")
    shard(agent, command, "--router", router)
    merged, whole = (
        agent("merge", *SHARDS, "--json"),
        agent(command, "--json", "--no-cache", "--router", router, "--out", "one"),
    )
    assert merged.code == whole.code == (command == "check")
    for key in ("verdict", "cases", "confusion", "regressions", "diff", "partial"):
        assert merged.json[key] == whole.json[key]
    assert agent.ok("report", "--json").json["cases"] == whole.json["cases"]


def test_no_call_is_made_twice_and_the_merge_can_be_accepted(agent, server):
    agent.suite({"query": "more standup"}, skill="daily")
    shard(agent, "run")
    assert agent.ok("merge", *SHARDS, "--json").json["totals"]["model_calls"] == len(server.requests) == 8
    assert "Accepted 8 cases" in agent.ok("accept").out


def test_a_missing_repeated_or_stale_shard(agent):
    shard(agent, "run")
    done = agent("merge", *SHARDS[:2], SHARDS[3])
    assert (done.code, "missing: 3" in done.out) == (3, True)
    assert "shard 1 again" in agent("merge", SHARDS[0], *SHARDS).err
    agent.skill("daily", GREEDY)
    assert "other skills" in agent("merge", *SHARDS).err


def test_a_merge_is_gated_on_what_its_shards_were(agent):
    agent.baseline().commit()
    shard(agent, "check", "--locked")
    assert agent("merge", *SHARDS).code == 1
    shard(agent, "check", "--base", "main")
    assert "--base main" in agent("merge", *SHARDS).err
