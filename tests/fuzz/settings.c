/* Text from the user: a key file, an address, and a list of roles. */
#include <stdlib.h>
#include <string.h>

#include "lib/address_text.h"
#include "lib/cluster_settings.h"
#include "tests/fuzz/fuzz.h"

static void check_endpoint(struct bytes text)
{
    struct endpoint endpoint;
    struct endpoint again;
    struct error error;
    if (endpoint_parse(&endpoint, text, "it", &error) != COVEY_OK || endpoint.name[0] != '\0')
        return;
    const struct address_text printed = address_text(&endpoint.address);
    fuzz_require(endpoint_parse_ip(&again, printed.text, "it", &error) == COVEY_OK &&
                     address_equal(&endpoint.address, &again.address),
                 "an address reads back as it prints");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct keyring keyring;
    unsigned line = 0;
    keyring_parse(&keyring, (struct bytes){data, size}, bytes_of_text("covey"), &line);

    char *text = strndup((const char *)data, size);
    if (text == NULL)
        return 0;
    check_endpoint(bytes_of_text(text));
    const covey_cluster_options cases[] = {
        {.keys = "", .diskless = true, .bind = "[::]:1", .advertise = text},
        {.keys = "", .diskless = true, .bind = "10.0.0.1:1", .roles = text}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cluster_settings settings;
        struct error error;
        settings_check(&settings, &cases[i], &(covey_limits){0}, &error);
    }
    free(text);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char keys[] = "\xef\xbb\xbf# keys\r\n" FUZZ_KEY "\r\n" FUZZ_KEY;
    static const char *const seeds[] = {keys, "10.0.0.1:7946", "[fe80::1%eth0]:7946", "localhost:1",
                                        "a,b, c,d,e,f,g,h"};
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        fuzz_add_seed(seeds[i], strlen(seeds[i]));
}
