"""podsim models: presets, YAML and Hugging Face configs."""

import json

import pytest

from harness import sample

YAML = "layers: 2\nhidden: 64\nffn: 192\nheads: 4\nkv_heads: 2\nvocab: 1000\n"
CONFIG = dict(model_type="llama", num_hidden_layers=2, hidden_size=64, intermediate_size=192,
              num_attention_heads=4, num_key_value_heads=2, vocab_size=1000)
PARAMETERS = 128000 + 64 + 2 * (2 * 64 * 64 + 2 * 64 * 32 + 3 * 64 * 192 + 2 * 64)

PRESET_OF_SAMPLE = {
    "llama-3.1-8b": "llama3-8b", "llama-3.1-70b": "llama3-70b", "llama-3.1-405b": "llama3-405b",
    "gemma-2-9b": "gemma2-9b", "gemma-3-27b": "gemma3-27b", "pythia-6.9b": None,
}


def config(podsim, **changes):
    return podsim.write("config.json", json.dumps({**CONFIG, **changes}))


def shape_of(result):
    return {key: value for key, value in result.items() if key not in ("model", "description")}


def test_every_sample_has_its_count_and_agrees_with_its_preset(podsim):
    facts = json.loads(sample("facts.json").read_text())
    for path in sorted(sample("hf").iterdir()):
        model, fact = podsim.one("models", path), facts[f"hf/{path.name}"]
        assert model["parameters"] == fact["parameters"], path.name
        assert model["active_parameters"] == fact["active_parameters"], path.name
        assert model["kv_token_bytes"] == 2 * fact["kv_values_per_token"], path.name
        if preset := PRESET_OF_SAMPLE.get(path.stem, path.stem):
            assert shape_of(podsim.one("models", preset)) == shape_of(model)


def test_presets_have_their_published_sizes(podsim):
    models = {model["model"]: model for model in podsim.json("models")}
    for name, billions in {"llama2-7b": 6.74, "llama2-70b": 69, "llama3-8b": 8.03, "qwen3-8b": 8.2,
                           "gpt3-175b": 174.6, "gpt-1t": 1008, "qwen3-30b-a3b": 30.5,
                           "deepseek-v3": 671, "mixtral-8x7b": 46.7}.items():
        assert models[name]["parameters"] == pytest.approx(billions * 1e9, rel=0.002)
    assert models["llama3-8b"]["kv_token_bytes"] * 8192 == 2**30
    assert models["gemma3-27b"]["window_layers"] == 52


def test_yaml_a_config_and_its_folder_agree(podsim):
    for path in podsim.write("m.yaml", YAML), config(podsim), podsim.folder:
        assert podsim.one("models", path)["parameters"] == PARAMETERS


@pytest.mark.parametrize("keys, more", [
    ("tied_embeddings: true", -64000), ("gated_mlp: false", -2 * 64 * 192), ("norms: 4", 2 * 128),
    ("norm_bias: true", 5 * 64), ("qk_norm: true", 2 * 32), ("qkv_bias: true", 2 * 128),
    ("output_bias: true", 2 * 64), ("mlp_bias: true", 2 * 448), ("attention_sinks: true", 2 * 4),
    ("learned_positions: 10", 640), ("head_dim: 32", 2 * 12288), ("value_dim: 32", 2 * 6144),
    ("experts: 4\nexperts_per_token: 1\nexperts_every: 2", 3 * 36864 + 256),
    ("experts: 4\nexperts_per_token: 1\ndense_layers: 1\nshared_experts: 2\nrouter_bias: true",
     5 * 36864 + 260),
])
def test_each_key_changes_the_count(podsim, keys, more):
    assert podsim.one("models", podsim.write("m.yaml", YAML + keys))["parameters"] == PARAMETERS + more


def test_shared_experts_and_dense_layers_of_qwen2(podsim):
    path = config(podsim, model_type="qwen2_moe", num_experts=4, num_experts_per_tok=2,
                  moe_intermediate_size=10, shared_expert_intermediate_size=30, mlp_only_layers=[0])
    experts = 3 * 64 * (4 * 10 + 30) + 64 * 4 + 64
    assert podsim.one("models", path)["parameters"] == PARAMETERS + 2 * 128 - 3 * 64 * 192 + experts


def test_a_recommender(podsim):
    path = podsim.write("r.yaml", "dense_features: 3\nbottom_mlp: [8]\ntop_mlp: [1]\n"
                                  "tables: [{count: 2, rows: 100, dim: 8, lookups: 5}]")
    model, dense = podsim.one("models", path), 4 * 8 + (8 + 3 + 1)
    assert (model["parameters"], model["active_parameters"]) == (1600 + dense, 80 + dense)


def test_an_unknown_family_is_read_with_a_warning(podsim):
    run = podsim.run("models --json", config(podsim, model_type="alpaca"))
    assert "alpaca" in run.stderr and json.loads(run.stdout)["parameters"] == PARAMETERS


@pytest.mark.parametrize("changes, words", [
    (dict(hidden_size=None), "hidden_size"), (dict(num_hidden_layers=0), "num_hidden_layers"),
    (dict(vocab_size="many"), "vocab_size"), (dict(num_key_value_heads=3), "do not divide"),
    (dict(num_local_experts=2), "num_experts_per_tok"), (dict(hidden_size=1e30), "hidden_size"),
    (dict(layer_types=["mamba", "mamba"]), "mamba"),
])
def test_a_bad_config_is_refused_by_key(podsim, changes, words):
    assert words in podsim.error("models", config(podsim, **changes))


@pytest.mark.parametrize("text, words", [
    (YAML + "head_dims: 8", "did you mean 'head_dim'"), (YAML + "expert_ffn: 8", "'experts'"),
    (YAML.replace("heads: 4\n", ""), "heads"), ("[1, 2]", "no model"), ("tables: []", "tables"),
    (YAML + "experts: 4\nexperts_per_token: 1\nexperts_every: 0", "layers are dense"),
    (YAML + "experts: 4\nexperts_per_token: 1\ndense_layers: 2", "layers are dense"),
    (YAML + "experts: 0\nexperts_per_token: 1", "'experts'"),
    (YAML + "experts: 4\nexperts_per_token: 3\nexpert_groups: 2\ngroups_per_token: 1", "1 of 2 groups"),
])
def test_bad_yaml_is_refused_by_key(podsim, text, words):
    assert words in podsim.error("models", podsim.write("m.yaml", text))


def test_a_wrong_name_gets_the_nearest(podsim):
    assert "llama3-70b" in podsim.error("models lama3-70b")


def test_a_folder_or_a_hub_name_without_a_config_says_what_to_give(podsim):
    assert "no config.json" in podsim.error("models", podsim.folder)
    assert "download" in podsim.error("models meta-llama/Llama-3.1-8B")
