"""PyTorch profiler traces: what waits for what, sizes, rescaling, and damage."""

import gzip

import pytest
from pytest import approx

from harness import ROOT
from trace_files import Profile, training_step

# An all-reduce of 400 MB takes 6 ms here, and kernels keep their times.
RING = "--system torus:4 --algorithm ring --recorded-on torus --no-db"
SLOW = f"{RING} --set link.bandwidth=50GB/s"


def replay(podsim, profile, options=RING):
    return podsim.one("replay", podsim.write("trace", profile.text()), options)


def test_communication_is_simulated_and_the_rest_keeps_its_time(podsim):
    result = replay(podsim, training_step())
    assert (result["format"], result["ranks"], result["operations"]) == ("kineto", 4, 3)
    assert result["collectives"] == {"all-reduce": {"count": 1, "bytes": 4 * 10**8}}
    assert result["recorded_s"] == result["recorded_step_s"] == approx(7.5e-3)
    assert result["time_s"] == result["step_s"] == approx(8.5e-3, rel=0.002)
    assert "stands for all 4 ranks" in result["assumptions"][-1]
    assert replay(podsim, training_step(), SLOW)["time_s"] == approx(14.5e-3, rel=0.002)


def test_a_faster_network_frees_a_host_that_was_waiting(podsim):
    result = replay(podsim, training_step(), f"{RING} --set link.bandwidth=600GB/s")
    assert result["time_s"] == approx(3.5e-3, rel=0.005)


@pytest.mark.parametrize("recorded_waits", [False, True])
def test_hidden_communication_shows_once_it_outlasts_the_compute(podsim, recorded_waits):
    profile = (Profile().kernel("gemm", 0, 0, 1000).call("cudaEventRecord", 5)
               .call("cudaStreamWaitEvent", 6).nccl("allreduce", 10**8, 10, 1000, 6000)
               .call("cudaEventRecord", 15).kernel("gemm", 20, 1000, 9000)
               .call("cudaStreamWaitEvent", 30).kernel("adam", 40, 10000, 1000))
    for stream, awaited, call, record in [(20, 7, 3, 2), (7, 20, 7, 5)] * recorded_waits:
        profile.span("cuda_sync", "Stream Wait Event", 50, 1, stream=stream, wait_on_stream=awaited,
                     correlation=call, wait_on_cuda_event_record_corr_id=record)
    assert replay(podsim, profile)["time_s"] == approx(11e-3, rel=0.002)
    assert replay(podsim, profile, SLOW)["time_s"] == approx(14e-3, rel=0.002)


def test_a_slow_host_holds_up_a_fast_chip(podsim):
    profile = Profile().kernel("gemm", 0, 0, 1000).kernel("gemm", 5000, 5000, 1000)
    result = replay(podsim, profile, f"{RING} --set chip.flops.bf16=200TFLOP/s")
    assert result["time_s"] == approx(5.5e-3)


def test_a_gap_with_no_cause_stays_and_is_reported(podsim):
    profile = Profile().kernel("gemm", 0, 0, 1000).kernel("gemm", 10, 5000, 1000)
    result = replay(podsim, profile, f"{RING} --set chip.flops.bf16=200TFLOP/s")
    assert result["time_s"] == approx(5e-3) and "still for 4 ms" in result["assumptions"][0]


def test_a_copy_to_the_host_holds_it_up(podsim):
    profile = (Profile().kernel("gemm", 0, 0, 1000).call("cudaMemcpyAsync", 10, 1090)
               .span("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 1000, 100, stream=7,
                     correlation=2).step(0, 2000))
    result = replay(podsim, profile, f"{RING} --set chip.flops.bf16=50TFLOP/s "
                                     "--set chip.hbm_bandwidth=1GB/s")
    assert result["time_s"] == approx(3e-3)


