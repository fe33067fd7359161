import pytest
from pytest import approx

RING = "compare collective all-reduce --algorithm ring --size 8e8"
TRAIN = "compare train --model llama3-8b --seq-len 512 --effort quick --systems switch --chips 2,8"
# A ring on `near` has quick hops and thin links; on `far`, the reverse.
NEAR = "base: switch\nname: near\nlink: {bandwidth: 50GB/s, latency: 1us}\ncost: {chip_hour: 2}\n"
FAR = "base: switch\nname: far\nlink: {bandwidth: 100GB/s, latency: 500us}\ncost: {chip_hour: 2}\n"


def test_each_point_is_the_run_that_the_command_makes(podsim):
    runs = podsim.json(RING, "--systems torus,h100 --chips 16,8")
    assert [(run["series"], run["chips"]) for run in runs] == [
        ("torus", 8), ("torus", 16), ("h100", 8), ("h100", 16)]
    assert podsim.query("SELECT count(*) FROM runs") == [(4,)]
    for run in runs:
        assert podsim.one(run["command_line"].removeprefix("podsim "))["digest"] == run["digest"]


def test_a_list_of_message_sizes_is_compared_size_by_size(podsim):
    command = "compare collective all-reduce --systems torus,switch --chips 4 --size"
    keys = ("system", "size_bytes", "digest", "relative_time")
    apart = podsim.json(command, "1KiB") + podsim.json(command, "1GiB")
    together = podsim.json(command, "1KiB,1GiB", ranks=2)
    assert [[run[key] for key in keys] for run in together] == [
        [run[key] for key in keys] for run in apart]
    assert "1 KiB" in together[0]["answer"] and "1 GiB" in together[2]["answer"]
    text = podsim.run(command, "1KiB,1GiB").stdout
    assert "With --size 1 GiB\nAt 4 chips" in text and text.count("Assumptions for torus") == 1


def test_scaling_counts_from_the_first_size_that_moves_data(podsim):
    assert "from 2 to 4 chips" in podsim.run(RING, "--systems switch --chips 1,2,4").stdout


def test_overtaking(podsim):
    podsim.write("near.yaml", NEAR)
    podsim.write("far.yaml", FAR)
    command = f"{RING} --systems near.yaml,far.yaml --chips 2,4,64"
    runs = podsim.json(command)
    assert [run.get("overtakes_in_time") for run in runs] == [None, None, "far.yaml"] + 3 * [None]
    assert runs[0]["relative_time"] == approx(runs[0]["time_s"] / runs[3]["time_s"])
    text = podsim.run(command).stdout
    assert text.startswith("At 64 chips near.yaml is the fastest")
    assert "near.yaml overtakes far.yaml in time between 4 and 64 chips" in text
    assert "Assumptions for far.yaml" in text


def test_at_the_break_even_price_both_cost_the_same(podsim):
    command = f"{RING} --systems tpu-v5e,h100 --chips 16"
    tpu, gpu = podsim.json(command)
    assert gpu["break_even_with"] == "tpu-v5e" and gpu["cost"] != approx(tpu["cost"])
    price = gpu["break_even_chip_hour"]
    same_tpu, repriced = podsim.json(command, f"--set h100:cost.chip_hour={price}")
    assert repriced["cost"] == approx(same_tpu["cost"]) and same_tpu["cost"] == tpu["cost"]


def test_strong_and_weak_scaling(podsim):
    small, large = podsim.json(TRAIN, "--batch 8")
    assert (large["batch"], large["scaling"], small["scaling_efficiency"]) == (8, "strong", 1)
    assert large["scaling_efficiency"] == approx(small["time_s"] / large["time_s"] / 4)
    small, large = podsim.json(TRAIN, "--batch 8 --scaling weak")
    assert (small["batch"], large["batch"]) == (8, 32)
    assert large["scaling_efficiency"] == approx(small["time_s"] / large["time_s"])


def test_replicas_scale_perfectly(podsim):
    small, large = podsim.json("compare infer --model llama3-8b --tp 1 --concurrency 2",
                               "--output-len 8 --systems switch --chips 1,4 --scaling weak")
    assert large["concurrency"] == 8 and large["scaling_efficiency"] == approx(1, rel=1e-6)


def test_each_system_takes_its_best_shape(podsim):
    exchange = "collective all-to-all --size 64MiB"
    best = podsim.one(f"compare {exchange} --systems tpu-v4 --chips 128")
    assert best["system"] == "tpu-v4:4x4x8:twisted"
    assert best["time_s"] < podsim.one(exchange, "--system tpu-v4:4x4x8")["time_s"]


def test_past_one_pod_slices_are_joined(podsim):
    result = podsim.one("compare collective all-reduce --size 1MiB --systems tpu-v5e --chips 512")
    assert (result["chips"], result["slices"]) == (512, 2)


def test_what_a_second_slice_adds(podsim):
    job = "train --model llama3-8b --seq-len 512 --batch 16 --fsdp 4"
    command = f"compare {job} --systems tpu-v5p:2x2x1 --effort quick"
    one, two = podsim.json(command, "--slices 2,1")
    assert [(run["slices"], run["chips"]) for run in (one, two)] == [(1, 4), (2, 8)]
    assert two["scaling_efficiency"] == approx(one["time_s"] / two["time_s"] / 2)
    assert [run["digest"] for run in podsim.json(command, "--chips 4,8")] == [
        one["digest"], two["digest"]]
    gain = one["time_s"] / two["time_s"]
    text = " ".join(podsim.run(command, "--slices 1,2 --no-db").stdout.split())
    assert f"{gain:.2f} times the throughput for 2 times the chips" in text
    assert podsim.json(command, "--slices 1,2 --scaling weak")[1]["batch"] == 32


