/* Both sides of a job at one moment. */
#ifndef PGS_STATUS_SAMPLE_H
#define PGS_STATUS_SAMPLE_H

#include "source/source.h"
#include "store/store.h"

typedef struct {
    int64_t taken_ms;
    Lsn source_end;
    Slot slot;
    Job job; /* the rest is unset unless this exists */
    bool running;
    json_t *report; /* see store_report() */
    int64_t copied_rows;
    size_t uncopied;
} Sample;

/* Either side may be NULL, which leaves its part unset. */
Sample sample_take(Conn *source, Store *store);
void sample_free(Sample *sample);

#endif
