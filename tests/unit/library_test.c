/* The core inside a host that has set a locale and runs threads. */
#include "base/json.h"
#include "include/podsim.h"
#include "run/commands/commands.h"
#include "tests/unit/support/test.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 4
};

static const char *const scenarios[] = {
    "{\"command\": \"collective\", \"op\": \"all-reduce\", \"SIZE\": \"1.5MiB\", "
    "\"system\": \"h100:16\", \"set\": {\"cost.chip_hour\": 2.95}}",
    "{\"command\": \"train\", \"model\": \"llama3-8b\", \"system\": \"tpu-v5p:8\", \"fsdp\": 8, "
    "\"batch\": 8, \"tokens\": \"1.5B\", \"start\": \"5 APRIL 2027\"}",
    "{\"command\": \"traffic\", \"pattern\": \"uniform\", \"system\": \"torus:4\", \"load\": 0.25}",
};

/* Fills a struct text with every result, or with what went wrong. */
static void *evaluate_all(void *printed) {
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct error err;
        struct arena arena = {0};
        const struct item *root =
            document_parse(&arena, "s.json", scenarios[i], strlen(scenarios[i]), &err);
        struct scenario *scenario = root ? scenario_from_item(root, &err) : NULL;
        struct result *result =
            scenario ? scenario_evaluate(&(struct session){0}, scenario, &err) : NULL;
        if (result)
            json_object_del(result->values, "engine"); /* it holds the wall time */
        char *line = result ? dump_json(result->values) : NULL;
        text_printf(printed, "%s%s\n", line ? line : "failed: ", line ? "" : err.message);
        free(line);
        result_free(result);
        scenario_free(scenario);
        arena_free(&arena);
    }
    return NULL;
}

/* Turkish has a decimal comma, its own months, and no i for a small I. */
static bool set_turkish_locale(void) {
    char folder[] = "/tmp/podsim-locale-XXXXXX";
    assert_non_null(mkdtemp(folder));
    struct text command = {0};
    text_printf(&command, "localedef -i tr_TR -f ISO-8859-9 %s/tr", folder);
    bool ok = system(command.data) == 0 && !setenv("LOCPATH", folder, 1) && setlocale(LC_ALL, "tr");
    assert_int_equal(system(short_printf("rm -r %s", folder).text), 0);
    text_free(&command);
    return ok;
}

TEST(threads_in_a_foreign_locale_give_the_same_results) {
    struct text expected = {0}, printed[THREADS] = {{0}};
    if (!set_turkish_locale())
        skip();
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, evaluate_all, &printed[i]), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    assert_string_equal(format_bytes(1536).text, "1.5 KiB");
    char hosts[8];
    snprintf(hosts, sizeof hosts, "%.1f", 1.5);
    assert_string_equal(hosts, "1,5");

    setlocale(LC_ALL, "C");
    evaluate_all(&expected);
    assert_null(strstr(expected.data, "failed: "));
    assert_contains(expected.data, "\"size_bytes\": 1572864");
    assert_contains(expected.data, "\"chip_hour\": 2.95");
    for (size_t i = 0; i < THREADS; i++) {
        assert_string_equal(printed[i].data, expected.data);
        text_free(&printed[i]);
    }
    text_free(&expected);
}

static bool allocate_too_much(void *context, struct error *err) {
    (void)context, (void)err;
    free(allocate(SIZE_MAX, 2));
    return true;
}

TEST(running_out_of_memory_is_an_error) {
    struct error err;
    assert_false(catch_out_of_memory(allocate_too_much, NULL, &err));
    assert_contains(err.message, "out of memory");
    assert_true(uselocale((locale_t)0) == LC_GLOBAL_LOCALE);
}

static json_t *ask(const char *scenario, const struct podsim_hooks *hooks,
                   enum podsim_status expected) {
    char *text;
    assert_int_equal(podsim_run(scenario, hooks, &text), expected);
    json_t *reply = json_loads(text, 0, NULL);
    podsim_free(text);
    assert_true(json_is_array(json_object_get(reply, "warnings")));
    return reply;
}

TEST(a_reply_holds_the_result) {
    json_t *reply = ask("{\"command\": \"collective\", \"op\": \"send-recv\", \"size\": 1e6, "
                        "\"system\": \"torus:4\"}",
                        NULL, PODSIM_OK);
    /* One link of 1 us and 100 GB/s. */
    assert_near(member_number(json_object_get(reply, "result"), "time_s"), 11e-6, 1e-9);
    assert_null(json_object_get(reply, "error"));
    json_decref(reply);
}

TEST(what_is_no_scenario_is_bad_input) {
    static const char *const requests[] = {NULL,
                                           "",
                                           "[]",
                                           "{\"command\": 1}",
                                           "{\"command\": \"trian\"}",
                                           "{\"command\": \"run\"}",
                                           "{\"command\": \"sweep\", \"file\": {}}",
                                           "{\"command\": \"train\", \"tp\": {\"a\": 1}}"};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        json_t *reply = ask(requests[i], NULL, PODSIM_INPUT_ERROR);
        assert_true(*member_text(reply, "error"));
        json_decref(reply);
    }
}

static int stop_on_own_thread(void *thread) {
    assert_true(pthread_equal(*(pthread_t *)thread, pthread_self()));
    return 1;
}

TEST(the_host_stops_a_study_on_threads) {
    pthread_t thread = pthread_self();
    json_t *reply = ask("{\"command\": \"sweep\", \"threads\": 2, \"file\": {\"command\": "
                        "\"traffic\", \"pattern\": \"uniform\", \"system\": \"torus:8x8\", "
                        "\"duration\": \"20ms\", \"seed\": [1, 2, 3]}}",
                        &(struct podsim_hooks){stop_on_own_thread, NULL, &thread}, PODSIM_STOPPED);
    assert_int_equal(json_array_size(json_object_get(reply, "result")), 0);
    json_decref(reply);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_in_a_foreign_locale_give_the_same_results),
        cmocka_unit_test(a_reply_holds_the_result),
        cmocka_unit_test(what_is_no_scenario_is_bad_input),
        cmocka_unit_test(the_host_stops_a_study_on_threads),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
