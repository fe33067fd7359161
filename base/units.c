/* units.c - quantities from text. */
#include "base/units.h"

#include "base/c_locale.h"
#include "base/seconds.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LARGEST_WHOLE 0x1p53
#define COMMA_MEND "leave out thousands separators, and use a point for decimals"

struct symbol {
    const char *spellings; /* parted by spaces */
    long double factor;
};

enum prefixes {
    NO_PREFIXES,
    DECIMAL_PREFIXES,
    BINARY_PREFIXES_TOO
};

struct grammar {
    const char *noun, *examples;
    bool needs_unit, whole;
    enum prefixes prefixes;
    struct symbol symbols[11];
};

static const struct grammar grammars[] = {
    [UNIT_NUMBER] = {"a number", "2.5 or 10k", .prefixes = DECIMAL_PREFIXES,
                     .symbols = {{"B b", 1e9}}},
    [UNIT_COUNT] = {"a whole number", "4096, 15T or 1e12", .whole = true,
                    .prefixes = BINARY_PREFIXES_TOO, .symbols = {{"B b", 1e9}}},
    [UNIT_BYTES] = {"a size", "4096, 64KiB or 1.5GB", .whole = true,
                    .prefixes = BINARY_PREFIXES_TOO, .symbols = {{"B byte bytes", 1}}},
    [UNIT_SECONDS] = {"a time", "1us, 20ms, 90min or 30d", .needs_unit = true,
                      .symbols = {{"ps", 1e-12L},
                                  {"ns", 1e-9L},
                                  {"us \xc2\xb5s \xce\xbcs usec", 1e-6L},
                                  {"ms msec", 1e-3L},
                                  {"s sec secs second seconds", 1},
                                  {"m min mins minute minutes", SECONDS_PER_MINUTE},
                                  {"h hr hrs hour hours", SECONDS_PER_HOUR},
                                  {"d day days", SECONDS_PER_DAY},
                                  {"w wk week weeks", 7 * SECONDS_PER_DAY},
                                  {"mo month months", SECONDS_PER_YEAR / 12},
                                  {"y yr year years", SECONDS_PER_YEAR}}},
    [UNIT_BYTES_PER_S] = {"a bandwidth", "100GB/s or 400Gb/s", .needs_unit = true,
                          .prefixes = BINARY_PREFIXES_TOO,
                          .symbols = {{"B/s Bps B/sec", 1}, {"b/s bps bit/s b/sec", 0.125}}},
    [UNIT_FLOPS] = {"an amount of arithmetic", "2e12 or 2TFLOP", .prefixes = DECIMAL_PREFIXES,
                    .symbols = {{"FLOP FLOPs FLOPS flop flops", 1}}},
    [UNIT_FLOPS_PER_S] = {"a rate of arithmetic", "459TFLOP/s", .needs_unit = true,
                          .prefixes = DECIMAL_PREFIXES,
                          .symbols = {{"FLOP/s FLOPs/s FLOPS FLOPs flop/s flops Flop/s Flops", 1},
                                      {"OP/s OPS OPs op/s ops", 1}}},
    [UNIT_WATTS] = {"a power", "700W or 20MW", .needs_unit = true, .prefixes = DECIMAL_PREFIXES,
                    .symbols = {{"W w", 1}}},
    [UNIT_JOULES] = {"an energy", "5J or 3kWh", .needs_unit = true, .prefixes = DECIMAL_PREFIXES,
                     .symbols = {{"J", 1}, {"Wh", SECONDS_PER_HOUR}}},
    [UNIT_HERTZ] = {"a frequency", "940MHz", .needs_unit = true, .prefixes = DECIMAL_PREFIXES,
                    .symbols = {{"Hz", 1}}},
    [UNIT_FRACTION] = {"a fraction", "50% or 0.5", .symbols = {{"%", 0.01L}}},
};

static long double symbol_factor(const struct grammar *grammar, const char *symbol) {
    for (size_t i = 0; i < COUNT_OF(grammar->symbols); i++)
        if (!strchr(symbol, ' ') && has_word(grammar->symbols[i].spellings, symbol))
            return grammar->symbols[i].factor;
    return 0;
}

/* Zero if `suffix` is no unit of this kind. */
static long double suffix_factor(enum unit unit, const char *suffix) {
    static const char letters[] = "KMGTPE";
    const struct grammar *grammar = &grammars[unit];
    long double factor = symbol_factor(grammar, suffix);
    /* A small m would mean milli, which no unit with prefixes here is used in. */
    const char *letter = *suffix == 'm' && unit != UNIT_BYTES
                             ? NULL
                             : strchr(letters, toupper((unsigned char)*suffix));
    if (factor > 0 || !letter || grammar->prefixes == NO_PREFIXES)
        return factor;

    bool binary = grammar->prefixes == BINARY_PREFIXES_TOO && suffix[1] == 'i';
    const char *symbol = suffix + 1 + binary;
    if (!*symbol) {
        factor = !grammar->needs_unit;
        binary = binary || unit == UNIT_BYTES;
    } else if (unit == UNIT_BYTES && same_text(symbol, "b")) {
        factor = binary && islower((unsigned char)*suffix); /* "gib", but never gigabits */
    } else if (unit != UNIT_COUNT && unit != UNIT_NUMBER) {
        factor = symbol_factor(grammar, symbol);
    }
    for (const char *at = letters; at <= letter; at++)
        factor *= binary ? 1024 : 1000;
    return factor;
}

static const char *skip_digits(const char *at) {
    while (isdigit((unsigned char)*at))
        at++;
    return at;
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        if (isspace((unsigned char)*at))
            at++;
        else if (starts_with(at, NO_BREAK_SPACE))
            at += strlen(NO_BREAK_SPACE);
        else
            return at;
    }
}

