/* support.h - what the libFuzzer targets share. */
#ifndef PODSIM_TESTS_FUZZ_SUPPORT_H
#define PODSIM_TESTS_FUZZ_SUPPORT_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* Save the input in a scratch file, and return its path. */
const char *fuzz_file(const uint8_t *data, size_t bytes);

/* Read the input as a trace of that format, and make it a program for a small torus. Lines of
 * four tildes part the files of two ranks and that of their groups. */
void fuzz_trace(const char *format, const uint8_t *data, size_t bytes);

#endif
