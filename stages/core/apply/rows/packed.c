#include "packed.h"

static const char digits[] = "0123456789abcdef";

static uint8_t digit_value(uint8_t digit)
{
    return (uint8_t) ((digit & 15) + 9 * (digit >> 6));
}

/* Only the server's own spelling can be restored. The byte after a value is there to borrow. */
static bool is_hex(Value value)
{
    uint8_t *text = UNCONST(value.data);
    const uint8_t displaced = text[value.len];

    text[value.len] = '\0';
    const size_t count = strspn((const char *) text + 2, digits);
    text[value.len] = displaced;
    return text[0] == '\\' && text[1] == 'x' && count % 2 == 0 && count + 2 == (size_t) value.len;
}

static void pack(Value value)
{
    uint8_t *text = UNCONST(value.data) + 2;
    const size_t len = (size_t) value.len / 2 - 1;

    for (size_t i = 0; i < len; i++)
        text[i] = (uint8_t) (digit_value(text[2 * i]) << 4 | digit_value(text[2 * i + 1]));
    bytes_discard((Bytes){text + len, len});
    text[-2] = '\0';
}

void packed_make(const Statement *statement, const Row *row)
{
    const Form *form = &statement->one;

    for (const Argument *a = form->arguments; a < form->arguments + form->argument_count; a++) {
        const Value value = argument_value(a, row);

        if (value.len >= DISCARD_SIZE &&
            strcmp(statement->table->target->columns[a->column].type, "bytea") == 0 &&
            is_hex(value))
            pack(value);
    }
}

static void unpack(Bytes packed)
{
    uint8_t *text = UNCONST(packed.data);

    for (size_t i = packed.len; i-- > 0;) {
        const uint8_t byte = text[i];

        text[2 * i] = (uint8_t) digits[byte >> 4];
        text[2 * i + 1] = (uint8_t) digits[byte & 15];
    }
    text[-2] = '\\';
}

static void unpack_tuple(const Table *table, Bytes tuple)
{
    static Value values[MAX_COLUMNS];

    if (tuple.len < DISCARD_SIZE)
        return;
    table_split_row(table, tuple, values);
    for (size_t i = 0; i < table->relation->column_count; i++) {
        if (packed_bytes(values[i]).len > 0)
            unpack(packed_bytes(values[i]));
    }
}

void packed_undo(const Range *range)
{
    for (const Item *item = range->items; item < range->items + range->item_count; item++) {
        if (item->table) {
            const Change change = item_change(item);

            unpack_tuple(item->table, change.old_row);
            unpack_tuple(item->table, change.new_row);
        }
    }
}
