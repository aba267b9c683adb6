#include "breadth.h"

#include "base/clock.h"
#include "base/mem.h"

enum {
    FEWEST_TABLES = 16, /* below this it was rather their partitions, which are not counted */
    LIMIT_KEPT_MS = 10 * 60 * 1000,
};

bool breadth_allows(const Breadth *breadth, const Range *range)
{
    return range->transaction_count == 1 || range->table_count <= breadth->most_tables ||
           clock_ms() >= breadth->until_ms;
}

void breadth_narrow(Breadth *breadth, const Range *range)
{
    if (clock_ms() >= breadth->until_ms)
        log_full(LOG_WARNING, NULL, "To keep batches whole, raise max_locks_per_transaction there.",
                 "the target ran out of locks or memory for a batch of %zu tables; applying "
                 "smaller batches",
                 range->table_count);
    breadth->most_tables = MAX(range->table_count / 2, FEWEST_TABLES);
    breadth->until_ms = clock_ms() + LIMIT_KEPT_MS;
}
