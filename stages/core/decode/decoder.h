/*
 * Translates version 1 of the pgoutput protocol into change frames. It leaves out the tables of
 * the schema "pgs", and turns a transaction that then has nothing in it into a position. Frames
 * that are decoded already pass through.
 */
#ifndef PGS_DECODE_DECODER_H
#define PGS_DECODE_DECODER_H

#include <jansson.h>

#include "format/writer.h"

typedef struct Decoder Decoder;

/*
 * The transactions that the reading lists as `skipped` keep only their DDL. `reading` may be NULL.
 */
Decoder *decoder_new(Writer *out, const json_t *reading);
void decoder_free(Decoder *decoder);

void decoder_take(Decoder *decoder, const Frame *frame);

#endif
