"""Scripts under mpirun, other launchers, and runs that ranks would slow down."""

import json
import os
import subprocess

import pytest

from harness import BINARY, MPI_ENVIRONMENT, TIMEOUT_S

RING = "collective all-reduce --system torus:4 --size 1MB"
SPARSE = "traffic uniform --system torus:8x8 --set link.latency=0ns"
AUTO = {"PODSIM_MPI": "auto"}
CORES = sorted(os.sched_getaffinity(0))


def script(podsim, ranks, *lines):
    text = " && ".join(f"{BINARY} {line}" for line in lines)
    return subprocess.run(["mpirun", "-n", str(ranks), "sh", "-c", text], cwd=podsim.folder,
                          env={**os.environ, **MPI_ENVIRONMENT}, capture_output=True, text=True,
                          timeout=TIMEOUT_S)


def test_a_script_of_one_task_may_call_podsim_again(podsim):
    assert script(podsim, 1, RING, RING).returncode == 0
    assert len(podsim.json("runs")) == 2


def test_a_script_of_two_tasks_is_told_the_mend_at_its_second_call(podsim):
    done = script(podsim, 2, RING, RING)
    assert done.returncode == 2 and "inside the script" in done.stderr
    assert [run["engine"]["ranks"] for run in podsim.json("runs")] == [2]


def test_tasks_with_other_command_lines_run_apart(podsim):
    assert script(podsim, 2, RING + " --label task$PMIX_RANK").returncode == 0
    assert sorted(run["label"] for run in podsim.json("runs")) == ["task0", "task1"]


def test_the_launcher_of_another_mpi_is_refused(podsim):
    hydra = {**MPI_ENVIRONMENT, "PMI_RANK": "1", "PMI_SIZE": "2"}
    assert "cannot connect the 2 tasks" in podsim.error(RING, env=hydra)
    assert not (podsim.folder / "podsim.db").exists()


def test_a_shell_under_srun_is_one_task(podsim):
    podsim.run(RING, env={"SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"})


@pytest.mark.parametrize("cores, job, ranks, reason", [
    (1, SPARSE, 1, "no core"),
    (2, SPARSE, 1, "not spread"),
    (2, "collective all-reduce --system torus:16x16x4 --size 1MiB --jitter 2%", 2, ""),
])
def test_ranks_are_used_only_where_they_pay(podsim, cores, job, ranks, reason):
    if len(CORES) < cores:
        pytest.skip("needs two cores")
    done = podsim.run(job, "--json --quiet", ranks=2, env=AUTO,
                      preexec_fn=lambda: os.sched_setaffinity(0, CORES[:cores]))
    result = json.loads(done.stdout)
    assert result["engine"]["ranks"] == ranks
    assert reason in done.stderr and bool(reason) == ("podsim:" in done.stderr)
    assert result["digest"] == podsim.one(job)["digest"]
    links = "SELECT link_id, bytes, wait_s FROM link_stats WHERE run_id = ?"
    assert podsim.query(links, 1) == podsim.query(links, 2) != []
