#include "workloads/models/readers/load.h"

#include "base/files/embedded.h"
#include "base/files/input.h"
#include "workloads/models/readers/readers.h"

#include <string.h>

#define PRESET_FOLDER "workloads/models/presets/"

const char *const *model_preset_names(struct arena *arena, size_t *count) {
    return preset_names(arena, PRESET_FOLDER, count);
}

/* A preset wins over a file of its name, so that a command means the same in every folder. */
static const char *find_file(struct arena *arena, const char *name, struct error *err) {
    struct error unknown;
    const char *preset = preset_path(arena, PRESET_FOLDER, "model", name, &unknown);
    if (preset)
        return preset;
    const char *config = arena_format(arena, "%s/config.json", name);
    if (*name && input_exists(config))
        return config;
    if (*name && input_exists(arena_format(arena, "%s/.", name)))
        error_set(err, ERROR_INPUT, "the folder %s has no config.json; give the model's file",
                  name);
    else if (input_exists(name))
        return name;
    else if (looks_like_path(name))
        error_set(
            err, ERROR_INPUT,
            "cannot read %s: No such file or directory. For a model on Hugging Face, download "
            "its config.json and give that; 'podsim models' lists the presets",
            name);
    else
        *err = unknown;
    return NULL;
}

static bool read_model(struct arena *arena, const struct item *root, struct model *model,
                       struct warnings *warnings, struct error *err) {
    if (root->kind != ITEM_MAP)
        return FAIL_INPUT(err,
                          "%s: this is no model; give a Hugging Face config.json, or YAML with "
                          "keys such as layers, hidden and heads",
                          root->file);
    const struct item *description = item_find(root, "description");
    model->description = description ? description->text : "";
    if (item_find(root, "tables")) {
        model->kind = MODEL_RECOMMENDER;
        return read_recommender_yaml(arena, root, model, err);
    }
    if (is_vision_config(root))
        return read_vision_config(arena, root, model, err);
    bool has_our_keys = item_find(root, "layers") || item_find(root, "hidden");
    if (!has_our_keys && is_hugging_face_config(root))
        return read_hugging_face_config(arena, root, model, warnings, err);
    if (!read_transformer_yaml(arena, root, model, err))
        return false;
    read_vision_tower(arena, root, model, warnings);
    return true;
}

const struct model *model_load(struct arena *arena, const char *name, struct warnings *warnings,
                               struct error *err) {
    bool is_inline = *name == '{';
    const char *path = is_inline ? NULL : find_file(arena, name, err);
    const struct item *root = path ? document_load(arena, path, err) : NULL;
    if (is_inline)
        root = document_parse(arena, "the model", name, strlen(name), err);
    if (!root)
        return NULL;
    struct model *model = arena_allocate(arena, 1, sizeof *model);
    model->checkpoint = uniform_precision(DTYPE_BF16);
    model->name = is_inline ? "the given model" : arena_format(arena, "%s", name);
    return read_model(arena, root, model, warnings, err) ? model : NULL;
}
