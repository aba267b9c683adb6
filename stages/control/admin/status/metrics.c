/* Prometheus's text format. The job's label is "pgs_job", since "job" is Prometheus's own. */
#include "status.h"

#include <stdio.h>
#include <string.h>

#include "judge.h"

typedef struct {
    const char *name;
    const char *key;
    const char *help;
} Metric;

static const Metric job_metrics[] = {
    {"healthy", "healthy", "1 if pgs status would exit 0."},
    {"running", "running", "1 while a run has the job."},
    {"source_position_bytes", "source_lsn", "The end of the source's WAL."},
    {"applied_position_bytes", "applied_lsn", "The position that the sink has reached."},
    {"confirmed_position_bytes", "confirmed_lsn", "The slot's confirmed position."},
    {"lag_bytes", "lag_bytes", "WAL that the sink has yet to pass."},
    {"lag_seconds", "lag_seconds", "Time since the sink was last known to be current."},
    {"retained_bytes", "retained_bytes", "WAL that the slot keeps on the source."},
    {"room_bytes", "room_bytes", "WAL that can be written before the slot is lost."},
    {"steps_left", "steps_left", "Indexes, constraints and other steps still to run."},
    {"skipped_transactions", "skipped", "Transactions passed over with pgs skip."},
    {"skipped_changes", "skipped_changes", "Changes passed over with pgs skip --change."},
    {"conflicts", "conflicts", "Conflicts that were settled, and are still on record."},
    {"left_out_tables", "left_out", "Tables that the job is meant to have and lacks."},
    {"left_undone_statements", "left_undone", "Changes to the schema that the target refuses."},
    {"delivered_events", "delivered", "Events that a command, Kafka or a webhook has taken."},
    {"delivery_retries", "retries", "Times that a batch has had to wait and be sent again."},
    {"dead_letters", "dead_letters", "Events that the sink has refused, and that were set aside."},
};

static const Metric table_metrics[] = {
    {"table_copied_rows", "copied_rows", "Rows in the table's copy so far."},
    {"table_copied_percent", "percent", "An estimate of the copy's progress; 100 once it is done."},
};

static void print_label(const char *name, const json_t *value)
{
    printf("%s=\"", name);
    for (const char *c = json_string_value(value); c && *c; c++)
        printf("%s%c", strchr("\\\"\n", *c) ? "\\" : "", *c == '\n' ? 'n' : *c);
    putchar('"');
}

/* Jobs on different targets may have the same name, so their files tell them apart. */
static void print_start(const char *name, const json_t *status)
{
    printf("pgs_%s{", name);
    print_label("pgs_job", json_object_get(status, "job"));
    if (json_object_get(status, "job_file"))
        print_label(",job_file", json_object_get(status, "job_file"));
}

static double as_number(const json_t *value)
{
    Lsn lsn = LSN_NONE;

    if (json_is_string(value) && lsn_parse(json_string_value(value), &lsn))
        return (double) lsn;
    if (json_is_array(value))
        return (double) json_array_size(value);
    return json_is_true(value) ? 1 : json_number_value(value);
}

/* `table` is NULL for a metric of the whole job. */
static void print_sample(const Metric *metric, const json_t *status, const json_t *table)
{
    const json_t *value = json_object_get(table ? table : status, metric->key);

    if (json_is_null(value))
        return;
    print_start(metric->name, status);
    if (table) {
        print_label(",schema", json_object_get(table, "schema"));
        print_label(",table", json_object_get(table, "table"));
    }
    printf("} %.16g\n", as_number(value));
}

static void print_states(const Metric *metric, const json_t *status)
{
    for (State state = 0; state < STATE_COUNT; state++) {
        print_start(metric->name, status);
        printf(",state=\"%s\"} %d\n", state_names[state],
               strcmp(state_names[state], output_field(status, metric->key)) == 0);
    }
}

static void print_job(const Metric *metric, const json_t *status)
{
    print_sample(metric, status, NULL);
}

static void print_tables(const Metric *metric, const json_t *status)
{
    const json_t *tables = json_object_get(status, "tables");

    for (size_t i = 0; i < json_array_size(tables); i++)
        print_sample(metric, status, json_array_get(tables, i));
}

/* The format wants all samples of a metric together. */
static void print_metric(const Metric *metric, const json_t *statuses,
                         void (*print)(const Metric *, const json_t *))
{
    printf("# HELP pgs_%s %s\n# TYPE pgs_%s gauge\n", metric->name, metric->help, metric->name);
    for (size_t i = 0; i < json_array_size(statuses); i++)
        print(metric, json_array_get(statuses, i));
}

void status_print_metrics(const json_t *statuses)
{
    print_metric(&(Metric){"state", "state", "1 for the state that the job is in."}, statuses,
                 print_states);
    for (size_t i = 0; i < LENGTH(job_metrics); i++)
        print_metric(&job_metrics[i], statuses, print_job);
    for (size_t i = 0; i < LENGTH(table_metrics); i++)
        print_metric(&table_metrics[i], statuses, print_tables);
    output_flush();
}
