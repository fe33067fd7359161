/* Long work that knows no session still stops when the user asks, and only then. */
#include "base/table/table.h"
#include "collectives/verify/verify.h"
#include "run/session/watch.h"
#include "run/store/store.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ROWS = 10000
};

static bool never(void *context) {
    (void)context;
    return false;
}

static void check_stops(bool (*work)(void *context, struct error *err), void *context) {
    struct error err;
    struct watch *watch = watch_polled(never, NULL);
    assert_true(work(context, &err));
    watch_interrupt(watch);
    assert_false(work(context, &err));
    assert_int_equal(err.kind, ERROR_RUN);
    assert_true(ends_with(err.message, "interrupted"));
    assert_null(strstr(err.message, "wrong"));
    watch_stop(watch);
    assert_true(work(context, &err));
}

static bool load_table(void *path, struct error *err) {
    struct table table;
    if (!table_load(&table, path, "chips", err))
        return false;
    assert_int_equal(table.row_count, ROWS);
    table_free(&table);
    return true;
}

TEST(a_table_stops) {
    char path[] = "/tmp/podsim-table-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    for (int row = 0; row <= ROWS; row++)
        fputs(row ? "8,a\n" : "chips,name\n", file);
    fclose(file);
    check_stops(load_table, path);
    unlink(path);
}

static bool count_rows(void *store, struct error *err) {
    int64_t count;
    return store_query_whole(store,
                             "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"
                             " WHERE i < ?1) SELECT count(*) FROM n",
                             ROWS, &count, err) &&
           count == ROWS;
}

TEST(a_query_stops_unless_its_store_writes) {
    char path[] = "/tmp/podsim-store-XXXXXX";
    close(mkstemp(path));
    struct error err;
    struct watch *watch = watch_polled(never, NULL);
    watch_interrupt(watch);
    struct store *writer = store_open(path, STORE_WRITE, &err);
    assert_true(writer && count_rows(writer, &err));
    store_close(writer);
    watch_stop(watch);

    struct store *reader = store_open(path, STORE_READ, &err);
    assert_non_null(reader);
    check_stops(count_rows, reader);
    store_close(reader);
    unlink(path);
}

static bool prove_all_reduce(void *context, struct error *err) {
    struct rig *rig = context;
    struct collective_request request = {
        .op = COLLECTIVE_ALL_REDUCE, .group = all_chips(rig), .size_bytes = 1024};
    const struct collective *plan = collective_plan(rig->planner, &request, err);
    return plan && collective_verify(plan, rig->machine->chips, err);
}

TEST(a_proof_stops) {
    struct rig rig = rig_open("torus:4", NULL);
    check_stops(prove_all_reduce, &rig);
    rig_close(&rig, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_stops),
        cmocka_unit_test(a_query_stops_unless_its_store_writes),
        cmocka_unit_test(a_proof_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
