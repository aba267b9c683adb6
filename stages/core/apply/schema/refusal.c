#include "refusal.h"

#include <stdlib.h>

#include "base/mem.h"
#include "edit.h"
#include "needs.h"
#include "pg/error.h"

void refusal_explain(const Objects *objects, const Object *failed, Problem *problem)
{
    const bool ties = object_is(failed, "PARENT");
    const json_t *description = object_description(ties ? failed->root : failed);
    Buf first = {0};
    const char *cause = needs_put_unmet(&first, objects, failed);
    char *hint =
        ties && error_is(failed->failure, OVERLAPPING_BOUNDS)
            ? xstrdup("Detach the partition that is in its way there, or drop it, then run again.")
            : xsprintf("Mend that there or do the same by hand, then run again: %s%s;",
                       buf_str(&first), failed->failed_sql);

    problem_set(problem,
                xsprintf("could not follow the change to %s \"%s\" on the target: %s%s%s",
                         ties ? "the parent of" : field_text(description, "kind"),
                         field_text(description, "name"), error_text(failed->failure),
                         cause ? ", since " : "", cause ? cause : ""),
                hint);
    buf_free(&first);
    free(hint);
}
