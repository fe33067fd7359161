"""The answer: the same words in text, JSON and the database, with bad news first."""

import json

import pytest

from harness import ROOT

TRAIN = "train --model llama3-8b --system tpu-v5p:2x2x2 --seq-len 1024"
INFER = "infer --model llama3-8b --system h100:1 --count 200"
FAULTY = "collective all-reduce --system torus:4 --size 1GiB --fault chip0-chip1=50%"


@pytest.mark.parametrize("command, words", [
    ("collective all-reduce --system torus:4 --size 1MiB,2MiB", "all-reduce of 1 MiB on"),
    ("matmul --system h100 --m 512 --n 512 --k 512", "of the peak"),
    ("traffic uniform --system torus:4 --load 10%", "keeps up"),
    ("fleet --system h100:64", "goodput"),
    (f"{TRAIN} --tokens 1B", "1B tokens take"),
    (f"{TRAIN} --model llama3-405b --fsdp 8", "llama3-405b does not fit in memory"),
    (f"{INFER} --rate 1", "output tokens a second"),
    (f"{INFER} --rate 5000", "is overloaded"),
    (f"{INFER} --rate 1 --tpot 1ms", "misses its targets: the p99 time per output token is"),
    (FAULTY, "Healthy, the time is"),
    (f"{TRAIN} --fault chip0=50%", "Healthy, the step time is"),
])
def test_text_json_and_the_database_agree(podsim, command, words):
    answer = podsim.json(command)[0]["answer"]
    assert words in answer
    assert podsim.run(command).stdout.splitlines()[0] == answer
    assert json.loads(podsim.query("SELECT result FROM runs")[0][0])["answer"] == answer


def test_a_stored_faulty_run_has_its_healthy_time(podsim):
    healthy_s = podsim.one(FAULTY.split(" --fault")[0], "--no-db")["time_s"]
    podsim.run(FAULTY, "--csv")
    podsim.run("sweep", podsim.write("s.yaml", "command: collective\nop: all-reduce\nsystem: torus:4\n"
                                               "size: 1GiB\nfault: [[chip0-chip1=50%], [chip0-chip1=25%]]"))
    assert [json.loads(notes)["healthy"]["time_s"]
            for notes, in podsim.query("SELECT notes FROM runs")] == [healthy_s] * 3


def test_a_replay_is_named_without_its_folder(podsim):
    trace = ROOT / "examples/traces/pipeline.yaml"
    assert podsim.one("replay", trace, "--system torus:3")["answer"].startswith("pipeline.yaml on torus:3")
    assert podsim.one("replay", trace, "--inspect")["answer"].startswith("pipeline.yaml is a trace")


def test_explain_keeps_the_bad_news(podsim):
    podsim.run(f"{TRAIN} --model llama3-405b --fsdp 8")
    podsim.run(TRAIN)
    assert "does not fit" in podsim.one("explain 1 --no-what-if")["answer"]
    assert "The first does not fit" in podsim.one("explain 1 2")["answer"]
