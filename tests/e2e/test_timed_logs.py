"""Request and job logs: which columns are read, and in which unit."""

import json
from math import inf, nan

import pytest
from harness import ROOT
from pytest import approx

CASES = ROOT / "tests" / "cases"
INFER = "infer --model llama3-8b --system torus:1 --max-batch 2 --no-db --requests"
FLEET = "fleet --system h100:256 --mtbf 0 --no-db --jobs"


def log_of(podsim, text):
    return podsim.write("log", text) if "\n" in text else CASES / text


def requests(time_name, times, more="input_tokens,output_tokens"):
    return f"{time_name},{more}\n" + "".join(f"{time},9,2\n" for time in times)


ROWS = [{"created": 1700000000 + t, "usage": {"prompt_tokens": 9, "completion_tokens": 2}} for t in (0, 2)]
FLAT = [{"arrivalMs": t, "isl": 9, "osl": 2} for t in (0, 250)]


@pytest.mark.parametrize("text, options, rate, arrival", [
    ("req-seconds-chat.jsonl", "", 2, "timestamp (s)"),
    ("req-seconds.csv", "", 4, "timestamp (s)"),
    ("req-arrival-ns.jsonl", "", 2, "arrival_time_ns (ns)"),
    ("req-columns-as-lists.json", "", 2, "start_times (s)"),
    ("latency-column.csv", "", 1 / 300, "timestamp (dates)"),
    ("latency-column.csv", "--log-column arrival=time_ms", 1 / 0.688, "time_ms (ms)"),
    (requests("Time (µs)", [0, 125000]), "", 8, "Time (µs) (us)"),
    (requests("timestamp", [0, 500]), "--time-unit ms", 2, "timestamp (ms)"),
    (requests("sent", [45246.5, 45246.75]), "--time-unit d --log-column arrival=sent", 1 / 21600, "sent (d)"),
    (json.dumps({"note": 'a "NaN\\', "burstiness": inf, "itls": [[nan], [-inf, -1]], "start_times": [5, 7],
                 "input_lens": [9, 9], "output_lens": [2, 2]}, indent=1), "", 0.5, "start_times (s)"),
    ("\n".join(map(json.dumps, ROWS)), "", 0.5, "created (s)"),
    (json.dumps({"name": "a", "requests": FLAT}, indent=1), "", 4, "arrivalMs (ms)"),
], ids=lambda value: str(value)[:20])
def test_requests(podsim, text, options, rate, arrival):
    result = podsim.one(INFER, log_of(podsim, text), options)
    assert result["offered_per_s"] == approx(rate)
    assert result["log_columns"].startswith(f"arrival: {arrival}, input: ")


SACCT = """JobID         Partition              Submit    Elapsed          AllocTRES
------------ ---------- ------------------- ---------- ------------------
12345678_10+        gpu 2026-03-01T10:00:00   00:16:40 gres/gpu=4,mem=32+
12345678_10+            2026-03-01T10:00:02   00:16:40 gres/gpu=4,mem=32+
12345679            gpu 2026-03-01T10:00:02   00:00:00
"""
SWF = "; Note: submit time; run time; processors\n" + "".join(
    f"{job} {job} 0 {run} {held} -1 -1 {asked} -1 -1 {status} 1 1 -1 1 -1 -1 -1\n"
    for job, run, held, asked, status in [(1, 100, -1, 8, 1), (1, 60, 8, 8, 2), (2, -1, -1, 8, 5), (3, 10, 4, 8, 0)])
RUNNING = """JobID|Submit|Start|End|AllocTRES|
7+0|2026-03-01T10:00:00|2026-03-01T10:00:00|Unknown|gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G|
8_1|2026-03-01T10:00:00|2026-03-01T10:01:00|2026-03-01T10:01:40|gres/gpu=1|
8_[2-9%1]|2026-03-01T10:00:00|Unknown|Unknown||
9|2026-03-01T10:00:00|None|2026-03-01T10:00:30||
"""
PAI = """a,worker,4.0,Terminated,1000.0,1100.0,600.0,29.3,50.0,V100
a,ps,1.0,Terminated,1000.0,1100.0,600.0,29.3,,
b,worker,2.0,Failed,1200.0,1210.0,600.0,29.3,800.0,V100
c,worker,1.0,Running,1300.0,,600.0,29.3,100.0,T4
"""


@pytest.mark.parametrize("text, options, jobs, work_chip_s", [
    ("jobs-fraction.csv", "", 2, 2000), ("jobs-instances.csv", "", 2, 57700),
    ("jobs-workers.csv", "", 2, 86400), ("jobs-default-sacct.txt", "", 2, 8000),
    ("jobs-workload.swf", "", 2, 115200), (SACCT, "", 1, 4000), (SWF, "", 2, 840), (PAI, "", 2, 360),
    ("\033[1m" + SACCT.replace(" ", "\u00a0"), "", 1, 4000),
    (SACCT + "7 gpu 2026-03-01T10:00:09 00:00:10 gres/gpu=1\n```\n", "", 2, 4010),
    (RUNNING, "", 2, 2 * 100 + 40),
    ("submit  gpus  duration_min\n0  2  1.5\n", "", 1, 180),
    ("| submit | gpus | duration |\n|---|---|---|\n| 0 | 2 | 1500 |\n", "--time-unit ms", 1, 3),
    ("t,nodes,each,len\n0,4,8,10\n", "--log-column arrival=t --log-column workers=nodes "
     "--log-column chips=each --log-column duration=len", 1, 320),
], ids=lambda value: str(value)[:20])
def test_jobs(podsim, text, options, jobs, work_chip_s):
    result = podsim.one(FLEET, log_of(podsim, text), options)
    assert (result["jobs"], result["work_chip_s"]) == (jobs, approx(work_chip_s))


def test_jobs_without_an_end_are_told_of(podsim):
    assert "a start but no end (1)" in podsim.run(FLEET, log_of(podsim, PAI)).stderr


def test_the_text_says_what_was_read(podsim):
    assert ("arrival: submit_time (s), chips: gpu_request, workers: worker_num, duration: duration (s)"
            in podsim.run(FLEET, CASES / "jobs-workers.csv").stdout)


@pytest.mark.parametrize("command, text, options, words", [
    (INFER, "excel-rounded-epoch.csv", "", "rounded"),
    (INFER, requests("timestamp", [0, 500]), "", "--time-unit"),
    (INFER, requests("timestamp", [0, 1, 2], "input_length,output_length"), "", "--time-unit"),
    (INFER, "sent,time_ms,isl,osl\n2024-01-01 10:00:00,812,9,2\n", "", "sent or time_ms"),
    (INFER, '{"date": "20250101-120000", "input_lens": [9], "output_lens": [2]}\n', "", "no start_times"),
    (INFER, '{"start_times": [0], "input_lens": [9, 9], "output_lens": [2, 2]}\n', "", "1 entries"),
    (INFER, "latency-column.csv", "--log-column when=timestamp", "arrival, input, output"),
    (INFER, "latency-column.csv", "--log-column arrival=sent", "no column is called sent"),
    (FLEET, "jobs-no-jobid.txt", "", "JobID"),
    (FLEET, SACCT.replace("Partition", "  Account"), "", "whole JobID"),
    (FLEET, "JobID  JobName  State\n------ -------- -----\n7      a b      OK\n", "", "sacct -a -X -P -S"),
    (FLEET, SWF + "4 5 0 10\n", "", "log:6: the row has 4 cells"),
], ids=lambda value: str(value)[:20])
def test_what_is_in_doubt_is_refused(podsim, command, text, options, words):
    assert words in podsim.error(command, log_of(podsim, text), options)
