"""Runs the real binary as a user would. Tests get a `Podsim` from the `podsim` fixture."""

import json
import os
import re
import shlex
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PODSIM", ROOT / "build" / "podsim"))
SAMPLES = Path(os.environ.get("PODSIM_SAMPLES", ROOT.parent / "shared" / "samples"))
SANITIZED = "sanitize" in BINARY.parts
TIMEOUT_S = 300

MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    # Or runs as small as the tests' would stay on one rank.
    "PODSIM_MPI": "always",
    # Tests share their cores: a waiting rank must give way, and none may be pinned.
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # Skip the slow probing for cluster networks, and the pause after a failed job.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # MPI keeps memory until the process ends.
    "ASAN_OPTIONS": "detect_leaks=0",
}


def sample(relative=""):
    """The path of a third-party sample file. Skips the test where the samples are absent."""
    path = SAMPLES / relative
    if not path.exists():
        pytest.skip(f"the sample {relative} is not under {SAMPLES}")
    return path


def words_of(arguments):
    """Strings are split as a shell would; paths and numbers are one word each."""
    return [word for argument in arguments
            for word in (shlex.split(argument) if isinstance(argument, str) else [str(argument)])]


class Podsim:
    """Runs podsim in a folder of its own, where its database lands.

    podsim.one("collective all-reduce --system torus:8 --size 1MiB", ranks=2)["time_s"]
    """

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, ranks=None, env=None, **options):
        """Start podsim, under mpirun if `ranks` is given, and return the process."""
        launcher = ["mpirun", "-n", str(ranks)] if ranks else []
        environment = {**os.environ, **(MPI_ENVIRONMENT if ranks else {}), **(env or {})}
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace", **options}
        return subprocess.Popen([*launcher, BINARY, *words_of(arguments)], env=environment,
                                **options)

    def run(self, *arguments, code=0, **options):
        """Run to the end and check the exit code (None for any). Has .stdout and .stderr."""
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=TIMEOUT_S)
            except subprocess.TimeoutExpired:
                process.kill()
                raise
        assert "Sanitizer" not in stderr and "runtime error:" not in stderr, stderr
        assert code is None or process.returncode == code, (process.returncode, stderr)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        """Every object that --json prints."""
        output = self.run(*arguments, "--json", **options).stdout
        return [json.loads(line) for line in output.split("\n") if line]

    def one(self, *arguments, **options):
        """The only object that --json prints."""
        (result,) = self.json(*arguments, **options)
        return result

    def error(self, *arguments, code=2, **options):
        """The message of a run that must fail."""
        return self.run(*arguments, code=code, **options).stderr

    def query(self, sql, *parameters, db="podsim.db"):
        """Rows from the results database, as tuples."""
        with closing(sqlite3.connect(self.folder / db)) as connection:
            return connection.execute(sql, parameters).fetchall()

    def write(self, name, content):
        """Make a file of text or bytes in the folder, and return its path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def commands(self):
        """The names that --help lists."""
        return re.findall(r"^  (\w+)  ", self.run("--help").stdout, re.MULTILINE)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def ring_all_reduce_s(chips, size_bytes, bandwidth_Bps=100e9, latency_s=1e-6):
    """The closed form on an ideal torus, with no latency hidden."""
    return 2 * (chips - 1) * (latency_s + size_bytes / chips / bandwidth_Bps)


# For tests of what the sanitizers cannot see into, or that only repeat the plain build's.
plain_build_only = pytest.mark.skipif(SANITIZED, reason="the plain build covers it")
