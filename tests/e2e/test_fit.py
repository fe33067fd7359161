"""The fitter, on rings whose times have a closed form, and the errors that it leaves for answers."""

import csv
import statistics
import subprocess

import pytest
from pytest import approx

from harness import BINARY, ROOT, ring_all_reduce_s

# In place of the built-in preset of that name.
PRESET = """# A comment.
version: 1
name: torus
fabric: torus
link:   # Another.
  bandwidth: 100GB/s
  efficiency:  100%  # assumed: ideal; of the payload
  latency: 1us
"""
CONSTANTS = ("key,files,prior,factor,least,most,unseen\n"
             "link.efficiency,torus,90%,2,30%,100%,\n"
             "link.latency,torus,2us,3,0.1us,20us,4us\n")
LARGE = [8e8, 16e8, 32e8]


def rows(source, efficiency, sizes=LARGE, latency_s=2e-6):
    return "".join(f"{source},collective,all-reduce,torus:8,ring,{size:.0f},"
                   f"{ring_all_reduce_s(8, size, 100e9 * efficiency, latency_s)}\n" for size in sizes)


def fit(podsim, table, *flags, constants=CONSTANTS):
    """The preset as the fitter leaves it, and its messages."""
    preset = podsim.write("hardware/presets/torus.yaml", PRESET)
    podsim.write("analysis/fit/constants/collective.csv", constants)
    podsim.write("measurements/t.csv",
                 "source,command,op,system,algorithm,size,measured_time_s\n" + table)
    for folder in ("held-out", "expected-error"):
        (podsim.folder / "measurements" / folder).mkdir(exist_ok=True)
    done = subprocess.run([BINARY.with_name("podsim-fit"), "collective", *flags], cwd=podsim.folder,
                          capture_output=True, text=True)
    assert (done.returncode != 0) == ("error:" in done.stderr), done.stderr
    return preset.read_text(), done.stderr


def efficiency_in(preset):
    return float(preset.split("efficiency:")[1].split("%")[0]) / 100


def read_generated(path):
    return list(csv.DictReader(line for line in path.read_text().splitlines() if line[0] != "#"))


def held_out_ratios(podsim, source):
    return [float(row["held_out"]) / float(row["measured"])
            for row in read_generated(podsim.folder / "measurements/held-out/collective.csv")
            if row["source"] == source]


def test_constants_are_recovered_and_only_they_are_rewritten(podsim):
    sizes = [8e3, 8e4, *LARGE]
    preset, _ = fit(podsim, rows("a", 0.7, sizes, 5e-6) + rows("b", 0.7, sizes, 5e-6))
    assert preset == PRESET.replace("100%  # assumed: ideal;", "70%  # fitted;").replace(
        "1us", "5us # fitted")


def test_neither_an_outlier_nor_a_long_source_rules(podsim):
    agreeing = "".join(rows(source, 0.7) for source in "abcde")
    preset, _ = fit(podsim, agreeing + rows("long", 0.5, LARGE * 30) + rows("odd", 0.007, LARGE[:1]))
    assert efficiency_in(preset) == approx(0.7, rel=0.05)


def test_a_source_is_predicted_without_itself(podsim):
    fit(podsim, rows("a", 0.8) + rows("b", 0.8) + rows("slow", 0.4, LARGE * 9))
    assert held_out_ratios(podsim, "slow") == approx([0.5] * 27, rel=0.01)


def test_a_constant_with_one_source_is_assumed(podsim):
    preset, _ = fit(podsim, rows("a", 0.6) + rows("b", 0.6) + rows("small", 0.6, [8], 8e-6))
    assert "latency: 2us # assumed from one source\n" in preset and efficiency_in(preset) == approx(0.6, rel=0.01)
    assert held_out_ratios(podsim, "small") == approx([4 / 8], rel=0.01)
    # Without a, the efficiency rests on b alone.
    assert held_out_ratios(podsim, "a") == approx([0.6 / 0.9] * 3, rel=0.01)


def test_a_constant_at_its_bound_does_not_hold_the_others(podsim):
    sizes = [8, *LARGE]
    fit(podsim, "".join(rows(source, efficiency, sizes * count, 21e-6) for source, efficiency, count
                        in [("a", 0.8, 1), ("b", 0.8, 1), ("slow", 0.4, 9)]))
    assert held_out_ratios(podsim, "slow")[3] == approx(0.5, rel=0.01)


