#include "base/dates.h"
#include "base/document/document.h"
#include "base/files/input.h"
#include "base/files/output.h"
#include "base/table/table.h"
#include "tests/unit/support/test.h"

#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

static char path[] = "/tmp/podsim-input-XXXXXX";
static struct error err;

static int make_file(void **state) {
    (void)state;
    return close(mkstemp(path));
}

static int remove_file(void **state) {
    (void)state;
    return unlink(path);
}

#define SAVE(literal) assert_true(output_save(path, literal, sizeof(literal) - 1, &err))

static void assert_loads_as(const char *expected) {
    struct text content = {0};
    assert_true(input_load(path, 1 << 20, &content, &err));
    assert_string_equal(content.data, expected);
    text_free(&content);
}

static void assert_refused(uint64_t limit_bytes, const char *cause) {
    struct text content = {0};
    assert_false(input_load(path, limit_bytes, &content, &err));
    assert_contains(err.message, cause);
    assert_contains(err.message, path);
    text_free(&content);
}

TEST(encodings_and_line_ends_read_alike) {
    const char *expected = "1\xc2\xb5s\nb\n";
    SAVE("\xef\xbb\xbf"
         "1\xc2\xb5s\r\nb\r\n");
    assert_loads_as(expected);
    SAVE("1\xb5s\rb\r");
    assert_loads_as(expected);
    SAVE("\xff\xfe"
         "1\0\xb5\0s\0\r\0\n\0b\0\n\0");
    assert_loads_as(expected);
    SAVE("\xfe\xff\0"
         "1\0\xb5\0s\0\n\0b\0\n");
    assert_loads_as(expected);
    SAVE("\xfe\xff\xd8\x3d\xde\x00");
    assert_loads_as("\xf0\x9f\x98\x80");
    SAVE("\xff\xfe\x3d\xd8z\0y");
    assert_refused(100, "save it as UTF-8"); /* half a pair, and half a unit */
    SAVE("1\0\xb5\0s\0\n\0b\0\n\0");
    assert_loads_as(expected);
    SAVE("\0a\0b");
    assert_loads_as("ab");
    SAVE("a\0\0\0b\0\0\0");
    assert_refused(100, "not a text file");
    SAVE("\x80 caf\xe9");
    assert_loads_as("\xe2\x82\xac caf\xc3\xa9");
    SAVE("PK\3\4\0\0");
    assert_refused(100, "save it as CSV");
}

TEST(the_first_accent_may_come_anywhere) {
    static const char *const saved[] = {"\xe2\x82\xac", "\x80"};
    for (int ascii = 65530; ascii < 65540; ascii++)
        for (size_t i = 0; i < COUNT_OF(saved); i++) {
            struct text file = {0}, expected = {0};
            text_printf(&file, "%*s%s1\n", ascii, "", saved[i]);
            text_printf(&expected, "%*s%s1\n", ascii, "", saved[0]);
            assert_true(output_save(path, file.data, file.length, &err));
            assert_loads_as(expected.data);
            text_free(&file);
            text_free(&expected);
        }
}

/* A `mode` with T appends without compressing. */
static void add_to_gzip(const char *mode, const char *bytes, unsigned count) {
    gzFile file = gzopen(path, mode);
    gzwrite(file, bytes, count);
    gzclose(file);
}

TEST(nothing_in_a_gzip_file_is_dropped) {
    add_to_gzip("w", "a\n", 2);
    add_to_gzip("a", "", 0);
    add_to_gzip("a", "b\n", 2);
    add_to_gzip("aT", "\0\0\0", 3);
    assert_loads_as("a\nb\n");
    add_to_gzip("aT", "c", 1);
    assert_refused(100, "other data follows the end of the gzip stream");

    add_to_gzip("w", "a\n", 2);
    add_to_gzip("aT", "\x1f", 1);
    assert_refused(100, "truncated");
    add_to_gzip("w", "a\n", 2);
    for (off_t bytes = 21; bytes >= 2; bytes--) { /* of 22 */
        assert_int_equal(truncate(path, bytes), 0);
        assert_refused(100, "truncated");
    }
}

/* Lines of seven bytes put every kind of byte at the edge of some block. */
TEST(gzip_streams_across_blocks) {
    enum {
        LINES = 70000
    };
    gzFile file = gzopen(path, "wb");
    for (int i = 0; i < LINES; i++)
        gzputs(file, "a\xe2\x82\xacz\r\n");
    gzclose(file);

    struct input *input = input_open(path, INPUT_TEXT, 1 << 20, &err);
    for (char *line; input_line(input, &line, &err) && line;)
        assert_string_equal(line, "a\xe2\x82\xacz");
    assert_int_equal(input_line_number(input), LINES);
    input_close(input);

    assert_refused(1024, "more than 1 KiB");
    assert_int_equal(truncate(path, 100), 0);
    assert_refused(1 << 20, "truncated");
}

