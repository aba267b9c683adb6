/* Every setting's name, type, default and help. */
#include "settings.h"

#include <stddef.h>

static const SettingInfo table[SETTING_COUNT] = {
    [SET_SOURCE] = {"source", TYPE_SECRET, "CONNINFO", NULL, "the source's connection string"},
    [SET_TARGET] = {"target", TYPE_SECRET, "CONNINFO", NULL, "the target's connection string"},
    [SET_JOB] = {"job", TYPE_SLOT_NAME, "NAME", "pgs", "the job's name, and its slot's"},
    [SET_PUBLICATION] = {"publication", TYPE_TEXT, "NAME", NULL,
                         "an existing publication; without it the job makes its own"},
    [SET_TABLES] = {"tables", TYPE_LIST, "PATTERNS", NULL,
                    "the tables of the job's own publication, such as 'shop.*,users'"},
    [SET_UNTIL] = {"until", TYPE_UNTIL, "now|LSN", NULL,
                   "stop once everything committed by then has arrived"},
    [SET_TEE] = {"tee", TYPE_TEXT, "FILE", NULL, "also append the stream to this file"},
    [SET_FILTER] = {"filter", TYPE_TEXT, "RULES", NULL,
                    "a JSON file of what to leave out, rename and mask"},
    [SET_SEGMENT_SIZE] = {"segment-size", TYPE_SIZE, "SIZE", "64MB",
                          "start the archive's next segment once one is this large"},
    [SET_FOLLOW] = {"follow", TYPE_SWITCH, NULL, NULL, "keep reading as the archive grows"},
    [SET_RESUME] = {"resume", TYPE_SWITCH, NULL, NULL, "pass over what the target has already"},
    [SET_FROM] = {"from", TYPE_UNTIL, "LSN|TIME", NULL, "leave out what was committed before then"},
    [SET_SHOW] = {"show", TYPE_CHOICE, "text|summary|nothing|frames", "text",
                  "what to write: \"nothing\" only checks, \"frames\" is a stream again"},
    [SET_JOBS] = {"jobs", TYPE_COUNT, "N", NULL,
                  "tables and indexes to work on at once; by default, one a core"},
    [SET_SPLIT_SIZE] = {"split-size", TYPE_SIZE, "SIZE", "1GB",
                        "copy larger tables in pieces of this size"},
    [SET_REPLACE] = {"replace", TYPE_SWITCH, NULL, NULL,
                     "let a first copy empty target tables that hold rows"},
    [SET_FAILOVER] = {"failover", TYPE_SWITCH, NULL, NULL,
                      "make a slot that standbys can keep in sync (PostgreSQL 17 and later)"},
    [SET_PG_DUMP] = {"pg-dump", TYPE_TEXT, "PROGRAM", NULL,
                     "the pg_dump to use; by default, the first found that is new enough"},
    [SET_BATCH_SIZE] = {"batch-size", TYPE_SIZE, "SIZE", "2MB", "how much to apply at a time"},
    [SET_TIMEOUT] = {"timeout", TYPE_DURATION, "TIME", "30s",
                     "give up a connection after this long without an answer"},
    [SET_ENCODING] = {"encoding", TYPE_TEXT, "NAME", NULL,
                      "the stream's text encoding; by default, the source's"},
    [SET_FEEDBACK] = {"feedback", TYPE_TEXT, "FIFO", NULL,
                      "the FIFO that carries confirmed positions"},
    [SET_START] = {"start", TYPE_LSN, "LSN", NULL,
                   "start here, if that is past the slot's confirmed position"},
    [SET_YES] = {"yes", TYPE_SWITCH, NULL, NULL, "do it, rather than show what would be done"},
    [SET_UNSTARTED] = {"unstarted", TYPE_SWITCH, NULL, NULL,
                       "act only if nothing of the job has reached the target"},
    [SET_WORK] = {"work", TYPE_TEXT, "FILE", NULL, "the list of tables that are still to copy"},
    [SET_PART] = {"part", TYPE_TEXT, "PART", NULL,
                  "only \"schema\", the \"list\" of parts, or a part from that list"},
    [SET_SNAPSHOT] = {"snapshot", TYPE_TEXT, "NAME", NULL,
                      "a snapshot that another pgs-snapshot holds"},
    [SET_CONFIG] = {"config", TYPE_TEXT, "FILE", NULL, "a JSON job file of settings"},
    [SET_LOG_FORMAT] = {"log-format", TYPE_CHOICE, "text|json", "text", "the form of messages"},
    [SET_LOG_LEVEL] = {"log-level", TYPE_CHOICE, "debug|info|warning|error", "info",
                       "the lowest level to show"},
};

const SettingInfo *setting_info(Setting setting)
{
    return &table[setting];
}
