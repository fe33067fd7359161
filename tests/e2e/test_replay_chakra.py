"""Chakra traces: sets of files, groups, each producer's habits, and damage."""

import gzip
import resource

import pytest
from pytest import approx

from trace_files import (ALL_GATHER, ALL_REDUCE, ALL_TO_ALL, BARRIER, COLLECTIVE, COMPUTE, RECEIVE,
                         REDUCE_SCATTER, SEND, attribute, chakra, collective, field, node)

RING = "--system torus:4 --algorithm ring --no-db"
SWITCH = "--system switch:4 --algorithm ring --no-db"


def write_ranks(podsim, nodes_of_rank, ranks=4, prefix="run/t", **options):
    for rank in range(ranks):
        podsim.write(f"{prefix}.{rank}.et", chakra(nodes_of_rank(rank), **options))


def time_s(podsim, options=RING, path="run"):
    return podsim.one("replay", path, options)["time_s"]


@pytest.mark.parametrize("comm_type, bytes_a_link", [
    (ALL_REDUCE, 1.5e8), (REDUCE_SCATTER, 0.75e8), (ALL_GATHER, 3e8)])
def test_comm_size_is_one_ranks_input(podsim, comm_type, bytes_a_link):
    write_ranks(podsim, lambda rank: [collective(0, comm_type, 10**8)])
    result = podsim.one("replay run", RING)
    assert result["link_bytes"] == 4 * bytes_a_link
    assert result["time_s"] == approx(bytes_a_link / 100e9, rel=0.01)


def test_a_set_is_found_by_folder_or_prefix_and_may_be_compressed(podsim):
    content = chakra([node(0, COMPUTE, us=5), collective(1, BARRIER, 0, after=[0])])
    for rank in range(12):
        podsim.write(f"run/t.{rank}.et", gzip.compress(content) if rank % 2 else content)
    podsim.write("run/notes.txt", "not a trace")
    assert podsim.one("replay run --inspect")["ranks"] == 12
    write_ranks(podsim, lambda rank: [node(0, COMPUTE)], prefix="run/t2")
    assert podsim.one("replay run/t --inspect")["ranks"] == 12
    assert "several traces" in podsim.error("replay run --inspect")


def test_compute_goes_by_duration_or_by_roofline(podsim):
    write_ranks(podsim, lambda rank: [
        node(5, COMPUTE, us=1000), node(3, COMPUTE, num_ops=2 * 10**11, tensor_size=10**6),
        node(4, COMPUTE, after=[5], num_ops=10**6, tensor_size=4 * 10**9)])
    assert time_s(podsim) == approx(1e-3 + 2e-3 + 4e-3, rel=1e-3)


def test_the_host_and_each_stream_run_side_by_side(podsim):
    write_ranks(podsim, lambda rank: [
        node(1, COLLECTIVE, us=3000, is_cpu_op=1), node(2, COMPUTE, us=2000, stream=7),
        node(3, COMPUTE, us=2000, stream=8, is_cpu_op=False)])
    result = podsim.one("replay run", RING)
    assert result["time_s"] == approx(3e-3) and result["collectives"] == {}


def test_durations_are_rescaled_when_the_recorded_chip_is_named(podsim):
    write_ranks(podsim, lambda rank: [node(0, COMPUTE, us=1000, name="gemm")])
    options = f"{RING} --set chip.flops.bf16=50TFLOP/s"
    assert time_s(podsim, options) == approx(1e-3)
    assert time_s(podsim, f"{options} --recorded-on torus") == approx(2e-3)


def test_control_dependencies_count_only_where_there_are_no_others(podsim):
    def nodes(data):
        return [node(1, COMPUTE, us=1000, control=[1, 99]),
                node(2, COMPUTE, us=1000, control=[1], is_cpu_op=True),
                node(3, COMPUTE, after=data)]
    write_ranks(podsim, lambda rank: nodes([]), metadata=None)
    assert time_s(podsim) == approx(2e-3)
    write_ranks(podsim, lambda rank: nodes([1]), metadata=b"")
    assert time_s(podsim) == approx(1e-3)


@pytest.mark.parametrize("source", ["json", "node", "use"])
def test_groups_come_from_a_file_a_node_or_their_use(podsim, source):
    def nodes(rank):
        name, members = str(1 + rank % 2), [rank % 2, rank % 2 + 2]
        declaration = f"""['[{{"pg_name": "{name}", "ranks": {members}}}]']"""
        head = [node(9, 1, name="## process_group:init ##", inputs=declaration)]
        return head * (source == "node") + [collective(0, ALL_REDUCE, 10**8, pg_name=name)]
    write_ranks(podsim, nodes)
    if source == "json":
        podsim.write("run/t.json", '{"1": [0, 2], "2": [1, 3]}')
    assert time_s(podsim, SWITCH) == approx(1e8 / 100e9, rel=0.01)


def test_involved_dim_picks_axes(podsim):
    write_ranks(podsim, lambda rank: [collective(0, ALL_REDUCE, 10**8, involved_dim=[False, True])],
                ranks=8)
    assert time_s(podsim, "--system torus:2x4 --algorithm ring") == approx(1.5e-3, rel=0.01)


def test_one_file_stands_for_all_ranks_but_not_for_a_pipeline(podsim):
    write_ranks(podsim, lambda rank: [collective(0, ALL_REDUCE, 10**8)], ranks=1)
    result = podsim.one("replay run", RING)
    assert result["link_bytes"] == 6e8 and "stands for all" in result["assumptions"][-1]
    write_ranks(podsim, lambda rank: [node(3, SEND, comm_dst=1, comm_size=8)], ranks=1)
    assert "single rank of a pipeline" in podsim.error("replay run", RING)