TEST(utf16_streams_across_blocks) {
    enum {
        LINES = 70000
    };
    static const char unit_line[] = "a\0\x3d\xd8\0\xde\r\0\n"; /* ten bytes, with its NUL */
    FILE *file = fopen(path, "wb");
    fputs("\xff\xfe", file);
    for (int i = 0; i < LINES; i++)
        fwrite(unit_line, 1, sizeof unit_line, file);
    fclose(file);

    struct input *input = input_open(path, INPUT_TEXT, 1 << 20, &err);
    for (char *line; input_line(input, &line, &err) && line;)
        assert_string_equal(line, "a\xf0\x9f\x98\x80");
    assert_int_equal(input_line_number(input), LINES);
    input_close(input);
}

static const struct item *parse(struct arena *arena, const char *text) {
    return document_parse(arena, "f.yaml", text, strlen(text), &err);
}

TEST(documents_keep_lines_and_resolve_aliases) {
    struct arena arena = {0};
    const struct item *root =
        parse(&arena, "base: &b {x: 1, y: 2}\nnone: ~\nmine:\n  <<: *b\n  y: 3\n");
    const struct item *mine = item_find(root, "mine");
    assert_int_equal(mine->count, 2);
    assert_string_equal(item_find(mine, "x")->text, "1");
    assert_string_equal(item_find(mine, "y")->text, "3");
    assert_null(item_find(root, "none"));
    double value;
    assert_false(item_quantity(item_find(mine, "y"), UNIT_SECONDS, &value, &err));
    assert_contains(err.message, "f.yaml:5: y: '3' needs a unit");

    root = parse(&arena, "{\n\t\"face\": \"\\ud83d\\ude00\"\n}");
    assert_string_equal(item_find(root, "face")->text, "\xf0\x9f\x98\x80");
    arena_free(&arena);
}

