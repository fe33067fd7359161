"""Measures podsim and SimGrid as whole processes, and reports figures beside their targets."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PODSIM", ROOT / "build" / "podsim"))
SIMGRID = BINARY.parent / "bench" / "simgrid_all_reduce"
MPI_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

SIMGRID_SIDE = 16
SIMGRID_OPTIONS = ["--cfg=network/model:CM02", "--cfg=network/crosstraffic:0",
                   "--cfg=network/TCP-gamma:0", "--cfg=contexts/stack-size:64",
                   "--log=root.thres:warning"]
SIMGRID_PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="pod" topology="TORUS" topo_parameters="{side},{side},{side}" prefix="" suffix=""
           radical="0-{last}" speed="1Gf" bw="90GBps" lat="1us" sharing_policy="SPLITDUPLEX"/>
</platform>
"""


@dataclass
class Measurement:
    wall_s: float
    cpu_s: float
    peak_bytes: int  # of the largest process
    stdout: str

    @property
    def results(self) -> list[dict]:
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def result(self) -> dict:
        return self.results[0]


class Bench:
    """What a `bench_*.py` module's `run(bench)` gets. Commands run in the scratch `folder`."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.misses = 0

    def together(self, *commands: list, silent: bool = False) -> list[Measurement]:
        """Run the commands side by side."""
        began = time.perf_counter()
        running = []
        for command in commands:
            output = tempfile.TemporaryFile("w+")
            peak = tempfile.NamedTemporaryFile("r")
            # GNU time sees the command's own peak; this process's would be inherited otherwise.
            process = subprocess.Popen(["time", "-f", "%M", "-o", peak.name, *map(str, command)],
                                       cwd=self.folder, stdout=output,
                                       stderr=subprocess.DEVNULL if silent else None,
                                       env={**os.environ, **MPI_AS_ROOT})
            running.append((process, output, peak))
        return [self._finish(*run, began) for run in running]

    @staticmethod
    def _finish(process, output, peak, began: float) -> Measurement:
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        with output, peak:
            output.seek(0)
            return Measurement(wall_s, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024,
                               output.read())

    @staticmethod
    def command(arguments: str, ranks: int = 0) -> list:
        """The words that run podsim with these arguments, --json and --quiet."""
        launcher = ["mpirun", "-n", ranks] if ranks else []
        return [*launcher, BINARY, *shlex.split(arguments), "--json", "--quiet"]

    def podsim(self, arguments: str, ranks: int = 0, repeats: int = 1) -> Measurement:
        """The fastest of `repeats` runs."""
        runs = (self.together(self.command(arguments, ranks))[0] for _ in range(repeats))
        return min(runs, key=lambda run: run.wall_s)

    def ask(self, arguments: str, may_refuse: bool = False) -> Measurement | None:
        """Run podsim as typed. None if it may refuse the question as bad input, and does."""
        try:
            return self.together([BINARY, *shlex.split(arguments), "--quiet"], silent=may_refuse)[0]
        except subprocess.CalledProcessError as error:
            if may_refuse and error.returncode == 2:
                return None
            raise

    def instructions(self, arguments: str) -> tuple[int, dict]:
        """The whole process's instructions, and its first result."""
        counts = self.folder / "cachegrind.out"
        (run,) = self.together(["valgrind", "--tool=cachegrind", "--cache-sim=no",
                                "--log-file=valgrind.log", f"--cachegrind-out-file={counts}",
                                *self.command(arguments)])
        return int(re.search(r"^summary: (\d+)", counts.read_text(), re.M)[1]), run.result

    @cached_property
    def simgrid(self) -> Measurement:
        """SimGrid's 64 MiB all-reduce on 4,096 chips: the faster of two runs."""
        platform = self.folder / "torus.xml"
        platform.write_text(SIMGRID_PLATFORM.format(side=SIMGRID_SIDE, last=SIMGRID_SIDE**3 - 1))
        command = [SIMGRID, platform, SIMGRID_SIDE, *SIMGRID_OPTIONS]
        run = min((self.together(command)[0] for _ in range(2)), key=lambda run: run.wall_s)
        self.report("SimGrid, 64 MiB all-reduce on 4,096 chips", run.wall_s, "s")
        return run

    def report(self, what: str, value: float, unit: str = "", *, at_most: float | None = None,
               at_least: float | None = None) -> None:
        missed = ((at_most is not None and value > at_most)
                  or (at_least is not None and value < at_least))
        self.misses += missed
        limits = {"at most": at_most, "at least": at_least}
        target = ", ".join(f"{word} {limit:g}" for word, limit in limits.items() if limit is not None)
        figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        print(f"  {what:<68} {figure:>9} {unit:<8} {target}{'  MISSED' if missed else ''}".rstrip(),
              flush=True)
