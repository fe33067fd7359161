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
     "--model llama3-8b --stack nemo --tp 2 --pp 2 --vpp 2 --dp 4 --batch 32 --micro-batch 1 "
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
    ("vllm serve Qwen/Qwen3-30B-A3B --tensor-parallel 4 --enable-expert", 4, 4, 2),
    ("docker run --rm vllm/vllm-openai:v0.11.0 Qwen/Qwen3-30B-A3B -tp 2 -dp 4 -ep", 2, 8, 1),
    ("pip install vllm\nvllm serve Qwen/Qwen3-30B-A3B", 1, 1, 8),
    ("trtllm-serve serve Qwen/Qwen3-30B-A3B --tp_size 4", 4, 1, 2),
    ("sbatch <<END\nsrun --mem=0G python -m sglang.launch_server --model Qwen/Qwen3-30B-A3B --tp 4\nEND", 4, 1, 2),
    ("services:\n  a:\n    image: vllm/vllm-openai\n    command: --model Qwen/Qwen3-30B-A3B -tp 4", 4, 1, 2),
    ("spec:\n  containers:\n  - {image: busybox}\n  - image: x\n    command: [sh, -c]\n    args:\n"
     "    - vllm serve Qwen/Qwen3-30B-A3B --tensor-parallel-size 8", 8, 1, 1),
])
def test_command_lines_as_people_paste_them(podsim, text, tp, ep, replicas):
    layout = podsim.one("infer", SERVE, "--config", podsim.write("serve.txt", text))["layout"]
    assert layout == {"tp": tp, "pp": 1, "ep": ep, "replicas": replicas}


