"""Conventions that all commands share, and scenario files."""

import csv
import gzip
import json
import os
import pty
import signal
import threading

import pytest
from pytest import approx

from harness import ROOT, ring_all_reduce_s

RING = "collective all-reduce --system torus:8 --algorithm ring"
# A minute of work, which is always interrupted.
LONG = ("collective all-reduce --system torus:4096 --algorithm ring --size 1MiB..1TiB "
        "--jitter 1% --network chunk")
SCENARIO = """command: collective
op: all-reduce
system: torus:8
algorithm: ring
size: 8e8
set: {link.bandwidth: 50GB/s, link: {latency: 1µs}}
"""


def test_every_command_has_help_with_an_example(podsim):
    assert {"collective", "run", "runs", "sweep", "merge", "validate"} <= set(podsim.commands())
    for command in podsim.commands():
        assert f"Example:\n  podsim {command}" in podsim.run(command, "--help").stdout
    assert podsim.run("--version").stdout.startswith("podsim 1.")


@pytest.mark.parametrize("line, message", [
    ("", "podsim --help"),
    ("compare --model gpt2", "only after the command to run: collective|train|infer"),
    ("train --model gpt2 --system h100 --chips 512", "as in --system h100:512"),
    ("colective", "did you mean 'collective'"),
    (f"{RING} --sise 1", "did you mean '--size'"),
    (f"{RING} --size", "--size needs a value"),
    (f"{RING}", "needs --size"),
    (f"{RING} --systems h100", "collective does not take --systems; did you mean '--system'"),
    (f"{RING} --size 1 GiB", "unexpected argument 'GiB'"),
    (f"{RING} --size 1 --sample 5", "--sample: '5' needs a unit"),
    (f"{RING} --size 1 --fold of", "did you mean 'off'"),
    (f"{RING} --size 1 --slices 0", "--slices: must be more than zero"),
    (f"{RING} --size 1 --jitter 101%", "past the limit"),
    (f"{RING} --size 1 --set link.latency", "not KEY=VALUE"),
    (f"{RING} --size 2..1", "must start above zero and rise"),
    (f"{RING} --size 1 --json --csv", "choose one"),
    ("run absent.yaml", "cannot read absent.yaml"),
])
def test_bad_usage_names_the_mend_and_leaves_nothing(podsim, line, message):
    done = podsim.run(line, code=2)
    assert message in done.stderr
    assert done.stdout == ""
    assert not list(podsim.folder.iterdir())


def test_an_error_under_mpi_is_said_once(podsim):
    assert podsim.error(RING, "--size 1x", ranks=2).count("unknown unit") == 1


def test_a_repeated_flag_is_not_passed_over_in_silence(podsim):
    done = podsim.run(RING, "--size=1 --system=torus:4 --no-db --json")
    assert json.loads(done.stdout)["chips"] == 4
    assert "--system is given twice" in done.stderr


def test_csv_holds_the_figures_and_no_formula(podsim):
    line = f"{RING} --size 8e8,16e8 --no-db --label '=cmd(\"a,b\")'"
    rows = list(csv.DictReader(podsim.run(line, "--csv").stdout.splitlines()))
    assert [float(row["time_s"]) for row in rows] == approx(
        [ring_all_reduce_s(8, 8e8), ring_all_reduce_s(8, 16e8)], rel=1e-3)
    assert rows[0]["label"] == "'=cmd(\"a,b\")"
    assert rows[0]["engine.ranks"] == "1"


def test_a_heading_counts_slices_and_chips(podsim):
    text = podsim.run("collective all-reduce --system v5p-8 --slices 2 --size 1 --no-db").stdout
    assert "on 2 slices of tpu-v5p:2x2x1 (8 chips)" in text


@pytest.mark.parametrize("ranks", [None, 2])
def test_text_says_what_a_fault_costs(podsim, ranks):
    text = podsim.run("collective send-recv --system torus:4 --size 1e8 --fault chip0-chip1=50%",
                      ranks=ranks).stdout
    # 1 us of latency, and 1 ms at 100 GB/s or 2 ms at half that.
    assert "time 1.001 ms 2.001 ms +99.9%" in " ".join(text.split())
    assert podsim.query("SELECT count(*) FROM runs") == [(1,)]


def test_a_list_of_sizes_says_it_for_each(podsim):
    text = podsim.run("collective send-recv --system torus:4 --size 1e5,1e8 --fault chip0-chip1=50%").stdout
    assert "2 us 3 us +50.0% time at 95.37 MiB 1.001 ms 2.001 ms" in " ".join(text.split())


def test_a_recommender_is_not_judged_by_tokens(podsim):
    served = podsim.run("infer --model dlrm --system h100:8 --fault chip0=50%").stdout
    trained = podsim.run("train --model dlrm --system tpu-v5p:2x2x1 --slices 2").stdout
    assert "queries/s" in served.split("Serving")[0] and "samples/s" in trained.split("slices add")[1]
    assert "token" not in served + trained


def test_a_pipe_serves_one_run_and_is_not_waited_for_again(podsim):
    os.mkfifo(podsim.folder / "pipe")
    threading.Thread(target=podsim.write, args=("pipe", "podsim-trace: 1\nops: [compute: 1ms]\n"),
                     daemon=True).start()
    done = podsim.run("replay pipe --format native --system torus:2 --fault chip0=50%")
    assert "2 ms" in done.stdout and "without its faults" in done.stderr
    assert "pipe is a pipe" in podsim.run("explain", code=None).stderr


