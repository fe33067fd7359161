#include "cli/text/print.h"

void print_models(const struct view *view) {
    if (!scenario_has(view->scenario, "model")) {
        print_results(view, "model parameters active_parameters context description");
        print_paragraph("\n--model also takes a Hugging Face config.json or a YAML file.");
        return;
    }
    const struct result *result = view->results[0];
    const char *description = result_text(result, "description");
    print_heading("%s%s%s", result_text(result, "model"), *description ? ": " : "", description);
    print_fields(result,
                 "parameters active_parameters layers hidden heads kv_heads head_dim kv_rank "
                 "sliding_window window_layers ffn experts experts_per_token expert_ffn "
                 "shared_ffn expert_layers vocab context kv_token_bytes tables lookups");
}
