#include "base/self.h"

static const char *own_name = "pgs";

void self_set_name(const char *name)
{
    own_name = name;
}

const char *self_name(void)
{
    return own_name;
}
