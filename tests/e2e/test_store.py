"""The database: what it holds, and that nothing spoils it."""

import gzip
import json
import resource
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx

from harness import wait_until

RING = "collective all-reduce --system torus:8 --algorithm ring --size 8e8"
RING_LINKS = 16
LARGE = "collective all-reduce --system torus:32x32x16 --size 1MiB"


def assert_only_the_ring_is_stored(podsim):
    assert len(podsim.json("runs")) == 1
    assert podsim.query("PRAGMA integrity_check") == [("ok",)]
    assert podsim.query("SELECT run_id, count(*) FROM link_stats GROUP BY 1") == [(1, RING_LINKS)]


def test_a_run_is_stored_with_every_link_and_chip(podsim):
    result = podsim.one(RING, "--set link.bandwidth=50GB/s --label \"x'); DROP TABLE runs\"")
    ((*columns, stored),) = podsim.query(
        "SELECT id, label, command, system, chips, time_s, digest, result FROM runs")
    assert columns == [1, "x'); DROP TABLE runs", "collective", "torus:8", 8, result["time_s"],
                       result["digest"]]
    assert json.loads(stored) == result
    assert podsim.query("SELECT bytes, round(busy_s, 9), bandwidth_Bps, count(*) FROM link_stats"
                        " GROUP BY 1, 2, 3") == [(0, 0, 50e9, 8), (1.4e9, 0.028, 50e9, 8)]
    assert podsim.query("SELECT compute_s + exposed_comm_s + idle_s FROM chip_stats") == [
        (approx(result["time_s"]),)] * 8
    assert podsim.query("SELECT name, count, bytes FROM operation_stats") == [
        ("all-reduce", 8, 8 * 1.4e9)]
    assert podsim.query("PRAGMA user_version") == [(2,)]


def test_cables_and_samples_add_up_at_any_rank_count(podsim):
    line = "collective all-reduce --system a100:16 --size 100000001 --sample 200us"
    result = podsim.one(line)
    podsim.run(line, "--fold off", ranks=3)
    for table in ("link_stats", "link_samples", "chip_stats"):
        first, second = ([row[1:] for row in podsim.query(f"SELECT * FROM {table} WHERE run_id = ?", run)]
                         for run in (1, 2))
        assert first == second
    for table in ("link_stats", "link_samples"):
        assert podsim.query(f"SELECT sum(bytes) FROM {table} WHERE run_id = 1") == [
            (result["link_bytes"],)]


def test_runs_lists_what_is_stored(podsim):
    assert "podsim.db" in podsim.error("runs")
    podsim.run(RING, "--size 1KiB --label mine")
    podsim.run(RING, "--no-db")
    assert [(run["run_id"], run["size_bytes"], run["label"]) for run in podsim.json("runs")] == [
        (1, 8e8, "mine"), (2, 1024, "mine")]
    assert podsim.one("runs --last 1")["id"] == 2
    assert podsim.query("SELECT study FROM runs") == [(1,), (1,)]


def test_writers_at_once_all_land(podsim):
    writers = [podsim.start(RING, f"--label {n} --quiet") for n in range(32)]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [("", 0)] * 32
    assert podsim.query("SELECT count(DISTINCT label), count(*) FROM runs"
                        " JOIN link_stats ON run_id = id") == [(32, 32 * RING_LINKS)]


def test_a_kill_while_storing_leaves_no_half_run(podsim):
    podsim.run(RING)
    database = podsim.folder / "podsim.db"
    size_before = database.stat().st_size
    with podsim.start(LARGE, "--system torus:64x64x32") as process:
        wait_until(lambda: database.stat().st_size > size_before)
        process.kill()
    assert_only_the_ring_is_stored(podsim)


