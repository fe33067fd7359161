"""Families of models beyond Llama's, and the precisions that checkpoints ship in.

Counts of parameters are those of the model classes in transformers 5.17, or the published ones."""

import json
from pathlib import Path

import pytest
from pytest import approx

CASES = Path(__file__).parent.parent / "cases"
SMALL = dict(model_type="llama", num_hidden_layers=4, hidden_size=1024, intermediate_size=4096,
             num_attention_heads=8, vocab_size=1000, max_position_embeddings=4096)
ATTENTION, MLP, TABLE, NORMS = 4 * 1024**2, 3 * 1024 * 4096, 1000 * 1024, 9 * 1024


def config(podsim, base=SMALL, **changes):
    return podsim.write("config.json", json.dumps({**base, **changes}))


def case(name):
    return json.loads((CASES / f"{name}.json").read_text())


def served(podsim, model, options="--system h100:1"):
    return podsim.one("infer --count 4 --model", model, options)


def step_flops(podsim, model, options):
    result = podsim.one("train --system h100:1 --batch 1 --set chip.flops.bf16=1PFLOP/s --model", model, options)
    return result["mfu"] * result["time_s"] * 1e15


def test_each_family_has_the_count_of_transformers(podsim):
    for name, row in case("model-families").items():
        assert podsim.one("models", config(podsim, row["config"]))["parameters"] == row["parameters"], name


@pytest.mark.parametrize("name, figures", {
    "moe-interleaved-shared": dict(parameters=400711848960, active_parameters=17184691200),
    "moe-nested-ffn-config": dict(parameters=131596523520, kv_token_bytes=163840),
    "moe-top-k-experts": dict(parameters=25233141760), "hunyuan": dict(parameters=80393183232),
    "hybrid-pattern": dict(parameters=56324350464, kv_token_bytes=40960),
    "hybrid-interval": dict(parameters=79674391296, kv_token_bytes=24576,
                            state_bytes=36 * (32 * 128 * 128 * 4 + 8192 * 3 * 2)),
    "hybrid-type-list": dict(parameters=456089655296, kv_token_bytes=40960),
    "hybrid-layer-types": dict(parameters=26895998464, kv_token_bytes=65536),
    "sparse-attention": dict(parameters=671877929216, kv_token_bytes=61 * (576 + 128) * 2),
    "tied-by-default": dict(parameters=34980831232), "encoder-only": dict(parameters=335141888),
    "yarn-context": dict(context=131072), "encoder-decoder": dict(parameters=11003736064),
    "bloom": dict(parameters=176247271424), "text-config-defaults": dict(parameters=6738939904),
}.items())
def test_a_config_has_its_figures(podsim, name, figures):
    model = podsim.one("models", CASES / f"{name}.json")
    assert {key: model[key] for key in figures} == figures


def test_a_mamba_has_the_width_that_it_states(podsim):
    sizes = dict(model_type="falcon_mamba", num_hidden_layers=64, hidden_size=4096, vocab_size=65024,
                 intermediate_size=8192, expand=16, time_step_rank=256, tie_word_embeddings=False)
    assert podsim.one("models", config(podsim, sizes))["parameters"] == approx(7.27e9, rel=1e-3)


def test_new_presets_have_their_published_sizes(podsim):
    models = {model["model"]: model["parameters"] for model in podsim.json("models")}
    for name, count in {"llama4-scout": 107769861120, "llama4-maverick": 400711848960,
                        "qwen3-next-80b": 79674391296, "flux": 11901408320, "vit-b16": 86567656,
                        "wan2.1-14b": 14288491584, "kimi-k2": approx(1.026e12, rel=1e-3)}.items():
        assert models[name] == count, name


@pytest.mark.parametrize("family, key, value", [
    ("llama", "mamba_d_state", 16), ("llama", "cross_attention_layers", [1]),
    ("llama", "num_routed_experts", 8), ("llama", "block_configs", [{}]), ("llama", "index_topk", 64),
    ("alpaca", "multi_query_group_num", 2), ("bart", "is_encoder_decoder", True),
    ("llama", "intermediate_size", [8, 8, 8, 16]), ("llama", "layer_types", ["linear_attention"] * 4),
])
def test_a_structural_key_that_is_not_understood_is_refused(podsim, family, key, value):
    assert key in podsim.error("models", config(podsim, model_type=family, **{key: value}))


