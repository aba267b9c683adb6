/* When pgs-stream pauses between reads. */
#include "core/stream/pace.h"
#include "lib/check.h"

/* Returns the last pause. */
static int64_t read_often(Pace *pace, size_t bytes, int times)
{
    int64_t pause_ms = 0;

    for (int i = 0; i < times; i++)
        pause_ms = pace_after_read(pace, bytes);
    return pause_ms;
}

static void lone_commits(void)
{
    Pace pace = {0};

    for (int i = 0; i < 1000; i++) {
        CHECK(pace_after_read(&pace, 500) == 0);
        pace_after_wait(&pace, 5);
    }
}

static void bursts(void)
{
    Pace pace = {0};

    CHECK(read_often(&pace, 4000, 100) == 8);
    for (int i = 0; i < 4; i++) {
        CHECK(read_often(&pace, 16000, 3) == 0);
        pace_after_read(&pace, 100);
    }
    CHECK(pace.pause_ms == 1);
}

static void traffic_that_has_thinned(void)
{
    Pace pace = {0};

    read_often(&pace, 4000, 100);
    CHECK(read_often(&pace, 300, 20) == 0);
}

int main(void)
{
    static const Test tests[] = {
        {"commits that come apart never wait", lone_commits},
        {"the pause is long in steady traffic, and short in a flood", bursts},
        {"it ends when the traffic thins, though it hides the gaps", traffic_that_has_thinned},
    };
    return tests_run(tests, LENGTH(tests));
}
