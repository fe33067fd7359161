/* test.h - cmocka with the headers that it needs first, and checks that tests share. */
#ifndef PODSIM_TESTS_UNIT_SUPPORT_TEST_H
#define PODSIM_TESTS_UNIT_SUPPORT_TEST_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* `tolerance` is a fraction of `expected`. */
#define assert_near(actual, expected, tolerance)                                                   \
    check_near((double)(actual), (double)(expected), tolerance, __FILE__, __LINE__)

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

static inline void check_near(double actual, double expected, double tolerance, const char *file,
                              int line) {
    if (fabs(actual - expected) <= tolerance * fabs(expected))
        return;
    print_error("%.12g is not within %g of %.12g\n", actual, tolerance, expected);
    _fail(file, line);
}

static inline void check_contains(const char *text, const char *part, const char *file, int line) {
    if (strstr(text, part))
        return;
    print_error("\"%s\" does not contain \"%s\"\n", text, part);
    _fail(file, line);
}

#endif
