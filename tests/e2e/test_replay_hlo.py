"""XLA HLO text: prices, loops, overlap, replica groups, placement, and damage."""

import itertools
import random

import pytest
from pytest import approx

from harness import ROOT
from trace_files import hlo

RING = "--system torus:8 --algorithm ring --no-db"
SQUARE = "bf16[5000,5000]{1,0}"  # 50 MB
INPUT = f"%x = {SQUARE} parameter(0)\n"
DOT = f"{SQUARE} dot(%x, {SQUARE} %x), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}"
DOT_FLOPS = 2 * 5000**3
DOT_S = DOT_FLOPS / 100e12
ALL_REDUCE_S = 14 * (1e-6 + 50e6 / 8 / 100e9)


def replay(podsim, entry, options=RING, **parts):
    return podsim.one("replay", podsim.write("module.txt", hlo(INPUT + entry, **parts)), options)


def test_a_synchronous_collective_blocks_and_an_asynchronous_one_overlaps(podsim):
    blocking = replay(podsim, f"r = {SQUARE} all-reduce(x), replica_groups={{}}\n d = {DOT}")
    assert blocking["time_s"] == approx(DOT_S + ALL_REDUCE_S, rel=0.01)
    start = f"s = {SQUARE} all-reduce-start(x), replica_groups={{}}"
    rest = f"\n d = {DOT}\n r = {SQUARE} all-reduce-done(s)\n e = {DOT}"
    assert replay(podsim, start + rest)["time_s"] == approx(2 * DOT_S)
    pinned = start + ', backend_config={"collective_backend_config":{"is_sync":true}}'
    assert replay(podsim, pinned + rest)["time_s"] == approx(2 * DOT_S + ALL_REDUCE_S, rel=0.01)


def test_a_wrapped_collective_is_waited_for(podsim):
    wrapped = f"%w {{ {INPUT} ROOT r = {SQUARE} all-reduce(x), replica_groups={{}} }}"
    result = replay(podsim, f"""s = (({SQUARE}), {SQUARE}) async-start(x), calls=%w
                                d = {DOT}
                                r = {SQUARE} async-done(s)
                                e = {DOT}""", f"{RING} --set link.bandwidth=10GB/s",
                    computations=wrapped)
    assert result["time_s"] == approx(14 * 50e6 / 8 / 10e9 + DOT_S, rel=0.01)


def test_a_tpus_asynchronous_fusions_hold_one_collective(podsim):
    def part(name, work):
        return f"{name} {{ {INPUT} r = {SQUARE} all-reduce(x), replica_groups={{}}\n w = {work} }}\n"
    marks = [f'{SQUARE} custom-call(r), custom_call_target="AsyncCollective{word}"'
             for word in ("Start", "Done")]
    result = replay(podsim, "".join(f"{name} = {SQUARE} fusion(x), calls={name}\n" for name in "abc"),
                    computations=part("a", marks[0]) + part("b", DOT) + part("c", marks[1]))
    assert result["collectives"]["all-reduce"]["count"] == 1
    assert result["exposed_comm_s"] == 0


def loop(config="", start=0, step=1, bound=5, direction="LT"):
    state = f"(s32[], {SQUARE})"
    counter = f"p = {state} parameter(0)\n i = s32[] get-tuple-element(p), index=0\n"
    computations = f"""
        body {{ {counter} x = {SQUARE} get-tuple-element(p), index=1
          d = {DOT}
          r = {SQUARE} all-reduce(d), replica_groups={{}}
          step = s32[] constant({step})
          next = s32[] add(i, step)
          ROOT t = {state} tuple(next, r) }}
        test {{ {counter} n = s32[] constant({bound})
          ROOT c = pred[] compare(i, n), direction={direction} }}"""
    entry = f"""i = s32[] constant({start})
        t = {state} tuple(i, x)
        w = {state} while(t), condition=test, body=body{config}"""
    return {"entry": entry, "computations": computations}


@pytest.mark.parametrize("parts, trips", [
    (loop(', backend_config={"known_trip_count":{"n":"12"}}'), 12),
    (loop(r', backend_config="{\"known_trip_count\":{\"n\":\"7\"}}"'), 7),
    (loop(), 5),
    (loop(start=1, step=2, bound=9, direction="LE"), 5),
    (loop(start=3, step=-1, bound=0, direction="GT"), 3),
    (loop(direction="EQ"), 1),
])
def test_loops_run_their_trip_counts(podsim, parts, trips):
    result = replay(podsim, **parts)
    assert result["flops"] == trips * DOT_FLOPS
    assert result["time_s"] == approx(trips * (DOT_S + ALL_REDUCE_S), rel=0.01)
    assert result["unpriced_operations"] == (trips == 1)


