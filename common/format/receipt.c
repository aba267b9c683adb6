#include "format/receipt.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/prefix.h"

static const char durable_prefix[] = "durable ";
static const char again_prefix[] = "again ";

static void write_line(const char *prefix, Lsn position)
{
    if (dprintf(STDOUT_FILENO, "%s%s\n", prefix, lsn_text(position).text) < 0)
        die_errno("could not write a receipt");
}

void receipt_write(Lsn durable)
{
    write_line(durable_prefix, durable);
}

void receipt_write_again(Lsn end)
{
    write_line(again_prefix, end);
}

void receipt_write_end(void)
{
    if (dprintf(STDOUT_FILENO, "end\n") < 0)
        die_errno("could not write a receipt");
}

ReceiptKind receipt_parse(const char *line, Lsn *position)
{
    if (starts_with(line, durable_prefix) && lsn_parse(line + strlen(durable_prefix), position))
        return RECEIPT_DURABLE;
    if (starts_with(line, again_prefix) && lsn_parse(line + strlen(again_prefix), position))
        return RECEIPT_AGAIN;
    return strcmp(line, "end") == 0 ? RECEIPT_END : RECEIPT_INVALID;
}
