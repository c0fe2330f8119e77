#include "tests/fuzz/fuzz.h"

#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *seed_directory;

void fuzz_require(bool condition, const char *promise)
{
    if (condition)
        return;
    (void)fprintf(stderr, "broken: %s\n", promise);
    abort();
}

uint8_t *fuzz_copy(const void *data, size_t size)
{
    uint8_t *copy = malloc(size == 0 ? 1 : size);
    fuzz_require(copy != NULL, "there is memory");
    return size == 0 ? copy : memcpy(copy, data, size);
}

void fuzz_add_seed(const void *data, size_t size)
{
    static unsigned count;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/seed-%u", seed_directory, count++);
    FILE *file = fopen(path, "wb");
    fuzz_require(file != NULL && fwrite(data, 1, size, file) == size && fclose(file) == 0,
                 "seeds can be written");
}

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    (void)count;
    (void)arguments;
    fuzz_require(sodium_init() >= 0, "libsodium starts");
    seed_directory = getenv("COVEY_FUZZ_SEEDS");
    if (seed_directory != NULL)
        fuzz_make_seeds();
    return 0;
}
