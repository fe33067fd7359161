/* The tables of commands, options and fields hold together. */
#include "run/result/result.h"
#include "run/scenario/scenario.h"
#include "tests/unit/support/test.h"

TEST(every_default_is_a_valid_value) {
    struct arena arena = {0};
    for (const struct option *option = option_table; option->name; option++) {
        struct error err;
        size_t count;
        if (option->fallback && !option_parse(&arena, option, option->fallback, &count, &err))
            fail_msg("--%s: %s", option->name, err.message);
    }
    arena_free(&arena);
}

/* `run` and `sweep` split their flags before they know the command. */
TEST(rows_of_one_name_agree_on_taking_a_value) {
    for (const struct option *option = option_table; option->name; option++)
        if ((option->type == OPTION_SWITCH) != (option_named(option->name)->type == OPTION_SWITCH))
            fail_msg("--%s is a switch in only some of its rows", option->name);
}

TEST(every_option_belongs_to_a_command) {
    for (const struct option *option = option_table; option->name; option++) {
        bool taken = false;
        for (size_t i = 0; command_at(i); i++)
            taken = taken || command_option(command_at(i), NULL, option->name) == option;
        if (!taken)
            fail_msg("no command takes --%s of \"%s\"", option->name, option->groups);
    }
}

TEST(a_key_has_one_row) {
    for (const struct field *field = field_table; field->key; field++)
        if (field_find(field->key) != field)
            fail_msg("%s has two rows", field->key);
}

TEST(a_scenario_survives_json_and_the_shell) {
    struct error err;
    struct scenario *scenario = scenario_new(&command_table[COMMAND_COLLECTIVE]);
    static const char *const options[][2] = {
        {"op", "All-Reduce"},        {"size", "1KiB..3KiB"}, {"verify", "yes"},
        {"set", "link.latency=1us"}, {"label", "it's null"}, {"set", "link.latency = 2us"},
        {"fault", "chip1=50%"},      {"db", "other.db"},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        assert_true(scenario_add(scenario, options[i][0], options[i][1], &err));
    json_t *json = scenario_to_json(scenario);
    struct scenario *again = scenario_from_json(json, &err);
    struct text line = {0};
    scenario_command_line(again, &line);
    assert_string_equal(line.data,
                        "podsim collective all-reduce --size 1KiB,2KiB,3KiB --verify"
                        " --set link.latency=2us --fault chip1=50% --label 'it'\\''s null'");
    text_free(&line);
    json_decref(json);
    scenario_free(again);
    scenario_free(scenario);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_default_is_a_valid_value),
        cmocka_unit_test(rows_of_one_name_agree_on_taking_a_value),
        cmocka_unit_test(every_option_belongs_to_a_command),
        cmocka_unit_test(a_key_has_one_row),
        cmocka_unit_test(a_scenario_survives_json_and_the_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
