"""--config: a job in its own stack's words is the job that the flags give, there and back."""

import pytest

from harness import ROOT

EXAMPLES = ROOT / "examples/configs"
SERVE = "--system h100:8 --concurrency 8 --count 16 --input-len 64 --output-len 8"
MOE = "--model qwen3-30b-a3b"


@pytest.mark.parametrize("name, command, flags", [
    ("maxtext.yml", "train --system tpu-v5p:2x2x2",
     "--model llama3-8b --stack maxtext --slices 2 --dp 2 --fsdp 4 --tp 2 --batch 32 "
     "--micro-batch 4 --seq-len 4096 --recompute selective"),
    ("megatron.sh", "train --system h100:16",
     "--model llama3-8b --stack megatron --tp 2 --pp 2 --vpp 2 --dp 4 --batch 32 --micro-batch 1 "
     "--seq-len 4096 --recompute none --sequence-parallel --shard-optimizer"),
    ("torchtitan.toml", "train --system h100:16",
     "--model llama3-8b --stack torchtitan --dp 2 --fsdp 8 --batch 32 --micro-batch 2 "
     "--seq-len 4096 --recompute selective"),
    ("vllm.txt", f"infer {SERVE}",
     "--model llama3-8b --stack vllm --tp 2 --max-batch 64 --kv-dtype fp8 --memory-fraction 85%"),
])
def test_a_file_is_its_flags(podsim, name, command, flags):
    read, typed = podsim.one(command, "--config", EXAMPLES / name), podsim.one(command, flags)
    assert {**read, "engine": 0, "run_id": 0} == {**typed, "engine": 0, "run_id": 0}


def test_flags_override_and_the_free_axis_makes_up(podsim):
    run = podsim.one("train --system tpu-v5p:2x2x2 --tp 4 --seq-len 1024 --config", EXAMPLES / "maxtext.yml")
    assert (run["layout"]["tp"], run["layout"]["fsdp"], run["seq_len"], run["batch"]) == (4, 2, 1024, 32)


@pytest.mark.parametrize("text, tp, ep, replicas", [
    ("python3 -m vllm.entrypoints.openai.api_server --model Qwen/Qwen3-30B-A3B -tp 2 -dp 4 \\ \n"
     "  --enable-expert-parallel", 2, 8, 1),
    ("$ docker run --gpus all -p 80:80 -e A=b vllm/vllm-openai:latest\n"
     "  \u2013model \u201cQwen/Qwen3-30B-A3B\u201d\n  --tensor_parallel_size=4", 4, 1, 2),
    ("export N=8 # don't\necho --tp 1 --dp-size 1\nsrun bash -c \"python -m sglang.launch_server "
     "--model-path /m/Qwen3-30B-A3B/ --tp $N --dp 4 --enable-dp-attention --ep-size $N\"", 2, 8, 1),
    ("model: Qwen/Qwen3-30B-A3B-Instruct-2507\ntensor-parallel-size: 4\nenable-expert-parallel: true", 4, 4, 2),
])
def test_command_lines_as_people_paste_them(podsim, text, tp, ep, replicas):
    layout = podsim.one("infer", SERVE, "--config", podsim.write("serve.txt", text))["layout"]
    assert layout == {"tp": tp, "pp": 1, "ep": ep, "replicas": replicas}


@pytest.mark.parametrize("script, tp, warns", [
    ('S=a\nif [ "$S" = a ]; then T=2\nelif [[ $S != b ]]; then T=4\nelse T=8\nfi', 2, False),
    ('S=3\nif [ $S -gt 5 ]; then T=2; if x; then T=1; fi; else T=4; fi', 4, False),
    ('S=${1:-70B}\ncase $S in\n  8B) T=1;;\n  13B|7*)\n T=4\n ;;\n  *) T=8;;\nesac', 4, False),
    ('T=2\nif [ -n "$BIG" ]; then T=8; fi', 8, True),
])
def test_branches(podsim, script, tp, warns):
    run = podsim.one("infer", SERVE, "--config", podsim.write("s.sh", script + "\nvllm serve llama3-8b -tp $T"))
    assert (run["layout"]["tp"], any("branch" in warning for warning in run["warnings"])) == (tp, warns)


def test_only_what_matters_is_named(podsim):
    podsim.write("engine.yaml", "port: 1\ncpu-offload-gb: 0\nenforce-eager: true\ntensor-parallel-size: 4")
    run = podsim.one("infer", SERVE, "--config", podsim.write(
        "s.sh", "vllm serve Llama-3.1-8B --config engine.yaml -tp 2 --api-key x --speculative-config "
                "'{\"method\": \"ngram\", \"num_speculative_tokens\": 3}'"))
    speculation, eager = run["warnings"]
    assert "engine.yaml:3: enforce_eager" in eager and "--accepted-tokens" in speculation
    assert run["layout"]["tp"] == 2


def test_a_model_that_is_no_preset_outlives_its_file(podsim):
    path = podsim.write("nemo.yaml", """
trainer: {devices: 8}
model:
  micro_batch_size: 1
  global_batch_size: 8
  tensor_model_parallel_size: 2
  virtual_pipeline_model_parallel_size: null
  encoder_seq_length: 512
  num_layers: 4
  hidden_size: 1024
  num_attention_heads: 8
  override_vocab_size: 1000
  data: {seq_length: "${model.encoder_seq_length}", micro_batch_size: 7}
  optim: {name: distributed_fused_adam}
""")
    shape = podsim.write("m.yaml", "{layers: 4, hidden: 1024, heads: 8, ffn: 4096, vocab: 1000, "
                                   "gated_mlp: false, tied_embeddings: true}")
    read = podsim.one("train --system h100:8 --config", path)
    typed = podsim.one("train --system h100:8 --stack nemo --tp 2 --batch 8 --micro-batch 1 --seq-len 512 "
                       "--no-sequence-parallel --recompute none --model", shape)
    assert read["digest"] == typed["digest"]
    podsim.write("nemo.yaml", "gone")
    assert podsim.one("explain 1")["warnings"] == []


