/* The small parts of base/: quantities, dates, suggested names and quantiles. */
#include "base/dates.h"
#include "base/hash.h"
#include "base/statistics.h"
#include "base/suggest.h"
#include "base/units.h"
#include "tests/unit/support/test.h"

TEST(quantities_read_exactly) {
    static const struct {
        const char *text;
        enum unit unit;
        double value;
    } cases[] = {
        {"4096", UNIT_BYTES, 4096},
        {"64KiB", UNIT_BYTES, 65536},
        {"1.5GB", UNIT_BYTES, 1.5e9},
        {"1.5 GB", UNIT_BYTES, 1.5e9},
        {"1G", UNIT_BYTES, 1073741824},
        {"8M", UNIT_BYTES, 8388608},
        {"1TiB", UNIT_BYTES, 1099511627776},
        {"168e6", UNIT_BYTES, 168e6},
        {"1.1KiB", UNIT_BYTES, 1126},
        {"400Gb/s", UNIT_BYTES_PER_S, 50e9},
        {"400Gbps", UNIT_BYTES_PER_S, 50e9},
        {"50GB/s", UNIT_BYTES_PER_S, 50e9},
        {"50GiB/s", UNIT_BYTES_PER_S, 53687091200},
        {"1us", UNIT_SECONDS, 1e-6},
        {"1\xc2\xb5s", UNIT_SECONDS, 1e-6},
        {"1\xce\xbcs", UNIT_SECONDS, 1e-6},
        {"30d", UNIT_SECONDS, 2592000},
        {"0", UNIT_SECONDS, 0},
        {"459TFLOP/s", UNIT_FLOPS_PER_S, 459e12},
        {"700W", UNIT_WATTS, 700},
        {"2MW", UNIT_WATTS, 2e6},
        {"3kWh", UNIT_JOULES, 10.8e6},
        {"50%", UNIT_FRACTION, 0.5},
        {"15T", UNIT_COUNT, 15e12},
        {"70B", UNIT_COUNT, 70e9},
        {"1.1M", UNIT_COUNT, 1100000},
        {"1e12", UNIT_COUNT, 1e12},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        double value;
        assert_true(parse_quantity(cases[i].text, cases[i].unit, &value, &err));
        assert_near(value, cases[i].value, 0);
    }
}