def test_weak_scaling_gives_equal_sizes_equal_work(podsim):
    runs = podsim.json(RING, "--systems torus:4,torus:8 --slices 1,2 --scaling weak")
    assert [(run["chips"], run["size_bytes"]) for run in runs] == [
        (4, 8e8), (8, 16e8), (8, 16e8), (16, 32e8)]


def test_weak_scaling_plays_a_log_faster(podsim):
    log = podsim.write("log.csv", "time_s,input_len,output_len\n0,8,2\n10,8,2\n")
    runs = podsim.json("compare infer --model llama3-8b --tp 1 --max-batch 2 --systems switch",
                       "--chips 1,4 --scaling weak --requests", log)
    assert [run["offered_per_s"] for run in runs] == approx([0.1, 0.4])


def test_a_warning_names_the_run_that_gave_it(podsim):
    run = podsim.run("compare infer --model llama3-8b --tp 1 --max-batch 1 --output-len 8",
                     "--rate 10 --count 50 --systems switch --chips 1,8")
    assert "switch:1: overloaded" in run.stderr and "switch:8" not in run.stderr
    assert "1 of the 2 runs are overloaded" in run.stdout


def test_a_size_that_a_system_lacks_is_named(podsim):
    run = podsim.run(RING, "--systems tpu-v5p,h100 --chips 24 --json")
    assert "tpu-v5p at 24 chips is left out" in run.stderr and len(run.stdout.splitlines()) == 1


def test_systems_with_their_own_sizes(podsim):
    runs = podsim.json(RING, "--systems torus:2x4,v5p-16")
    assert [run["system"] for run in runs] == ["torus:2x4", "tpu-v5p:2x2x2"]


def test_users_text_is_no_formula_in_csv(podsim):
    output = podsim.run(RING, "--systems torus:4 --csv --label =1+1").stdout
    assert "=1+1" in output and ",=1+1" not in output and ',"=1+1' not in output


@pytest.mark.parametrize("command, message", [
    (f"{RING} --systems torus", "--chips"),
    (f"{RING} --systems tpu-v5p --chips 64 --slices 1,2", "either --chips or"),
    (f"{RING} --systems tpu-v5p:8x8x8 --slices '1, 16M'", "past the limit"),
    (f"{RING} --systems h100:8 --chips 16", "name it h100 for any size"),
    (f"{RING} --systems tpu-v5p --chips 24", "nothing can run"),
    (f"{TRAIN} --scaling strong", "add --batch"),
    ("compare fleet --systems h100 --chips 8", "collective"),
])
def test_bad_comparisons(podsim, command, message):
    assert message in podsim.error(command)


def test_shapes_of_one_system_are_judged_in_one_sentence(podsim):
    # A ring of 4 all-gathers both ways, and a line of 4 one way to each end: twice the time.
    text = podsim.run("compare collective all-gather --size 1GB --systems torus:4,mesh:4").stdout
    assert "mesh:4 takes 2 times as long" in text and "uses the least energy" in text
    text = podsim.run("compare collective all-gather --size 1GB --systems torus:9,torus:3x3").stdout
    assert "torus:9 takes 2 times as long" in text and "energy:" not in text and "break" not in text


def test_with_targets_alone_the_highest_rate_wins(podsim):
    small, large = podsim.json("compare infer --model llama3-8b --tp 1 --ttft 2s --tpot 100ms --count 2000",
                               "--systems a100-40gb:1,h200:1")
    assert large["relative_time"] == 1
    assert small["relative_time"] == approx(large["max_rate_per_s"] / small["max_rate_per_s"])
    assert "h200:1 carries the most" in small["answer"]


def test_with_no_load_the_capacity_wins(podsim):
    runs = podsim.json("compare infer --model llama3-8b --tp 1 --systems a100-40gb,h200 --chips 1,2")
    for run, best in zip(runs, runs[2:] * 2):
        assert run["relative_time"] == approx(best["capacity_per_s"] / run["capacity_per_s"])
        assert run["scaling_efficiency"] == approx(1, rel=0.01)
    assert "h200 carries the most" in runs[0]["answer"]


@pytest.mark.parametrize("load, words", [
    ("--tpot 8ms", "At 1 chip a100-40gb:1 meets the targets at no rate, which leaves h200:1."),
    ("--rate 15", "At 1 chip a100-40gb:1 is overloaded, which leaves h200:1."),
    ("--rate 500", "At 1 chip a100-40gb:1 is overloaded and h200:1 is overloaded, so none is named the best.")])
def test_a_system_that_falls_short_is_named_first_and_wins_nothing(podsim, load, words):
    slow, fast = podsim.json("compare infer --model llama3-8b --count 300 --systems a100-40gb:1,h200:1", load)
    assert slow["answer"] == words
    assert slow["relative_cost"] is None and not slow.get("break_even_with") and not fast.get("break_even_with")


def test_a_comparison_takes_the_load_and_targets_that_infer_takes(podsim):
    job = "infer --model llama3-8b --concurrency 4 --burstiness 2 --ttft 1s --count 200"
    [compared] = podsim.json("compare", job, "--systems h100:1")
    alone = podsim.one(job, "--system h100:1")
    for key in ["latency_s", "max_rate_per_s", "cost_per_million_tokens"]:
        assert compared[key] == alone[key]
