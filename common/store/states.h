/* The states of a job and of its tables, as the store gives them. */
#ifndef PGS_STORE_STATES_H
#define PGS_STORE_STATES_H

#include "cli/settings.h"
#include "format/header.h"

typedef enum {
    SINK_TARGET,
    SINK_ARCHIVE,
    SINK_FILE,
    SINK_COMMAND, /* or Kafka, or a webhook */
    SINK_STDOUT,
} SinkKind;

/* A job that has failed, or has lost its source, stays in its state and has a failure noted. */
typedef enum {
    JOB_NEW,     /* nothing has reached the sink */
    JOB_COPYING, /* no change can follow until some rows are in */
    JOB_STREAMING,
    JOB_CUT_OVER,
} JobState;

typedef enum {
    TABLE_WAITING,     /* its rows cannot be derived from the stream */
    TABLE_COPYING,     /* they are arriving from a snapshot */
    TABLE_CATCHING_UP, /* a stream of its own is bringing it from there to the job's position */
    TABLE_CURRENT,
    TABLE_STATE_COUNT,
} TableState;

/* As they are stored. */
extern const char *const table_state_names[TABLE_STATE_COUNT];
TableState table_state_named(const char *name);

typedef struct {
    bool exists; /* even a new job does, from just before its slot is made */
    JobState state;
    Bookmark
        bookmark; /* of a sink that records nothing itself, only the slot's position is known */
    char *name;   /* NULL unless the sink names its job, as a folder does; for the job setting */
    char *publication; /* NULL if that is not known */
    uint64_t filter;   /* as in Header */
    Setting recipient; /* which of RECIPIENT_SETTINGS it feeds; SET_END if that is not known */
    uint64_t address;  /* see recipient_address(); 0 likewise */
    uint64_t generation;
    Lsn hold; /* LSN_NEVER if there is none */
} Job;

typedef struct {
    char *schema;
    char *name;
    TableState state;
    bool ours;      /* what the sink has under this name is the job's to replace */
    bool filled;    /* the sink has had all of its rows before */
    Lsn copied_at;  /* earlier changes are in its rows; LSN_NONE if no stream applies any */
    Lsn copying_at; /* the snapshot that is arriving */
} StoredTable;

/* Counts of what a recipient has been sent. */
typedef struct {
    int64_t delivered;
    int64_t retries;
    int64_t dead_letters;
    bool stalled; /* it has been taking nothing for a while */
} Deliveries;

/*
 * A hash of Kafka's brokers, or of a webhook's URL without its login and query. It is 0 for a
 * command, whose text may be mended at any time.
 */
uint64_t recipient_address(const Settings *settings);

/* True if the settings name another recipient than the job has. */
bool job_feeds_other(const Settings *settings, const Job *job);

/* What to say then, newly allocated. */
char *job_name_other_sink(const Settings *settings, const Job *job);
#define HINT_OTHER_SINK                                                                            \
    "Choose another --job. To have this sink go on where that one is, run it once with "           \
    "--take-over."

void job_free(Job *job);
void stored_table_free(void *table);

#endif
