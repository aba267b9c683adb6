/* The cheapest capture trigger that we could write: no text conversion, no SQL, no index. */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "commands/sequence.h"
#include "commands/trigger.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(capture_as_bytes);

/* After an insert or update, appends the new row to capture.as_bytes (see capture.sql). */
Datum capture_as_bytes(PG_FUNCTION_ARGS)
{
    static Oid queue_oid;
    static Oid sequence_oid;

    if (!CALLED_AS_TRIGGER(fcinfo))
        elog(ERROR, "capture_as_bytes must be called as a trigger");

    if (!OidIsValid(queue_oid)) {
        Oid schema = get_namespace_oid("capture", false);
        queue_oid = get_relname_relid("as_bytes", schema);
        sequence_oid = get_relname_relid("position", schema);
    }

    TriggerData *trigger = (TriggerData *) fcinfo->context;
    bool update = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event);
    HeapTuple row = update ? trigger->tg_newtuple : trigger->tg_trigtuple;

    /* A composite datum is a varlena, so it can be stored as a bytea just as it is. */
    Datum values[] = {
        Int64GetDatum(nextval_internal(sequence_oid, false)),
        ObjectIdGetDatum(RelationGetRelid(trigger->tg_relation)),
        CharGetDatum(update ? 'U' : 'I'),
        heap_copy_tuple_as_datum(row, RelationGetDescr(trigger->tg_relation)),
    };
    bool nulls[lengthof(values)] = {false};

    Relation queue = table_open(queue_oid, RowExclusiveLock);
    simple_heap_insert(queue, heap_form_tuple(RelationGetDescr(queue), values, nulls));
    table_close(queue, NoLock);
    return PointerGetDatum(NULL);
}