/* Past a plain decimal number. strtold alone would also take "0x10", "inf" and "nan". */
static const char *end_of_number(const char *start) {
    const char *end = skip_digits(start);
    if (*end == '.' && (end > start || isdigit((unsigned char)end[1])))
        end = skip_digits(end + 1);
    if (end > start && (*end == 'e' || *end == 'E')) {
        const char *digits = end + 1 + (end[1] == '+' || end[1] == '-');
        if (isdigit((unsigned char)*digits))
            end = skip_digits(digits);
    }
    return end;
}

static bool refuse(const char *text, const struct grammar *grammar, const char *problem,
                   struct error *err) {
    return FAIL_INPUT(err, "'%.100s' %s; write %s such as %s", text, problem, grammar->noun,
                      grammar->examples);
}

bool parse_quantity(const char *text, enum unit unit, double *value, struct error *err) {
    IN_C_LOCALE;
    const struct grammar *grammar = &grammars[unit];
    const char *start = skip_blanks(text);
    if (*start == '-' && end_of_number(start + 1) > start + 1)
        return refuse(text, grammar, "is negative", err);
    start += *start == '+';
    const char *end = end_of_number(start);
    if (end == start)
        return refuse(text, grammar, "is not a number", err);
    if (*end == ',')
        return refuse(text, grammar, "has a comma in it: " COMMA_MEND, err);
    if (*end == '.' || strspn(skip_blanks(end + (*end == '\'' || *end == '_')), DIGITS))
        return refuse(text, grammar, "has thousands separators: leave them out", err);

    struct short_text suffix = short_printf("%s", skip_blanks(end));
    for (size_t n = strlen(suffix.text); n && isspace((unsigned char)suffix.text[n - 1]); n--)
        suffix.text[n - 1] = '\0';
    long double factor = *suffix.text ? suffix_factor(unit, suffix.text) : 1;
    if (factor == 0)
        return refuse(text, grammar, "has an unknown unit", err);
    /* Scaling in the wider type leaves one rounding, so 1us is the double 1e-6. */
    long double exact = *suffix.text ? strtold(start, NULL) * factor : strtod(start, NULL);
    if (!*suffix.text && grammar->needs_unit && exact > 0)
        return refuse(text, grammar, "needs a unit", err);

    if (!isfinite((double)exact) ||
        (grammar->whole && strtold(start, NULL) * factor > LARGEST_WHOLE))
        return FAIL_INPUT(err, "'%.100s' is too large", text);
    *value = (double)exact;
    if (!grammar->whole)
        return true;
    /* 1.1KiB is rounded, since people do not mean its fraction of a byte. */
    if (*value != floor(*value) && (unit != UNIT_BYTES || factor == 1))
        return refuse(text, grammar, "is not whole", err);
    *value = round(*value);
    return true;
}

bool parse_whole(const char *text, enum unit unit, uint64_t *value, struct error *err) {
    double number;
    if (!parse_quantity(text, unit, &number, err))
        return false;
    *value = (uint64_t)number;
    return true;
}

/* Whether digits in groups of three, such as 64,256 or 16,384, are plainly a list: powers of two,
 * or steps of a modest ratio that would make no round number together. */
static bool is_plainly_a_list(const char *at, const char *end, enum unit unit) {
    enum {
        LARGEST_STEP = 8,
        ROUND_NUMBER = 1024
    };
    bool powers_of_two = true, steps = unit != UNIT_BYTES;
    unsigned long remainder = 0;
    for (unsigned long value, previous = 0; at < end; at = skip_digits(at) + 1, previous = value) {
        value = strtoul(at, NULL, 10);
        powers_of_two = powers_of_two && !(value & (value - 1));
        steps = steps && (!previous || (value > previous && value <= LARGEST_STEP * previous));
        remainder = (remainder * 1000 + value) % ROUND_NUMBER;
    }
    return powers_of_two || (steps && remainder);
}

/* Of the run of digits and commas at `start`, which ends at `*end`. */
static bool could_be_one_number(const char *start, const char **end, enum unit unit) {
    const char *at = skip_digits(start);
    size_t commas = 0, whole_digits = (size_t)(at - start), digits;
    bool in_threes = whole_digits <= 3, padded = false;
    for (; *at == ',' && (digits = strspn(at + 1, DIGITS)); commas++) {
        in_threes = in_threes && digits == 3;
        padded = padded || (at[1] == '0' && digits > 1);
        at += 1 + digits;
    }
    *end = at;
    bool has_unit = isalpha((unsigned char)*skip_blanks(at));
    bool decimal = commas == 1 && whole_digits <= 3 && (has_unit || *start == '0');
    return commas && (padded || decimal || (in_threes && !is_plainly_a_list(start, at, unit)));
}

bool check_list_commas(const char *list, enum unit unit, struct error *err) {
    IN_C_LOCALE;
    for (const char *at = list, *end; *(at += strcspn(at, DIGITS)); at = end) {
        bool is_tail =
            at > list && (at[-1] == 'e' || at[-1] == '.') && !(at > list + 1 && at[-2] == '.');
        if (is_tail)
            end = skip_digits(at);
        else if (could_be_one_number(at, &end, unit))
            return FAIL_INPUT(err,
                              "'%.*s' could be one number or a list. For one number, " COMMA_MEND
                              "; for a list, put a space after each comma",
                              (int)(end - at + strcspn(end, ",.")), at);
    }
    return true;
}

bool parse_switch(const char *text, bool *value, struct error *err) {
    IN_C_LOCALE;
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcasecmp(text, spellings[i]) == 0) {
            *value = i % 2;
            return true;
        }
    return FAIL_INPUT(err, "'%.100s' is neither true nor false", text);
}
