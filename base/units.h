/* units.h - quantities as users write and read them.
 *
 * A value is a double in the base unit. Sizes and counts are whole and at most 2^53, so the
 * double holds them exactly. No quantity is negative, infinite or NaN. */
#ifndef PODSIM_BASE_UNITS_H
#define PODSIM_BASE_UNITS_H

#include "base/text.h"

#include <stdint.h>

enum unit {
    UNIT_NUMBER,      /* 2.5, 1e-3, 10k, 2M (decimal) */
    UNIT_COUNT,       /* 4096, 15T, 70B, 1e12: whole, with decimal suffixes */
    UNIT_BYTES,       /* 4096, 64KiB, 1.5GB, 1G (binary) */
    UNIT_SECONDS,     /* 1us, 1µs, 90min, 30d, 5y; the unit is required, but for 0 */
    UNIT_BYTES_PER_S, /* 100GB/s, 400Gb/s, 400Gbps; the unit is required */
    UNIT_FLOPS,       /* 2e12, 2TFLOP */
    UNIT_FLOPS_PER_S, /* 459TFLOP/s, 459TFLOPS, 92TOPS; the unit is required */
    UNIT_WATTS,       /* 700W, 20MW; the unit is required */
    UNIT_JOULES,      /* 5J, 3kWh; the unit is required */
    UNIT_HERTZ,       /* 940MHz; the unit is required */
    UNIT_FRACTION,    /* 50% or 0.5. May pass 1: the caller checks the range */
};

/* The message quotes `text` and shows a right example. The caller adds where it came from. */
bool parse_quantity(const char *text, enum unit unit, double *value, struct error *err);

/* For UNIT_COUNT and UNIT_BYTES. */
bool parse_whole(const char *text, enum unit unit, uint64_t *value, struct error *err);

/* Refuse a list whose commas could be a number's own: 1,048,576 or 16,384 or 1,5GiB. */
bool check_list_commas(const char *list, enum unit unit, struct error *err);

/* true/false, yes/no, on/off or 1/0, in any case. */
bool parse_switch(const char *text, bool *value, struct error *err);

/* For people, to four figures at most: "1.5 GiB", "28.01 ms", "3.2 days", "36,864", "41.2%". */
struct short_text format_quantity(double value, enum unit unit);

/* For files: the shortest text that parse_quantity() reads back as exactly `value`. */
struct short_text format_exact(double value, enum unit unit);

static inline struct short_text format_count(uint64_t count) {
    return format_quantity((double)count, UNIT_COUNT);
}

static inline struct short_text format_bytes(uint64_t bytes) {
    return format_quantity((double)bytes, UNIT_BYTES);
}

static inline struct short_text format_seconds(double seconds) {
    return format_quantity(seconds, UNIT_SECONDS);
}

static inline struct short_text format_percent(double fraction) {
    return format_quantity(fraction, UNIT_FRACTION);
}

/* What a ratio of new to old does: "+12.5%", "-3.0%", "40x" or "none". */
struct short_text format_change(double ratio);

/* "1,234,567 USD", "12.34 USD", "0.000123 USD". */
struct short_text format_money(double amount, const char *currency);

#endif
