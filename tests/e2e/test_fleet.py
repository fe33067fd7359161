import json
import math

import pytest
from pytest import approx

from harness import ROOT, sample

DAY_S = 86400
RECOVERY = "--repair 0 --checkpoint-time 60s --restart-time 300s --duration 1000d"
ONE_JOB = f"fleet --system torus:8 --job-chips 8 --mtbf 72000s {RECOVERY}"


def goodput(interval_s, mtbf_s=9000, save_s=60, restart_s=300):
    return interval_s / (mtbf_s * math.exp(restart_s / mtbf_s)
                         * math.expm1((interval_s + save_s) / mtbf_s))


def run_jobs(podsim, text, options="", system="switch:4"):
    return podsim.one(f"fleet --system {system} --jobs", podsim.write("jobs.txt", text), options)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_one_job_has_the_goodput_of_the_formula(podsim, seed):
    result = podsim.one(ONE_JOB, f"--seed {seed}")
    assert result["goodput"] == approx(0.860, rel=0.01)
    assert result["checkpoint_interval_s"] == approx(1000, rel=0.01)
    assert result["failures"] == approx(1000 * DAY_S / 9000, rel=0.04)
    assert "time_ps" not in result


@pytest.mark.parametrize("interval_s", [200, 5000])
def test_another_interval_follows_the_formula_too(podsim, interval_s):
    result = podsim.one(ONE_JOB, f"--checkpoint-interval {interval_s}s")
    assert result["goodput"] == approx(goodput(interval_s), rel=0.01)


def test_the_system_gives_the_defaults(podsim):
    keys = "mtbf=72000s repair=0 checkpoint_time=60s restart_time=300s".split()
    by_keys = podsim.one("fleet --system torus:8 --job-chips 8 --duration 1000d",
                         *(f"--set failures.{key}" for key in keys))
    assert by_keys["digest"] == podsim.one(ONE_JOB)["digest"]


def test_spare_cubes_hide_repairs(podsim):
    result = podsim.one(f"fleet --system tpu-v4:4096 --job-chips 1024 --mtbf {9000 * 1024}s",
                        RECOVERY, "--repair 4h")
    assert result["goodput"] == approx(0.860, rel=0.01)
    assert result["interruptions"] == approx(result["failures"] / 4, rel=0.04)


def test_without_spares_a_job_runs_only_while_every_host_is_up(podsim):
    result = podsim.one("fleet --system h100:32 --job-chips 32 --mtbf 80d --repair 1d",
                        "--checkpoint-time 0 --restart-time 0 --duration 50000d")
    host_up = 10 / (10 + 1)
    assert result["goodput"] == approx(host_up ** 4, rel=0.01)
    assert result["chip_time"]["down"] == approx(1 - host_up, rel=0.03)


def test_fewer_chips_fail_together(podsim):
    result = podsim.one("fleet --system h100:32 --job-chips 1 --mtbf 80d --repair 1d",
                        "--set failures.chips=2 --duration 50000d")
    assert result["chip_time"]["down"] == approx(1 / 41, rel=0.03)


def test_waits_are_those_of_erlangs_queue(podsim):
    servers, load = 4, 3
    result = podsim.one("fleet --system switch:4 --job-sizes 1 --job-length 1h --demand 75%",
                        "--duration 2500d")
    crowded = load ** servers / math.factorial(servers) * servers / (servers - load)
    must_wait = crowded / (sum(load ** k / math.factorial(k) for k in range(servers)) + crowded)
    mean_turn_s = 3600 / (servers - load)
    assert result["wait_s"] == approx(must_wait * mean_turn_s, rel=0.06)
    assert result["wait_p95_s"] == approx(math.log(must_wait / 0.05) * mean_turn_s, rel=0.06)
    assert result["utilization"] == approx(0.75, rel=0.01)


def test_optical_switches_keep_a_large_job_running(podsim):
    command = "fleet --system tpu-v4:4096 --job-chips 2048 --duration 365d"
    switched, fixed = podsim.one(command), podsim.one(command, "--ocs off")
    assert switched["ocs"] and switched["failures"] == fixed["failures"]
    assert switched["goodput"] > 0.94 > fixed["goodput"]
    assert switched["fragmentation"] == 0 < fixed["fragmentation"]


def test_a_job_spans_pods(podsim):
    result = podsim.one("fleet --system tpu-v5e:16x16 --slices 3 --job-chips 512 --mtbf 0")
    assert result["utilization"] == approx(2 / 3) and result["goodput"] == approx(1)


QUEUE = "submit,chips,duration\n0,2,100\n1,4,100\n2,2,500\n3,2,50\n"


def test_backfill_passes_only_without_delaying_the_first(podsim):
    assert run_jobs(podsim, QUEUE)["wait_s"] == approx((0 + 99 + 198 + 0) / 4)
    assert run_jobs(podsim, QUEUE, "--scheduler fifo")["wait_s"] == approx((0 + 99 + 198 + 197) / 4)


def test_spares_are_kept_from_new_jobs(podsim):
    two_jobs = "submit,chips,duration\n0,2,100\n0,2,100\n"
    assert run_jobs(podsim, two_jobs)["time_s"] == 100
    assert run_jobs(podsim, two_jobs, "--spares 1")["time_s"] == 200


def test_a_duration_cuts_a_log_short(podsim):
    result = run_jobs(podsim, QUEUE, "--duration 2.5s")
    assert (result["jobs"], result["jobs_started"], result["jobs_after_end"]) == (3, 1, 1)


