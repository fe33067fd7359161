"""The Python module, as a notebook uses it."""

import datetime
import fractions
import importlib.util
import io
import os
import re
import select
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import BINARY, MPI_ENVIRONMENT, ROOT, TIMEOUT_S, plain_build_only

pytestmark = plain_build_only

MODULES = str(BINARY.parent / "python")
ENVIRONMENT = {**os.environ, **MPI_ENVIRONMENT, "PYTHONPATH": MODULES, "MPLBACKEND": "agg"}
RING = {"op": "all-reduce", "system": "torus:8", "algorithm": "ring"}
# Minutes of work, if nothing stops it.
SLOW = {"pattern": "uniform", "system": "torus:8x8", "duration": "200ms"}


@pytest.fixture(name="module")
def the_module(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(MODULES)
    monkeypatch.chdir(tmp_path)
    return importlib.import_module("podsim")


def run_python(folder, *arguments, launcher=()):
    subprocess.run([*launcher, sys.executable, *arguments], cwd=folder, env=ENVIRONMENT, check=True,
                   timeout=TIMEOUT_S, stdin=subprocess.DEVNULL)


def without_engine(result):
    return {key: value for key, value in result.items() if key != "engine"}


def test_every_command_has_a_function_and_its_options(module, podsim):
    for command in podsim.commands():
        assert command in module.__all__ and getattr(module, command).__doc__
        page = podsim.run(command, "--help").stdout
        assert all(option["help"].split()[-1] in page for option in module.options(command))
    assert podsim.run("--version").stdout.split() == ["podsim", module.__version__]


def test_a_result_is_the_command_lines_and_nothing_is_stored(module, podsim):
    step = module.train(model="llama3-8b", system="tpu-v5p:8", seq_len=2048, fsdp=8, tokens=15e12,
                        start=datetime.date(2027, 1, 4), checkpoint_time=datetime.timedelta(minutes=2),
                        set={"link.bandwidth": "50GB/s"}, fault=["chip0=50%"], tp=None)
    assert without_engine(step) == without_engine(podsim.one(
        "train --model llama3-8b --system tpu-v5p:8 --seq-len 2048 --fsdp 8 --tokens 15T --no-db",
        "--start 2027-01-04 --checkpoint-time 2min --set link.bandwidth=50GB/s --fault chip0=50%"))
    assert os.listdir() == []


def test_a_file_cannot_ask_for_a_database(module, podsim):
    path = podsim.write("s.yaml", "{command: matmul, system: 'h100:1', m: 8, k: 8, n: 8, db: a.db}")
    assert module.run(path)["run_id"] is None and module.sweep(path)[0]["run_id"] is None
    assert os.listdir() == ["s.yaml"]


def test_the_question_decides_between_a_result_and_a_list(module):
    numpy = pytest.importorskip("numpy")
    assert module.collective(**RING, size=numpy.int64(1024))["size_bytes"] == 1024
    for sizes, count in ([1024], 1), ("8..8", 1), (numpy.array([8, 16]), 2), (range(8, 10), 2):
        for results in (module.collective(**RING, size=sizes),
                        module.run({"command": "collective", **RING, "size": sizes})):
            assert isinstance(results, list) and len(results) == count
    assert len(module.systems()) > 1 and module.systems("h100:16")["chips"] == 16
    assert len(module.models()) > 1 and module.models("llama3-8b")["model"] == "llama3-8b"
    assert "\nname: h100" in module.systems("h100", yaml=True)
    assert len(module.compare("collective", "all-reduce", size=8, systems=["h100"], chips=8)) == 1


def test_a_keyword_of_python_takes_an_underscore(module):
    sent = module.collective("send-recv", system="torus:8", size=1e6, from_=3, to=4)
    assert sent["time_s"] == pytest.approx(1e-6 + 1e6 / 100e9)


def test_values_keep_their_meaning(module, monkeypatch, tmp_path):
    pandas = pytest.importorskip("pandas")
    sent = module.collective("send-recv", system="torus:8", size=fractions.Fraction(10**6),
                             set={"link.latency": pandas.Timedelta(1500, "ns")})
    assert sent["time_s"] == pytest.approx(1.5e-6 + 1e6 / 100e9)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home/pod.yaml").write_text(module.systems("torus", yaml=True))
    run = module.collective("all-reduce", system="~/pod.yaml:8", size=8, db=b"~/a.db")
    assert len(module.chips(run, db="~/a.db")) == 8 and (tmp_path / "home/a.db").exists()


@pytest.mark.parametrize("value", [False, True, io.StringIO("a.db"), sqlite3.connect(":memory:")],
                         ids=["False", "True", "an open file", "a connection"])
def test_what_is_no_path_names_no_file(module, value):
    for name in "db", "timeline":
        with pytest.raises(module.InputError, match=name):
            module.collective(**RING, size=8, **{name: value})
    assert os.listdir() == []


def test_links_are_never_those_of_another_run(module):
    small, large = (module.collective(**RING, size=size, db=f"{size}.db") for size in (8, 800))
    module.merge(["8.db", "800.db"], db="both.db")
    assert small["run_id"] == large["run_id"]
    with pytest.raises(module.InputError, match="another run"):
        module.links(large, db="both.db")
    row = module.frame(module.runs(db="both.db")).iloc[1]
    assert module.links(row, db="both.db")["bytes"].sum() == 2 * 7 * 800


def test_errors(module):
    with pytest.raises(module.InputError, match="^unknown option .* did you mean '--seq-len'"):
        module.train(model="llama3-8b", system="h100:8", seq_ln=8)
    with pytest.raises(module.InputError, match="'batch': nan"):
        module.train(model="llama3-8b", system="h100:8", batch=float("nan"))
    with pytest.raises(module.InputError, match="first argument"):
        module.sweep(command="train", model=["llama3-8b"])
    with pytest.raises(module.InputError, match="^seed: .* belong in its scenario"):
        module.sweep({"command": "collective", **RING, "size": 8}, seed=[1, 2])
    with pytest.raises(module.InputError, match="podsim serve"):
        module.serve()
    with pytest.raises(module.RunError):
        module.collective(**RING, size=8, fault=["chip0-chip1=down", "chip4-chip5=down"])


def test_a_sweep_that_fails_in_part_keeps_the_rest(module):
    with pytest.warns(module.PodsimWarning, match="unknown system"), \
            pytest.raises(module.RunError, match="1 of 2") as failure:
        module.sweep({"command": "collective", **RING, "size": 8, "system": ["nope", "torus:4"]})
    assert [result["chips"] for result in failure.value.results] == [4]


def test_frames_and_the_commands_of_a_database(module, monkeypatch):
    db = "my runs?.db"
    results = module.sweep({"command": "collective", **RING, "size": ["8MB", "16MB"]}, db=db)
    assert list(module.frame(results)["point.size"]) == ["8MB", "16MB"]
    links = module.links(results[1], db=db)
    assert len(links) == 16 and links["bytes"].sum() == 2 * 7 * 16e6
    assert list(module.chips(1, db=db)["chip"]) == list(range(8))
    assert module.run(module.runs(db=db)[0]["scenario"])["digest"] == results[0]["digest"]
    assert module.explain(2, db=db, no_what_if=True)["run_id"] == 2
    assert module.merge(db, db="all.db")[0]["runs_added"] == 2
    module.report(db=db, output="page.html")
    assert os.path.getsize("page.html")
    for run, where in (3, db), (1, "absent.db"), (module.collective(**RING, size=8), db):
        with pytest.raises(module.InputError):
            module.links(run, db=where)
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert module.links(2, db=db) == links.to_dict("records")


def test_no_output_replaces_an_input(module, podsim):
    path = podsim.write("pod.yaml", module.systems("torus:8", yaml=True))
    with pytest.raises(module.InputError, match="left untouched"):
        module.collective("all-reduce", system=f"{path}:8", size=8, timeline=path)
    assert module.systems(f"{path}:8")["chips"] == 8


def test_threads_share_a_database(module, podsim):
    def all_reduce(chips):
        return module.collective("all-reduce", system=f"torus:{chips}", algorithm="ring", size=8e6,
                                 db="podsim.db", timeline=f"{chips}.json")
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(all_reduce, range(3, 27)))
    assert [result["digest"] for result in results] == [
        module.collective("all-reduce", system=f"torus:{chips}", algorithm="ring", size=8e6)["digest"]
        for chips in range(3, 27)]
    assert sorted(podsim.query("SELECT id, chips FROM runs")) == sorted(
        (result["run_id"], result["chips"]) for result in results)


