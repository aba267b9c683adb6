#include "format/receipt.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

static const char durable_prefix[] = "durable ";

void receipt_write(Lsn durable)
{
    if (dprintf(STDOUT_FILENO, "%s%s\n", durable_prefix, lsn_text(durable).text) < 0)
        die_errno("could not write a receipt");
}

void receipt_write_end(void)
{
    if (dprintf(STDOUT_FILENO, "end\n") < 0)
        die_errno("could not write a receipt");
}

ReceiptKind receipt_parse(const char *line, Lsn *durable)
{
    const size_t prefix_len = sizeof durable_prefix - 1;

    if (strncmp(line, durable_prefix, prefix_len) == 0 && lsn_parse(line + prefix_len, durable))
        return RECEIPT_DURABLE;
    return strcmp(line, "end") == 0 ? RECEIPT_END : RECEIPT_INVALID;
}
