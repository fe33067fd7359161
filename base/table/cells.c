/* cells.c - numbers and dates in a table, whose spelling the rest of the file decides. */
#include "base/dates.h"
#include "base/table/readers.h"

#include <ctype.h>
#include <string.h>

enum {
    GROUP_DIGITS = 3
};

static char other_mark(char mark) {
    return mark == '.' ? ',' : '.';
}

/* The length of a space or an apostrophe that stands before a group of three digits, or 0. */
static size_t spacer_bytes(const char *at) {
    static const char *const spacers[] = {
        " ", "'", NO_BREAK_SPACE, "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
    for (size_t i = 0; *at && i < COUNT_OF(spacers); i++)
        if (*at == spacers[i][0] && starts_with(at, spacers[i]) &&
            strspn(at + strlen(spacers[i]), DIGITS) == GROUP_DIGITS)
            return strlen(spacers[i]);
    return 0;
}

/* Copy the number that starts `cell`, reading `mark` as its decimal mark, and return what follows
 * it. NULL if the number cannot be read so. */
static const char *make_plain(const char *cell, char mark, struct short_text *plain) {
    size_t used = 0, leading = strspn(cell, DIGITS);
    bool may_group = leading >= 1 && leading <= GROUP_DIGITS && *cell != '0', past_mark = false;
    while (used + 1 < sizeof plain->text) {
        size_t spacer = may_group && !past_mark ? spacer_bytes(cell) : 0;
        if (spacer) {
            cell += spacer;
        } else if (*cell == other_mark(mark)) {
            if (!may_group || past_mark || strspn(++cell, DIGITS) != GROUP_DIGITS ||
                toupper((unsigned char)cell[GROUP_DIGITS]) == 'E')
                return NULL;
        } else if (*cell == mark) {
            if (past_mark)
                return NULL;
            past_mark = true;
            plain->text[used++] = '.';
            cell++;
        } else if (isdigit((unsigned char)*cell)) {
            plain->text[used++] = *cell++;
        } else {
            break;
        }
    }
    plain->text[used] = '\0';
    return cell;
}

/* The only decimal mark with which the cell is a number, or 0. */
static char mark_shown_by(const char *cell) {
    if (!isdigit((unsigned char)*cell) || !strpbrk(cell, ".,"))
        return 0;
    struct short_text plain;
    const char *by_point = make_plain(cell, '.', &plain), *by_comma = make_plain(cell, ',', &plain);
    const char *rest = by_point ? by_point : by_comma;
    /* An id such as 123.batch shows nothing. */
    if (!by_point == !by_comma || !isdigit((unsigned char)rest[-1]) || strpbrk(rest, ".,:"))
        return 0;
    return by_point ? '.' : ',';
}

/* `marks` holds a '.' if any cell showed a point, then a ',' if any showed a comma. */
static char agreed_mark(const char marks[2]) {
    return marks[0] && marks[1] ? 0 : (char)(marks[0] | marks[1]);
}

void table_find_decimal_marks(struct table *table) {
    char in_table[2] = {0};
    for (size_t column = 0; column < table->column_count; column++) {
        char in_column[2] = {0};
        for (size_t row = 0; row < table->row_count; row++) {
            char mark = mark_shown_by(table_cell(table, row, (int)column));
            if (mark)
                in_table[mark == ','] = in_column[mark == ','] = mark;
        }
        table->decimal_marks[column] = agreed_mark(in_column);
    }
    for (size_t column = 0; column < table->column_count; column++)
        if (!table->decimal_marks[column])
            table->decimal_marks[column] = agreed_mark(in_table);
}

/* For "1,234" or "1.234" where no other cell helps. 0 if it stays open. */
static char likely_mark(const struct table *table, const char *cell, enum unit unit) {
    const char *written = strpbrk(cell, ".,");
    bool is_bare_whole = (unit == UNIT_COUNT || unit == UNIT_BYTES) && !written[1 + GROUP_DIGITS];
    if (*written == '.' && table->delimiter != ';')
        return '.';
    if (is_bare_whole && !same_text(written + 1, "000"))
        return other_mark(*written);
    return is_bare_whole && *written == ',' && table->delimiter == ',' ? '.' : 0;
}

bool table_number_text(const struct table *table, size_t row, int column, enum unit unit,
                       struct short_text *text, struct error *err) {
    const char *cell = table_cell(table, row, column);
    if (!*cell)
        return FAIL_IN_CELL(table, row, column, err, "the cell is empty");
    if (strlen(cell) >= sizeof text->text)
        return FAIL_IN_CELL(table, row, column, err, "'%.40s...' is too long for a number", cell);
    struct short_text by_point, by_comma;
    const char *after_point = make_plain(cell, '.', &by_point);
    const char *after_comma = make_plain(cell, ',', &by_comma);
    char mark = after_point ? '.' : ',';
    if (after_point && after_comma && !same_text(by_point.text, by_comma.text)) {
        mark = table->decimal_marks[column];
        if (!mark && !(mark = likely_mark(table, cell, unit)))
            return FAIL_IN_CELL(
                table, row, column, err,
                "'%s' could be %s or %s; write numbers without thousands marks, and "
                "decimals with two or four places",
                cell, by_point.text, by_comma.text);
    }
    const char *rest = mark == '.' ? after_point : after_comma;
    *text = rest ? short_printf("%s%s", mark == '.' ? by_point.text : by_comma.text, rest)
                 : short_printf("%s", cell);
    return true;
}

bool table_quantity(const struct table *table, size_t row, int column, enum unit unit,
                    double *value, struct error *err) {
    struct short_text text;
    if (!table_number_text(table, row, column, unit, &text, err))
        return false;
    if (parse_quantity(text.text, unit, value, err))
        return true;
    table_locate(table, row, column, err);
    return false;
}

bool table_is_blank(const char *cell) {
    return !*cell || same_name(cell, "none") || same_name(cell, "unknown") ||
           same_name(cell, "n/a") || same_name(cell, "nan") || same_name(cell, "null");
}

bool table_holds_dates(const struct table *table, int column) {
    for (size_t row = 0; row < table->row_count; row++) {
        const char *cell = table_cell(table, row, column);
        int64_t time_ns;
        if (!table_is_blank(cell))
            return parse_date(cell, DATE_MONTH_FIRST, &time_ns) ||
                   parse_date(cell, DATE_DAY_FIRST, &time_ns);
    }
    return false;
}

/* The first row that is no date in this order, or the row count. */
static size_t read_dates(const struct table *table, int column, enum date_order order,
                         int64_t *times_ns) {
    for (size_t row = 0; row < table->row_count; row++) {
        const char *cell = table_cell(table, row, column);
        if (table_is_blank(cell))
            times_ns[row] = NO_DATE;
        else if (!parse_date(cell, order, &times_ns[row]))
            return row;
    }
    return table->row_count;
}

/* Whether reading days first would change the gaps between rows, which are all that a log means.
 * If so, gives a row that shows it. */
static bool order_matters(const struct table *table, int column, const int64_t *times_ns,
                          size_t *shown_by) {
    int64_t first_shift_ns = NO_DATE, other_ns;
    bool matters = false;
    for (size_t row = 0; row < table->row_count; row++) {
        if (times_ns[row] == NO_DATE)
            continue;
        if (!parse_date(table_cell(table, row, column), DATE_DAY_FIRST, &other_ns))
            return false;
        int64_t shift_ns = other_ns - times_ns[row];
        if (first_shift_ns == NO_DATE)
            first_shift_ns = shift_ns;
        if (shift_ns)
            *shown_by = row;
        matters = matters || shift_ns != first_shift_ns;
    }
    return matters;
}

bool table_dates(const struct table *table, int column, int64_t *times_ns, struct error *err) {
    size_t row = read_dates(table, column, DATE_MONTH_FIRST, times_ns);
    if (row == table->row_count)
        return !order_matters(table, column, times_ns, &row) ||
               FAIL_IN_CELL(table, row, column, err,
                            "'%s' could have the day or the month first; write dates as 2024-03-05",
                            table_cell(table, row, column));
    size_t day_first_row = read_dates(table, column, DATE_DAY_FIRST, times_ns);
    row = day_first_row > row ? day_first_row : row;
    return row == table->row_count || FAIL_IN_CELL(table, row, column, err,
                                                   "'%.100s' is not a date, or not in the order of "
                                                   "the others; write it as 2024-03-05 14:07:09",
                                                   table_cell(table, row, column));
}
