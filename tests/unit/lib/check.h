/* A unit test is a function; a program lists its tests and prints their results as TAP. */
#ifndef PGS_TESTS_CHECK_H
#define PGS_TESTS_CHECK_H

#include "base/log.h"
#include "base/mem.h"
#include "format/frame.h"

typedef struct {
    const char *name;
    void (*run)(void);
} Test;

/* Each test runs in a process of its own, so a crash or a leak fails only that test. */
int tests_run(const Test *tests, size_t count);

#define CHECK(condition) ((condition) ? (void) 0 : check_failed(__FILE__, __LINE__, #condition))
_Noreturn void check_failed(const char *file, int line, const char *condition);

/* The statement must exit with this code and a message or hint that holds `text`. */
#define CHECK_DIES(code, text, statement)                                                          \
    do {                                                                                           \
        if (check_fork_to_die(code, text, __FILE__, __LINE__)) {                                   \
            statement;                                                                             \
            check_failed(__FILE__, __LINE__, "it dies");                                           \
        }                                                                                          \
    } while (0)

/* True in the child. The parent returns once the child has died as it should. */
bool check_fork_to_die(ExitCode code, const char *text, const char *file, int line);

#define BYTES(literal) ((Bytes){(const uint8_t *) (literal), sizeof(literal) - 1})
bool bytes_equal(Bytes a, Bytes b);

/* A number below `bound`, from a sequence that PGS_TEST_SEED fixes. */
uint32_t random_below(uint32_t bound);

#endif
