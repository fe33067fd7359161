"""Usage: seeds.py TARGET FOLDER. Writes the inputs from which a fuzz target starts."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "e2e"))

import network_files  # noqa: E402
import trace_files as files  # noqa: E402

SMALL_TREE = network_files.rail_fat_tree(3, rails=2, down=2, uplinks=1)
NEXT_FILE = b"\n~~~~\n"  # parts the files of several ranks, as in support.h


def read(pattern):
    return [path.read_bytes()[:4096] for path in sorted(ROOT.glob(pattern))]


def chakra():
    groups = """['[{"pg_name": "1", "ranks": [0, 1], "group_size": 2}]']"""
    shared = [files.node(9, 1, name="## process_group:init ##", inputs=groups),
              files.node(1, files.COMPUTE, us=5, stream=7, is_cpu_op=False),
              files.node(2, files.COMPUTE, control=[1], num_ops=10**9, tensor_size=10**6),
              files.collective(3, files.ALL_GATHER, 4096, after=[2], pg_name="1"),
              files.collective(4, files.ALL_TO_ALL, 4096, involved_dim=[True, False])]
    send = files.node(5, files.SEND, comm_dst=1, comm_size=64, comm_tag=3)
    receive = files.node(5, files.RECEIVE, comm_src=0, comm_size=64, comm_tag=3)
    stage = files.field(2, files.attribute("schema", "symbolic_tensor_network"))
    pair = files.chakra(shared[:4] + [send]) + NEXT_FILE + files.chakra(shared[:4] + [receive])
    return [files.chakra(shared, stage), files.chakra(shared, None), pair,
            pair + NEXT_FILE + b'{"1": [0, 1], "2": [1]}']


def kineto():
    old = (files.Profile().kernel("ncclKernel_AllReduce_RING_LL", 5, 9, 20)
           .span("user_annotation", "nccl:all_reduce", 4, 3,
                 **{"Input Dims": [[8, 8]], "Input type": ["float"]})
           .call("cudaMemcpyAsync", 40, 9)
           .span("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 42, 5, correlation=2, stream=7)
           .span("cuda_sync", "Stream Wait Event", 50, 1, stream=7, wait_on_stream=20,
                 correlation=2, wait_on_cuda_event_record_corr_id=1))
    old.header["distributedInfo"]["pg_config"] = [{"pg_name": "0", "pg_size": 2, "ranks": [0, 2]}]
    pair = [files.training_step(rank, world_size=2).nccl(op, 8, 7100, 7200, 5, stream=21).text()
            for rank, op in enumerate(["send", "recv"])]
    return [old.text().encode(), files.training_step().text().encode(),
            NEXT_FILE.join(text.encode() for text in pair)]


def hlo():
    return read("examples/traces/*.hlo") + [files.hlo("""
      x = f32[2,8,8,4]{3,2,1,0:T(8,128)S(1)} parameter(0)
      k = f32[3,3,4,4] constant({...})
      c = f32[2,4,4,4] convolution(x, k), dim_labels=b01f_01io->b01f, feature_group_count=1,
          window={size=3x3 stride=2x2 pad=0_1x0_1 lhs_dilate=1x2 rhs_dilate=1x1}
      f = f32[2] fusion(c), kind=kLoop, calls=%part
      s = (f32[2], f32[2]) async-start(f), calls=%part
      d = f32[2] async-done(s)
      b = f32[2] conditional(d, d, d), branch_computations={%part, %part}
      p = f32[2] collective-permute(b), source_target_pairs={{0,1},{1,0}}, channel_id=1
      g = (f32[2,2], s8[9]) custom-call(x, k), custom_call_target="__cublas$gemm",
          backend_config={"lhs_contracting_dimensions":["1"],"known_trip_count":{"n":"2"}}
      ROOT a = f32[2] all-to-all(p), /*index=5*/
          replica_groups=mesh['a'=2,'b'=4], device_ids=([2,4]T(1,0)) {'b':(1)2}""",
        "num_partitions=8, replica_count=1", """%part (p: f32[2]) -> f32[2] {
      p = f32[2] parameter(0)
      u = f32[2] dynamic-update-slice(p, p)
      ROOT r = f32[2] all-reduce(u), replica_groups={{0,1,2},{3,4,5,6,7}}
    }""").encode()]


SEEDS = {
    "chakra": chakra,
    "kineto": kineto,
    "hlo": hlo,
    "detect": lambda: chakra() + kineto() + read("examples/traces/*"),
    "stack": lambda: read("workloads/training/stacks/*.yaml"),
    "command_line": lambda: [line.replace(b" ", b"\n") for line in (
        b"compare collective all-reduce --size=1KiB..1MiB --systems a,b --set a:b=1 --no-verify",
        b"plan --model gpt2 --start 2027-01-04T10:00+01:00 --deadline 15-March -- 2027-03")],
    "http": lambda: [b"/api/runs/12/explain\nlocalhost:80\nhttp://localhost:80\nsecret"],
    "native": lambda: read("examples/traces/*.yaml"),
    "model": lambda: read("workloads/models/presets/*.yaml") + read("tests/cases/quant-*.json")
    + read("tests/cases/hybrid-*.json") + read("tests/cases/moe-*.json") + [
        b'{"model_type": "qwen2_moe", "num_hidden_layers": 2, "hidden_size": 8, "vocab_size": 9,'
        b'"num_attention_heads": 2, "intermediate_size": 4, "num_experts": 2, "sliding_window": 3,'
        b'"num_experts_per_tok": 1, "mlp_only_layers": [0], "layer_types": ["attention", "attention"]}'],
    "requests": lambda: read("examples/requests.csv") + [
        b"TIMESTAMP;ContextTokens;GeneratedTokens\n16.11.2023 18:15:46,68;374;44\n",
        b'{"timestamp": 5, "input_length": 7, "output_length": 2}\n'],
    "topo": lambda: read("examples/topo.txt") + [b"GPU0 GPU1\nGPU0 X NV18\nGPU1 NV18 X"],
    "import": lambda: read("examples/topology.conf") + [text.encode() for text in (
        "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=r[1-2]n[03,5]\nBlockSizes=2", network_files.torus([2, 3]),
        "topology: [Switch, Ring, FullyConnected]\nnpus_count: [2, 3, 4]\nbandwidth: [1, 2, 3]\nlatency: [1, 1, 1]",
        network_files.simai(SMALL_TREE, 2), network_files.ibnetdiscover(SMALL_TREE, 2),
        network_files.ibnetdiscover(SMALL_TREE, 2, short=True))],
    "config": lambda: read("examples/configs/*"),
    "graph": lambda: read("examples/graph.yaml") + read("tests/cases/graph-*.yaml"),
    "msccl": lambda: read("examples/ring.xml"),
    "nccl_log": lambda: read("examples/nccl-tests.log"),
    "document": lambda: read("hardware/presets/*.yaml") + [b'a: &x [1, {"b": 2}]\nc: {<<: *x}'],
    "system": lambda: read("hardware/presets/*.yaml"),
    "machine": lambda: [
        b"tpu-v4:4x4x8:twisted\nlink.latency=1us\nchip0-chip1=down\ntp=x:2+y,dp=z",
        b"v5e-16\nchip.flops.bf16=1 TFLOP/s\nrandom-links=2\ndp,tp",
        b"h100:16\nnode.chips=4\nnic0-leaf0=50%\ntp=gpu", b"mesh:3x2\nnic.count=1\nchip1=80%\ntp"],
    "scenario": lambda: read("examples/*.yaml"),
    "measurements": lambda: read("measurements/*.csv"),
    "jobs": lambda: read("examples/jobs.csv") + [
        b"JobID|JobName|Submit|Elapsed|AllocTRES\n7|a|b|2025-09-12T14:00:00|1-01:30:00|gres/gpu:a=4\n",
        b"num_gpu,creation_time,scheduled_time,deletion_time\n2,5,7,9.5\n"],
    "table": lambda: read("measurements/*.csv") + [b"name;size\n5.3.2024 14:07;1.234,5 MiB\n"],
}

if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS.get(sys.argv[1], list)()):
        (folder / f"seed-{number}").write_bytes(seed)
