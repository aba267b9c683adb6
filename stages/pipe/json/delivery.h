/*
 * Where the text goes: to stdout, a file, a command or a sink stage.
 *
 * The text of an open unit is held back, in a temporary file once it is large, so no reader sees
 * part of a transaction that is then withdrawn. Released units gather into a batch. Delivering that
 * makes it durable, unless it goes to stdout, and only then earns a receipt.
 */
#ifndef PGS_JSON_DELIVERY_H
#define PGS_JSON_DELIVERY_H

#include "cli/settings.h"
#include "format/header.h"

typedef struct Output Output;

/* As the output, exec and receipts settings say. A command takes over stdin, so move the input
 * first. */
Output *output_open(const Settings *settings);

/* Ends the receipts. Whatever has not been delivered is lost. */
void output_close(Output *output);

/* How far earlier runs have come. Its system_id is 0 if the source is not known. */
Bookmark output_resumed_from(const Output *output);

/* A file that began with a filter must keep it, or what that masks would get in. */
void output_check_filter(Output *output, uint64_t filter);

/* Where the open unit's next text goes. */
Buf *output_unit(Output *output);

/* Adds `opening` and then the open unit to the batch. */
void output_release(Output *output, Bytes opening, Lsn position);
void output_withdraw(Output *output);

bool output_is_full(const Output *output);

/* `reached` is where the batch ends, or NULL if no later run could resume from there. */
void output_deliver(Output *output, const Bookmark *reached);

#endif
