#include "sample.h"

#include "base/clock.h"
#include "pg/query.h"
#include "schema/description.h"

/* The slot is read first, so that it is never ahead of the job unless there is a gap. */
Sample sample_take(Conn *source, Store *store)
{
    Sample sample = {.taken_ms = clock_ms()};

    if (source) {
        sample.slot = slot_read(source, conn_job(source));
        sample.source_end = query_lsn(source, "SELECT " SQL_END_OF_LOG, NO_PARAMS);
    }
    if (store)
        sample.job = store_read(store);
    if (!sample.job.exists)
        return sample;

    /* A fanout's target has no claim. */
    sample.running = store_is_claimed(store) ||
                     (store_sink(store) == SINK_TARGET && sample.slot.active_pid != 0);
    sample.report = store_report(store, &sample.job);

    const json_t *tables = json_object_get(sample.report, "tables");
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);

        sample.copied_rows += json_integer_value(json_object_get(table, "copied_rows"));
        sample.uncopied += !field_is(table, "state", "copied");
    }
    return sample;
}

void sample_free(Sample *sample)
{
    job_free(&sample->job);
    json_decref(sample->report);
}