@pytest.mark.parametrize("name, text, words", [
    ("a.sh", "x --tensor-model-parallel-size $TP --seq-length 8", "a.sh:1: --tensor-model-parallel-size: the file does not set '$TP'"),
    ("a.sh", "x --tensor-model-parallel-size $(touch ran)", "does not set"),
    ("a.sh", "x --micro-batch-size 1\n'", "a.sh:2: a quote is never closed"),
    ("a.sh", "x --tensor-model-parallel-size 3", "a multiple of 3 chips"),
    ("a.sh", "x --tensor-model-parallel-size 2", "names no model"),
    ("a.sh", "vllm serve x", "goes with `infer`"),
    ("a.yml", "model_name: deepseek3-16b", "no preset for 'deepseek3-16b'"),
    ("a.yml", "base_config: a.yml", "circle"),
    ("a.yml", "base_config: mine.yml", "builds on mine.yml"),
    ("a.yml", "ici_data_parallelism: -1\nici_fsdp_parallelism: -1", "only one ici axis"),
    ("a.toml", "[training]\n\nseq_len = \"long\"", "a.toml:3: training.seq_len"),
    ("a.yml", "remat_policy: MINIMAL", "no policy"),
    ("a.yml", "colour: red", "no setting of"),
])
def test_refusals(podsim, tmp_path, name, text, words):
    assert words in podsim.error("train --system h100:8 --config", podsim.write(name, text))
    assert not (tmp_path / "ran").exists()


def test_a_sweep_sees_a_change_in_the_base_file(podsim):
    podsim.write("job.yml", "base_config: mine.yml\nmodel_name: gpt2\nmax_target_length: 128")
    sweep = podsim.write("s.yaml", "command: train\nconfig: job.yml\nsystem: [v5e-4, v5e-8]")
    for each in (1, 1, 2):
        podsim.write("mine.yml", f"per_device_batch_size: {each}")
        assert [run["batch"] for run in podsim.json("sweep", sweep)] == [4 * each, 8 * each]
    assert podsim.query("SELECT count(*) FROM runs") == [(4,)]


def test_studies_take_the_job_and_choose_the_layout(podsim):
    rows = podsim.json("compare train --systems h100,tpu-v5p --chips 16 --config", EXAMPLES / "megatron.sh")
    assert [(row["model"], row["batch"], row["seq_len"]) for row in rows] == [("llama3-8b", 32, 4096)] * 2
    assert any("add --stack megatron --pp 2 --tp 2" in warning for warning in rows[0]["warnings"])
    pick = podsim.json("plan --systems h100 --max-chips 1 --config", EXAMPLES / "vllm.txt")[0]
    assert (pick["command"], pick["kv_dtype"]) == ("infer", "fp8") and pick["stack_flags"]


@pytest.mark.parametrize("job, layout", [
    *[(f"train {MOE} --system h100:16", f"--stack {stack} --batch 32 --seq-len 512 {layout}")
      for stack in ("megatron", "nemo", "torchtitan", "maxtext")
      for layout in ("--fsdp 4 --tp 2 --ep 4 --micro-batch 2 --recompute selective",
                     "--pp 2 --vpp 3 --cp 2 --micro-batch 1 --recompute full --dtype fp8")],
    (f"train {MOE} --system h100:16", "--stack megatron --tp 2 --pp 2 --ep 8 --etp 1 --recompute-layers 5"),
    ("train --model llama3-8b --system h100:8", "--stack torchtitan --fsdp 8 --recompute-layers 8"),
    ("train --model llama3-8b --system tpu-v5p:2x2x2 --slices 2", "--batch 48 --seq-len 512"),
    ("train --model llama3-8b --system tpu-v7x:2x2x2", "--tp 2 --fsdp 2 --batch 12 --seq-len 512"),
    *[(f"infer {MOE} {SERVE}", f"--stack {stack} {layout}") for stack in ("vllm", "sglang", "trtllm")
      for layout in ("--tp 2 --pp 2 --max-batch 3", "--tp 1 --ep 4 --step-tokens 48", "--tp 4 --ep 4",
                     "--tp 1 --ep 2 --prefill-chips 4 --prefill-tp 2 --prefill-ep 1")],
])
def test_the_flags_read_back_as_the_same_layout(podsim, job, layout):
    there = podsim.one(job, layout, "--no-db")
    assert "#" not in there["stack_flags"]
    back = podsim.one(job, "--no-db --config", podsim.write("flags.txt", there["stack_flags"]))
    assert {**back, "engine": 0, "warnings": 0} == {**there, "engine": 0, "warnings": 0}


def test_what_a_stack_cannot_say_is_said(podsim):
    text = podsim.run("train --model gpt2 --system h100:4 --stack megatron --pp 2 --schedule gpipe").stdout
    assert "--pipeline-model-parallel-size 2" in text and "# not in these flags: --schedule gpipe" in text
