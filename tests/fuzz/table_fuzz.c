/* Tables, and through their cells the parsers of quantities and dates. */
#include "base/table/table.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>

static void read_column(const struct table *table, int column) {
    struct error err;
    int64_t *times_ns = allocate(table->row_count, sizeof *times_ns);
    table_dates(table, column, times_ns, &err);
    free(times_ns);
    for (size_t row = 0; row < table->row_count; row++) {
        double value;
        table_quantity(table, row, column, (enum unit)((row + column) % (UNIT_FRACTION + 1)),
                       &value, &err);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct table table;
    struct error err;
    if (!table_load(&table, fuzz_file(data, bytes), "name|size|system", &err))
        return 0;
    for (int column = 0; (size_t)column < table.column_count; column++)
        read_column(&table, column);
    table_free(&table);
    return 0;
}
