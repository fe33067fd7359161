"""Imported fabrics at scale, and a dragonfly's saturation against its closed forms."""

import sys

from yardstick import ROOT, Bench

sys.path.insert(0, str(ROOT / "tests" / "e2e"))

import network_files as files  # noqa: E402

# For p = 4, a = 8 and g = 33: the share of a link at which the global links are full.
SATURATION = {("uniform", "minimal"): 1, ("uniform", "valiant"): 33 / 64, ("uniform", "ugal"): 1,
              ("group-shift", "minimal"): 1 / 32, ("group-shift", "valiant"): 31 / 64,
              ("group-shift", "ugal"): 33 / 64}


def import_and_reduce(bench: Bench, nodes: int) -> tuple[float, int]:
    """The seconds and the peak bytes of both commands."""
    (bench.folder / "fabric.out").write_text(files.ibnetdiscover(files.rail_fat_tree(nodes)))
    (loaded,) = bench.together([bench.command("")[0], "systems", "h100", "--import", "fabric.out", "--yaml"],
                               silent=True)
    (bench.folder / "fabric.yaml").write_text(loaded.stdout)
    answered = bench.podsim("collective all-reduce --size 1GiB --system fabric.yaml")
    return loaded.cpu_s + answered.cpu_s, max(loaded.peak_bytes, answered.peak_bytes)


def run(bench: Bench) -> None:
    small_s, _ = import_and_reduce(bench, 205)
    large_s, peak_bytes = import_and_reduce(bench, 2048)
    bench.report("import 16,384 GPUs and all-reduce on them", large_s / bench.simgrid.cpu_s, "T", at_most=1 / 3)
    bench.report("its peak memory", peak_bytes / 1e9, "GB", at_most=1)
    bench.report("its cost over that of a tenth of the nodes", large_s / small_s, "x", at_most=15)

    for (pattern, routing), bound in SATURATION.items():
        result = bench.podsim(f"traffic {pattern} --routing {routing} --no-db --system dragonfly:4x8x33 --load 1").result
        bench.report(f"saturation of {pattern} traffic with {routing} routing on dragonfly:4x8x33",
                     100 * result["accepted"] / bound, "% of the closed form", at_least=80, at_most=103)
