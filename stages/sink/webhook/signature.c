#include "signature.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/base64.h"
#include "base/log.h"
#include "sink/courier.h"

#define PREFIX "whsec_"
#define BLANKS " \t\r\n"
#define HINT_SECRET                                                                                \
    "Set it to \"" PREFIX "\" and then what \"openssl rand -base64 32\" prints, and give the "     \
    "receiver the same."

enum {
    SHORTEST_KEY = 16
};

Secrets secrets_read(void)
{
    const char *given = getenv(WEBHOOK_SECRET_VARIABLE);
    char *copy = xstrdup(given ? given : "");
    char *rest = NULL;
    Secrets secrets = {0};

    for (char *word = strtok_r(copy, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        Buf *key = APPEND(secrets.keys, secrets.count);

        word += strncmp(word, PREFIX, strlen(PREFIX)) == 0 ? strlen(PREFIX) : 0;
        if (!base64_decode(word, key) || key->len < SHORTEST_KEY)
            die_hint(PGS_EXIT_USAGE, HINT_SECRET,
                     "invalid " WEBHOOK_SECRET_VARIABLE ": it is not %d bytes or more in base64",
                     SHORTEST_KEY);
    }
    if (secrets.count == 0)
        die_hint(PGS_EXIT_USAGE, HINT_SECRET,
                 "cannot sign webhooks: " WEBHOOK_SECRET_VARIABLE " is not set");
    free(copy);
    return secrets;
}

void secrets_free(Secrets *secrets)
{
    while (secrets->count > 0)
        buf_free(&secrets->keys[--secrets->count]);
    free(secrets->keys);
}

char *signature_make_id(Bytes events)
{
    const XXH128_hash_t hash = XXH3_128bits(events.data, events.len);

    return xsprintf("msg_%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

char *signature_make(const Secrets *secrets, const char *id, const char *timestamp, Bytes body)
{
    Buf content = {0};
    Buf header = {0};

    buf_printf(&content, "%s.%s.", id, timestamp);
    buf_put(&content, body.data, body.len);
    for (const Buf *key = secrets->keys; key < secrets->keys + secrets->count; key++) {
        uint8_t digest[EVP_MAX_MD_SIZE];
        unsigned int len = 0;

        if (!HMAC(EVP_sha256(), key->data, (int) key->len, content.data, content.len, digest, &len))
            die(PGS_EXIT_FAILURE, "could not sign a webhook");
        buf_puts(&header, header.len > 0 ? " v1," : "v1,");
        base64_put(&header, (Bytes){digest, len});
    }
    buf_free(&content);
    return buf_str(&header);
}
