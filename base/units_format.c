/* units_format.c - quantities as text. */
#include "base/units.h"

#include "base/seconds.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define LEAST_CHANGE 0.0005 /* less would print as 0.0% */
#define MANY_TIMES 10.0     /* from here on a ratio reads better than a percentage */

enum {
    FIGURES = 4
};

/* A unit is used from `from` on. Each list rises, and ends with a NULL symbol. */
struct scale {
    const char *symbol;
    double size, from;
};

#define STEP(symbol, size)                                                                         \
    { symbol, size, size }
#define DECIMAL_SCALES(symbol)                                                                     \
    STEP(symbol, 1), STEP("k" symbol, 1e3), STEP("M" symbol, 1e6), STEP("G" symbol, 1e9),          \
        STEP("T" symbol, 1e12), STEP("P" symbol, 1e15), STEP("E" symbol, 1e18)

static const struct scale scales[][10] = {
    [UNIT_NUMBER] = {STEP("", 1), STEP("M", 1e6), STEP("B", 1e9), STEP("T", 1e12)},
    [UNIT_COUNT] = {STEP("", 1)},
    [UNIT_BYTES] = {STEP("B", 1), STEP("KiB", 0x1p10), STEP("MiB", 0x1p20), STEP("GiB", 0x1p30),
                    STEP("TiB", 0x1p40), STEP("PiB", 0x1p50), STEP("EiB", 0x1p60)},
    [UNIT_SECONDS] = {STEP("ps", 1e-12),
                      STEP("ns", 1e-9),
                      STEP("us", 1e-6),
                      STEP("ms", 1e-3),
                      STEP("s", 1),
                      {"min", SECONDS_PER_MINUTE, 5 * SECONDS_PER_MINUTE},
                      {"h", SECONDS_PER_HOUR, 2 * SECONDS_PER_HOUR},
                      {"days", SECONDS_PER_DAY, 2 * SECONDS_PER_DAY},
                      {"years", SECONDS_PER_YEAR, 5 * SECONDS_PER_YEAR}},
    [UNIT_BYTES_PER_S] = {DECIMAL_SCALES("B/s")},
    [UNIT_FLOPS] = {DECIMAL_SCALES("FLOP")},
    [UNIT_FLOPS_PER_S] = {DECIMAL_SCALES("FLOP/s")},
    [UNIT_WATTS] = {DECIMAL_SCALES("W")},
    [UNIT_JOULES] = {STEP("J", 1), STEP("kJ", 1e3), STEP("kWh", 1e3 * SECONDS_PER_HOUR),
                     STEP("MWh", 1e6 * SECONDS_PER_HOUR), STEP("GWh", 1e9 * SECONDS_PER_HOUR)},
    [UNIT_HERTZ] = {DECIMAL_SCALES("Hz")},
    [UNIT_FRACTION] = {STEP("%", 0.01)},
};

static const struct scale *scale_for(double magnitude, enum unit unit) {
    const struct scale *scale = scales[unit];
    if (magnitude == 0 && unit == UNIT_SECONDS)
        magnitude = 1;
    /* What rounds up to the next unit is shown in it: 1 s, not 1,000 ms. */
    while (scale[1].symbol && magnitude >= scale[1].from * (1 - 0.5 * pow(10, -FIGURES)))
        scale++;
    return scale;
}

static struct short_text with_thousands_marks(double value, int decimals) {
    if (!(fabs(value) < 1e21))
        return short_printf("%.4g", value);
    struct short_text plain = short_printf("%.*f", decimals, value), marked = {{0}};
    size_t sign = plain.text[0] == '-', point = strcspn(plain.text, "."), used = 0;
    for (size_t i = 0; plain.text[i]; i++) {
        if (i > sign && i < point && (point - i) % 3 == 0)
            marked.text[used++] = ',';
        marked.text[used++] = plain.text[i];
    }
    return marked;
}

static struct short_text to_figures(double value, int figures) {
    if (fabs(value) >= pow(10, figures - 1))
        return with_thousands_marks(value, 0);
    return short_printf("%.*g", figures, value);
}

struct short_text format_quantity(double value, enum unit unit) {
    if (!isfinite(value))
        return short_printf("-");
    if (unit == UNIT_COUNT)
        return with_thousands_marks(value, 0);
    if (unit == UNIT_FRACTION) {
        double percent = value * 100;
        bool tiny = percent != 0 && fabs(percent) < 0.1;
        return short_printf("%s%%", tiny ? to_figures(percent, 1).text
                                         : to_figures(round(percent * 10) / 10, FIGURES).text);
    }
    const struct scale *scale = scale_for(fabs(value), unit);
    return short_printf("%s%s%s", to_figures(value / scale->size, FIGURES).text,
                        unit == UNIT_NUMBER ? "" : " ", scale->symbol);
}

static bool reads_back(const char *text, double value, enum unit unit) {
    struct error ignored;
    double read;
    return parse_quantity(text, unit, &read, &ignored) && read == value;
}

struct short_text format_exact(double value, enum unit unit) {
    enum {
        NEAT_FIGURES = 9
    };
    if (unit == UNIT_COUNT)
        return short_printf("%.0f", value);
    const struct scale *scale = scale_for(value, unit);
    struct short_text neat =
        short_printf("%.*g%s", NEAT_FIGURES, value / scale->size, scale->symbol);
    bool only_by_rounding = unit == UNIT_BYTES && fmod(value * 4, scale->size) != 0;
    if (unit != UNIT_NUMBER && !only_by_rounding && reads_back(neat.text, value, unit))
        return neat;
    if (unit == UNIT_BYTES)
        return fmod(value, 1e9) == 0 ? short_printf("%.0fGB", value / 1e9)
                                     : short_printf("%.0f", value);

    bool bare = unit == UNIT_NUMBER || unit == UNIT_FRACTION;
    const char *symbol = bare ? "" : scale_for(1, unit)->symbol;
    struct short_text text = short_printf("%.*g%s", DBL_DIG, value, symbol);
    return reads_back(text.text, value, unit)
               ? text
               : short_printf("%.*g%s", DBL_DECIMAL_DIG, value, symbol);
}

struct short_text format_change(double ratio) {
    if (fabs(ratio - 1) < LEAST_CHANGE)
        return short_printf("none");
    if (ratio >= MANY_TIMES)
        return short_printf("%sx", format_quantity(ratio, UNIT_NUMBER).text);
    return short_printf("%+.1f%%", 100 * (ratio - 1));
}

struct short_text format_money(double amount, const char *currency) {
    double magnitude = fabs(amount);
    struct short_text figures = magnitude > 0 && magnitude < 1
                                    ? short_printf("%#.3g", amount)
                                    : with_thousands_marks(amount, magnitude < 1000 ? 2 : 0);
    return short_printf("%s%s%s", figures.text, *currency ? " " : "", currency);
}