def test_a_full_disk_keeps_earlier_runs_and_still_prints(podsim):
    podsim.run(RING)
    limit = (podsim.folder / "podsim.db").stat().st_size + 100_000
    done = podsim.run(LARGE, "--json", code=1,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "podsim.db" in done.stderr and "not stored" in done.stderr
    assert json.loads(done.stdout)["run_id"] is None
    assert_only_the_ring_is_stored(podsim)


@pytest.mark.parametrize("kind, message", [
    ("text", "not a podsim database"), ("foreign", "not a podsim database"), ("newer", "newer podsim")])
def test_another_file_is_left_untouched(podsim, kind, message):
    path = podsim.write("podsim.db", "my notes" if kind == "text" else "")
    if kind == "newer":
        podsim.run(RING)
    if kind != "text":
        with closing(sqlite3.connect(path)) as database:
            database.executescript("PRAGMA user_version = 99" if kind == "newer" else
                                   "PRAGMA journal_mode = WAL; CREATE TABLE runs (id)")
    before = path.read_bytes()
    for line in (RING, "runs", "merge podsim.db --db other.db"):
        assert message in podsim.error(line)
    assert path.read_bytes() == before
    assert list(podsim.folder.iterdir()) == [path]


@pytest.mark.parametrize("output", ["--db absent/x.db", "--db .", "--timeline absent/x.json"])
def test_an_unwritable_output_fails_before_the_simulation(podsim, output):
    done = podsim.run(RING, output, code=1)
    assert output.split()[1] in done.stderr
    assert done.stdout == ""


def test_merge_copies_each_run_once_with_its_rows(podsim):
    podsim.run(RING, "--db a.db")
    podsim.run(RING, "--db b.db --system torus:4 --sample 1ms")
    assert [source["runs_added"] for source in podsim.json("merge a.db b.db")] == [1, 1]
    assert [source["runs_added"] for source in podsim.json("merge b.db podsim.db")] == [0, 0]
    assert [(run["run_id"], run["chips"]) for run in podsim.json("runs")] == [(1, 8), (2, 4)]
    for table in ("link_stats", "chip_stats", "link_samples", "operation_stats"):
        assert podsim.query(f"SELECT * FROM {table} WHERE run_id = 2") == [
            (2, *row[1:]) for row in podsim.query(f"SELECT * FROM {table}", db="b.db")]


def test_a_result_is_printed_before_the_wait_for_a_lock(podsim):
    """One wait serves a reader's cursor, a writer's transaction, and a user who gives up."""
    podsim.write("s.yaml", "command: collective\nop: all-reduce\nsystem: torus:8\nsize: [1, 2]")
    cases = [(RING, "BEGIN; SELECT * FROM runs", None, 2), (RING, "BEGIN EXCLUSIVE", None, 2),
             ("sweep s.yaml", "BEGIN IMMEDIATE", None, 3),
             (RING, "BEGIN; SELECT * FROM runs", signal.SIGINT, 1)]
    waiting = []
    for number, (command, sql, _, _) in enumerate(cases):
        podsim.run(RING, f"--db {number}.db")
        holder = sqlite3.connect(podsim.folder / f"{number}.db", isolation_level=None)
        for statement in sql.split(";"):
            holder.execute(statement).fetchall()
        waiting.append((holder, podsim.start(command, f"--db {number}.db --quiet")))
    for number, ((holder, process), (_, _, stop, runs)) in enumerate(zip(waiting, cases)):
        with process, closing(holder):
            assert "torus:8" in process.stdout.readline() or runs == 3
            assert "is locked" in process.stderr.readline()
            if stop:
                process.send_signal(stop)
                assert process.wait() == 1 and "not stored" in process.stderr.read()
            holder.execute("ROLLBACK")
            assert process.wait() == (1 if stop else 0)
        assert podsim.query("SELECT count(*) FROM link_stats GROUP BY run_id",
                            db=f"{number}.db") == [(RING_LINKS,)] * runs


def test_a_run_from_a_file_whose_name_is_not_utf8_can_be_repeated(podsim):
    system = podsim.write("caf\udce9/100% \udcff.yaml", "base: torus\nlink: {latency: 7us}")
    first = podsim.one("collective all-reduce --size 1MB --system", system.with_suffix(".yaml:4"))
    ((scenario,),) = podsim.query("SELECT scenario FROM runs")
    again = podsim.write("elsewhere/again.json", scenario)
    assert podsim.one("run", again)["digest"] == first["digest"]
    named = json.loads(scenario)["system"]
    assert podsim.one("collective all-reduce --size 1MB --system", named)["digest"] == first["digest"]
    swept = podsim.json("sweep", again, "--size 1MB,2MB", ranks=2)
    assert [run["digest"] for run in swept][:1] == [first["digest"]] and len(swept) == 2
    podsim.run("explain 1")


def test_later_runs_on_a_system_store_little(podsim):
    line = "collective all-reduce --system h100:1024 --size 1MiB"
    sizes = []
    for more in ("", "--size 3MiB", "--fault nic3=down --network flow"):
        podsim.run(line, more)
        sizes.append((podsim.folder / "podsim.db").stat().st_size)
    links = 2 * 1024 * (18 + 4)  # NVLinks, two of PCIe, the NIC's and an uplink
    assert podsim.query("SELECT count(DISTINCT link_id) FROM link_stats GROUP BY run_id")[:3] == [(links,)] * 3
    assert sizes[-1] - sizes[0] < 3 * links * 2
    podsim.run("merge podsim.db --db copy.db")
    for table, key in (("link_stats", "link_id"), ("chip_stats", "chip")):
        rows = f"SELECT * FROM {table} WHERE run_id = 3 ORDER BY {key}"
        assert podsim.query(rows, db="copy.db") == podsim.query(rows)


@pytest.mark.parametrize("damage", ["--jitter 20%", "--fault chip0-nvswitch1=30% --fault nvswitch2=down",
                                    "--jitter 1% --fault random-links=5"])
def test_unlike_cables_share_a_link_by_bandwidth(podsim, damage):
    result = podsim.one("collective all-to-all --system h100:16 --size 100000001 --sample 100us"
                        " --network chunk", damage)
    assert podsim.query("SELECT sum(bytes) FROM link_stats") == [(result["link_bytes"],)]
    assert podsim.query("SELECT link_id, bytes FROM link_stats WHERE bytes ORDER BY 1") == podsim.query(
        "SELECT link_id, sum(bytes) FROM link_samples GROUP BY 1 ORDER BY 1")
    times = [time for time, in podsim.query("SELECT bytes / bandwidth_Bps FROM link_stats"
                                            " WHERE src = 'chip0' AND kind = 'nvlink' AND bandwidth_Bps")]
    assert len(times) > 10 and times == approx([times[0]] * len(times), rel=1e-5)


def test_a_flow_run_has_no_waits(podsim):
    podsim.run(RING, "--network flow")
    assert podsim.query("SELECT DISTINCT wait_s, max_queue_bytes FROM link_stats") == [(None, None)]
    assert podsim.query("SELECT wait_s FROM tier_load") == [(None,)]
    podsim.run("explain 1")
    podsim.run("report")


def test_a_deleted_run_takes_its_rows_along(podsim):
    podsim.run(RING, "--system torus:4x4")
    with closing(sqlite3.connect(podsim.folder / "podsim.db")) as database:
        database.executescript("DELETE FROM runs")
    podsim.run(RING)
    assert_only_the_ring_is_stored(podsim)


def test_a_released_file_is_read_as_it_is_and_migrates_whole(podsim):
    released = gzip.decompress((Path(__file__).parents[1] / "compat/1.0/podsim.db.gz").read_bytes())
    for name in ("old.db", "podsim.db"):
        (podsim.folder / name).write_bytes(released)
    with closing(sqlite3.connect(podsim.folder / "podsim.db")) as database:
        database.executescript("CREATE VIEW mine AS SELECT * FROM link_stats")
    last = len(podsim.json("runs --db old.db"))
    podsim.run("explain 1 --db old.db")
    podsim.run("merge old.db --db merged.db")
    assert (podsim.folder / "old.db").read_bytes() == released
    writers = [podsim.start(RING, "--quiet") for _ in range(4)]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [("", 0)] * 4
    for table in ("link_stats", "chip_stats", "link_samples", "operation_stats"):
        rows = f"SELECT * FROM {table} WHERE run_id <= {last} ORDER BY 1, 2, 3"
        before = repr(podsim.query(rows, db="old.db"))
        assert repr(podsim.query(rows)) == before == repr(podsim.query(rows, db="merged.db"))
    assert podsim.query("SELECT count(*) FROM mine") == podsim.query("SELECT count(*) FROM link_stats")


def test_one_link_is_found_without_reading_its_run(podsim):
    podsim.run("collective all-reduce --system torus:16x16x16 --size 1MiB --jitter 1% --network flow")
    with closing(sqlite3.connect(podsim.folder / "podsim.db")) as database:
        steps = []
        database.set_progress_handler(lambda: steps.append(1), 100)
        assert len(database.execute(
            "SELECT * FROM link_stats WHERE run_id = 1 AND link_id = 20001").fetchall()) == 1
    assert len(steps) < 10
