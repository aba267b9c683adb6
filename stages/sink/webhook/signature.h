/* The signatures of the Standard Webhooks specification, with HMAC-SHA256. */
#ifndef PGS_WEBHOOK_SIGNATURE_H
#define PGS_WEBHOOK_SIGNATURE_H

#include "base/buf.h"

/* Several while one replaces another. */
typedef struct {
    Buf *keys;
    size_t count;
} Secrets;

/* From PGS_WEBHOOK_SECRET. Exits if there is none, or a bad one. */
Secrets secrets_read(void);
void secrets_free(Secrets *secrets);

/* These two are the values of headers, newly allocated. The same events get the same id. */
char *signature_make_id(Bytes events);
char *signature_make(const Secrets *secrets, const char *id, const char *timestamp, Bytes body);

#endif
