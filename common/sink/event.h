/*
 * An event on its way to a sink that needs its topic and key: a line of JSON whose last member is
 * the value, so that nothing has to look into that.
 *
 *   {"topic":"shop.public.users","lsn":"0/198E050","seq":1,"key":{"id":7},"value":{...}}
 *
 * A dead letter is the same, with other members before the value.
 */
#ifndef PGS_SINK_EVENT_H
#define PGS_SINK_EVENT_H

#include "base/buf.h"
#include "base/lsn.h"

enum {
    LONGEST_TOPIC = 249
};

/* It borrows from its line. */
typedef struct {
    Bytes topic; /* of characters that need no escape; empty if it is not known */
    Lsn lsn;
    uint64_t seq;
    Bytes key;   /* these two are JSON, and empty for null */
    Bytes value; /* an event without one is a tombstone */
} Event;

/* Takes the first line off `lines`, and returns it without its newline. */
Bytes event_take_line(Bytes *lines);

/* False if the line is no event. */
bool event_parse(Bytes line, Event *event);

/* Where `lines` has the break that is nearest to its middle; 0 if it is a single line. */
size_t event_halve_lines(Bytes lines);

/* "PREFIX.SCHEMA.TABLE" as Debezium makes that legal for Kafka; newly allocated. */
char *event_topic(const char *prefix, const char *schema, const char *table);

#endif
