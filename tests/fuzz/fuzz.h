/* What each fuzz target provides, and may use. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FUZZ_KEY "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Passes valid inputs to fuzz_add_seed(). It runs if COVEY_FUZZ_SEEDS names a directory. */
void fuzz_make_seeds(void);

void fuzz_add_seed(const void *data, size_t size);

/* Aborts, which the fuzzer reports as a finding. */
void fuzz_require(bool condition, const char *promise);

/* An exact copy from malloc, so that the sanitizer sees a read past its end. */
uint8_t *fuzz_copy(const void *data, size_t size);

#endif
