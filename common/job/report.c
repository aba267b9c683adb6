#include "job/report.h"

/* The names are in JSON output, and must stay. */
static const struct {
    const char *name;
    const char *passed;
} topics[TOPIC_COUNT] = {
    [TOPIC_CONNECTION] = {"connection", "every server answers"},
    [TOPIC_TLS] = {"tls", "connections are encrypted or local"},
    [TOPIC_VERSION] = {"version", "the servers' versions go together"},
    [TOPIC_WAL_LEVEL] = {"wal_level", "wal_level is logical"},
    [TOPIC_SLOTS] = {"slots", "a replication slot is free"},
    [TOPIC_SENDERS] = {"senders", "a WAL sender is free"},
    [TOPIC_WAL_LIMIT] = {"wal_limit", "max_slot_wal_keep_size guards the source's disk"},
    [TOPIC_SOURCE_PRIVILEGES] = {"source_privileges", "the role may replicate and read the tables"},
    [TOPIC_PUBLICATION] = {"publication", "it exists or can be made"},
    [TOPIC_IDENTITY] = {"replica_identity", "every table that needs one has one"},
    [TOPIC_TRANSACTIONS] = {"transactions", "none has been open for long"},
    [TOPIC_TARGET] = {"target", "it can be written to, and is not the source"},
    [TOPIC_TARGET_PRIVILEGES] = {"target_privileges", "the role may apply changes"},
    [TOPIC_ENCODING] = {"encoding", "the target can hold the source's text, and sorts it alike"},
    [TOPIC_PG_DUMP] = {"pg_dump", "one that can read the source is installed"},
    [TOPIC_EXTENSIONS] = {"extensions", "the target has or can create the source's extensions"},
    [TOPIC_ROLES] = {"roles", "the tables' owners and grantees exist on the target"},
    [TOPIC_COLUMNS] = {"columns", "tables that the target has already match the source's"},
    [TOPIC_EMPTY] = {"empty_target", "no rows are in the way of the copy"},
    [TOPIC_NOT_CARRIED] = {"not_carried", "the database holds nothing that the stream leaves out"},
    [TOPIC_CONTINUITY] = {"continuity", "the job can carry on from its position"},
    [TOPIC_REVERSE] = {"reverse", "the target can be a source, and the source a target"},
    [TOPIC_TABLES] = {"tables", "every table is part of the job, and copied"},
    [TOPIC_SCHEMA] = {"schema", "definitions, owners and grants are the same on both sides"},
    [TOPIC_DATABASE] = {"database", "its own grants and settings are the same on both sides"},
    [TOPIC_STATISTICS] = {"statistics", "the target's are up to date"},
    [TOPIC_PAUSE] = {"pause", "the application was not paused"},
    [TOPIC_FENCE] = {"fence", "the source is read-only"},
    [TOPIC_WRITES] = {"writes", "the source is not being written to"},
    [TOPIC_DRAIN] = {"drain", "the target has every transaction"},
    [TOPIC_SEQUENCES] = {"sequences", "none to set"},
    [TOPIC_UNLOGGED] = {"unlogged_tables", "none to copy"},
    [TOPIC_EXTENSION_TABLES] = {"extension_tables", "none to copy"},
    [TOPIC_LARGE_OBJECTS] = {"large_objects", "none to copy"},
    [TOPIC_VIEWS] = {"materialized_views", "none to refresh"},
    [TOPIC_JOB] = {"job", "it has stopped"},
};

static const char *const grades[] = {
    [GRADE_PASS] = "pass", [GRADE_ADVICE] = "warn", [GRADE_WARN] = "warn", [GRADE_FAIL] = "fail"};

static json_t *line(Topic topic, Grade grade, const char *message, const char *remedy)
{
    return json_pack("{ss ss so so}", "topic", topics[topic].name, "grade", grades[grade],
                     "message", output_text(message), "remedy", output_text(remedy));
}

json_t *report_json(const Findings *findings)
{
    json_t *lines = json_array();

    for (Topic topic = 0; topic < TOPIC_COUNT; topic++) {
        const size_t before = json_array_size(lines);

        for (const Finding *f = findings->items; f < findings->items + findings->count; f++) {
            if (f->topic == topic)
                json_array_append_new(lines, line(topic, f->grade, f->problem, f->remedy));
        }
        if (findings->examined[topic] && json_array_size(lines) == before)
            json_array_append_new(lines, line(topic, GRADE_PASS, topics[topic].passed, NULL));
    }
    return lines;
}

void report_print(const Findings *findings)
{
    json_t *lines = report_json(findings);
    Grid grid = {0};

    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *one = json_array_get(lines, i);

        grid_row(&grid, output_field(one, "grade"), output_field(one, "topic"),
                 output_field(one, "message"));
        if (output_field(one, "remedy"))
            grid_row(&grid, "", "", output_field(one, "remedy"));
    }
    grid_print(&grid);
    json_decref(lines);
}

static Findings *catcher;
static void (*conclusion)(const Settings *);
static const Settings *conclusion_settings;

static bool catch_failure(const Failure *failure)
{
    log_set_exit_hook(NULL);
    if (failure->code == PGS_EXIT_USAGE)
        return false;
    findings_add(catcher, GRADE_FAIL, xstrdup(failure->message),
                 xstrdup(failure->hint ? failure->hint : "Mend that, then run this again."));
    conclusion(conclusion_settings);
    return true;
}

void report_catch_failures(const Settings *settings, Findings *findings,
                           void (*conclude)(const Settings *))
{
    catcher = findings;
    conclusion = conclude;
    conclusion_settings = settings;
    log_set_exit_hook(findings ? catch_failure : NULL);
}
