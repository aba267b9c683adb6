/* What the steps of a job's life share, and what each kind of sink adds to them. */
#ifndef PGS_SUPERVISE_RUN_H
#define PGS_SUPERVISE_RUN_H

#include "pipe.h"
#include "source/export.h"
#include "source/worklist.h"
#include "store/store.h"

typedef struct Run Run;

/* When the tables that are due get their rows. */
typedef enum {
    COPY_NOW,    /* with the stream stopped */
    COPY_LATER,  /* the same, but first the stream goes on until a snapshot can be had at once */
    COPY_BESIDE, /* while the stream goes on */
} Timing;

typedef struct {
    SinkKind kind;

    /* Before the job is claimed: checks the settings and the sink, and opens the store. */
    void (*open)(Run *run);

    /* Checks all that a new job needs, and only then makes its publication and records it. */
    void (*begin)(Run *run);

    /* Exits unless the source can carry on from where the sink is. */
    void (*resume)(Run *run);

    /* From the new reading and the last: lists the tables that are due, and says when. */
    Timing (*plan)(Run *run);

    /* Gives the sink the reading; or leaves that to `copy`, if that comes next and can carry it. */
    void (*tell)(Run *run, Timing timing);

    /* Gives it the rows that are due. False if the reading has proved too old for that. */
    bool (*copy)(Run *run);

    Pipe *(*stream)(Run *run);

    /* While that runs; returns the milliseconds until it is due again. May be NULL. */
    int64_t (*tick)(Run *run);
} Sink;

struct Run {
    Settings *settings; /* its own, which it completes from the job and the servers */
    const Sink *sink;
    char *const *operands;
    bool requests; /* copies of the tables that the operands match, before all else */
    bool copies_only;
    bool established; /* an earlier attempt has had the job, or it is being taken over */
    bool until_now;   /* as the until setting was given, before it became a position */

    Store *store;
    Job job;
    Conn *source; /* through run_source() */
    json_t *last; /* the last reading that the sink has had, or NULL */
    json_t *reading;
    WorkList due;
    char *until; /* for the next stream; NULL if it has no end */

    struct {
        Pipe *pipe;
        OidMap tables;  /* a set */
        bool ruled_out; /* until the tables that wait have been copied with the stream stopped */
        int64_t pause_ms;
        int64_t due_ms; /* 0 unless it is to be started again then */
    } beside;
};

/* Connects if need be. The session is given up while a pipe runs, which may be for months. */
Conn *run_source(Run *run);
void run_leave_source(Run *run);

/* Reads the job again, and has the next stream start where the sink is. */
void run_recall(Run *run);

/* Takes what the stages have pinned, and passes on what concerns the whole run. */
void run_listen(void *run, const Report *report);

/* Sets a position for this attempt and all later ones. */
void run_pin(Run *run, Setting setting, Lsn position);

/* Exits with a passing fault if the filter's file has changed since this was first called. */
void run_require_same_rules(const Settings *settings);

/* True if the store has a record of the job, with the publication that the source has now. */
bool run_has_begun(Run *run);

/* Exits with PGS_EXIT_USAGE if a new job finds a slot of its name, unless that is `its_own`. */
void run_require_slot(Run *run, bool its_own);

/* Makes the job's own publication unless it has one named, and records the job. */
void run_publish(Run *run, const char *tables);

/* Has the setting name a file in the run's directory. */
void run_name_file(Settings *settings, Setting setting);

/* Writes the files for the next pipe. `extras`, which it takes, are added to the reading. */
void run_brief(const Run *run, const WorkList *list, json_t *extras);

/* A snapshot for these tables. If the source has it wait, the store says for what. */
Export run_export(Run *run, const WorkList *list, bool keep_slot);

/* Exits unless a pipe has gone well, or if the run is to stop. The second waits for it. */
void run_enforce(const Settings *settings, const Verdict *verdict);
void run_finish(const Settings *settings, Pipe *pipe);

/* Streams with this script up to a position, under a snapshot that is being held. */
void run_stream_to(Run *run, const char *script, const Export *export, Lsn position);

/* The ids of the tables, as a reading lists them. */
json_t *run_list_ids(const WorkList *list);

#endif
