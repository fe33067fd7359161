"""The scripts of examples/slurm/, under a real Slurm that tests/slurm-sandbox starts."""

import os
import shutil
import subprocess

import pytest

from harness import BINARY, ROOT, TIMEOUT_S, plain_build_only


def can_start_slurm():
    return (all(map(shutil.which, ["slurmctld", "slurmd", "sbatch", "ip"])) and os.geteuid() == 0
            and subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0)


@plain_build_only
def test_the_example_scripts_give_what_one_process_does(podsim):
    if not can_start_slurm():
        pytest.skip("needs Slurm, and root for a network namespace")
    scripts, sweep = ROOT / "examples" / "slurm", ROOT / "examples" / "sweep.yaml"
    ranks = min(2, len(os.sched_getaffinity(0)))
    jobs = f"""set -e
        sbatch --ntasks={ranks} {scripts}/one-run.sbatch --system torus:8x8 --db one.db
        sbatch --ntasks={ranks} {scripts}/sweep.sbatch {sweep} --size 1MiB --db sweep.db
        sbatch --array=1-2 {scripts}/array.sbatch {sweep} --size 1MiB
        while squeue --noheader | grep -q .; do sleep 0.2; done"""
    subprocess.run([ROOT / "tests" / "slurm-sandbox", "bash", "-c", jobs], cwd=podsim.folder,
                   env={**os.environ, "PODSIM": str(BINARY)}, timeout=TIMEOUT_S, check=True)
    logs = "".join(log.read_text() for log in podsim.folder.glob("slurm-*.out"))
    assert "error:" not in logs, logs

    large = podsim.one("runs --db one.db")
    alone = podsim.one("collective all-reduce --system torus:8x8 --size 256MiB --jitter 2% --no-db")
    assert (large["digest"], large["engine"]["ranks"]) == (alone["digest"], ranks)

    podsim.run("merge shard-1.db shard-2.db")
    digests = sorted(run["digest"] for run in podsim.json("sweep", sweep, "--size 1MiB --no-db"))
    for database in ("sweep.db", "podsim.db"):
        assert sorted(run["digest"] for run in podsim.json("runs --db", database)) == digests


@plain_build_only
def test_tasks_that_mpi_cannot_connect_are_refused_unless_meant_apart(podsim):
    if not can_start_slurm() or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs Slurm, two cores, and root for a network namespace")
    podsim.write("s.yaml", "command: collective\nop: all-reduce\nsystem: torus:4\nsize: [1, 2]")
    ring = f"{BINARY} collective all-reduce --system torus:4 --size 1MB"
    podsim.write("job", f"""#!/bin/sh
        {ring} --db batch.db
        srun {ring} --db copies.db 2>refusal; echo $? >code
        srun --mpi=pmi2 {ring} --no-db >pmi2 2>&1
        srun -n 1 sh -c '{ring} --db one.db; {ring} --db one.db'
        PODSIM_MPI=off srun {ring} --db apart.db
        srun sh -c '{BINARY} sweep s.yaml --shard $SLURM_PROCID/2 --db shards.db'""")
    subprocess.run([ROOT / "tests" / "slurm-sandbox", "bash", "-c", "sbatch -n 2 job && "
                    "while squeue --noheader | grep -q .; do sleep 0.2; done"],
                   cwd=podsim.folder, timeout=TIMEOUT_S, check=True)
    assert (podsim.folder / "code").read_text() == "2\n"
    assert "--mpi=pmix" in (podsim.folder / "refusal").read_text()
    pmi2 = (podsim.folder / "pmi2").read_text()  # which some builds of MPI speak
    assert "--mpi=pmix" in pmi2 or pmi2.count("all-reduce of") == 1
    assert {db.stem: len(podsim.json("runs --db", db)) for db in podsim.folder.glob("*.db")} == {
        "batch": 1, "one": 2, "apart": 2, "shards": 2}
