/* Both sides of a job at one moment. */
#ifndef PGS_STATUS_SAMPLE_H
#define PGS_STATUS_SAMPLE_H

#include "source/source.h"
#include "store/state.h"

/* The columns of a sample's `tables`. */
enum {
    TABLE_OID,
    TABLE_SCHEMA,
    TABLE_NAME,
    TABLE_PROGRESS, /* "waiting", "copying" or "copied" */
    TABLE_ROWS,
    TABLE_BYTES,
};

typedef struct {
    int64_t taken_ms;
    Lsn source_end;
    Slot slot;
    Job job; /* the rest is unset unless this exists */
    bool running;
    PGresult *tables;
    int64_t copied_rows;
    size_t uncopied;
} Sample;

/* Either side may be NULL, which leaves its part unset. */
Sample sample_take(const Settings *settings, Conn *source, Conn *target);
void sample_free(Sample *sample);

bool sample_is_copied(const Sample *sample, int row);

#endif
