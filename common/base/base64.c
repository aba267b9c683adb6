#include "base/base64.h"

#include <openssl/evp.h>

void base64_put(Buf *out, Bytes bytes)
{
    uint8_t *room = buf_reserve(out, (bytes.len + 2) / 3 * 4 + 1);

    out->len += (size_t) EVP_EncodeBlock(room, bytes.data, (int) bytes.len);
}

/* The library counts the padding as bytes. */
bool base64_decode(const char *text, Buf *out)
{
    const size_t len = strlen(text);
    const size_t padding = len - strcspn(text, "=");
    const int count = EVP_DecodeBlock(buf_reserve(out, len), (const uint8_t *) text, (int) len);

    if (count <= 0 || padding > 2)
        return false;
    out->len += (size_t) count - padding;
    return true;
}