TEST(bad_quantities_are_refused_with_the_cause) {
    static const struct {
        const char *text;
        enum unit unit;
        const char *cause;
    } cases[] = {
        {"100", UNIT_BYTES_PER_S, "needs a unit"}, {"100G", UNIT_BYTES_PER_S, "unknown unit"},
        {"5", UNIT_SECONDS, "needs a unit"},       {"5GB", UNIT_SECONDS, "unknown unit"},
        {"1Gb", UNIT_BYTES, "unknown unit"},       {"-1", UNIT_BYTES, "negative"},
        {"1.5", UNIT_BYTES, "not whole"},          {"1,5GB", UNIT_BYTES, "comma"},
        {"nan", UNIT_NUMBER, "not a number"},      {"inf", UNIT_NUMBER, "not a number"},
        {"0x10", UNIT_COUNT, "unknown unit"},      {"", UNIT_COUNT, "not a number"},
        {"1e999", UNIT_NUMBER, "too large"},       {"9007199254740993", UNIT_COUNT, "too large"},
        {"2mW", UNIT_WATTS, "unknown unit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        double value;
        assert_false(parse_quantity(cases[i].text, cases[i].unit, &value, &err));
        assert_int_equal(err.kind, ERROR_INPUT);
        assert_contains(err.message, cases[i].cause);
    }
}

TEST(quantities_are_shown_in_a_fitting_unit) {
    assert_string_equal(format_bytes(3 << 29).text, "1.5 GiB");
    assert_string_equal(format_seconds(0.028014).text, "28.01 ms");
    assert_string_equal(format_seconds(0.99999).text, "1 s");
    assert_string_equal(format_seconds(0).text, "0 s");
    assert_string_equal(format_seconds(276480).text, "3.2 days");
    assert_string_equal(format_count(36864).text, "36,864");
    assert_string_equal(format_percent(0.41234).text, "41.2%");
    assert_string_equal(format_quantity(50e9, UNIT_BYTES_PER_S).text, "50 GB/s");
    assert_string_equal(format_money(1234567.2, "USD").text, "1,234,567 USD");
    assert_string_equal(format_money(12.3, "EUR").text, "12.30 EUR");
}

TEST(exact_text_reads_back) {
    for (enum unit unit = UNIT_NUMBER; unit <= UNIT_FRACTION; unit++)
        for (uint64_t draw = 0; draw < 200; draw++) {
            double value = pow(10, 24 * hash_fraction(hash_add(unit, draw)) - 9), read;
            if (unit == UNIT_COUNT || unit == UNIT_BYTES)
                value = round(value);
            struct error err;
            assert_true(parse_quantity(format_exact(value, unit).text, unit, &read, &err));
            assert_near(read, value, 0);
        }
}

/* `date -u -d '2024-03-05 14:07' +%s` gives this. */
#define MARCH_FIFTH_NS (INT64_C(1709647620) * NANOSECONDS_PER_S)

TEST(dates_read_in_many_spellings) {
    static const char *const spellings[] = {
        "2024-03-05T14:07:00Z",
        "2024-03-05 14:07",
        "2024/3/5 14:07:00.000",
        "05.03.2024 14:07",
        "3/5/24 2:07 PM",
        "5 Mar 2024 15:07 +01:00",
        "Tue, March 5, 2024 14:07 GMT",
        "20240305T140700",
        "Tue Mar  5 14:07:00 2024",
        "Tue Mar  5 02:07:00 PM UTC 2024",
        "05/Mar/2024:15:07:00 +0100",
        "2024-03-05 14:07:00 +0000 UTC",
        "05-Mar-24 09:07:00-0500",
        "March 5th, 2024 at 2:07 p.m.",
        "Tuesday, 5 March 2024 14:07",
        "2024-03-05T19:37:00.000+05:30",
    };
    int64_t time_ns;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_true(parse_date(spellings[i], DATE_MONTH_FIRST, &time_ns));
        assert_int_equal(time_ns, MARCH_FIFTH_NS);
    }
    assert_true(parse_date("5/3/2024 14:07:00,6805900", DATE_DAY_FIRST, &time_ns));
    assert_int_equal(time_ns, MARCH_FIFTH_NS + 680590000);
    assert_string_equal(format_date(MARCH_FIFTH_NS / NANOSECONDS_PER_S).text,
                        "2024-03-05T14:07:00Z");

    static const char *const wrong[] = {
        "2023-02-29",           "13/13/2024",     "12.5",   "2024-03-05 25:00", "",
        "2024-03-05 14:07 CET", "Mar 5 14:07:09", "202435", "1709647620",       "24-03",
        "2024-03-05 13:07 PM"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(parse_date(wrong[i], DATE_MONTH_FIRST, &time_ns));
}

TEST(the_nearest_name_is_suggested) {
    static const char *const names[] = {"tpu-v4", "tpu-v5p", "h100", "torus"};
    static const char *const cases[][2] = {
        {"tpu-v5q", "mean 'tpu-v5p'"}, {"v5p", "mean 'tpu-v5p'"}, {"tours", "mean 'torus'"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_false(find_name("system", cases[i][0], names, COUNT_OF(names), NULL, &err));
        assert_contains(err.message, cases[i][1]);
    }
}

TEST(quantiles_interpolate) {
    double values[] = {40, 10, 30, 20};
    sort_numbers(values, COUNT_OF(values));
    assert_near(quantile(values, COUNT_OF(values), 0.5), 25, 1e-12);
    assert_near(quantile(values, COUNT_OF(values), 0.9), 37, 1e-12);
    assert_near(quantile(values, 1, 0.9), 10, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_read_exactly),
        cmocka_unit_test(bad_quantities_are_refused_with_the_cause),
        cmocka_unit_test(quantities_are_shown_in_a_fitting_unit),
        cmocka_unit_test(exact_text_reads_back),
        cmocka_unit_test(dates_read_in_many_spellings),
        cmocka_unit_test(the_nearest_name_is_suggested),
        cmocka_unit_test(quantiles_interpolate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
