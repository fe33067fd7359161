"""XLA HLO text: attention, offloading, ragged dots, precision, and chips of two devices.

The chip of `torus` does 100 TFLOP/s, with 1 TB/s of HBM and 100 GB/s of PCIe and on each link."""

import json

import pytest
from pytest import approx

from harness import ROOT, ring_all_reduce_s
from trace_files import hlo


def replay(podsim, entry, options="--system torus:1", header="is_scheduled=true", **parts):
    return podsim.one("replay --no-db", podsim.write("m.hlo", hlo(entry, header, **parts)), options)


def parameters(**shapes):
    return "".join(f"{name} = {shape} parameter({i})\n" for i, (name, shape) in enumerate(shapes.items()))


@pytest.mark.parametrize("name, system, low_s, high_s", [
    ("fmha", "h100:1", 1.1e12 / 989e12, 0.004),
    ("offload", "tpu-v5p:1", 2**30 / 16e9, 0.1),
    ("ragged-dw", "tpu-v5p:1", 34e9 / 459e12, 0.001),
    ("highest", "tpu-v5p:1", 6 * 1.1e12 / 459e12, 0.018),
    ("v7x-8-devices", "tpu7x-8", 1.1e12 / (2307e12 / 2), 0.0013)])
def test_real_chips(podsim, name, system, low_s, high_s):
    result = podsim.one("replay --no-db --system", system, ROOT / f"tests/cases/{name}.hlo")
    assert low_s < result["time_s"] < high_s and result["unpriced"] == {}


FULL = 4 * 2 * 32 * 4096**2 * 128  # two sequences, 32 heads, both matmuls
WINDOW = FULL * 512 * (4096 - 256) / 4096**2


@pytest.mark.parametrize("dims, batch", [("2,4096,{},128", [0, 2]), ("2,{},4096,128", [0, 1])])
@pytest.mark.parametrize("target, config, flops", [
    ("Softmax", {"mask_type": "NO_MASK"}, FULL),
    ("ScaleBiasSoftmaxDropout", {"mask_type": "PADDING_CAUSAL"}, FULL / 2),
    ("Softmax", {"mask_type": "CAUSAL", "sliding_window_length": 512}, WINDOW),
    ("SoftmaxBackward", {"is_causal_mask": True}, FULL),
    ("Softmax", {"is_paged_attention": True}, 0)])
def test_cudnn_attention(podsim, dims, batch, target, config, flops):
    config = {"bmm1_dot_dimension_numbers": {"lhs_contracting_dimensions": ["3"],
                                             "rhs_batch_dimensions": list(map(str, batch))}, **config}
    query = f"bf16[{dims.format(32)}]"
    result = replay(podsim, parameters(q=query, k=f"bf16[{dims.format(8)}]") + f"""
        o = ({query}, u8[0]) custom-call(q, k, k), custom_call_target="__cudnn$fmha{target}",
            backend_config={json.dumps(config)}""")
    assert result.get("flops", 0) == flops and result["unpriced_operations"] == (not flops)
    if flops:  # a backward kernel does five matmuls, of which four count
        assert result["time_s"] == approx(flops / 100e12 * (1.25 if "Back" in target else 1))


@pytest.mark.parametrize("way, mask, left, flops", [
    ("forward", 0, -1, FULL), ("forward", 3, 511, WINDOW), ("backward", 4, -1, FULL), ("forward", 9, -1, 0)])
def test_transformer_engine_attention(podsim, way, mask, left, flops):
    sizes = dict(attn_heads=32, bias_heads=0, input_batch=2, kv_max_seqlen=4096, mask_type=mask,
                 num_gqa_groups=8, q_max_seqlen=4096, qk_head_dim=128, v_head_dim=128,
                 window_size_left=left, window_size_right=min(left, 0))
    config = ", ".join(f"{key} = {value} : i64" for key, value in sizes.items())
    result = replay(podsim, parameters(q="bf16[2,4096,32,128]", kv="bf16[2,4096,2,8,128]") + f"""
        o = bf16[2,4096,32,128] custom-call(q, kv), custom_call_target="te_fused_attn_{way}_ffi",
            backend_config={{{config}}}""")
    assert result.get("flops", 0) == flops and result["unpriced_operations"] == (not flops)


@pytest.mark.parametrize("phase, more, blocks, time_s", [
    ("fwd", "", 8, FULL / 100e12), ("fwd", ", p", 8, FULL / 2 / 100e12), ("fwd", ", p", 2, None),
    ("dq", ", p, p, p", 8, 1.5 * FULL / 2 / 100e12), ("dkv", ", p", 8, 2 * FULL / 2 / 100e12)])
