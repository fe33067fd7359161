"""Reading traces: growth with the input, a 500 MB profile, 4,096 files, and a folded HLO dump."""

import resource
import sys

from yardstick import ROOT

sys.path.insert(0, str(ROOT / "tests" / "e2e"))

import trace_files as files  # noqa: E402

MB = 10**6
GROWTH = 10


def write_profile(path, size):
    """Kernels and their launches alone: the worst case, since nothing can be passed over."""
    with open(path, "w") as output:
        output.write(files.Profile(world_size=8).text()[:-2])
        profile = files.Profile(world_size=8)
        start = 0
        while output.tell() < size:
            profile.events.clear()
            for _ in range(99):
                profile.kernel("void at::native::vectorized_elementwise_kernel", start, start + 9, 8)
                start += 10
            profile.nccl("allreduce", 2**20, start, start + 9, 8)
            events = profile.text().partition('"traceEvents": [')[2][:-2]
            output.write("," * (start > 990) + events)
        output.write("]}")


def write_chakra(path, size):
    with open(path, "wb") as output:
        output.write(files.chakra([]))
        number = 1
        while output.tell() < size:
            output.write(files.chakra([
                files.node(number, files.COMPUTE, after=[number - 1], us=5, is_cpu_op=False),
                files.collective(number + 1, files.ALL_REDUCE, 2**20, after=[number])], None))
            number += 2


def hlo_layer(number, groups):
    shape = "bf16[4096,4096]{1,0}"
    return f"""
      %g.{number} = {shape} all-gather(%w), dimensions={{0}}, replica_groups={groups[0]}
      %d.{number} = {shape} dot(%x.{number}, %g.{number}), lhs_contracting_dims={{1}}
      %x.{number + 1} = {shape} all-reduce(%d.{number}), replica_groups={groups[1]}"""


def write_hlo(path, size):
    groups = ["[8,64]<=[64,8]T(1,0)", "[64,8]<=[512]"]
    layers = (hlo_layer(number, groups) for number in range(size // len(hlo_layer(0, groups))))
    inputs = "%w = bf16[64,4096] parameter(0)\n%x.0 = bf16[4096,4096] parameter(1)"
    path.write_text(files.hlo(inputs + "".join(layers), "is_scheduled=true, num_partitions=512"))


def write_native(path, size):
    pair = "  - {compute: 5us}\n  - {all-reduce: 1MiB}\n"
    path.write_text("podsim-trace: 1\nops:\n" + pair * (size // len(pair)))


def write_native_ranks(path, size):
    """A line for each rank, so that the ranks grow with the file too."""
    lines = "  - {{compute: 5us, rank: {0:06}}}\n  - {{all-reduce: 1MiB, over: tp, rank: {0:06}}}\n"
    ranks = size // len(lines.format(0)) // 8 * 8
    path.write_text(f"podsim-trace: 1\nmesh: {{tp: 8, dp: {ranks // 8}}}\nops:\n"
                    + "".join(map(lines.format, range(ranks))))


def instructions_a_byte(bench, path):
    return bench.instructions(f"replay {path} --inspect")[0] / path.stat().st_size


def seconds_and_memory_a_byte(bench, path):
    run = bench.podsim(f"replay {path} --inspect")
    return run.cpu_s / path.stat().st_size, run.peak_bytes / path.stat().st_size


def report_growth(bench, name, write, counted_size, timed_size):
    """The cost of a byte in a file ten times the size, over its cost in the smaller one.

    Instructions carry the target, since CPU time varies by a quarter from run to run. Returns the
    memory that a byte of the largest file takes."""
    def measure_both(size, measure):
        path = bench.folder / "trace.0.et"
        for times in (1, GROWTH):
            write(path, times * size)
            yield measure(bench, path)

    def title(size):
        return f"{name}, {size / MB:g} MB to {GROWTH * size / MB:g} MB"

    small, large = measure_both(counted_size, instructions_a_byte)
    bench.report(f"{title(counted_size)}: instructions a byte", 100 * large / small, "%", at_most=100)
    (small_s, small_memory), (large_s, large_memory) = measure_both(timed_size,
                                                                    seconds_and_memory_a_byte)
    bench.report(f"{title(timed_size)}: memory a byte", 100 * large_memory / small_memory, "%",
                 at_most=100)
    bench.report(f"{title(timed_size)}: CPU time a byte", 100 * large_s / small_s, "%")
    bench.report(f"{name}: speed", 1 / large_s / MB, "MB/s")
    return large_memory


def many_files(bench):
    folder = bench.folder / "ranks"
    folder.mkdir()
    content = files.chakra([files.collective(0, files.ALL_REDUCE, 2**20)])
    for rank in range(4096):
        (folder / f"trace.{rank}.et").write_bytes(content)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    try:
        return bench.podsim(f"replay {folder} --system tpu-v5p:16x16x16 --no-db")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def run(bench):
    # Each smaller file has more operations than the largest real one of its format that we have,
    # and the one that is timed has more bytes too.
    memory = report_growth(bench, "profiler trace", write_profile, 4 * MB, 50 * MB)
    bench.report("500 MB profiler trace: memory", 500 * memory, "MB", at_most=500)
    report_growth(bench, "Chakra trace", write_chakra, MB // 2, 3 * MB)
    report_growth(bench, "HLO", write_hlo, 4 * MB, 6 * MB)
    report_growth(bench, "native trace", write_native, MB // 5, MB)
    report_growth(bench, "native trace by rank", write_native_ranks, MB // 5, MB)

    bench.report("4,096 Chakra files, 1,024 open files allowed", many_files(bench).cpu_s, "s")
    write_hlo(bench.folder / "step.hlo", MB // 2)
    for system in ("tpu-v5p:8x8x8", "h100:512"):
        replay = bench.podsim(f"replay step.hlo --system {system} --no-db")
        count = sum(op["count"] for op in replay.result["collectives"].values())
        bench.report(f"HLO with {count:,} collectives on {system}", replay.cpu_s, "s")
