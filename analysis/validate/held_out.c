#include "analysis/validate/held_out.h"

#include "base/files/embedded.h"
#include "base/files/input.h"
#include "base/table/table.h"

#include <stdlib.h>

/* As in HELD_OUT_HEADER. */
enum {
    ID_COLUMN,
    KEY_COLUMN = 2,
    PREDICTED_COLUMN = 4,
    HELD_OUT_COLUMN
};

static struct short_text name_of(const char *id, const char *key) {
    return short_printf("%s %s", id, key);
}

static bool add_table(struct fit_records *records, const char *path, struct error *err) {
    struct table table;
    if (!table_load(&table, path, "row|source|key", err))
        return false;
    bool ok = true;
    for (size_t row = 0; ok && row < table.row_count; row++) {
        struct fit_record record = {0};
        ok = table_quantity(&table, row, PREDICTED_COLUMN, UNIT_NUMBER, &record.predicted, err) &&
             table_quantity(&table, row, HELD_OUT_COLUMN, UNIT_NUMBER, &record.held_out, err);
        struct short_text name =
            name_of(table_cell(&table, row, ID_COLUMN), table_cell(&table, row, KEY_COLUMN));
        if (numbering_add_text(&records->names, name.text) == records->records.count)
            LIST_ADD(records->records, record);
    }
    table_free(&table);
    return ok;
}

bool fit_records_load(struct fit_records *records, struct error *err) {
    size_t count;
    const struct embedded_file *files = embedded_under(HELD_OUT_FOLDER, &count);
    for (size_t i = 0; i < count; i++)
        if (!add_table(records, short_printf(BUILTIN_PREFIX "%s", files[i].path).text, err))
            return false;
    return true;
}

void fit_records_free(struct fit_records *records) {
    numbering_free(&records->names);
    free(records->records.at);
}

const struct fit_record *fit_record_of(const struct fit_records *records,
                                       const struct measured_row *row, const char *key) {
    uint32_t number = numbering_find_text(&records->names, name_of(row->id.text, key).text);
    return number == NO_NUMBER ? NULL : &records->records.at[number];
}
