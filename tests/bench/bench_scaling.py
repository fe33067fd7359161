"""A run that cannot fold, as it grows and as it is split over ranks."""

from yardstick import BINARY, Bench

MB = 1e6
JITTERED = "collective all-reduce --network chunk --no-db --size 256MiB --jitter 2% --system torus:"
LARGE = JITTERED + "64x32x32"


def hop_s(result: dict) -> float:
    return result["engine"]["wall_s"] / result["engine"]["hops"]


def run(bench: Bench) -> None:
    small = bench.podsim(JITTERED + "16x16x16", repeats=5).result
    large = bench.podsim(LARGE, repeats=2).result
    whole_bytes = large["engine"]["peak_rss_bytes"]
    bench.report("a hop of a 256 MiB all-reduce with jitter on 4,096 chips", hop_s(small) * 1e9, "ns")
    bench.report("a hop on 65,536 chips, against that", hop_s(large) / hop_s(small), "times", at_most=2)
    bench.report("its memory", whole_bytes / MB, "MB", at_most=1000)

    side_by_side = bench.together(bench.command(LARGE), bench.command(LARGE))
    independent_hops_per_s = sum(1 / hop_s(run.result) for run in side_by_side)
    split = bench.podsim(LARGE, ranks=2, repeats=2).result
    assert split["digest"] == large["digest"]
    bench.report("on two ranks, against two independent runs side by side",
                 100 / hop_s(split) / independent_hops_per_s, "%", at_least=80)

    idle_bytes = [bench.podsim(JITTERED + "2", ranks).result["engine"]["peak_rss_bytes"]
                  for ranks in (0, 2)]
    bench.report("one rank's memory, beyond an idle rank's, against the whole run's",
                 100 * (split["engine"]["peak_rss_bytes"] - idle_bytes[1])
                 / (whole_bytes - idle_bytes[0]), "%", at_most=60)

    for system in ("torus:64x32x32", "h100:16384"):
        for ranks in (64, 1024):
            cut = bench.together([BINARY.parent / "bench" / "partition", system, ranks])[0].result
            what = f"{system} on {ranks:,} ranks"
            bench.report(f"{what}: messages a window, in all", cut["messages"])
            bench.report(f"{what}: the most from one rank", cut["most_neighbours"])
            bench.report(f"{what}: links between ranks", 100 * cut["cut_share"], "%")
            bench.report(f"{what}: links of the fullest rank, over the mean", cut["imbalance"], "times")