@pytest.mark.parametrize("script, tp, warns", [
    ('S=a\nif [ "$S" = a ]; then T=2\nelif [[ $S != b ]]; then T=4\nelse T=8\nfi', 2, False),
    ('S=3\nif [ $S -gt 5 ]; then T=2; if x; then T=1; fi; else T=4; fi', 4, False),
    ('S=${1:-70B}\ncase $S in\n  8B) T=1;;\n  13B|7*)\n T=4\n ;;\n  *) T=8;;\nesac', 4, False),
    ('T=2\nif [ "$BIG" = 1 ]; then T=8; fi', 8, True),
    ('T=2\nif [ -n "$BIG" ]; then T=8; fi', 2, False),
    ('T=2; S=a\n[[ $S == b ]] && T=8\n[ -z "$T" ] && T=1', 2, False),
    ('S=a\n[ $S = b ] && T=8 || T=4', 4, False),
    ('T=1; S=a\n[ $S = a ] || {\n T=8\n}\n[ $S = a ] && [ ! $S = b ] && { T=$((T * 4)); }', 4, False),
    ('S=a; T=1\nif [[ $S == a ]] || [[ -f x ]]; then T=2; fi\nif [[ $S == b && -f x ]]; then T=8; fi', 2, False),
    ('BIG=false\nif $BIG; then T=8; else T=2; fi', 2, False),
    ('T=4\nwhile [ $# -gt 0 ]; do case $1 in --tp) T=$2; shift;; esac; shift; done', 4, False),
    ('W=1; T=${W:+4}${UNSET:+8}', 4, False),
    ("T=2\ncat <<-'END' >&2\n  Don't say --tp 1 --dp 1\n  T=8\n\tEND", 2, False),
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


@pytest.mark.parametrize("line, kv_dtype", [
    ("vllm serve RedHatAI/Meta-Llama-3.1-8B-Instruct-FP8", "bf16"),
    ("python -m sglang.launch_server --model-path llama3-8b --quantization fp8", "bf16"),
    ("vllm serve llama3-8b --quantization fp8 --kv-cache-dtype fp8_e5m2", "fp8"),
    ("vllm serve nvidia/Llama-3.1-8B-Instruct-FP8", "fp8"),
])
def test_quantized_weights_leave_the_cache_as_the_engine_does(podsim, line, kv_dtype):
    run = podsim.one("infer", SERVE, "--config", podsim.write("s.sh", line))
    assert (run["dtype"], run["kv_dtype"]) == ("fp8", kv_dtype)


SMALL = ("pretrain_gpt.py --num-layers 12 --hidden-size 512 --num-attention-heads 8 --ffn-hidden-size 1024 "
         "--swiglu --vocab-size 1024 --seq-length 512 --micro-batch-size 1 --global-batch-size 16 ")
SMALL_FLAGS = "--seq-len 512 --micro-batch 1 --batch 16 --recompute none --no-sequence-parallel"
UNSHARDED = "--stack nemo --dp 8 --no-shard-optimizer"


@pytest.mark.parametrize("arguments, keys, flags", [
    ("--use-flash-attn", "", UNSHARDED),
    ("--use-legacy-models --fp16", "", "--stack megatron --dp 8 --attention naive --dtype fp16"),
    ("--deepspeed --zero-stage=3 --use-flash-attn-v2 --num-key-value-heads 2 --num-experts 1", "kv_heads: 2",
     "--stack megatron --fsdp 8"),
    ("--deepspeed --zero-stage 1 --num-experts 8 --moe-expert-parallel-size 4",
     "experts: 8, experts_per_token: 1, experts_every: 2",
     "--stack megatron --dp 8 --ep 4 --shard-optimizer --attention naive"),
    ("--num-experts 4 --moe-layer-freq '([0]*1+[1]*1)*6'", "experts: 4, experts_per_token: 2, experts_every: 2",
     UNSHARDED),
    ("--num-experts 4 --moe-layer-freq '[0]*2 + [1]*10'", "experts: 4, experts_per_token: 2, dense_layers: 2",
     UNSHARDED),
    ("--window-size 64,0 --window-attn-skip-freq 3", "sliding_window: 64, full_attention_every: 3", UNSHARDED),
    ("--pipeline-model-parallel-size 2 --pipeline-model-parallel-layout 'Et*2|(tt|)*4,ttL'", "",
     "--stack nemo --pp 2 --vpp 3 --dp 4 --no-shard-optimizer"),
])
def test_megatron_of_today_and_of_old(podsim, arguments, keys, flags):
    shape = podsim.write("m.yaml", "{layers: 12, hidden: 512, heads: 8, ffn: 1024, vocab: 1024, "
                                   f"tied_embeddings: true, {keys}}}")
    read = podsim.one("train --system h100:8 --no-db --config", podsim.write("s.sh", SMALL + arguments))
    assert read["digest"] == podsim.one("train --system h100:8 --no-db --model", shape, SMALL_FLAGS, flags)["digest"]


@pytest.mark.parametrize("tokenizer, model, warns", [
    ("", "llama3-8b", True),
    ("--tokenizer-type HuggingFaceTokenizer --tokenizer-model mistralai/Mistral-7B-v0.3", "mistral-7b", False),
    ("--tokenizer-type Llama2Tokenizer", "mistral-7b", False),
])
def test_the_tokenizer_tells_twins_apart(podsim, tokenizer, model, warns):
    script = (EXAMPLES / "megatron.sh").read_text().replace("--vocab-size 128256", tokenizer)
    run = podsim.one("train --system h100:16 --no-db --config", podsim.write("s.sh", script))
    assert (run["model"], any("vocabulary" in warning for warning in run["warnings"])) == (model, warns)


def test_maxtext_within_a_command_of_xpk(podsim):
    script = podsim.write("s.sh", '''ARGS="\\
model_name=gpt2 \\
per_device_batch_size=2 max_target_length=128"
xpk workload create --cluster=$C --command="set -e && python3 -m MaxText.train base.yml ${ARGS}"''')
    run = podsim.one("train --system v5e-4 --no-db --config", script)
    assert (run["model"], run["batch"], run["seq_len"]) == ("gpt2", 8, 128)


def test_maxtext_sizes_with_latent_attention_and_shared_experts(podsim):
    sizes = podsim.write("a.yml", """{base_emb_dim: 512, base_num_query_heads: 8, base_num_kv_heads: 8,
      base_mlp_dim: 1024, base_moe_mlp_dim: 128, base_num_decoder_layers: 4, first_num_dense_layers: 1,
      num_experts: 8, num_experts_per_tok: 2, shared_experts: 2, decoder_block: deepseek, attention_type: mla}""")
    shape = podsim.write("m.yaml", """{hidden: 512, heads: 8, ffn: 1024, expert_ffn: 128, layers: 4, vocab: 32000,
      dense_layers: 1, experts: 8, experts_per_token: 2, shared_experts: 2, kv_rank: 512, rope_dim: 64,
      head_dim: 192, value_dim: 128}""")
    job = "train --system v5e-4 --no-db --config"
    assert podsim.one(job, sizes)["digest"] == podsim.one(job, sizes, "--model", shape)["digest"]


@pytest.mark.parametrize("text, words", [
    ("MODULE=llama3 CONFIG=llama3_8b ./run_train.sh --training.seq_len 128", "a recipe in Python"),
    ("x --micro-batch-size 1 --seq-length 128", "lacks --overlap-grad-reduce"),
    ("x --micro-batch-size 1 $([ $A = 1 ] && echo \"--fp8-format hybrid\")", "are left out"),
])
def test_what_cannot_be_read_is_named(podsim, text, words):
    run = podsim.one("train --model gpt2 --system h100:2 --no-db --config", podsim.write("s.sh", text))
    assert any(words in warning for warning in run["warnings"])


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
    ("a.yml", "base_emb_dim: 512\ndecoder_block: gemma2", "a.yml:2: decoder_block: such layers"),
    ("a.sh", SMALL + "--hybrid-layer-pattern M*M*", "such layers"),
    ("a.sh", SMALL + "--num-experts 4 --moe-layer-freq '[0]+[1]*3'", "each of the 12 layers"),
    ("a.sh", "train.py --model_name gpt2 --per_device_train_batch_size 2", "Hugging Face's Trainer"),
    ("a.yml", "base_model: gpt2\nmicro_batch_size: 2", "a.yml:1: base_model: this is of Axolotl"),
    ("a.json", '{"train_batch_size": 8, "zero_optimization": {"stage": 3}}', "--fsdp for FSDP or ZeRO stage 3"),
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
    assert any("add --stack nemo --pp 2 --tp 2" in warning for warning in rows[0]["warnings"])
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
