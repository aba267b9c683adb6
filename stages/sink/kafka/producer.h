/* A producer with the user's options, and with those that the promises of a feed rest on. */
#ifndef PGS_KAFKA_PRODUCER_H
#define PGS_KAFKA_PRODUCER_H

#include <librdkafka/rdkafka.h>

#include "cli/settings.h"

typedef void DeliveryReport(rd_kafka_t *kafka, const rd_kafka_message_t *message, void *context);

/* Exits for a bad option, and if no broker answers within the timeout. */
rd_kafka_t *producer_open(const Settings *settings, DeliveryReport *report, void *context);

#endif