def test_every_chip_second_is_accounted_for(podsim):
    result = podsim.one("fleet --system tpu-v5p:512 --ocs off --mtbf 100d --job-sizes 3,24,100,192")
    assert sum(result["chip_time"].values()) == approx(1)
    assert all(share > 0 for share in result["chip_time"].values())
    (notes,), = podsim.query("SELECT notes FROM runs")
    for chips in zip(*json.loads(notes)["occupancy"]["series"].values()):
        assert sum(chips) == approx(512)


def test_failures_lose_no_work_of_finished_jobs(podsim):
    log = ROOT / "examples" / "jobs.csv"
    result = podsim.one("fleet --system tpu-v4:4096 --jobs", log)
    rows = [line.split(",") for line in log.read_text().splitlines()[1:]]
    assert result["interruptions"] > 0 and result["jobs_finished"] == len(rows)
    assert result["work_chip_s"] == approx(sum(int(row[2]) * float(row[3]) for row in rows))


@pytest.mark.parametrize("name", ["jobs/sacct_2025.txt", "jobs/philly_103959.csv"])
def test_published_logs(podsim, name):
    facts = json.loads(sample("facts.json").read_text())[name]
    result = podsim.one("fleet --system h100:64 --jobs", sample(name))
    assert result["jobs_finished"] == facts["gpu_jobs"]
    assert result["jobs"] + result["jobs_without_chips"] + result["jobs_never_ran"] == facts["jobs"]
    assert result["work_chip_s"] == approx(facts["gpu_seconds"], rel=1e-9)


CLEAN = "submit_time,num_gpu,duration\n0,4,5400\n3600,2,1800\n"
SAVED = {
    "sacct": """JobID|JobName|Submit|Elapsed|AllocTRES|
7|a|"b|2025-09-12T14:00:00|01:30:00|cpu=8,gres/gpu:a100=4,gres/gpu=4|
7.batch|batch|2025-09-12T14:00:00|01:30:00|cpu=8,gres/gpu=4|
8_1|c|2025-09-12T15:00:00|30:00|gres/gpu:a100=2|
9|cpu|2025-09-12T15:00:00|1-00:00:00|cpu=1|
10|pending|2025-09-12T15:00:00|00:00:00||
""",
    "acme": """job_id,gpu_num,submit_time,start_time,end_time,duration
b,2,2023-03-01 01:00:00+08:00,2023-03-01 02:00:00+08:00,2023-03-01 02:30:00+08:00,5400
a,4,2023-02-28 16:00:00+00:00,2023-03-01 00:00:00+08:00,2023-03-01 01:30:00+08:00,5400
""",
    "alibaba": """name,num_gpu,gpu_milli,creation_time,deletion_time,scheduled_time
a,4,1000,10,5410,10
b,2,1000,3610,5500,3700
never,1,460,20,30,
""",
    "epoch-ms": "gpus,start_time,end_time\n4,1700000000000,1700005400000\n"
                "2,1700003600000,1700005400000\n",
    "spreadsheet": "\ufeffJobs in May;;\r\n\r\nSubmit Time;GPUs;Duration\r\n"
                   "13.05.2025 08:00;4;1,5 h\r\n;;\r\n13.05.2025 09:00;2;30 min\r\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_job_files_as_people_save_them(podsim, form):
    result = run_jobs(podsim, SAVED[form])
    assert (result["time_s"], result["wait_s"]) == (7200, 900)
    assert result["digest"] == run_jobs(podsim, CLEAN)["digest"]


@pytest.mark.parametrize("text, message", [
    ("submit,chips,duration\n0,1,5\n0,9,5\n", "jobs.txt:3: a job of 9 chips cannot run on 4"),
    ("submit,chips,duration\n0,two,5\n", "jobs.txt:2: chips"),
    ("submit,chips,duration\n0,1,-5\n", "jobs.txt:2: duration"),
    ("submit,chips,duration\n,1,5\n", "no time of arrival"),
    ("submit,chips\n0,1\n", "no column for the duration"),
    ("chips,start,end\n1,9,5\n", "ends before it starts"),
    ("submit,chips,duration\n0,0,5\n", "no job ran"),
    ("Submit|ElapsedRaw|AllocTRES\n45912.5|60|gres/gpu=1\n", "count of days"),
    ("", "empty"),
])
def test_bad_job_files(podsim, text, message):
    assert message in podsim.error("fleet --system switch:4 --jobs", podsim.write("jobs.txt", text))


@pytest.mark.parametrize("options, message", [
    ("--job-chips 9", "9 chips cannot run on 8"),
    ("--job-chips 8 --spares 1", "lower --spares"),
    ("--job-chips 8 --demand 50%", "one source of jobs"),
    ("--mtbf 1s --duration 1000d", "the limit is 5,000,000"),
    ("--job-length 1s --duration 1000d", "the limit is 5,000,000"),
])
def test_bad_options(podsim, options, message):
    assert message in podsim.error("fleet --system torus:8", options)


def test_text_leads_with_the_conclusion(podsim):
    run = podsim.run("fleet --system h100:1024 --job-chips 1024 --ocs on")
    assert "goodput" in run.stdout.splitlines()[0]
    assert "Save a checkpoint after every" in run.stdout
    assert "give a --system a few percent larger" in " ".join(run.stdout.split()) and "a chip-hour" in run.stdout
    assert "--ocs has no effect" in run.stderr


def test_the_best_interval_stands_beside_a_given_one(podsim):
    job = "fleet --system h100:1088 --job-chips 1024 --duration 1d"
    given = podsim.one(job, "--checkpoint-interval 4h")
    assert given["checkpoint_interval_s"] == 4 * 3600
    assert given["best_checkpoint_interval_s"] == podsim.one(job)["checkpoint_interval_s"]
