/*
 * Hands the contents of streams to a style, each transaction once: what is sent again after a
 * retry, or is older than the copy of its table, is passed over.
 */
#ifndef PGS_JSON_RENDERER_H
#define PGS_JSON_RENDERER_H

#include "delivery.h"
#include "style.h"

typedef struct Renderer Renderer;

Renderer *renderer_new(const Settings *settings, Feed feed, Output *output);
void renderer_free(Renderer *renderer);

void renderer_take(const Settings *settings, Renderer *renderer, const Frame *frame);

/* How far the released text reaches; NULL while a snapshot keeps that from being one position. */
const Bookmark *renderer_reached(const Renderer *renderer);

/* Exits if a snapshot has announced rows that never came. */
void renderer_require_whole_snapshot(const Renderer *renderer);

#endif
