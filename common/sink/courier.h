/*
 * Gets events to a sink that may be away, or may refuse some of them. It waits for one that is
 * away. A batch that is refused is halved, in order, until the event at fault is alone; that one
 * stops the job, or is set aside in the file of dead letters.
 */
#ifndef PGS_SINK_COURIER_H
#define PGS_SINK_COURIER_H

#include "cli/settings.h"
#include "sink/event.h"

#define WEBHOOK_SECRET_VARIABLE "PGS_WEBHOOK_SECRET"

typedef enum {
    ANSWER_TAKEN,
    ANSWER_LATER,   /* the fault is not the events' */
    ANSWER_REFUSED, /* one of them will never be taken */
} Answer;

typedef struct {
    Answer answer;
    size_t taken;     /* the bytes, from the start, of the events that the sink now has for good */
    uint64_t count;   /* and how many events those are */
    int64_t pause_ms; /* how long the sink has asked to be left alone, or 0 */
    char reason[200]; /* as a message: with no row's values, and no secret */
} Attempt;

/* Each function gets some whole events. The last two are NULL if those are lines of event.h. */
typedef struct {
    const Settings *settings;
    void *context;
    Attempt (*send)(void *context, Bytes events);
    size_t (*halve)(void *context, Bytes events); /* the length of a first part; 0 for one event */
    Event (*identify)(void *context, Bytes event);
} Courier;

void attempt_fail(Attempt *attempt, Answer answer, const char *format, ...) PRINTF(3, 4);

/* Returns once each event has been taken, or is a dead letter on disk. */
void courier_deliver(const Courier *courier, Bytes events);

/* For a `send` that may wait for long. Exits if the job has been asked to stop a while ago. */
void courier_heed_stop(void);

/*
 * The sink has everything before this position, so the supervisor's next attempt starts there. Call
 * it before the receipt, or after a kill the slot would seem to have passed a gap.
 */
void courier_note_position(Lsn position);

/* For a sink that has not answered within the timeout, though no attempt has ended. */
void courier_note_stall(const char *reason);

#endif