@pytest.mark.parametrize("line, ranks", [
    ("collective all-reduce --size 1,2 --system ./pipe", None),
    ("compare train --model ./pipe --systems torus --chips 1,2", None),
    ("plan --model gpt2 --requests pipe --systems torus", None),
    (f"calibrate {ROOT}/examples/nccl-tests.log --system ./pipe", None),
    (f"systems ./pipe --topo {ROOT}/examples/topo.txt", None),
    ("sweep pipe", None), ("sweep s.yaml", None), ("run pipe", 2), ("run s.yaml", 2),
])
def test_a_pipe_that_would_be_read_twice_is_refused(podsim, line, ranks):
    os.mkfifo(podsim.folder / "pipe")
    podsim.write("s.yaml", "command: infer\nmodel: gpt2\nsystem: torus:1\nrequests: pipe\n")
    assert "pipe is a pipe" in podsim.error(line, ranks=ranks)


def test_a_label_cannot_steer_the_terminal(podsim):
    podsim.run(RING, "--size 1 --label 'a\x1b[2Jb'")
    assert "a?[2Jb" in podsim.run("runs").stdout


def test_a_full_standard_output_is_a_failure(podsim):
    with open("/dev/full", "w") as full:
        assert "standard output" in podsim.error(RING, "--size 1 --no-db", code=1, stdout=full)


@pytest.mark.parametrize("content", [
    SCENARIO.encode(),
    SCENARIO.replace("\n", "\r\n").encode("utf-8-sig"),
    SCENARIO.replace("\n", "\r\n").encode("utf-16"),
    SCENARIO.encode("cp1252"),
    gzip.compress(SCENARIO.encode(), mtime=0),
], ids=["plain", "bom", "utf-16", "cp1252", "gzip"])
def test_a_scenario_reads_however_it_was_saved(podsim, content):
    result = podsim.one("run --no-db", podsim.write("s.yaml", content))
    assert result["time_s"] == approx(ring_all_reduce_s(8, 8e8, 50e9), rel=1e-3)


def test_flags_override_the_file_and_the_stored_scenario_repeats_the_run(podsim):
    podsim.write("s.yaml", SCENARIO + "db: mine.db\n")
    result = podsim.one("run s.yaml --size 4e8 --set link.latency=2us")
    assert result["time_s"] == approx(ring_all_reduce_s(8, 4e8, 50e9, 2e-6), rel=3e-3)
    ((stored,),) = podsim.query("SELECT scenario FROM runs", db="mine.db")
    assert podsim.one("run", podsim.write("again.json", stored))["digest"] == result["digest"]


def test_paths_are_relative_to_the_scenario_and_stored_in_full(podsim):
    system = podsim.write("study/pod.yaml", podsim.run("systems torus:8 --yaml").stdout)
    podsim.write("study/s.yaml", SCENARIO.replace("torus:8", "pod.yaml"))
    assert podsim.one("run study/s.yaml")["chips"] == 8
    assert podsim.one("runs")["scenario"]["system"] == str(system)


@pytest.mark.parametrize("extra, message", [
    ("sise: 1", "s.yaml:7: unknown option '--sise' for collective; did you mean '--size'"),
    ("sample: 5", "s.yaml:7: --sample: '5' needs a unit"),
    ("seed: [1, 2]", "s.yaml:7: seed: takes one value"),
    ("Size: 1", "s.yaml:7: Size: is given twice"),
])
def test_a_bad_scenario_names_its_line(podsim, extra, message):
    podsim.write("s.yaml", SCENARIO + extra)
    assert message in podsim.error("run s.yaml")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_exit_1(podsim, stop):
    with podsim.start(LONG, "--progress json --no-db") as process:
        assert 0 <= json.loads(process.stderr.readline())["progress"] < 1
        process.send_signal(stop)
        assert "interrupted" in process.communicate()[1]
    assert process.returncode == 1


def test_a_signal_during_the_healthy_run_keeps_the_faulty_one(podsim):
    with podsim.start("collective all-reduce --system torus:16x16x16 --size 1GiB --algorithm ring",
                      "--network chunk --fold off --fault chip0=50% --progress json",
                      ranks=2) as process:
        next(line for line in process.stderr if '"progress": 1' in line)
        process.send_signal(signal.SIGUSR1)
        text, message = process.communicate()
    assert (process.returncode, podsim.query("SELECT count(*) FROM runs")) == (1, [(1,)])
    assert "Stored as run 1" in text and "interrupted after the run" in message


def test_progress_is_a_bar_on_a_terminal_and_a_line_in_a_log(podsim):
    reader, terminal = pty.openpty()
    with podsim.start(LONG, "--no-db --quiet") as quiet, podsim.start(LONG, "--no-db") as logged, \
            podsim.start(LONG, "--no-db", stderr=terminal, env={"TERM": "xterm"}) as shown:
        line, bar = logged.stderr.readline(), os.read(reader, 200)
        for process in (quiet, logged, shown):
            process.kill()
        assert quiet.stderr.read() == ""
    os.close(reader)
    os.close(terminal)
    assert "% after" in line and "\r" not in line
    assert bar.startswith(b"\r[")


def test_a_warning_does_not_wait_for_long_work(podsim):
    with podsim.start(LONG, "--quiet --no-db --db unused.db") as process:
        try:
            assert "--db is not used" in process.stderr.readline()
            assert process.poll() is None
        finally:
            process.kill()