def test_kernels_follow_the_rate_that_binds_them(podsim):
    def compute_s(options):
        return replay(podsim, training_step(), options)["compute_s"]
    assert compute_s(f"{RING} --set chip.flops.bf16=25TFLOP/s") == approx(4e-3 + 1e-3)
    assert compute_s(f"{RING} --set chip.hbm_bandwidth=2TB/s") == approx(1e-3 + 0.5e-3)
    assert compute_s("--system h100:4") == approx(2e-3)
    elsewhere = replay(podsim, training_step(), "--system a100:4")
    assert elsewhere["compute_s"] > 3e-3 and "rescaled from" in elsewhere["assumptions"][0]
    unknown = replay(podsim, training_step(device="Abacus"), "--system a100:4")
    assert unknown["compute_s"] == approx(2e-3) and "(Abacus) is unknown" in unknown["assumptions"][0]


def test_old_traces_have_sizes_in_annotations(podsim):
    shape = {"Input Dims": [[1000, 50]], "Input type": ["c10::BFloat16"]}
    profile = (Profile().span("user_annotation", "nccl:_all_gather_base", 5, 10, **shape)
               .span("user_annotation", "nccl:broadcast", 6, 10, thread=2, **shape)
               .span("gpu_user_annotation", "nccl:_all_gather_base", 20, 10)
               .kernel("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t", 10, 20, 10)
               .kernel("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t", 40, 50, 700))
    result = replay(podsim, profile)
    assert result["collectives"] == {"all-gather": {"count": 1, "bytes": 10**5}}
    assert result["link_bytes"] == 4 * 3 * 10**5
    assert (result["unsized_transfers"], result["unsized_s"]) == (1, approx(700e-6))


def test_the_spellings_of_2021_and_of_amd_are_read(podsim):
    text = (training_step(device="AMD Instinct MI300X", origin=1.7e15).text()
            .replace('"kernel"', '"Kernel"').replace("cuda_runtime", "Runtime")
            .replace(": 100000000,", ": 100000000.0,")
            .replace("cuda", "hip").replace('"tid": 7', '"tid": "stream 7"'))
    result = podsim.one("replay", podsim.write("trace", gzip.compress(text.encode())), RING)
    assert result["time_s"] == approx(8.5e-3, rel=0.002)


def test_one_ranks_group_is_repeated_over_the_others(podsim):
    profile = Profile(5, 8).nccl("allreduce", 10**8, 0, 0, 10, ranks=[1, 3, 5, 7])
    profile.events[-1]["args"]["Process Group Ranks"] = "[1, 3, ..., 7]"
    profile.header["distributedInfo"]["pg_config"] = [{"pg_name": "20", "ranks": [1, 3, 5, 7]}]
    result = replay(podsim, profile, "--system torus:2x4 --algorithm ring")
    assert result["time_s"] == approx(6e-3, rel=0.002) and result["link_bytes"] == 8 * 6e8


def test_ranks_wait_for_the_slowest_whatever_their_clocks_say(podsim):
    for rank in range(4):
        work = 3000 if rank == 2 else 1000
        profile = (Profile(rank, origin=1e9 * (4 - rank)).kernel("gemm", 0, 0, work)
                   .nccl("allreduce", 10**8, 10, work, 4000 - work))
        if rank == 1:
            del profile.events[-1]["args"]["In msg nelems"]
        podsim.write(f"run/{'dcba'[rank]}.json", profile.text())
    result = podsim.one("replay run", RING)
    assert result["recorded_s"] == approx(4e-3) and result["time_s"] == approx(9e-3, rel=0.002)
    (podsim.folder / "run/c.json").unlink()
    assert "rank 1 of 4 is missing" in podsim.error("replay run", RING)


def test_the_first_of_a_few_files_stands_for_a_large_job(podsim):
    for rank in range(2):
        podsim.write(f"run/{rank}.json", training_step(rank, world_size=16).text())
    result = podsim.one("replay run --system h100:16")
    assert result["ranks"] == 16 and "2 of 16" in result["assumptions"][0]


def test_an_all_to_all_lasts_as_long_as_its_busiest_receiver(podsim):
    """All send 100 MB, and all of it to rank 0, whose one link takes in 300 MB."""
    for rank in range(4):
        received = {"Out msg nelems": 0 if rank else 10**8}
        profile = Profile(rank).nccl("all_to_allv", 25 * 10**6, 0, 0, 10, **received)
        podsim.write(f"run/{rank}.json", profile.text())
    result = podsim.one("replay run --system switch:4")
    assert result["time_s"] == approx(3e8 / 100e9, rel=0.1)
    assert result["collectives"]["all-to-all"]["bytes"] == 10**8
    assert "all take the largest" in result["assumptions"][0]