def test_splash_attention(podsim, phase, more, blocks, time_s):
    sizes = {f"block_{axis}{end}": 512 for axis in ("q", "kv") for end in ("", "_dq", "_dkv")}
    result = replay(podsim, parameters(t=f"s8[1,8,{blocks}]", q="bf16[2,32,4096,128]",
                                       k="bf16[2,8,4096,128]", p="s32[4096,128]") + f"""
        %splash_mha_{phase}.1 = bf16[2,32,4096,128] custom-call(t, t, q, k, k{more}),
            custom_call_target="tpu_custom_call",
            frontend_attributes={{kernel_metadata={{"xprof_metadata":{json.dumps(json.dumps(sizes))}}}}}""")
    assert result["unpriced_operations"] == (not time_s)
    assert not time_s or result["time_s"] == approx(time_s)


HBM, HOST, STACK = "s8[1,1000000000]{1,0}", "s8[1,1000000000]{1,0:S(5)}", "s8[9,1000000000]{1,0:S(5)}"
BUFFERS = parameters(x=HBM, h=HOST, stack=STACK, i="s32[]")
UPDATE = f"ROOT u = {STACK} dynamic-update-slice(stack, x, i, i)"
PLACE = (f'{HBM} custom-call(%s), custom_call_target="annotate_device_placement", '
         'frontend_attributes={_xla_buffer_placement="%s"}')


def started(shape, opcode, operands, rest=""):
    return f"s = {shape} {opcode}-start({operands}){rest}\n d = {HBM} {opcode}-done(s)"


@pytest.mark.parametrize("entry", [
    f"c = {HOST} copy(x)", f"c = {HBM} copy(h)", UPDATE, f"c = {HBM} dynamic-slice(stack, i, i)",
    f"f = {STACK} fusion(x, h, stack, i), calls=update",
    started(f"({HBM}, {HOST}, u32[])", "copy", "h"),
    started(f"(({STACK}, s32[], s32[]), {HBM}, u32[])", "dynamic-slice", "stack, i, i"),
    started(f"(({STACK}, {HBM}, s32[], s32[]), {STACK}, u32[])", "dynamic-update-slice", "stack, x, i, i"),
    started(f"(({HBM}, {HOST}, {STACK}, s32[]), {STACK})", "async", "x, h, stack, i", ", calls=update"),
    started(f"(({HBM}, {HOST}, {STACK}, s32[]), {STACK})", "fusion", "x, h, stack, i", ", calls=update"),
    f'c = {HBM} custom-call(x), custom_call_target="MoveToHost"',
    f'c = {HBM} custom-call(x), custom_call_target="MoveToDevice"',
    "c = " + PLACE % ("x", "pinned_host"), "c = " + PLACE % ("x", "device"),
    f"t = token[] after-all()\n c = ({HBM}, u32[], token[]) send(x, t), is_host_transfer=true",
    f"a = ({HOST}, {HBM}, u32[]) copy-start(x)\n" + started(f"({HBM}, {HOST}, u32[])", "copy", "h")])
def test_a_gigabyte_crosses_pcie_however_it_is_spelled(podsim, entry):
    result = replay(podsim, BUFFERS + entry, computations=f"update {{ {BUFFERS} {UPDATE} }}")
    assert result["time_s"] == approx(0.01, rel=0.001)


def test_a_result_that_stays_on_the_device_does_not_cross(podsim):
    result = replay(podsim, BUFFERS + f"n = {HBM} negate(x)\n c = " + PLACE % ("n", "device"))
    assert result["time_s"] == approx(0.002)


DOT = "dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}"


@pytest.mark.parametrize("dtype, rest", [
    ("f32", ', frontend_attributes={_xla_compute_type="host"}'), ("f64", ""), ("c64", ""),
    ("f32", ", algorithm=dot_f64_f64_f64")])
def test_what_has_no_rate_is_listed(podsim, dtype, rest):
    square = f"{dtype}[64,64]"
    result = replay(podsim, parameters(a=square, b=square) + f"o = {square} {DOT}{rest}")
    assert result["unpriced_operations"] == 1 and "flops" not in result


@pytest.mark.parametrize("left, right, out, dims, hbm_bytes", [
    ("[512,1000]", "[64,1000,2000]", "[512,2000]", "lhs_contracting_dims={1}, lhs_ragged_dims={0}",
     2 * (512e3 + 128e6 + 1024e3)),
    ("[512,1000]", "[512,2000]", "[64,1000,2000]", "lhs_contracting_dims={0}, lhs_ragged_dims={0}",
     2 * (512e3 + 1024e3 + 128e6)),
    ("[64,8,1000]", "[64,1000,2000]", "[64,8,2000]",
     "lhs_batch_dims={0}, lhs_contracting_dims={2}, lhs_ragged_dims={0}", 2 * (512e3 + 128e6 + 1024e3))])