def test_a_fusion_moves_only_its_own_operands_and_only_the_slice_it_reads(podsim):
    fused = f"""f {{ all = bf16[80,5000,5000] parameter(0)
        one = {SQUARE} dynamic-slice(all), dynamic_slice_sizes={{1,5000,5000}}
        wide = f32[5000,5000] convert(one)
        ROOT back = {SQUARE} convert(wide) }}"""
    stack = "w = bf16[80,5000,5000] parameter(1)\n"
    result = replay(podsim, f"{stack} y = {SQUARE} fusion(w), kind=kLoop, calls=f", computations=fused)
    assert result["time_s"] == approx(2 * 50e6 / 1e12)
    on_chip = "y = bf16[5000,5000]{1,0:T(8,128)(2,1)S(1)} fusion(w), calls=f"
    assert replay(podsim, stack + on_chip, computations=fused)["time_s"] == approx(50e6 / 1e12)
    of_a_gpu = on_chip.replace("T(8,128)(2,1)", "")
    assert replay(podsim, stack + of_a_gpu, computations=fused)["time_s"] == approx(2 * 50e6 / 1e12)


def test_a_fusion_counts_the_multiplies_of_what_it_calls(podsim):
    nested = f"g {{ {INPUT} d = {DOT} }}\nf {{ {INPUT} c = {SQUARE} call(x), to_apply=g }}"
    assert replay(podsim, f"y = {SQUARE} fusion(x), calls=f", computations=nested)["flops"] == DOT_FLOPS


def test_elementwise_chains_are_fused_unless_the_program_is_final(podsim):
    chain = f"a = {SQUARE} negate(x)\n b = {SQUARE} tanh(a)\n c = {SQUARE} abs(b)"
    assert replay(podsim, chain)["time_s"] == approx(6 * 50e6 / 1e12)
    assert replay(podsim, chain, header="num_partitions=8")["time_s"] == approx(2 * 50e6 / 1e12)


def test_library_calls_are_priced_or_counted(podsim):
    result = replay(podsim, f"""
        g = ({SQUARE}, s8[99]) custom-call(x, x), custom_call_target="__cublas$lt$matmul",
            backend_config={{"dot_dimension_numbers":{{"lhs_contracting_dimensions":["1"]}}}}
        p = {SQUARE} custom-call(x), custom_call_target="tpu_custom_call",
            backend_config={{"custom_call_config":{{"cost_estimate":{{"flops":"1000"}}}}}}
        a = {SQUARE} custom-call(x), custom_call_target="mystery", metadata={{op_name="}} dot(\\""}}
        """)
    assert result["flops"] == DOT_FLOPS + 1000 and result["unpriced"] == {"mystery": 1}


def test_a_conditional_takes_its_heaviest_branch(podsim):
    result = replay(podsim, f"c = {SQUARE} conditional(x, x, x), branch_computations={{%a, %b, %a}}",
                    computations=f"%a {{ {INPUT} }}\n%b {{ {INPUT} d = {DOT} }}")
    assert result["time_s"] == approx(DOT_S)


def test_convolutions_count_the_taps_that_land_on_the_input(podsim):
    draw, lines, flops = random.Random(1).randint, [], 0
    for i in range(60):
        size, taps, stride, low, spread, gap, out = (draw(1, 9), draw(1, 5), draw(1, 6), draw(-2, 6),
                                                     draw(1, 6), draw(1, 3), draw(1, 12))
        places = [p * stride + t * gap - low for p, t in itertools.product(range(out), range(taps))]
        flops += 2 * 3 * 8 * 5 * sum(q >= 0 and q % spread == 0 and q // spread < size
                                     for q in places)
        lines.append(f"""x{i} = f32[3,{size},10] parameter(1)
            k{i} = f32[{taps},5,8] parameter(2)
            c{i} = f32[3,{out},8] convolution(x{i}, k{i}), dim_labels=b0f_0io->b0f,
              window={{size={taps} stride={stride} pad={low}_0 lhs_dilate={spread} rhs_dilate={gap}}},
              feature_group_count=2""")
    assert replay(podsim, "\n".join(lines), "--inspect")["flops"] == approx(flops, abs=1)