def test_the_gpu_with_the_most_work_is_replayed(podsim):
    profile = Profile()
    for start, (device, stream) in enumerate([(0, 7)] * 3 + [(1, 7), (1, 8)] * 2):
        profile.kernel("gemm", start, start, 1, stream, device=device)
    assert replay(podsim, profile)["operations"] == 4


def test_a_pipeline_needs_all_its_ranks(podsim):
    for rank, op in enumerate(["send", "recv"]):
        podsim.write(f"run/{rank}.json", Profile(rank, 2).nccl(op, 10**8, 0, 0, 10).text())
    assert podsim.one("replay run --system torus:4")["time_s"] == approx(4e-3, rel=0.002)
    assert "single rank of a pipeline" in podsim.error("replay run/1.json --system torus:4")


def test_a_batch_of_sends_and_receives_runs_side_by_side(podsim):
    for rank in range(4):
        profile = Profile(rank, 4)
        for start in 0, 100:
            for at, op, key, peer in (1, "send", "Dst Rank", rank + 1), (5, "recv", "Src Rank", rank - 1):
                profile.span("cpu_op", "record_param_comms", start + at, 3, **{
                    "Collective name": op, "In msg nelems": 10**8, "dtype": "Float", key: peer % 4,
                    "Process Group Name": "0", "Process Group Ranks": "[0, 1, 2, 3]"})
                profile.span("user_annotation", f"nccl:{op}", start + at + 1, 1)
            profile.kernel("ncclDevKernel_SendRecv", start + 10, start + 10, 50, stream=20)
        podsim.write(f"run/{rank}.json", profile.text())
    result = podsim.one("replay run --system torus:4")
    assert result["link_bytes"] == 2 * 4 * 4e8 and result["time_s"] == approx(2 * 4e-3, rel=0.02)
    assert podsim.one("replay run/1.json --system torus:4")["unsized_transfers"] == 2


@pytest.mark.parametrize("pipelines", [[[0, 1, 2, 3], [4, 5, 6, 7]], [[0, 2, 4, 6], [1, 3, 5, 7]]])
@pytest.mark.parametrize("stated", ["peer and ranks", "peer", "index and ranks"])
def test_peers_are_global_ranks(podsim, pipelines, stated):
    for ranks in pipelines:
        for stage, rank in enumerate(ranks):
            profile = Profile(rank, 8)
            for op, key, index in [("recv", "Src Rank", stage - 1), ("send", "Dst Rank", stage + 1)]:
                if 0 <= index < 4:
                    args = {key: ranks[index]} if "peer" in stated else {"Rank": index}
                    args["Process Group Ranks"] = str(ranks if "ranks" in stated else [])
                    profile.nccl(op, 10**8, 20 * index + 20, 20 * index + 20, 10, ranks=ranks, **args)
            podsim.write(f"run/{rank}.json", profile.text())
    result = podsim.one("replay run --system switch:8")
    assert result["link_bytes"] == 6 * 2 * 4e8 and result["time_s"] == approx(3 * 4e-3, rel=0.02)


@pytest.mark.parametrize("ranks", [range(0, 128, 2), [r for r in range(128) if r % 8 < 4]])
def test_a_shortened_list_of_ranks_gives_what_the_whole_one_does(podsim, ranks):
    def run(text, method=podsim.one):
        profile = Profile(0, 128).nccl("allreduce", 10**8, 0, 0, 10, ranks=ranks,
                                       **{"Process Group Ranks": text})
        return method("replay --no-db --system h100:128", podsim.write("t.json", profile.text()))
    ranks = list(ranks)
    head = str(ranks[:29])[:-1]
    whole = run(str(ranks))["digest"]
    assert run(f"{head}, ..., {ranks[-1]}]")["digest"] == run(f"{head}, ...]")["digest"] == whole
    assert "pg_config" in run(f"{head}, ..., 127]", podsim.error)


