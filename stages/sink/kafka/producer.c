#include "producer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/mem.h"
#include "sink/courier.h"

enum {
    ERROR_SIZE = 512,
    TICK_MS = 1000,
    SYSLOG_ERROR = 3,
    LONGEST_TIMEOUT_MS = 300000, /* that the library takes */
};

typedef struct {
    const char *name;
    const char *value;
} Property;

/* "murmur2" is the Java client's partitioner, but keeps messages without a key in order too. */
static const Property defaults[] = {
    {"client.id", "pgs"},
    {"partitioner", "murmur2"},
    {"socket.nagle.disable", "true"},
    {"log.connection.close", "false"},
};

/* As the library spells the values when it is asked for them. */
static const Property promises[] = {
    {"enable.idempotence", "true"},
    {"request.required.acks", "-1"},
};

/* The library's own words may repeat the value, which may be a secret. */
static void set(rd_kafka_conf_t *conf, Property property)
{
    char ignored[ERROR_SIZE];
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf, property.name, property.value, ignored, sizeof ignored);

    if (result != RD_KAFKA_CONF_OK)
        die_hint(PGS_EXIT_USAGE, "The options are librdkafka's; \"kcat -X list\" shows them.",
                 "%s Kafka option \"%s\"",
                 result == RD_KAFKA_CONF_UNKNOWN ? "unknown" : "invalid value for", property.name);
}

static void set_options(rd_kafka_conf_t *conf, const char *options)
{
    char *copy = xstrdup(options);

    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, "\n");
        const char *name = strsep(&value, "=");

        if (!value)
            die_hint(PGS_EXIT_USAGE, "Give it as NAME=VALUE.", "a Kafka option has no value");
        set(conf, (Property){name, value});
    }
    free(copy);
}

static void require_promises(const rd_kafka_conf_t *conf)
{
    for (size_t i = 0; i < LENGTH(promises); i++) {
        char value[ERROR_SIZE] = "";
        size_t size = sizeof value;

        rd_kafka_conf_get(conf, promises[i].name, value, &size);
        if (strcmp(value, promises[i].value) != 0)
            die_hint(PGS_EXIT_USAGE, "Leave it out; without it events could be lost or reordered.",
                     "cannot change Kafka option \"%s\"", promises[i].name);
    }
}

/* With "log.queue" this is called while polling, and not from the library's threads. */
static void on_log(const rd_kafka_t *kafka, int level, const char *facility, const char *text)
{
    (void) kafka;
    (void) facility;
    log_full(level <= SYSLOG_ERROR ? LOG_WARNING : LOG_DEBUG, NULL, NULL, "%s", text);
}

/* Without this the library would log each error a second time. */
static void on_error(rd_kafka_t *kafka, int error, const char *reason, void *context)
{
    (void) kafka, (void) error, (void) reason, (void) context;
}

static void require_broker(rd_kafka_t *kafka, int timeout_ms)
{
    const struct rd_kafka_metadata *metadata = NULL;
    const rd_kafka_resp_err_t error = rd_kafka_metadata(kafka, false, NULL, &metadata, timeout_ms);

    rd_kafka_poll(kafka, 0);
    if (error) {
        const char *reason = xsprintf("could not reach Kafka: %s", rd_kafka_err2str(error));

        courier_note_stall(reason);
        die_hint(PGS_EXIT_TRANSIENT, "Check --kafka and its options, and that a broker is up.",
                 "%s", reason);
    }
    rd_kafka_metadata_destroy(metadata);
}

Producer *producer_open(const Settings *settings, DeliveryReport *report, void *context)
{
    const int64_t timeout_ms = MIN(setting_number(settings, SET_TIMEOUT), LONGEST_TIMEOUT_MS);
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    char *timeout = xsprintf("%d", (int) timeout_ms);
    char error[ERROR_SIZE];

    set(conf, (Property){"bootstrap.servers", setting_required(settings, SET_KAFKA)});
    set(conf, (Property){"message.timeout.ms", timeout});
    for (size_t i = 0; i < LENGTH(defaults); i++)
        set(conf, defaults[i]);
    for (size_t i = 0; i < LENGTH(promises); i++)
        set(conf, promises[i]);
    if (setting_given(settings, SET_KAFKA_OPTION))
        set_options(conf, setting_text(settings, SET_KAFKA_OPTION));
    require_promises(conf);

    set(conf, (Property){"log.queue", "true"});
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_dr_msg_cb(conf, report);
    rd_kafka_conf_set_opaque(conf, context);

    rd_kafka_t *kafka = rd_kafka_new(RD_KAFKA_PRODUCER, conf, error, sizeof error);
    if (!kafka)
        die_hint(PGS_EXIT_USAGE, "Check --kafka-option.", "cannot produce to Kafka: %s", error);
    rd_kafka_set_log_queue(kafka, NULL);
    require_broker(kafka, (int) timeout_ms);
    free(timeout);

    Producer *producer = xcalloc(1, sizeof *producer);
    producer->kafka = kafka;
    return producer;
}

void producer_close(Producer *producer)
{
    while (producer->topic_count > 0)
        rd_kafka_topic_destroy(producer->topics[--producer->topic_count]);
    rd_kafka_destroy(producer->kafka);
    free((void *) producer->topics);
    free(producer);
}

/* Left to itself, the library would ask for the partitions only at its next second's tick. */
static rd_kafka_topic_t *open_topic(rd_kafka_t *kafka, Bytes name)
{
    char *text = xstrndup((const char *) name.data, name.len);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(kafka, text, NULL);
    const struct rd_kafka_metadata *metadata = NULL;

    if (!topic)
        die(PGS_EXIT_USAGE, "cannot use Kafka topic \"%s\": %s", text,
            rd_kafka_err2str(rd_kafka_last_error()));
    if (!rd_kafka_metadata(kafka, false, topic, &metadata, TICK_MS))
        rd_kafka_metadata_destroy(metadata);
    free(text);
    return topic;
}

static bool is_named(const rd_kafka_topic_t *topic, Bytes name)
{
    const char *own = rd_kafka_topic_name(topic);

    return strncmp(own, (const char *) name.data, name.len) == 0 && own[name.len] == '\0';
}

rd_kafka_topic_t *producer_topic(Producer *producer, Bytes name)
{
    size_t at = 0;

    while (at < producer->topic_count && !is_named(producer->topics[at], name))
        at++;
    if (at == producer->topic_count)
        *APPEND(producer->topics, producer->topic_count) = open_topic(producer->kafka, name);

    rd_kafka_topic_t *topic = producer->topics[at];
    for (; at > 0; at--)
        producer->topics[at] = producer->topics[at - 1];
    return producer->topics[0] = topic;
}
