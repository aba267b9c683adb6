/* Made-up values that an application takes for real ones. Each depends on the value and the key. */
#ifndef PGS_RULES_FAKE_H
#define PGS_RULES_FAKE_H

#include "base/buf.h"
#include "rules/rule.h"

enum {
    FAKE_WIDEST = 50, /* no column of this width cuts a name, an address or an email short */
};

/* The fewest characters that a column must take; more if different values are to stay so. */
size_t fake_least_width(Fake fake, bool distinct);

/* True if a value that fits columns of both widths gets the same result in them. */
bool fake_ignores_widths(Fake fake, size_t one, size_t other);

/* Appends at most `width` characters, given a value of no more. */
void fake_put(Buf *out, const Rule *rule, Bytes value, size_t width, bool unique);

#endif