TEST(bad_documents_name_the_line) {
    struct text deep = {0}, bomb = {0};
    for (int i = 0; i < 1000; i++)
        text_add(&deep, "[");
    text_add(&bomb, "a0: &a0 [x, x]\n");
    for (int i = 1; i < 40; i++)
        text_printf(&bomb, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    const char *const cases[][2] = {
        {"a: 1\nb: 2\na: 3\n", "f.yaml:3: a: is given twice, first on line 1"},
        {"{\n  // note\n  \"a\": 1\n}", "f.yaml:2: neither JSON nor YAML has comments"},
        {"a:\n\tb: 1\n", "f.yaml:2: YAML is indented with spaces"},
        {"a:\xc2\xa0x\nb: 1\n", "f.yaml:1: a no-break space follows the colon"},
        {"```yaml\na: 1\n```\n", "f.yaml:1: this is a Markdown fence"},
        {"a: 1\n---\na: 2\n", "f.yaml:3: a second document"},
        {"a: &a [*a]\n", "f.yaml:1: *a is used before"},
        {"a: [1,\n", "f.yaml:2"},
        {deep.data, "nested more than 64 deep"},
        {bomb.data, "more than 20,000,000 items"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(parse(&arena, cases[i][0]));
        assert_contains(err.message, cases[i][1]);
    }
    arena_free(&arena);
    text_free(&deep);
    text_free(&bomb);
}

static bool load(struct table *table, const char *text) {
    assert_true(output_save(path, text, strlen(text), &err));
    return table_load(table, path, "name*|count|time_s|when", &err);
}

TEST(tables_read_as_people_save_them) {
    static const char *const spellings[] = {
        "name,count,time_s\na,1200,1.25\nb,7,0.5",
        "Count of jobs\n\nName;COUNT;Time (s)\n;;\na;1.200;1,250\n\nb;7;0,5\n",
        "sep=\t\ntime_s\tname\tcount\t\n1.25\t a \t\"1,200\"\t\n# a note\n0.5\tb\t7\t\n",
        "name,count,time_s\n\"a\",1 200,\"1,25\"\nname,count,time_s\nb,7,\"0,5\"\n",
        "name,count,time_s\na,1200,1.25\nb,7,0.5\nTotal,1207,1.75\n",
        "name,count,time_s\na,1200,1.25\nb,7,0.5\nTotal:,2 rows\n",
        "name;count;time_s\na;1.200;1,25\nb;7;0,5\nSum;1.207;0,88\n",
        "name,count,time_s\na,1200,1.25\nsum,7,0.5\n",
        "name|count|time_s\na|1200|1.25\nb|\"x|7|0.5\n",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        struct table table;
        double count, time_s;
        assert_true(load(&table, spellings[i]));
        assert_int_equal(table.row_count, 2);
        assert_string_equal(table_cell(&table, 0, table_column(&table, "id|name")), "a");
        assert_true(
            table_quantity(&table, 0, table_column(&table, "count"), UNIT_COUNT, &count, &err));
        assert_true(
            table_quantity(&table, 0, table_column(&table, "time_s"), UNIT_NUMBER, &time_s, &err));
        assert_near(count, 1200, 0);
        assert_near(time_s, 1.25, 0);
        table_free(&table);
    }
}

TEST(a_json_number_has_a_decimal_point_whatever_texts_have) {
    struct table table;
    double time_s;
    assert_true(load(&table, "{\"time_s\": 1.125}\n{\"time_s\": \"2,5\"}\n"));
    assert_true(table_quantity(&table, 0, 0, UNIT_NUMBER, &time_s, &err));
    assert_near(time_s, 1.125, 0);
    table_free(&table);
}

TEST(a_json_row_has_each_key_once) {
    struct table table;
    assert_false(load(&table, "{\"count\": 1, \"count\": 2}\n"));
    assert_contains(err.message, "duplicate");
}

TEST(a_key_that_the_first_object_lacks_is_a_column) {
    struct table table;
    assert_true(load(&table, "{\"name\": \"a\"}\n{\"name\": \"b\"}\n"
                             "{\"count\": 7, \"name\": \"c\", \"time_s\": true}\n"));
    int name = table_column(&table, "name"), count = table_column(&table, "count");
    assert_string_equal(table_cell(&table, 1, name), "b");
    assert_string_equal(table_cell(&table, 1, count), "");
    assert_string_equal(table_cell(&table, 2, count), "7");
    assert_string_equal(table_cell(&table, 2, table_column(&table, "time_s")), "true");
    table_free(&table);
}

TEST(dates_follow_the_calendar) {
    int64_t time_ns;
    assert_true(parse_date("2000-03-01", DATE_MONTH_FIRST, &time_ns));
    assert_int_equal(time_ns, (30 * 365 + 7 + 31 + 29) * (86400 * NANOSECONDS_PER_S));
    assert_true(parse_date("31.12.1969", DATE_MONTH_FIRST, &time_ns));
    assert_int_equal(time_ns, -86400 * NANOSECONDS_PER_S);
    static const char *const september[] = {"1 Sept 1970", "Sept. 1, 1970", "1 September 1970"};
    for (size_t i = 0; i < COUNT_OF(september); i++) {
        assert_true(parse_date(september[i], DATE_MONTH_FIRST, &time_ns));
        assert_int_equal(time_ns, (365 - 30 - 31 - 30 - 31) * (86400 * NANOSECONDS_PER_S));
    }
    static const char *const no_days[] = {"2100-02-29", "2024-04-31", "2024-13-01", "2024-01-00"};
    for (size_t i = 0; i < COUNT_OF(no_days); i++)
        assert_false(parse_date(no_days[i], DATE_MONTH_FIRST, &time_ns));
}

TEST(broken_tables_name_the_line) {
    static const char *const cases[][2] = {
        {"", "the file is empty"},
        {"a,b\n1,2\n", "no known column"},
        {"name,time_s\n\"two\nlines\",1\na,1,5\n", ":4: the row has 3 cells"},
        {"name,time_s\n\"a,1\nb,2\n", ":2: a quote opens here"},
        {"count,Count\n1,2\n", "two columns called 'Count'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct table table;
        assert_false(load(&table, cases[i][0]));
        assert_contains(err.message, cases[i][1]);
    }
}

TEST(what_has_two_readings_is_not_guessed) {
    struct table table;
    double value;
    int64_t times_ns[2];
    assert_true(load(&table, "time_s;when\n1,234;01/02/2024\n2,345;02/02/2024\n"));
    assert_false(table_quantity(&table, 0, 0, UNIT_NUMBER, &value, &err));
    assert_contains(err.message, ":2: time_s: '1,234' could be 1234 or 1.234");
    assert_false(table_dates(&table, 1, times_ns, &err));
    assert_contains(err.message, "the day or the month first");
    table_free(&table);

    assert_true(load(&table, "when\n12/02/2024\n13/02/2024\n"));
    assert_true(table_dates(&table, 0, times_ns, &err));
    assert_int_equal(times_ns[1] - times_ns[0], 86400 * NANOSECONDS_PER_S);
    table_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodings_and_line_ends_read_alike),
        cmocka_unit_test(the_first_accent_may_come_anywhere),
        cmocka_unit_test(nothing_in_a_gzip_file_is_dropped),
        cmocka_unit_test(gzip_streams_across_blocks),
        cmocka_unit_test(utf16_streams_across_blocks),
        cmocka_unit_test(documents_keep_lines_and_resolve_aliases),
        cmocka_unit_test(bad_documents_name_the_line),
        cmocka_unit_test(tables_read_as_people_save_them),
        cmocka_unit_test(a_json_number_has_a_decimal_point_whatever_texts_have),
        cmocka_unit_test(a_json_row_has_each_key_once),
        cmocka_unit_test(a_key_that_the_first_object_lacks_is_a_column),
        cmocka_unit_test(dates_follow_the_calendar),
        cmocka_unit_test(broken_tables_name_the_line),
        cmocka_unit_test(what_has_two_readings_is_not_guessed),
    };
    return cmocka_run_group_tests(tests, make_file, remove_file);
}