def test_bounds_hold_and_a_part_writes_no_errors(podsim):
    table = rows("a", 0.1) + rows("b", 0.1)
    assert fit(podsim, table, "--dry-run")[0] == PRESET
    preset, _ = fit(podsim, table, "--constants", "efficiency")
    assert efficiency_in(preset) == 0.3 and "latency: 1us\n" in preset
    assert not list((podsim.folder / "measurements/held-out").iterdir())


@pytest.mark.parametrize("row, message", [
    ("link.speed,torus,1,2,0.1,10,", "torus.yaml does not give link.speed"),
    ("link.latency,torus,1us,2,2us,3us,", "with the prior between them"),
    ("link.latency,torus,1us,2,5%,3us,", "'5%' is no quantity like the prior"),
])
def test_a_bad_constant_is_refused_by_its_line(podsim, row, message):
    preset, errors = fit(podsim, rows("a", 1), constants=CONSTANTS.split("\n")[0] + f"\n{row}\n")
    assert preset == PRESET and "collective.csv:2" in errors and message in errors


@pytest.mark.parametrize("command, rows_to_run", [
    ("matmul", ""), ("collective", "--only source=aiconfigurator"),
    ("train", "--only batch=128"), ("infer", "--only tp=1")])
def test_the_shipped_fit_is_not_stale(podsim, command, rows_to_run):
    """If this fails, run `make fit`."""
    measured = sorted(
        (row["source"], key.removeprefix("measured_"), float(f"{float(cell):.5g}"))
        for table in (ROOT / "measurements").glob("*.csv") for row in read_generated(table)
        if row["command"] == command
        for key, cell in row.items() if key.startswith("measured_") and cell)
    records = read_generated(ROOT / f"measurements/held-out/{command}.csv")
    assert sorted((row["source"], row["key"], float(row["measured"])) for row in records) == measured
    groups = podsim.json(f"validate --only command={command} {rows_to_run}")
    assert [warning for warning in groups[0]["warnings"] if "stale" in warning] == []


def test_validate_gives_the_held_out_errors_beside_the_others(podsim):
    errors = [abs(float(row["held_out"]) / float(row["measured"]) - 1)
              for row in read_generated(ROOT / "measurements/held-out/matmul.csv")]
    (group,) = podsim.json("validate --only command=matmul")
    assert group["held_out_median_error"] == approx(statistics.median(errors), abs=0.002)
    assert group["held_out_median_error"] > group["median_error"]


MATMUL = "matmul --m 4096 --k 4096 --n 4096 --system"
ALL_REDUCE = "collective all-reduce --size 1GiB --system"


@pytest.mark.parametrize("command", [
    f"{MATMUL} h100:1", f"{ALL_REDUCE} tpu-v5p:4x4x4", "train --model llama3-8b --system h100:8",
    "infer --model llama3-8b --system h100:1 --concurrency 4 --count 8"])
def test_an_answer_states_its_error(podsim, command):
    error = podsim.one(command)["expected_error"]
    assert list(error) == ["median", "p90", "rows"] and 0 < error["median"] < error["p90"]
    assert f"on {error['rows']} measurements like this run" in " ".join(podsim.run(command).stdout.split())


@pytest.mark.parametrize("system", ["torus:8", "h100:8 --fault chip0=50%", "tpu-8t:2x2x2", "gaudi3:8", "trainium2:16",
                                    "h100:16 --sites 2", "h100:16 --set network.sharp=true --algorithm sharp"])
def test_an_answer_says_that_nothing_like_it_was_measured(podsim, system):
    assert podsim.one(ALL_REDUCE, system)["expected_error"] is None
    assert "Nothing like this run was measured" in podsim.run(ALL_REDUCE, system).stdout


def test_language_models_say_nothing_of_image_models(podsim):
    images = [row for row in read_generated(ROOT / "measurements/training.csv")
              if row["model"] in ("wan2.1-14b", "flux", "vit-b16")]
    assert podsim.one("train --model vit-b16 --system h100:8")["expected_error"]["rows"] <= len(images)


def test_small_messages_and_unmeasured_chips_are_less_sure(podsim):
    small, large = podsim.json("collective all-reduce --size 1KiB,1GiB --system h100:8")
    assert small["expected_error"]["p90"] > large["expected_error"]["p90"]
    other = podsim.one(ALL_REDUCE, "h100:8 --set chip.flops.bf16=1234TFLOP/s")
    assert other["expected_error"]["p90"] > large["expected_error"]["p90"]


def test_each_row_of_a_study_has_its_error(podsim):
    command = "compare collective all-reduce --size 1GiB --systems h100,torus --chips 8"
    assert [row["expected_error"] is None for row in podsim.json(command)] == [False, True]
    assert "p90 error" in podsim.run(command).stdout
