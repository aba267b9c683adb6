#include "rules/digest.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/log.h"

Digest digest_of(const char *text)
{
    uint8_t bytes[EVP_MAX_MD_SIZE];
    Digest digest;

    if (!EVP_Digest(text, strlen(text), bytes, NULL, EVP_sha256(), NULL))
        die(PGS_EXIT_FAILURE, "could not compute a hash");
    (void) snprintf(digest.text, sizeof digest.text, "%08" PRIx32 "%08" PRIx32, load_u32(bytes),
                    load_u32(bytes + 4));
    return digest;
}
