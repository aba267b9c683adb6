/*
 * pgs-kafka: events in, receipts out.
 *
 * One batch is under way at a time. If any message fails, everything from that one on is sent again
 * in order, so the last message for a key is the latest whatever has arrived twice.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "cli/stage.h"
#include "producer.h"
#include "sink/intake.h"

static const Program program = {
    .name = "pgs-kafka",
    .summary = "produce events to Kafka, and pass on the receipts that they earn",
    .operands = "[FILE]",
    .most_operands = 1,
    .example = "pgs-kafka --kafka broker:9092 dead-letters.json",
    .settings = SETTINGS(SET_KAFKA, SET_KAFKA_OPTION, SET_DEAD_LETTER, SET_BATCH_SIZE, SET_TIMEOUT),
    .drains = true,
};

enum {
    POLL_MS = 100
};

/* The messages point into the batch, and each has its line as its opaque pointer. */
typedef struct {
    Producer *producer;
    const uint8_t *first_failed; /* or the end of the batch */
    rd_kafka_resp_err_t error;
} Flight;

static void note_failure(Flight *flight, const uint8_t *line, rd_kafka_resp_err_t error)
{
    if (error && line < flight->first_failed) {
        flight->first_failed = line;
        flight->error = error;
    }
}

static void on_delivery(rd_kafka_t *kafka, const rd_kafka_message_t *message, void *flight)
{
    (void) kafka;
    note_failure(flight, message->_private, message->err);
}

static rd_kafka_resp_err_t produce(Producer *producer, Bytes line)
{
    Event event;

    if (!event_parse(line, &event) || event.topic.len == 0)
        return RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;

    static Lsn lsn;
    static char position[sizeof(LsnText) + sizeof ":18446744073709551615"];
    static int lsn_len;
    rd_kafka_headers_t *headers = rd_kafka_headers_new(1);

    if (lsn_len == 0 || event.lsn != lsn)
        lsn_len = sprintf(position, "%s:", lsn_text(lsn = event.lsn).text);
    rd_kafka_header_add(headers, "pgs.position", -1, position,
                        lsn_len + sprintf(position + lsn_len, "%" PRIu64, event.seq));

    const rd_kafka_resp_err_t error = rd_kafka_producev(
        producer->kafka, RD_KAFKA_V_RKT(producer_topic(producer, event.topic)),
        RD_KAFKA_V_KEY(event.key.data, event.key.len),
        RD_KAFKA_V_VALUE(UNCONST(event.value.data), event.value.len), RD_KAFKA_V_HEADERS(headers),
        RD_KAFKA_V_OPAQUE(UNCONST(line.data)), RD_KAFKA_V_END);
    if (error)
        rd_kafka_headers_destroy(headers);
    return error;
}

static bool is_about_message(rd_kafka_resp_err_t error)
{
    return error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
           error == RD_KAFKA_RESP_ERR_INVALID_RECORD || error == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
}

static Attempt send_batch(void *context, Bytes events)
{
    Flight *flight = context;
    Attempt attempt = {0};
    char fatal[sizeof attempt.reason];

    flight->first_failed = events.data + events.len;
    flight->error = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (Bytes rest = events; rest.len > 0 && !flight->error;) {
        const Bytes line = event_take_line(&rest);

        note_failure(flight, line.data, produce(flight->producer, line));
    }
    while (rd_kafka_flush(flight->producer->kafka, POLL_MS) != RD_KAFKA_RESP_ERR_NO_ERROR)
        courier_heed_stop();
    if (rd_kafka_fatal_error(flight->producer->kafka, fatal, sizeof fatal))
        die(PGS_EXIT_TRANSIENT, "the Kafka producer has failed: %s", fatal);

    attempt.taken = (size_t) (flight->first_failed - events.data);
    for (Bytes taken = {events.data, attempt.taken}; taken.len > 0; attempt.count++)
        event_take_line(&taken);

    /* A full queue only means that the rest has yet to be sent. */
    if (flight->error && (flight->error != RD_KAFKA_RESP_ERR__QUEUE_FULL || attempt.taken == 0))
        attempt_fail(&attempt, is_about_message(flight->error) ? ANSWER_REFUSED : ANSWER_LATER,
                     "Kafka has not taken a message: %s", rd_kafka_err2str(flight->error));
    if (flight->error == RD_KAFKA_RESP_ERR__QUEUE_FULL && attempt.taken == 0)
        attempt.answer = ANSWER_REFUSED; /* it is larger than the whole queue */
    return attempt;
}

int main(int argc, char **argv)
{
    static Settings settings;
    static Flight flight;
    const Operands files = stage_init(&settings, &program, argc, argv);

    flight.producer = producer_open(&settings, on_delivery, &flight);
    intake_run(&(Courier){.settings = &settings, .context = &flight, .send = send_batch},
               files.items[0]);
    producer_close(flight.producer);
    return PGS_EXIT_OK;
}
