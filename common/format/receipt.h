/*
 * Receipts: what a sink writes for pgs-ack. They are lines of text, so any script can be a sink.
 * "durable X/Y" says that everything before that position would survive a crash of the sink, and
 * "end" that the sink has finished in good order. "again X/Y" asks for the early
 * transaction that ends there to be sent as an ordinary one, and is passed on to pgs-stream as it
 * is.
 */
#ifndef PGS_FORMAT_RECEIPT_H
#define PGS_FORMAT_RECEIPT_H

#include "base/lsn.h"

typedef enum {
    RECEIPT_DURABLE,
    RECEIPT_AGAIN,
    RECEIPT_END,
    RECEIPT_INVALID,
} ReceiptKind;

/* These write to stdout. */
void receipt_write(Lsn durable);
void receipt_write_again(Lsn end);
void receipt_write_end(void);

ReceiptKind receipt_parse(const char *line, Lsn *position);

#endif
