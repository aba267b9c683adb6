#include "check.h"
#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static ExitCode expected_code;
static const char *expected_text;

static pid_t fork_or_die(void)
{
    fflush(stdout);

    const pid_t child = fork();
    if (child < 0)
        die_errno("could not fork");
    return child;
}

static bool succeeds(pid_t child)
{
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0;
}

int tests_run(const Test *tests, size_t count)
{
    int code = EXIT_SUCCESS;

    printf("1..%zu\n", count);
    for (size_t i = 0; i < count; i++) {
        const pid_t child = fork_or_die();
        if (child == 0) {
            tests[i].run();
            exit(EXIT_SUCCESS);
        }

        const bool passed = succeeds(child);
        printf("%s %zu %s\n", passed ? "ok" : "not ok", i + 1, tests[i].name);
        if (!passed)
            code = EXIT_FAILURE;
    }
    return code;
}

void check_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "# %s:%d: failed to check that %s\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

static bool judge_death(const Failure *failure)
{
    if (failure->code == expected_code && (strstr(failure->message, expected_text) ||
                                           (failure->hint && strstr(failure->hint, expected_text))))
        _exit(EXIT_SUCCESS);
    return false;
}

bool check_fork_to_die(ExitCode code, const char *text, const char *file, int line)
{
    const pid_t child = fork_or_die();

    if (child == 0) {
        expected_code = code;
        expected_text = text;
        log_set_exit_hook(judge_death);
        return true;
    }
    if (!succeeds(child))
        check_failed(file, line, xsprintf("it dies with code %d, saying \"%s\"", code, text));
    return false;
}

bool bytes_equal(Bytes a, Bytes b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

uint32_t random_below(uint32_t bound)
{
    static bool seeded;

    if (!seeded) {
        const char *seed = getenv("PGS_TEST_SEED");
        srand48(seed ? strtol(seed, NULL, 10) : 1);
        seeded = true;
    }
    return (uint32_t) lrand48() % bound;
}
