"""A comma inside a number never turns it into a list of other numbers."""

import shlex

import pytest

RING = "collective all-reduce --system torus:8 --no-db"
SCENARIO = "command: collective\nop: all-reduce\nsystem: torus:8\n"


@pytest.mark.parametrize("options", [
    *(f"{RING} --size '{size}'" for size in [
        "1,048,576", "65,536", "262,144", "123,456", "1,5GiB", "1,5 GiB", "1,536MiB", "1,5e9",
        "1KiB,1,024", "1,024..4,096", "1.048.576", "1 048 576", "1_048_576"]),
    *(f"compare train --model llama3-8b --systems h100 --chips {chips}"
      for chips in ["1,024", "8,192", "8,960", "16,384", "49,152"]),
    "compare train --model llama3-8b --systems h100:1,024",
    "traffic uniform --system torus:8 --load 0,5",
    "train --model llama3-8b --system h100:8 --seq-len 8,192",
    f"{RING} --size 1 --set cost.chip_hour=2,95",
    "collective all-reduce --size 1 --system h100:1,024",
])
def test_a_flag_is_refused_with_the_cause(podsim, options):
    assert "thousands separators" in podsim.error(options)


@pytest.mark.parametrize("command", ["run", "sweep"])
@pytest.mark.parametrize("line", [
    "size: 1,048,576", "size: [1,048,576]", "size: [8,192, 16,384]", "size: [1,5GiB, 2GiB]",
    "set: {cost.chip_hour: 2,95}", "set: {link.bandwidth: [12,5GB/s]}"])
def test_a_file_is_refused_with_the_line_and_the_cause(podsim, command, line):
    message = podsim.error(command, podsim.write("s.yaml", f"{SCENARIO}{line}\n"), "--no-db")
    assert "s.yaml:4:" in message and "thousands separators" in message


@pytest.mark.parametrize("sizes, expected", [
    ("64,256", [64, 256]), ("16, 384", [16, 384]), ("8,1000", [8, 1000]),
    ("4096,1MiB", [4096, 2**20]), ("1,64,4KiB", [1, 64, 4096]), ("1e3,2e3", [1000, 2000])])
def test_a_plain_list_is_a_list(podsim, sizes, expected):
    file = podsim.write("s.yaml", f"{SCENARIO}size: [{sizes}]\n")
    for results in (podsim.json(RING, "--size", shlex.quote(sizes)), podsim.json("run", file)):
        assert [result["size_bytes"] for result in results] == expected


def test_compact_json_has_only_lists(podsim):
    file = podsim.write(
        "s.json", '{"command":"collective","op":"all-reduce","system":"torus:8","size":[16,384]}')
    assert [result["size_bytes"] for result in podsim.json("run", file)] == [16, 384]
