"""The engine on one core: against SimGrid, in instructions a hop, and in memory."""

from yardstick import Bench

MB = 1e6
ALL_REDUCE = "collective all-reduce --network chunk --no-db --set link.bandwidth=90GB/s --size 64MiB --system torus:"
ALL_TO_ALL = "collective all-to-all --network chunk --no-db --system torus:8x8x8 --size 256MiB --fold off"

# SimGrid must be doing the work that it is credited with: 2 x 45 steps of 1 us, and the buffer
# twice over two links.
SIMGRID_ANSWER_S = 90e-6 + 2 * 2**26 * (4095 / 4096) / 180e9


def run(bench: Bench) -> None:
    simgrid = bench.simgrid
    bench.report("SimGrid's answer, off its closed form",
                 100 * abs(float(simgrid.stdout) / SIMGRID_ANSWER_S - 1), "%", at_most=0.1)

    full = bench.podsim(ALL_REDUCE + "16x16x16 --fold off", repeats=5)
    bench.report("that all-reduce in full, faster than SimGrid", simgrid.wall_s / full.wall_s,
                 "times", at_least=75)
    folded = bench.podsim(ALL_REDUCE + "16x16x16", repeats=5)
    bench.report("folded", simgrid.wall_s / folded.wall_s, "times", at_least=500)
    million = bench.podsim(ALL_REDUCE + "128x128x64", repeats=3)
    bench.report("on 1,048,576 chips, faster than SimGrid on 4,096",
                 simgrid.wall_s / million.wall_s, "times", at_least=20)
    bench.report("its memory", million.peak_bytes / MB, "MB", at_most=200)

    pod = bench.podsim("collective all-reduce --network chunk --no-db --system tpu-v5p:16x20x28 --size 1GiB --fold off")
    bench.report("memory for 1 GiB on 8,960 chips, in full", pod.peak_bytes / MB, "MB", at_most=100)

    for what, options, limit in [("", "", 400), (" with jitter", " --jitter 2%", 300)]:
        instructions, result = bench.instructions(ALL_TO_ALL + options)
        bench.report(f"instructions a hop, 256 MiB all-to-all on 8x8x8{what}",
                     instructions / result["engine"]["hops"], at_most=limit)