def test_each_mode_of_ragged_dot(podsim, left, right, out, dims, hbm_bytes):
    result = replay(podsim, parameters(a=f"bf16{left}", b=f"bf16{right}", g="s32[64]")
                    + f"o = bf16{out} ragged-dot(a, b, g), {dims}")
    assert result["flops"] == 2 * 512 * 1000 * 2000 and result["time_s"] == approx(hbm_bytes / 1e12)


CUBLAS = ('custom-call(a, b), custom_call_target="__cublas$gemm", backend_config={"dot_dimension_numbers":'
          '{"lhs_contracting_dimensions":["1"]},"precision_config":{"operand_precision":%s,"algorithm":"%s"}}')


@pytest.mark.parametrize("dtype, dot, tpu_passes, gpu_s", [
    ("f32", DOT, 1, 1 / 50), ("bf16", DOT + ", operand_precision={highest,highest}", 1, 1 / 100),
    ("f32", DOT + ", operand_precision={high,high}", 3, 1 / 50),
    ("f32", DOT + ", operand_precision={default,highest}", 3, 1 / 10),
    ("f32", CUBLAS % ('["HIGHEST","HIGHEST"]', "ALG_UNSET"), 6, 1 / 10),
    ("f32", CUBLAS % ('["DEFAULT","DEFAULT"]', "ALG_DOT_BF16_BF16_F32_X9"), 9, 9 / 100),
    ("f32", DOT + ", algorithm=dot_bf16_bf16_f32", 1, 1 / 100),
    ("f32", DOT + ", algorithm=dot_f32_f32_f32", 6, 1 / 10)])
def test_precision(podsim, dtype, dot, tpu_passes, gpu_s):
    """Of 10^12 FLOPs."""
    entry = parameters(a=f"{dtype}[10000,5000]", b=f"{dtype}[5000,10000]") + f"o = {dtype}[10000,10000] {dot}"
    tpu = podsim.write("tpu.yaml", "version: 1\nname: t\nfabric: torus\nchip: {flops: {bf16: 100TFLOP/s}}")
    assert replay(podsim, entry, f"--system {tpu}:1")["time_s"] == approx(tpu_passes / 100)
    gpu = "--system torus:1 --set chip.flops.tf32=50TFLOP/s --set chip.flops.fp32=10TFLOP/s"
    assert replay(podsim, entry, gpu)["time_s"] == approx(gpu_s)


@pytest.mark.parametrize("generation, chips", [
    ("v2", 4), ("v3", 4), ("v4", 8), ("v5e", 8), ("v5p", 8), ("v6e", 8), ("v7x", 4)])
def test_eight_devices_fill_so_many_chips(podsim, generation, chips):
    case = ROOT / "tests/cases/v7x-8-devices.hlo"
    result = podsim.one("replay --no-db", case, f"--system tpu-{generation}:{chips}")
    assert result["ranks"] == 8 and result["idle_s"] == 0
    assert chips == 4 or "8 ranks" in podsim.error("replay", case, f"--system tpu-{generation}:4")


@pytest.mark.parametrize("transfer, link_bytes, time_s", [
    ("all-reduce(x), replica_groups={}", 6e8, ring_all_reduce_s(4, 1e8)),
    ("all-reduce(x), replica_groups={{0,2,4,6},{1,3,5,7}}", 12e8, ring_all_reduce_s(4, 2e8)),
    ("all-gather(x), replica_groups={}", 24e8, ring_all_reduce_s(4, 8e8) / 2),
    ("all-reduce(x), replica_groups=[4,2]<=[8]", 0, 2e8 / 0.5e12),
    ("collective-permute(x), source_target_pairs={{0,1},{1,2},{2,3},{3,4}}", 2e8, 1e-3),
    ("collective-permute(x), source_target_pairs={{0,2},{1,3}}", 2e8, 2e-3),
    ("collective-permute(x), source_target_pairs={{2,0},{3,4}}", 2e8, 1e-3)])
def test_two_devices_share_their_chips_links(podsim, transfer, link_bytes, time_s):
    result = replay(podsim, parameters(x="s8[100000000]") + f"o = s8[100000000] {transfer}",
                    "--system torus:4 --set slice.devices_per_chip=2 --algorithm ring",
                    "is_scheduled=true, num_partitions=8")
    assert result["link_bytes"] == link_bytes and result["time_s"] == approx(time_s, rel=0.01)