@pytest.mark.parametrize("name, kind", [
    ("ncclAllReduceRingLLKernel_sum_f32(ncclColl)", "collectives"),
    ("ncclSymkDevKernel_AllReduce_RSxLDMC_AGxSTMC_sum_bf16(ncclSymkDevWorkArgs4K)", "collectives"),
    ("void rcclGenericKernel<2, false>(ncclDevComm*)", "collectives"),
    ("void userbuffers_fp16_sum_inplace_gpu_mc_ag<8>(int)", "unsized_transfers"),
    ("kuserbuffers_pushrecv(int, int)", "unsized_transfers"),
    ("void hybrid_ep::dispatch_kernel<unsigned short, 10, 128>(int)", "unsized_transfers"),
    ("void deep_ep::internode_ll::combine<7168>(void*)", "unsized_transfers"),
    ("void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)", "unsized_transfers"),
    ("nvshmemi_proxy_rma_entrypoint_blocking(void*)", "unsized_transfers"),
    ("void vllm::cross_device_reduce_2stage<__nv_bfloat16, 8>(vllm::RankData*)", "unsized_transfers"),
    ("triton_poi_fused_all_reduce_mul_3", "timed_compute_s")])
def test_communication_is_known_by_its_name(podsim, name, kind):
    profile = Profile().kernel(name, 5, 10, 100)
    if kind == "collectives":
        profile.span("user_annotation", "nccl:all_reduce", 0, 10,
                     **{"Input Dims": [[1000]], "Input type": ["float"]})
    result = podsim.one("replay --inspect", podsim.write("t.json", profile.text()))
    assert [key for key in ("collectives", "unsized_transfers", "timed_compute_s") if result.get(key)] == [kind]


@pytest.mark.parametrize("chip", ["tpu", "gpu"])
def test_a_jax_profile_gets_jaxs_advice(podsim, chip):
    message = podsim.error("replay --inspect", ROOT / f"tests/cases/kin-xprof-{chip}.json")
    assert "JAX" in message and "--xla_dump_to" in message and "ProfilerActivity" not in message


GOOD = training_step().text()


def test_the_profilers_lapses_from_json_change_nothing(podsim):
    lapses = '"a": inf, "b": -nan, "c": [NaN,null,-Infinity,N/A], "d": "C:\\users\\in\t\\"nan\\\\", '
    # Repeated, they straddle the ends of several chunks.
    loose = GOOD.replace('"stream": 7', lapses * 20000 + '"stream": 7')
    results = [podsim.one("replay --system torus:4", podsim.write("t.json", text)) for text in (GOOD, loose)]
    assert results[0]["digest"] == results[1]["digest"]


@pytest.mark.parametrize("content, words", [
    (GOOD[:500], ["byte 500", "truncated"]),
    (GOOD.replace('"dur": 5000', '\n\n"dur": ]'), [":3", "corrupt"]),
    (GOOD.replace('"dur": 5000', '"dur": "long"'), ["event 5", "'long'"]),
    (GOOD.replace('"dur": 5000', '"dur": inf'), ["event 5", "no time"]),
    (GOOD.replace('"dur": 5000', '"dur": 1e15'), ["corrupt"]),
    (Profile().step(0, 5).text(), ["ProfilerActivity.CUDA"]),
    ("", ["empty"]),
    ('{"hidden_size": 4096}', ["no trace"]),
    ('{"schema": "1.0.2-chakra.0.0.4", "nodes": []}', ["execution trace"]),
    ('{"traceEvents": ' + "[" * 100000, ["nesting", "limit"]),
    ('{"traceEvents": [' + " " * 2**25, ["limit of 16 MiB"]),
], ids=lambda value: value[-1] if isinstance(value, list) else "")
def test_damage_is_named(podsim, content, words):
    message = podsim.error("replay --inspect", podsim.write("bad.json", content))
    assert all(word in message for word in ["bad.json", *words]), message


def test_other_files_are_refused_and_the_format_can_be_forced(podsim):
    assert "is not a Chakra trace" in podsim.error("replay --inspect", podsim.write("x", "a,b\n1,2"))
    path = podsim.write("late", '{"padding": "' + "x" * 10**5 + '", ' + GOOD[1:])
    assert podsim.one("replay --inspect", path)["operations"] == 3
    assert "HloModule" in podsim.error("replay --inspect --format hlo", path)
    assert "no such file" in podsim.error("replay absent --inspect")
