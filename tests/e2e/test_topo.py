"""`podsim systems --topo`: the output of nvidia-smi topo -m, as people paste it."""

import re

import pytest
from harness import ROOT, sample

EXAMPLE = (ROOT / "examples" / "topo.txt").read_text()


def keys_of(podsim, path, system=""):
    text = podsim.run(f"systems {system} --yaml --topo", path).stdout
    return dict(re.findall(r"^ *(name|wiring|links|switches|sockets|count): (.*?) +#", text, re.M))


def uniform(gpus, cell):
    names = [f"GPU{i}" for i in range(gpus)]
    rows = [" ".join([name] + ["X" if other == name else cell for other in names]) for name in names]
    return "\n".join([" ".join(names)] + rows)


@pytest.mark.parametrize("name, chips, links, expected", [
    ("dgx1_v100_mlx_columns", 8, 48, {"name": "dgx1-v100", "count": "4", "switches": "[2, 2, 2, 2]"}),
    ("dgx1_v100_spaces", 8, 48, {"wiring": "matrix", "count": "1"}),
    ("hgx_a100_spaces", 8, 2 * 8 * 12, {"name": "a100", "wiring": "switch", "sockets": "[4, 4]"}),
    ("hgx_h100_12nic_ansi", 8, 2 * 8 * 18, {"name": "h100", "count": "8"}),
    ("nvlink_pairs_a6000_indented", 8, 2 * (4 * 4 + 8 + 1), {"links": "[0, 4, 4, 0]"}),
    ("pcie_8gpu_ansi", 8, 2 * (8 + 4 + 1), {"wiring": "pcie", "switches": "[2, 2, 2, 2]"}),
    ("two_gpu_nvlink", 2, 4, {"links": "[2]"}),
])
def test_real_tables(podsim, name, chips, links, expected):
    path = sample(f"topo/{name}.txt")
    assert expected.items() <= keys_of(podsim, path).items()
    system = podsim.one("systems --topo", path)
    assert (system["chips"], system["links"]) == (chips, links)


@pytest.mark.parametrize("gpus, cell, system, wiring", [
    (4, "NV4", "a100", "mesh"), (4, "NV6", "", "mesh"), (4, "NV18", "", "switch"),
    (16, "NV6", "", "switch"), (8, "NV8", "h100", "switch"), (4, "PHB", "h100", "pcie"),
    (1, "X", "", "pcie"),
])
def test_equal_cells_are_a_switch_only_where_they_cannot_add_up(podsim, gpus, cell, system, wiring):
    assert keys_of(podsim, podsim.write("t.txt", uniform(gpus, cell)), system)["wiring"] == wiring


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\t", "\u00a0  ").replace("\n", "\r\n"),
    lambda text: "$ nvidia-smi topo -m\n```\n" + text.replace("GPU0\tGPU1", "[4mGPU0\tGPU1") + "```",
    lambda text: "".join(f"| {line.replace(chr(9), ' | ')} |\n" for line in text.splitlines()[:5]),
])
def test_a_paste_reads_the_same(podsim, change):
    assert keys_of(podsim, podsim.write("t.txt", change(EXAMPLE)), "h100-nvl") == {
        "name": "h100-nvl", "wiring": "matrix", "links": "[0, 12, 12, 0]", "switches": "[2, 2]",
        "sockets": "[2, 2]", "count": "2"}


def test_the_file_is_a_system_of_any_size(podsim):
    podsim.write("mine.yaml", podsim.run("systems h100-nvl --yaml --topo",
                                         podsim.write("t.txt", EXAMPLE)).stdout)
    assert podsim.one("collective all-reduce --system mine.yaml:12 --size 1MiB --verify")["verified"]


@pytest.mark.parametrize("text, words", [
    ("", "no header"),
    (EXAMPLE.replace("NV12", "NVX", 1), "t.txt:2: 'NVX' between GPU0 and GPU1"),
    (EXAMPLE.replace("NV12", "NV4", 1), "t.txt:3: GPU1 and GPU0 disagree"),
    (EXAMPLE.replace("GPU1\tNV12\t X ", "GPU1\t X \tNV12"), "t.txt:3: GPU1 must have X"),
    ("\n".join(EXAMPLE.splitlines()[:3]), "ends before the row of GPU2"),
    (EXAMPLE[:EXAMPLE.index("GPU2\tSYS") + 8], "t.txt:4: GPU2 has 1 cells"),
], ids=lambda value: value[:20])
def test_a_broken_table_is_refused(podsim, text, words):
    assert words in podsim.error("systems --topo", podsim.write("t.txt", text))


def test_one_tray_does_not_shrink_its_rack(podsim):
    tray = podsim.write("t.txt", uniform(4, "NV18"))
    assert podsim.one("systems gb200-nvl72 --topo", tray) | {"warnings": []} == podsim.one("systems gb200-nvl72")


def test_a_tpu_is_refused(podsim):
    assert "name a GPU system" in podsim.error("systems tpu-v4 --topo", podsim.write("t.txt", EXAMPLE))


CASES = ROOT / "tests" / "cases"
DEGRADED = (CASES / "topo-degraded.txt").read_text()


@pytest.mark.parametrize("system", ["h100", ""])
def test_a_dead_nvlink_paces_the_switch(podsim, system):
    result = podsim.one("systems", system, "--topo", CASES / "topo-degraded.txt")
    assert result["bisection_Bps"] == 4 * 16 * 25e9


def test_a_gpu_that_lost_the_switch_leaves_the_node_slower(podsim):
    cut_off = podsim.write("t.txt", DEGRADED.replace("NV16", "SYS"))
    assert podsim.one("systems h100 --topo", cut_off)["bisection_Bps"] < 4 * 18 * 25e9


def test_fused_cells_are_parted(podsim):
    fused = (CASES / "topo-fused.txt").read_text()
    clean = keys_of(podsim, podsim.write("t.txt", fused.replace("NODENODE", "NODE NODE")))
    assert (clean["name"], clean["count"]) == ("a100", "8")
    assert keys_of(podsim, podsim.write("t.txt", re.sub(r"(?<=[A-Z]{2}[A-Z\d]\d) +(?=[A-Z]{2})", "", fused))) == clean
