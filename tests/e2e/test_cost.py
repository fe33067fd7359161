import math

import pytest
from pytest import approx

HOUR_S = 3600
KWH_J = 3.6e6
# The ideal chips cost 1 an hour and draw 100 W idle and 300 W busy.
RING = "collective all-reduce --system torus:8 --size 8e8 --algorithm ring"
TRAIN = "train --model llama3-8b --system switch:8 --batch 8 --seq-len 1024 --fsdp 8"
SERVE = "infer --model llama3-8b --system switch:2 --tp 1 --concurrency 4 --count 16"


def settings(**values):
    return " ".join(f"--set {key.replace('_', '.', 1)}={value}" for key, value in values.items())


@pytest.mark.parametrize("pricing, key", [
    ("on-demand", "cost.chip_hour"), ("committed", "cost.committed_chip_hour"),
    ("committed-3y", "cost.committed_3y_chip_hour"), ("spot", "cost.spot_chip_hour")])
def test_rent_is_chips_times_hours_times_price(podsim, pricing, key):
    for choice in (f"--pricing {pricing}", f"--set cost.pricing={pricing}"):
        result = podsim.one(RING, f"--set {key}=2.5", choice)
        assert result["cost"] == approx(8 * result["time_s"] / HOUR_S * 2.5)
        assert key not in result["assumed"]


def test_an_owner_pays_depreciation_and_electricity(podsim):
    result = podsim.one(RING, "--pricing owned", settings(
        cost_purchase=8760, cost_lifetime="365d", cost_electricity_kwh=0.5))
    electricity = result["energy_j"] / KWH_J * 0.5
    assert result["cost"] == approx(8 * result["time_s"] / HOUR_S + electricity)


def test_any_currency(podsim):
    run = podsim.run(RING, settings(cost_currency="EUR"))
    assert "only renames" in run.stderr
    result = podsim.one(RING, settings(cost_currency="JPY", cost_exchange_rate=150))
    assert (result["currency"], result["chip_hour"]) == ("JPY", approx(150))


def test_a_missing_or_idle_price_is_not_passed_over(podsim):
    assert "cost.spot_chip_hour" in podsim.error(RING, "--pricing spot")
    run = podsim.run("matmul --m 8 --k 8 --n 8 --system h100 --pricing spot --set cost.chip_hour=1")
    assert "no effect" in run.stderr


def test_energy_follows_what_chips_and_links_do(podsim):
    result = podsim.one(TRAIN, settings(
        power_chip_idle="50W", power_chip_busy="450W", power_host_idle="20W", power_host_busy="70W",
        power_network_idle="8W", power_network_busy="19W", power_pue=1.5,
        power_carbon_g_per_kwh=200))
    time_s, compute_s = result["time_s"], result["compute_s"]
    chip_j = (50 + 20 + 8) * time_s + (400 + 50) * compute_s
    chip_j += 11 * result["max_link_utilization"] * time_s
    assert result["energy_j"] == approx(8 * 1.5 * chip_j)
    assert result["peak_power_w"] == approx(8 * 1.5 * (450 + 70 + 19))
    assert result["carbon_kg"] == approx(result["energy_j"] / KWH_J * 0.2)
    assert result["tokens_per_j"] == approx(8 * 1024 / result["energy_j"])
    assert result["tokens_per_cost"] == approx(8 * 1024 / result["cost"])


def test_serving_is_priced_by_its_output(podsim):
    result = podsim.one(SERVE)
    rent = 2 * result["time_s"] / HOUR_S
    assert result["cost_per_million_tokens"] == approx(rent / (16 * 256) * 1e6)
    assert result["energy_j"] == approx(2 * (100 * result["time_s"] + 200 * result["compute_s"]))


def test_a_job_that_cannot_fail_takes_its_steps(podsim):
    result = podsim.one(TRAIN, "--tokens 8192000")
    assert result["total_s"] == result["total_p95_s"] == approx(1000 * result["time_s"])
    assert result["total_cost"] == approx(1000 * result["cost"])
    assert result["total_energy_j"] == approx(1000 * result["energy_j"])


def test_failures_stretch_a_long_job_by_its_goodput(podsim):
    result = podsim.one(TRAIN, "--tokens 100B --mtbf 72000s --checkpoint-time 60s",
                        "--restart-time 300s")
    assert result["total_without_failures_s"] / result["total_s"] == approx(0.860, rel=0.002)
    assert result["total_s"] < result["total_p95_s"] < 1.01 * result["total_s"]
    assert result["expected_failures"] == approx(result["total_s"] / 9000, rel=0.001)
    assert result["total_cost"] == approx(8 * result["total_s"] / HOUR_S)


def test_finish_dates(podsim):
    result = podsim.one(TRAIN, "--tokens 1B --start 2027-03-01")
    day = 1 + math.floor(result["total_s"] / 86400)
    assert result["finish_date"].startswith(f"2027-03-{day:02}")
    assert result["finish_date"][:10] in podsim.run(TRAIN, "--tokens 1B --start 2027-03-01").stdout
    assert "--start" in podsim.error(TRAIN, "--tokens 1B --start 03/04/2027")


def test_failure_options_that_cannot_work(podsim):
    assert "never finish" in podsim.error(TRAIN, "--tokens 1B --mtbf 1s")
    assert "add --tokens" in podsim.run(TRAIN, "--mtbf 100d").stderr


def test_assumed_figures_are_marked(podsim):
    command = "fleet --system tpu-v4:64 --duration 1d"
    assumed = podsim.one(command)["assumed"]
    assert "power.host_busy" in assumed and "failures.mtbf" in assumed
    assert "power.chip_busy" not in assumed and "cost.chip_hour" not in assumed
    text = podsim.run(command, "--set power.host_busy=77W").stdout
    assert "3.22 USD a chip-hour" in text and "host 40*-77 W" in text


def test_every_preset_has_a_bill(podsim):
    for system in podsim.json("systems"):
        name = system["system"].split(":")[0]
        result = podsim.one(f"fleet --system {name}:1 --job-chips 1 --duration 1h --no-db")
        unpriced = name in ("tpu-v1", "tpu-8t", "tpu-8i", "gaudi3", "mi325x")
        assert result["energy_j"] > 0 and (result["cost"] is None if unpriced else result["cost"] > 0), name


# The sellers' on-demand list prices of whole machines, and the GPUs in each.
@pytest.mark.parametrize("system, machine_hour, gpus", [
    ("dgx1-v100", 31.212, 8), ("a100-40gb", 21.958, 8), ("a100", 27.447, 8), ("l40s", 30.131, 8),
    ("h100", 55.04, 8), ("h200", 63.296, 8), ("b200", 113.933, 8), ("gb200-nvl72", 64, 4),
    ("mi300x", 48, 8)])
def test_a_gpu_costs_its_share_of_a_whole_machine_on_demand(podsim, system, machine_hour, gpus):
    result = podsim.one(f"collective all-reduce --system {system}:4 --size 1KiB --no-db")
    assert result["chip_hour"] == approx(machine_hour / gpus, abs=0.005)
    assert "cost.chip_hour" not in result["assumed"]
