/*
 * The readers: a process and a session each, which take lookups from one queue. The writer never
 * waits for them or hears from them. One that has had no lookup for a while ends by itself.
 */
#ifndef PGS_APPLY_CREW_H
#define PGS_APPLY_CREW_H

#include "base/buf.h"
#include "pg/conn.h"

enum {
    MOST_READERS = 128
};

typedef struct Crew Crew;

/* It has no readers yet. NULL if the system refuses. */
Crew *crew_new(void);

/* The readers end after their present lookups. Takes NULL too. */
void crew_free(Crew *crew);

size_t crew_size(Crew *crew);

/* Starts readers, as far as the system allows, or has some end. */
void crew_resize(Crew *crew, const Conn *writer, size_t size);

/* The lookup is dropped if the queue is full. */
void crew_post(Crew *crew, Bytes lookup);

/* Lookups for changes before this place are too late to be of use. */
void crew_pass(Crew *crew, uint64_t place);

#endif
