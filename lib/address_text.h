/* Addresses as people read them. */
#ifndef LIB_ADDRESS_TEXT_H
#define LIB_ADDRESS_TEXT_H

#include <covey.h>

#include "base/address.h"

/* Returned by value, so that address_text(a).text can be an argument. */
struct address_text {
    char text[COVEY_ADDRESS_TEXT_SIZE];
};

struct address_text address_text(const struct address *address);

#endif
