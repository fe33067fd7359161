"""Whole runs on several threads, and the warnings that each result carries."""

import json
import signal

import pytest

from harness import wait_until

SWEEP = ("command: collective\nop: all-reduce\nsize: [1KiB, 1MiB, 3MiB, 1GiB]\n"
         "system: [torus:16x16, torus:4, h100:16, torus:0, tpu-v5p:4x4x4]\n")
STEP = "--model llama3-8b --batch 64 --seq-len 2048"


def without_clocks(value):
    if isinstance(value, list):
        return [without_clocks(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {key: without_clocks(each) for key, each in value.items()
            if key not in ("wall_s", "peak_rss_bytes")}


@pytest.mark.parametrize("command", [
    "sweep sweep.yaml --db {}.db",
    f"compare train {STEP} --systems tpu-v5p,h100 --chips 8,16 --db {{}}.db",
    f"plan {STEP} --tokens 1B --systems tpu-v5p,h100 --max-chips 16 --db {{}}.db",
    "validate --only command=matmul --rows",
    "explain 1",
], ids=lambda command: command.split()[0])
def test_the_answer_is_the_same_at_any_count(podsim, command):
    podsim.write("sweep.yaml", SWEEP)
    podsim.run("collective all-reduce --system tpu-v5p:4x4x4 --size 1GiB --fault chip0-chip1=50%")
    answers = []
    for threads in (1, 5):
        done = podsim.run(command.format(threads), "--json --quiet --threads", threads, code=None)
        results = without_clocks([json.loads(line) for line in done.stdout.splitlines()])
        links = "{}" in command and podsim.query("SELECT * FROM link_stats", db=f"{threads}.db")
        answers.append((results, done.stderr, done.returncode, links))
    assert answers[0][0] and answers[0] == answers[1]


def test_a_signal_stops_every_thread_and_keeps_what_is_done(podsim):
    podsim.write("sweep.yaml", "command: collective\nop: all-to-all\nsize: 1GiB\nnetwork: chunk\n"
                 "fold: off\nsystem: [torus:2, torus:3, torus:16x16x16, torus:16x16x17]\n")
    with podsim.start("sweep sweep.yaml --json --threads 3") as process:
        assert [json.loads(process.stdout.readline())["chips"] for _ in range(2)] == [2, 3]
        process.send_signal(signal.SIGINT)
        wait_until(lambda: process.poll() is not None)
        assert "2 of 4 points are stored" in process.stderr.read()
    assert podsim.query("SELECT count(*) FROM runs") == [(2,)]


def test_threads_are_at_least_one_and_give_way_to_ranks(podsim):
    assert "--threads" in podsim.error("validate --threads 0")
    (group,) = podsim.json("validate --only command=matmul --threads 2", ranks=2)
    assert any("--threads is not used" in warning for warning in group["warnings"])


def test_a_run_carries_and_stores_what_it_warned_of(podsim):
    command = "collective all-reduce --system torus:8 --size 1KiB,1MiB"
    assert [run["warnings"] for run in podsim.json(command)] == [[], []]
    done = podsim.run(command, "--timeline t.json --json")
    printed = [line.split("warning: ")[1] for line in done.stderr.splitlines()]
    assert printed and [json.loads(line)["warnings"] for line in done.stdout.splitlines()] == [printed] * 2
    assert [run["warnings"] for run in podsim.json("runs") if run["id"] > 2] == [printed] * 2


def test_a_study_carries_its_own_warnings(podsim):
    rows = podsim.json("compare train --model llama3-70b --batch 64 --systems h100 --chips 1,64")
    assert any("left out" in warning for warning in rows[0]["warnings"])
