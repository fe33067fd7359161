/* scenario_write.c - a scenario as JSON, and as the command line that repeats it. */
#include "run/scenario/scenario.h"

#include "base/json.h"

#include <stdlib.h>
#include <string.h>

static json_t *value_to_json(const struct option *option, const char *text) {
    enum {
        EXACT_DIGITS = 15
    };
    size_t digits = strspn(text, DIGITS);
    if (option->type == OPTION_SWITCH)
        return json_boolean(same_text(text, "true"));
    if (option->type == OPTION_QUANTITY && !text[digits] && digits <= EXACT_DIGITS)
        return json_integer(strtoll(text, NULL, 10));
    return text_to_json(text);
}

static json_t *option_to_json(const struct scenario *scenario, const struct option *option,
                              bool anchored) {
    struct arena arena = {0};
    size_t count;
    const char *const *texts = scenario_texts(scenario, option->name, &count);
    json_t *all = option->type == OPTION_SETTING ? json_object() : json_array();
    for (size_t i = 0; i < count; i++) {
        const char *text = anchored ? option_anchored(&arena, option, texts[i]) : texts[i];
        size_t key_length = strcspn(text, "=");
        if (option->type == OPTION_SETTING)
            json_object_setn_new(all, text, key_length,
                                 text_to_json(text + key_length + (text[key_length] == '=')));
        else
            json_array_append_new(all, value_to_json(option, option_encoded(&arena, option, text)));
    }
    arena_free(&arena);
    if (count > 1 || option->flags & OPTION_REPEATABLE)
        return all;
    json_t *only = json_incref(json_array_get(all, 0));
    json_decref(all);
    return only;
}

static json_t *to_json(const struct scenario *scenario, bool for_keeping) {
    json_t *object = json_pack("{ss}", "command", scenario_command(scenario)->name);
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++)
        if (!for_keeping || !(option->flags & OPTION_LOCAL))
            json_object_set_new(object, option->name,
                                option_to_json(scenario, option, for_keeping));
    return object;
}

json_t *scenario_to_json(const struct scenario *scenario) {
    return to_json(scenario, true);
}

json_t *scenario_to_json_as_given(const struct scenario *scenario) {
    return to_json(scenario, false);
}

static void add_option_words(const struct scenario *scenario, const struct option *option,
                             struct text *line) {
    size_t count;
    const char *const *texts = scenario_texts(scenario, option->name, &count);
    if (option->type == OPTION_SWITCH) {
        text_printf(line, " --%s%s", option->name, same_text(texts[0], "true") ? "" : "=false");
        return;
    }
    /* With a bare comma, 16 and 384 would be refused as perhaps one number. */
    struct text list = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&list, "%s,", texts[i]);
    bool is_plain = check_list_commas(text_string(&list), option->unit, &(struct error){0});
    text_free(&list);
    struct arena arena = {0};
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && option_takes_lists(option))
            text_add(line, is_plain ? "," : ",' '");
        else if (option->flags & OPTION_ARGUMENT && texts[i][0] != '-')
            text_add(line, " ");
        else
            text_printf(line, " --%s%c", option->name, texts[i][0] == '-' ? '=' : ' ');
        text_add_shell_word(line, option_encoded(&arena, option, texts[i]));
    }
    arena_free(&arena);
}

void scenario_command_line(const struct scenario *scenario, struct text *line) {
    const struct command *command = scenario_command(scenario);
    text_printf(line, "podsim %s", command->name);
    if (command->wraps && scenario_has(scenario, command->wraps))
        text_printf(line, " %s", scenario_text(scenario, command->wraps));
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++)
        if (option->flags & OPTION_ARGUMENT && !same_text(option->name, command->wraps))
            add_option_words(scenario, option, line);
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++)
        if (!(option->flags & (OPTION_ARGUMENT | OPTION_LOCAL)))
            add_option_words(scenario, option, line);
}
