/* A producer with the user's options, and with those that the promises of a feed rest on. */
#ifndef PGS_KAFKA_PRODUCER_H
#define PGS_KAFKA_PRODUCER_H

#include <librdkafka/rdkafka.h>

#include "base/buf.h"
#include "cli/settings.h"

typedef void DeliveryReport(rd_kafka_t *kafka, const rd_kafka_message_t *message, void *context);

typedef struct {
    rd_kafka_t *kafka;
    rd_kafka_topic_t **topics; /* the latest first */
    size_t topic_count;
} Producer;

/* Exits for a bad option, and if no broker answers within the timeout. */
Producer *producer_open(const Settings *settings, DeliveryReport *report, void *context);
void producer_close(Producer *producer);

rd_kafka_topic_t *producer_topic(Producer *producer, Bytes name);

#endif