@pytest.mark.parametrize("family", ["llama", "alpaca"])
def test_harmless_keys_change_nothing(podsim, family):
    path = config(podsim, model_type=family, attention_dropout=0.1, num_beam_groups=1, ignore_index=-100,
                  cache_implementation="hybrid", add_cross_attention=False, moe_layers=None, top_k=50,
                  router_aux_loss_coef=0.01, layer_norm_eps=1e-5, pruned_heads={}, unsloth_fixed=True)
    assert podsim.one("models", path)["parameters"] == 4 * (ATTENTION + MLP) + 2 * TABLE + NORMS


def four_bit_group(**more):
    return {"config_groups": {"g": {"targets": ["Linear"], "weights": {
        "num_bits": 4, "type": "int", "group_size": 32}}}, **more}


@pytest.mark.parametrize("quantization, attention, mlp", [
    (dict(quant_method="fp8", weight_block_size=[128, 128]), 1 + 4 / 128**2, 1 + 4 / 128**2),
    (dict(quant_method="gptq", bits=3, group_size=-1), 3 / 8, 3 / 8),
    (dict(quant_method="awq", bits=4, group_size=64, modules_to_not_convert=["self_attn", "mlp.gate"]),
     2, 0.5 + 2.5 / 64),
    (dict(quant_method="bitsandbytes", load_in_4bit=True), 0.5 + 4 / 64, 0.5 + 4 / 64),
    (dict(quant_algo="NVFP4", exclude_modules=["model.layers.0*", "*self_attn*", "vision_tower*"]),
     2, (2 + 3 * 0.5625) / 4),
    (four_bit_group(ignore=["lm_head", r"re:.*layers\.\d\.mlp\.(gate|up)_proj"]), 0.5625, 4.5625 / 3),
    (dict(quant_algo="MIXED_PRECISION", quantized_layers={
        "model.layers.1.mlp": dict(quant_algo="FP8"), "model.layers.2.self_attn": dict(quant_algo="NVFP4")}),
     6.5625 / 4, 7 / 4),
])
def test_each_part_weighs_what_its_quantization_says(podsim, quantization, attention, mlp):
    result = served(podsim, config(podsim, quantization_config=quantization))
    assert result["weights_bytes"] == approx(4 * (attention * ATTENTION + mlp * MLP) + 4 * TABLE + 2 * NORMS, abs=2)


def test_the_file_of_modelopt_is_found_beside_the_config(podsim):
    podsim.write("hf_quant_config.json", '{"quantization": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8"}}')
    result = served(podsim, config(podsim))
    assert (result["dtype"], result["kv_dtype"]) == ("fp8", "fp8")


def test_an_unknown_quantization_is_refused(podsim):
    assert "aqlm" in podsim.error("models", config(podsim, quantization_config={"quant_method": "aqlm"}))


@pytest.mark.parametrize("model, options, low, high, kv_dtype", [
    ("gpt-oss-120b", "--system h100:1", 60e9, 68e9, "bf16"),
    ("deepseek-v3", "--system h200:8", 671e9 / 8, 690e9 / 8, "bf16"),
    ("llama3-70b", "--system h100:1 --dtype int4", 37e9, 42e9, "bf16"),
    ("llama3-70b", "--system b200:1 --dtype fp4", 41e9, 44e9, "fp8"),
    (CASES / "quant-compressed-fp8.json", "--system h200:2 --tp 2", 35e9, 38e9, "bf16"),
    (CASES / "quant-awq.json", "--system h100:1", 37e9, 42e9, "bf16"),
    (CASES / "quant-mxfp4.json", "--system h100:1", 60e9, 68e9, "bf16"),
])
def test_checkpoints_fit_where_they_really_do(podsim, model, options, low, high, kv_dtype):
    result = served(podsim, model, options)
    assert low < result["weights_bytes"] < high and result["kv_dtype"] == kv_dtype


def test_int4_reads_fewer_bytes_and_multiplies_in_16_bits(podsim):
    def ratio(rows):
        int4, bf16 = (podsim.one(f"matmul --system h100:1 --m {rows} --k 16384 --n 16384 --dtype", dtype)
                      for dtype in ("int4", "bf16"))
        return int4["time_s"] / bf16["time_s"]
    assert 0.25 < ratio(1) < 0.4 and ratio(16384) == approx(1, rel=0.02)