def test_equal_tags_match_first_in_first_out(podsim):
    def nodes(rank):
        kind, peer = (RECEIVE, {"comm_src": 0}) if rank else (SEND, {"comm_dst": 1})
        return [node(i, kind, after=[i - 1] * (i > 0), comm_size=size, comm_type=kind, **peer)
                for i, size in enumerate([10**8, 3 * 10**8])]
    write_ranks(podsim, nodes, ranks=2)
    assert time_s(podsim) == approx(4e-3, rel=0.01)


def test_stage_counts_elements_and_multiply_adds(podsim):
    write_ranks(podsim, lambda rank: [node(1, COMPUTE, num_ops=10**11, op_type="M"),
                                      collective(2, ALL_REDUCE, 10**8, after=[1])],
                metadata=field(2, attribute("schema", "symbolic_tensor_network")))
    assert time_s(podsim) == approx(2e-3 + 3e-3, rel=0.01)


def test_an_all_to_all_may_be_uneven_but_an_all_reduce_may_not(podsim):
    write_ranks(podsim, lambda rank: [collective(0, ALL_TO_ALL, 400 * (1 + rank))])
    assert podsim.one("replay run --system switch:4")["link_bytes"] == 2 * 4 * 3 * 400
    write_ranks(podsim, lambda rank: [collective(6, ALL_REDUCE, 400 + (rank == 2))])
    message = podsim.error("replay run", RING, code=1)
    assert all(word in message for word in ["400 bytes", "401 bytes", "t.2.et, node 6"]), message


def test_groups_taken_in_crossed_order_name_the_files_and_nodes(podsim):
    write_ranks(podsim, lambda rank: [collective(10, ALL_REDUCE, 8, pg_name=str(1 + rank)),
                                      collective(20, ALL_REDUCE, 8, pg_name=str(2 - rank), after=[10])],
                ranks=2)
    message = podsim.error("replay run", RING, code=1)
    assert "t.0.et, node 10), which waits for rank 1 to reach node 20" in message
    assert "t.1.et, node 10), which waits for rank 0 to reach node 20" in message


def test_a_missing_rank_is_named(podsim):
    write_ranks(podsim, lambda rank: [node(0, SEND, comm_dst=4, comm_size=8)])
    assert "rank 4 of 5 is missing" in podsim.error("replay run", RING)
    (podsim.folder / "run/t.1.et").unlink()
    assert "rank 1 of 4 is missing" in podsim.error("replay run", RING)


def test_a_rank_without_nodes_is_idle_unless_it_is_waited_for(podsim):
    nodes = {1: [node(0, SEND, comm_dst=2, comm_size=10**8)],
             2: [node(0, RECEIVE, comm_src=1, comm_size=10**8)]}
    write_ranks(podsim, lambda rank: nodes.get(rank, []))
    assert time_s(podsim) == approx(1e-3 + 1e-6)
    write_ranks(podsim, lambda rank: [collective(0, ALL_REDUCE, 8)] * (rank != 3))
    assert "rank 3 of its group of 4 never joins" in podsim.error("replay run", RING, code=1)


GOOD = chakra([node(1, COMPUTE, us=1), node(2, COMPUTE, us=1)])


@pytest.mark.parametrize("content, words", [
    (GOOD[:-3], ["byte 25", "truncated"]),
    (gzip.compress(GOOD)[:-9], ["truncated"]),
    (b"", ["empty"]),
    (GOOD + b"\x02\xff\xff", ["corrupt"]),
    (GOOD + b"\xff" * 12, ["limit"]),
    (gzip.compress(GOOD + bytes(10**6)), ["same id"]),
    (chakra([node(1, COMPUTE) + field(11, b"")], None), ["old Chakra schema"]),
    (chakra([node(1, COMPUTE, after=[3]), node(2, COMPUTE, after=[1]), node(3, COMPUTE, after=[2])]),
     ["cycle: node 1 waits for node 3, which waits for node 2, which waits for node 1"]),
    (chakra([collective(4, ALL_REDUCE, -1)]), ["node 4", "comm_size is negative"]),
    (chakra([collective(4, 77, 1)]), ["node 4", "comm_type 77"]),
], ids=lambda value: value[-1][:12] if isinstance(value, list) else "")
def test_damage_is_named(podsim, content, words):
    write_ranks(podsim, lambda rank: [node(1, COMPUTE, us=1)])
    podsim.write("run/t.2.et", content)
    message = podsim.error("replay run", RING)
    assert all(word in message for word in ["t.2.et", *words]), message


def test_files_are_opened_one_at_a_time(podsim):
    write_ranks(podsim, lambda rank: [collective(0, ALL_REDUCE, 4096)], ranks=64)
    result = podsim.one("replay run --inspect",
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert result["ranks"] == 64


def test_a_communication_kernel_filed_as_compute_keeps_its_time(podsim):
    nodes = [node(1, COMPUTE, us=100, name="void userbuffers_fp16_sum_inplace_gpu_mc_ag<8>(int)")]
    result = podsim.one("replay --system h200:1 --recorded-on a100", podsim.write("t.0.et", chakra(nodes)))
    assert result["unsized_transfers"] == 1 and result["time_s"] == approx(100e-6)