@pytest.mark.parametrize("attributes, teams", [
    ("replica_groups={{0,4},{1,5},{2,6},{3,7}}", "04 15 26 37"),
    ("replica_groups={{0,1,7},{2,3,4,5,6}}", "017 23456"),
    ("replica_groups=[2,4]<=[8]", "0123 4567"),
    ("replica_groups=[4,2]<=[2,4]T(1,0)", "04 15 26 37"),
    ("replica_groups=[2,4]<=[2,2,2]T(1,2,0)", "0145 2367"),
    ("replica_groups=mesh['a'=4,'b'=2] {'a'}", "0246 1357"),
    ("replica_groups=mesh['a'=8] {'a':(2)2}", "02 13 46 57"),
    ("replica_groups=mesh['a'=4,'b'=2], device_ids=([2,4]T(1,0)) {'b'}", "04 15 26 37"),
    ("replica_groups=mesh['a'=4,'b'=2], device_ids=(0,7,1,6,2,5,3,4) {'b'}", "07 16 25 34"),
    ("replica_groups={{0,1}}", "04 15 26 37"),
    ("replica_groups={{0},{1}}, channel_id=1", "0123 4567"),
])
def test_every_spelling_of_groups_gives_its_teams(podsim, attributes, teams):
    """A team waits for its slowest member and no other, so finish times tell who is with chip 0."""
    by_replica = attributes.startswith(("replica_groups={{0,1}}", "replica_groups={{0},"))
    header = "num_partitions=4, replica_count=2" if by_replica else "is_scheduled=true"
    result = replay(podsim, f"d = {DOT}\n r = {SQUARE} all-reduce(d), {attributes}",
                    "--system switch:8 --fault chip0=10%", header=header)
    late = podsim.query("SELECT chip FROM chip_stats WHERE finish_s > ? ORDER BY chip", 9 * DOT_S)
    assert "".join(str(chip) for (chip,) in late) == teams.split()[0] and result["ranks"] == 8


def test_a_permute_sends_along_its_pairs(podsim):
    result = replay(podsim, f"p = {SQUARE} collective-permute(x), channel_id=1, "
                            "source_target_pairs={{0,1},{4,6}}")
    assert result["link_bytes"] == 3 * 50e6


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_send_between_devices_overlaps_until_its_receive_is_done(podsim, quote):
    pairs = "channel_id=1, frontend_attributes={_xla_send_recv_source_target_pairs=%s{{0,1},{4,6}}%s}" % (
        quote, quote)
    result = replay(podsim, f"""t = token[] after-all()
        r = ({SQUARE}, u32[], token[]) recv(t), {pairs}
        s = ({SQUARE}, u32[], token[]) send(x, t), {pairs}
        d = {DOT}
        received = ({SQUARE}, token[]) recv-done(r), channel_id=1
        e = {DOT}
        sent = token[] send-done(s), channel_id=1""", RING + " --set link.bandwidth=10GB/s")
    assert result["link_bytes"] == 3 * 50e6 and result["unpriced"] == {}
    assert result["collectives"] == {"send-recv": {"count": 1, "bytes": 50e6}}
    assert result["time_s"] == approx(50e6 / 10e9 + DOT_S, rel=0.05)


def test_the_heaviest_logical_axis_gets_a_whole_ring(podsim):
    entry = f"r = {SQUARE} all-reduce(x), replica_groups=[4,8]<=[32]"
    result = replay(podsim, entry, "--system torus:4x8 --algorithm ring", header="num_partitions=32")
    assert result["link_bytes"] == 32 * 14 * 50e6 / 8 and result["engine"]["folded"]


def test_folding_changes_nothing(podsim):
    command = ["replay", ROOT / "examples/traces/mlp.hlo", "--system v5e-16"]
    assert podsim.one(*command)["digest"] == podsim.one(*command, "--fold off")["digest"]


GOOD = hlo(f"{INPUT} d = {DOT}", computations=f"helper {{\n{INPUT}}}")


@pytest.mark.parametrize("content, words", [
    (GOOD[:GOOD.index("ENTRY")], ["cut short before its ENTRY"]),
    (GOOD[:-30], [":8", "truncated"]),
    (GOOD.replace("dot(%x", "dot(%d"), [":8", "'d' is not defined", "cycle"]),
    (GOOD.replace("dims={1}", "dims={2}"), [":8", "out of range"]),
    (GOOD.replace("bf16", "q7"), [":4", "'q7'"]),
    (hlo("c = f32[] call(), to_apply=main"), ["calls itself"]),
    (hlo("c = f32[] call(), to_apply=absent"), ["'absent'"]),
    (hlo("r = f32[] all-reduce(), replica_groups={{0,8}}"), ["rank 8", "only 8"]),
    (hlo("r = f32[] all-reduce(), replica_groups=[3,3]<=[8]"), ["[3,3]<=[8]"]),
    (hlo('s = f32[] custom-call(), custom_call_target="Sharding"'), ["not yet partitioned"]),
    (hlo(f"{INPUT} d = {DOT}, sharding={{devices=[8,1]<=[8]}}", "num_partitions=8"),
     ["not yet partitioned", "sharded matmuls"]),
    (hlo("x = " + "(" * 10**5), ["limit"]),
    (hlo("x = f32[99999999999,99999999999] parameter(0)"), ["limit"]),
    (hlo(INPUT + loop(bound=10**9)["entry"], computations=loop(bound=10**9)["computations"]),
     ["limit"]),
], ids=lambda value: value[-1] if isinstance(value, list) else "")
def test_damage_is_named(podsim, content, words):
    message = podsim.error("replay", podsim.write("bad.txt", content), RING)
    assert all(word in message for word in ["bad.txt", *words]), message
