"""One simulation on any number of ranks, folded or not, watched or not, gives one result."""

import os
import signal
import subprocess

import pytest

from harness import BINARY, MPI_ENVIRONMENT, TIMEOUT_S

LINKS = """SELECT link_id, src, dst, bytes, busy_s, wait_s, max_queue_bytes FROM link_stats
           WHERE run_id = ? ORDER BY link_id"""
SAMPLES = "SELECT link_id, start_s, bytes FROM link_samples WHERE run_id = ? ORDER BY 1, 2"


def physics(result):
    return {key: value for key, value in result.items() if key not in ("run_id", "engine")}


@pytest.mark.parametrize("ranks", [2, 3, 7])
def test_random_programs_at_any_rank_count(ranks):
    subprocess.run(["mpirun", "-n", str(ranks), BINARY.parent / "tests" / "random_programs_test"],
                   env={**os.environ, **MPI_ENVIRONMENT}, check=True, timeout=TIMEOUT_S)


def test_the_main_job_stores_every_link(podsim):
    job = "collective all-reduce --system tpu-v5p:16x16x24 --size 1GiB"
    split, folded = podsim.one(job, "--fold off", ranks=2), podsim.one(job)
    assert split["engine"]["ranks"] == 2 and not split["engine"]["folded"]
    assert folded["engine"]["folded"] and folded["engine"]["hops"] * 6144 == split["engine"]["hops"]
    assert physics(split) == physics(folded)
    assert len(podsim.query(LINKS, 1)) == 36864
    assert podsim.query(LINKS, 1) == podsim.query(LINKS, 2)


def test_more_ranks_than_chips(podsim):
    job = "collective all-to-all --system torus:3 --size 1MB --jitter 5% --sample 1us"
    assert physics(podsim.one(job, ranks=7)) == physics(podsim.one(job))
    assert podsim.query(LINKS, 1) == podsim.query(LINKS, 2)
    assert podsim.query(SAMPLES, 1) == podsim.query(SAMPLES, 2) != []


@pytest.mark.parametrize("options, folds", [
    ("--system torus:4x6x3", True), ("--system tpu-v4:4x4x8:twisted", True),
    ("--system tpu-v5e:8x16 --axes y", True), ("--system tpu-v5p:4x4x4 --slices 3", True),
    ("--system h100:64", True), ("--system switch:12", True), ("--system mesh:4x4", False),
    ("--system torus:4x4 --jitter 1%", False), ("--system torus:4x4 --fault chip0-chip1=50%", False)])
@pytest.mark.parametrize("op", ["all-gather", "all-to-all"])
def test_folding_is_exact_or_steps_aside(podsim, op, options, folds):
    job = f"collective {op} --size 10MB --sample 20us {options}"
    auto, full = podsim.one(job), podsim.one(job, "--fold off")
    assert (auto["engine"]["folded"], full["engine"]["folded"]) == (folds, False)
    assert physics(auto) == physics(full)
    assert podsim.query(LINKS, 1) == podsim.query(LINKS, 2)
    assert podsim.query(SAMPLES, 1) == podsim.query(SAMPLES, 2)


def test_samples_follow_the_bytes_and_change_nothing(podsim):
    job = "collective send-recv --system torus:4 --size 25MB"
    assert podsim.one(job, "--sample 100us --timeline t.json")["digest"] == podsim.one(job)["digest"]
    assert [row[1:] for row in podsim.query(SAMPLES, 1)] == [
        (0, pytest.approx(10e6)), (100e-6, pytest.approx(10e6)), (200e-6, pytest.approx(5e6))]
    assert sum(row[2] for row in podsim.query(SAMPLES, 1)) == 25e6


@pytest.mark.parametrize("options", ["--system a100:16 --size 1000003", "--system h100:16 --size 7",
                                     "--system h100:8 --size 1MB --jitter 30%"])
def test_the_samples_of_a_cable_in_a_bundle_add_up_to_its_bytes(podsim, options):
    podsim.one("collective all-to-all --sample 700ns", options)
    links = podsim.query("""SELECT bytes, max_queue_bytes,
        (SELECT total(bytes) FROM link_samples AS s WHERE s.run_id = 1 AND s.link_id = l.link_id)
        FROM link_stats AS l""")
    assert any(carried for carried, _, _ in links)
    assert all(queued <= carried == sampled for carried, queued, sampled in links)


def test_the_limit_on_samples_counts_every_cable_of_a_bundle(podsim):
    # 16 bundles of 18 cables, busy for over 2 ms: under 1 million intervals, but 14 million rows.
    assert "--sample" in podsim.error("collective all-to-all --system h100:8 --size 1GiB --sample 50ns")


@pytest.mark.parametrize("system", ["tpu-v4:4x4x8", "tpu-v4:4x4x8:twisted"])
def test_jittered_runs_finish_and_follow_their_seed(podsim, system):
    job = f"collective all-reduce --system {system} --size 64MiB --no-db"
    healthy_s = podsim.one(job)["time_s"]
    runs = [podsim.one(job, f"--jitter 10% --seed {seed}") for seed in [*range(100), 0]]
    assert len({run["digest"] for run in runs}) == 100 and runs[0]["digest"] == runs[-1]["digest"]
    assert all(healthy_s < run["time_s"] < healthy_s / 0.9 for run in runs)


def test_four_million_chips_and_a_tebibyte(podsim):
    result = podsim.one("collective all-reduce --system torus:256x128x128 --size 1TiB --no-db")
    assert result["link_bytes"] == 2 * (2**22 - 1) * 2**40
    assert result["time_s"] == pytest.approx(2 * 2**40 / 600e9, rel=0.01)


def test_an_error_ends_all_ranks_with_one_message(podsim):
    message = podsim.error("collective all-reduce --system torus:8 --size 1GiB --jitter 1%",
                           "--sample 1ps", ranks=3)
    assert message.count("--sample") == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_and_stores_nothing(podsim, stop):
    with podsim.start("collective all-reduce --system torus:32x32x16 --size 1GiB",
                      "--algorithm ring --jitter 1% --network chunk --progress json") as process:
        assert "progress" in process.stderr.readline()
        process.send_signal(stop)
        assert "interrupted" in process.communicate(timeout=TIMEOUT_S)[1]
    assert process.returncode == 1
    assert not (podsim.folder / "podsim.db").exists()