def test_a_call_leaves_the_hosts_lock_on_a_database(module):
    """Closing any handle on a file drops all of the process's locks on it."""
    module.collective(**RING, size=8, db="a.db")
    with closing(sqlite3.connect("a.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        module.runs(db="a.db")
        other = subprocess.run(["sqlite3", "a.db", "BEGIN IMMEDIATE"], capture_output=True, text=True)
    assert "locked" in other.stderr


@pytest.mark.parametrize("call", [
    f"podsim.traffic(**{SLOW})",
    f"podsim.sweep(dict({SLOW}, command='traffic', seed=[1, 2, 3]), threads=2)",
], ids=["a run", "a study on threads"])
def test_ctrl_c_stops_a_call_and_the_next_one_works(tmp_path, call):
    run_python(tmp_path, "-c", f"""
import os, podsim, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
    raise SystemExit("it ran to its end")
except KeyboardInterrupt as interruption:
    assert interruption.__traceback__.tb_next.tb_frame.f_globals["__name__"] == "podsim"
assert podsim.systems("torus:4")["chips"] == 4
""")


@pytest.mark.parametrize("call", [f"collective(**{RING}, size=8, db='a.db')", "runs(db='a.db')"],
                         ids=["to write", "to read"])
def test_a_wait_for_the_database_is_warned_of_and_can_be_ended(module, call):
    module.collective(**RING, size=8, db="a.db")
    script = ("import podsim, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
              f"podsim.{call}")
    with closing(sqlite3.connect("a.db")) as database:
        database.execute("BEGIN EXCLUSIVE")
        with subprocess.Popen([sys.executable, "-c", script], env=ENVIRONMENT, text=True,
                              stderr=subprocess.PIPE) as process:
            warned = select.select([process.stderr], [], [], TIMEOUT_S)[0]
            process.send_signal(signal.SIGINT)
            errors = process.stderr.read()
    assert warned and errors.startswith("<string>:1: PodsimWarning: a.db is locked")
    assert errors.endswith("KeyboardInterrupt\n")


def test_ranks_of_mpi4py_run_apart_or_together(tmp_path):
    if not importlib.util.find_spec("mpi4py"):
        pytest.skip("needs mpi4py")
    run_python(tmp_path, "-m", "mpi4py", "-c", """
import podsim
from mpi4py import MPI
world = MPI.COMM_WORLD
ring = dict(op="all-reduce", system="torus:8", algorithm="ring", fold="off")
apart = world.allgather(podsim.collective(**ring, size=1e6 * (world.rank + 1)))
assert [(run["size_bytes"], run["engine"]["ranks"]) for run in apart] == [(1e6, 1), (2e6, 1)]
together = podsim.collective(**ring, size=1e6, comm=world, db="a.db")
assert together["engine"]["ranks"] == 2 and together["digest"] == apart[0]["digest"]
assert len(podsim.runs(db="a.db")) == 1
for size in world.rank + 1, "wrong":
    try:
        podsim.collective(**ring, size=size, comm=world)
        raise SystemExit("it was not refused")
    except podsim.InputError:
        world.barrier()
""", launcher=["mpirun", "-n", "2"])


def test_the_worked_examples_draw_their_plots(tmp_path):
    if not importlib.util.find_spec("matplotlib"):
        pytest.skip("needs matplotlib")
    page = (ROOT / "docs/python.md").read_text()
    run_python(tmp_path, "-c", "".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S))
               + (ROOT / "examples/sweep_to_plot.py").read_text())
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["all-reduce.png", "links.png"]
