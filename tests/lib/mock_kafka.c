/*
 * librdkafka's mock cluster, of three brokers on loopback. It prints their addresses, and then
 * obeys lines on stdin until that ends, answering each with "done":
 *
 *   down, up    all brokers
 *   fail CODE   the next produce request, with that error of Kafka's protocol
 */
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BROKERS = 3,
    MOST_DESCRIPTORS = 64,
    PRODUCE_REQUEST = 0,
};

int main(void)
{
    char line[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();

    rd_kafka_conf_set(conf, "log_level", "0", line, sizeof line);

    rd_kafka_t *owner = rd_kafka_new(RD_KAFKA_PRODUCER, conf, line, sizeof line);
    rd_kafka_mock_cluster_t *cluster = rd_kafka_mock_cluster_new(owner, BROKERS);

    /* A broker answers without delay. Its connections inherit that from the listening sockets. */
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    puts(rd_kafka_mock_cluster_bootstraps(cluster));
    for (fflush(stdout); fgets(line, sizeof line, stdin); fflush(stdout)) {
        for (int32_t broker = 1; broker <= BROKERS; broker++) {
            if (strcmp(line, "down\n") == 0)
                rd_kafka_mock_broker_set_down(cluster, broker);
            else if (strcmp(line, "up\n") == 0)
                rd_kafka_mock_broker_set_up(cluster, broker);
        }
        if (strncmp(line, "fail ", strlen("fail ")) == 0)
            rd_kafka_mock_push_request_errors(
                cluster, PRODUCE_REQUEST, 1,
                (rd_kafka_resp_err_t) strtol(line + strlen("fail "), NULL, 10));
        puts("done");
    }
    return 0;
}
