/* c_locale.h - numbers, dates and letters read and print alike whatever locale the host has set. */
#ifndef PODSIM_BASE_C_LOCALE_H
#define PODSIM_BASE_C_LOCALE_H

#include <locale.h>

static inline void restore_locale(const locale_t *previous) {
    freelocale(uselocale(*previous));
}

/* This thread, and no other, is in the C locale until the end of the block. It opens each function
 * of base/ that the locale bears on, and each way into a scenario. The C library hands out its
 * built-in locale, so nothing is allocated. */
#define IN_C_LOCALE                                                                                \
    __attribute__((cleanup(restore_locale), unused)) const locale_t previous_locale =              \
        uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0))

#endif