def test_sparse_attention_shortens_a_long_prompt(podsim):
    options = "--system h200:8 --dtype fp8 --input-len 120000 --output-len 100"
    assert 0.5 < podsim.one("infer --model", CASES / "sparse-attention.json", options)["ttft_s"] < 8


def test_chunks_leave_a_triangle_each(podsim):
    chunked = config(podsim, attention_chunk_size=1024, layer_types=["chunked_attention"] * 4)
    assert step_flops(podsim, chunked, "--seq-len 4096") == approx(
        6 * 4096 * (4 * (ATTENTION + MLP) + TABLE) + 4 * 12 * 1024 * (4 * 1024**2 / 2))


def test_a_recurrent_model_is_linear_in_the_length(podsim):
    path = config(podsim, dict(model_type="mamba2", num_hidden_layers=2))
    assert step_flops(podsim, path, "--seq-len 8192") == approx(8 * step_flops(podsim, path, "--seq-len 1024"))
    short, long = (served(podsim, path, f"--system h100:1 --input-len {tokens}") for tokens in (10, 50000))
    assert long["tpot_s"] == approx(short["tpot_s"], rel=0.01)


def test_wan_has_the_flops_of_its_formula(podsim):
    tokens, hidden = 2048, 5120
    layer = tokens * hidden * (6 * hidden + 2 * 13824 + 2 * tokens + 2 * 512) + 512 * 2 * hidden**2
    assert step_flops(podsim, "wan2.1-14b", f"--seq-len {tokens}") == approx(6 * 40 * layer, rel=1e-3)


def test_towers_and_prediction_layers_add_their_flops(podsim):
    path = config(podsim, vision_config=dict(num_hidden_layers=3, hidden_size=256, num_attention_heads=4,
                                             image_size=160, patch_size=16))
    plain = step_flops(podsim, path, "")
    image = 100 * (3 * (12 * 256**2 + 2 * 100 * 256) + 768 * 256 + 256 * 1024)
    assert step_flops(podsim, path, "--images 5") - plain == approx(6 * 5 * image)
    token = 2 * 1024**2 + ATTENTION + 4096 * 1024 + MLP + TABLE
    assert step_flops(podsim, path, "--mtp-layers 1") - plain == approx(6 * 4096 * token)
    model = podsim.one("models", path)
    assert served(podsim, path)["weights_bytes"] == 2 * (model["parameters"] + model["vision_parameters"])
    assert "vision tower" in podsim.error("train --model gpt2 --system h100:1 --images 1")


@pytest.mark.parametrize("model", ["flux", "vit-b16", CASES / "encoder-only.json", CASES / "encoder-decoder.json"])
def test_what_generates_no_tokens_is_trained_but_not_served(podsim, model):
    assert podsim.one("train --system h100:8 --model", model)["time_s"] > 0
    assert "cannot be served" in podsim.error("infer --system h100:8 --model", model)


def test_small_tables_are_replicated_and_the_rest_exchanged_by_tiers(podsim):
    podsim.write("r.yaml", "top_mlp: [1]\ntables: [{rows: 1M, dim: 64}, {rows: 10, dim: 64, count: 5}]")
    result = podsim.one("train --model r.yaml --system h100:32 --batch 32768")
    sent = sum(row["sent_bytes"] for row in result["traffic"] if row["axis"] == "tables")
    assert sent == approx(2 * 1024 * 64 * 2 * (7 / 8 + 3 / 4))


@pytest.mark.parametrize("family, keys, window_layers", [
    ("qwen2", {"max_window_layers": 10}, 2),  # from the eleventh on
    ("qwen2_moe", {"max_window_layers": 7}, 4),  # layers 0, 2, 4 and 6
    ("smollm3", {}, 3),  # each fourth
    ("smollm3", {"no_rope_layers": [0, 0] + [1] * 10}, 2),
])
def test_windows_lie_where_the_family_puts_them(podsim, family, keys, window_layers):
    config = {"model_type": family, "num_hidden_layers": 12, "use_sliding_window": True, "sliding_window": 512, **keys}
    assert podsim.one("models", podsim.write("config.json", json.dumps(config)))["window_layers"] == window_layers
