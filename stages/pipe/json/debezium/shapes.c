/* PostgreSQL's geometric types and PostGIS's, most of them as well-known binary. */
#include "converters.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

#include "format/builtin.h"

#define PREFIX "io.debezium.data.geometry."
#define DOUBLE(name) FIELD(TYPE("double"), "false", name)
#define SRID FIELD(TYPE("int32"), "true", "srid")
#define POINT STRUCT(DOUBLE("x") "," DOUBLE("y") "," FIELD(TYPE("bytes"), "true", "wkb") "," SRID)
#define CENTER POINT ",\"name\":\"" PREFIX "Point\",\"version\":1"
#define WKB_AND_SRID FIELD(TYPE("bytes"), "false", "wkb") "," SRID
#define GEOMETRY                                                                                   \
    STRUCT(WKB_AND_SRID "," FIELD(MAP("string", "string", "false"), "true", "extensions"))
#define EMPTY_COLLECTION "010700000000000000"

enum {
    WKB_LITTLE_ENDIAN = 1,
    WKB_POINT = 1,
    WKB_LINE_STRING = 2,
    WKB_POLYGON = 3,
    WKB_HAS_SRID = 0x20000000,
    WKB_HEADER_SIZE = 5,
};

/* The numbers of a shape's text, whatever brackets are between them. */
typedef struct {
    struct {
        const char *text;
        size_t len;
        double value;
    } * items;
    size_t count;
} Coordinates;

static Coordinates read_coordinates(const char *text)
{
    static const char marks[] = "()[]<>{},";
    Coordinates numbers = {0};

    for (text += strspn(text, marks); *text; text += strspn(text, marks)) {
        APPEND(numbers.items, numbers.count)->text = text;
        numbers.items[numbers.count - 1].value = strtod(text, NULL);
        text += numbers.items[numbers.count - 1].len = strcspn(text, marks);
    }
    return numbers;
}

static void wkb_put_count(Buf *wkb, size_t count)
{
    const uint32_t word = htole32((uint32_t) count);

    buf_put(wkb, &word, sizeof word);
}

static void wkb_put_point(Buf *wkb, const Coordinates *numbers, size_t x, size_t y)
{
    const double pair[] = {numbers->items[x].value, numbers->items[y].value};
    uint64_t words[2];

    memcpy(words, pair, sizeof words);
    words[0] = htole64(words[0]);
    words[1] = htole64(words[1]);
    buf_put(wkb, words, sizeof words);
}

static Buf wkb_start(size_t kind)
{
    Buf wkb = {0};

    buf_put_u8(&wkb, WKB_LITTLE_ENDIAN);
    wkb_put_count(&wkb, kind);
    if (kind == WKB_POLYGON)
        wkb_put_count(&wkb, 1); /* ring */
    return wkb;
}

static void put_wkb(Buf *out, Buf *wkb)
{
    buf_puts(out, "\"wkb\":");
    put_as_base64(out, buf_bytes(wkb));
    buf_puts(out, ",\"srid\":null");
    buf_free(wkb);
}

static void put_coordinate(Buf *out, const char *before, const Coordinates *numbers, size_t i)
{
    buf_puts(out, before);
    put_as_double(out, numbers->items[i].text, numbers->items[i].len);
}

static void put_point(Buf *out, const Coordinates *numbers)
{
    Buf wkb = wkb_start(WKB_POINT);

    wkb_put_point(&wkb, numbers, 0, 1);
    put_coordinate(out, "{\"x\":", numbers, 0);
    put_coordinate(out, ",\"y\":", numbers, 1);
    buf_put_u8(out, ',');
    put_wkb(out, &wkb);
    buf_put_u8(out, '}');
}

static Buf wkb_of_box(const Coordinates *numbers)
{
    static const size_t corners[][2] = {{0, 1}, {0, 3}, {2, 3}, {2, 1}, {0, 1}};
    Buf wkb = wkb_start(WKB_POLYGON);

    wkb_put_count(&wkb, LENGTH(corners));
    for (size_t i = 0; i < LENGTH(corners); i++)
        wkb_put_point(&wkb, numbers, corners[i][0], corners[i][1]);
    return wkb;
}

/* A polygon's ring ends where it began. */
static Buf wkb_of_points(const Coordinates *numbers, bool is_polygon)
{
    const size_t last = numbers->count - 2;
    const bool open = is_polygon && (numbers->items[0].value != numbers->items[last].value ||
                                     numbers->items[1].value != numbers->items[last + 1].value);
    Buf wkb = wkb_start(is_polygon ? WKB_POLYGON : WKB_LINE_STRING);

    wkb_put_count(&wkb, numbers->count / 2 + open);
    for (size_t i = 0; i <= last; i += 2)
        wkb_put_point(&wkb, numbers, i, i + 1);
    if (open)
        wkb_put_point(&wkb, numbers, 0, 1);
    return wkb;
}

static void put_geometry(Buf *out, uint32_t type, const Coordinates *numbers, bool closed)
{
    Buf wkb = type == BOX_OID ? wkb_of_box(numbers) : wkb_of_points(numbers, type == POLYGON_OID);

    buf_put_u8(out, '{');
    put_wkb(out, &wkb);
    buf_printf(out, ",\"extensions\":{\"type\":\"%s\"}}",
               type == BOX_OID       ? "box"
               : type == LSEG_OID    ? "lseg"
               : type == POLYGON_OID ? "polygon"
               : closed              ? "path\",\"closed\":\"true"
                                     : "path\",\"closed\":\"false");
}

static bool convert_shape(Buf *out, const Mapping *mapping, const char *text)
{
    const uint32_t type = mapping->column.oid;
    const Coordinates numbers = read_coordinates(text);
    const size_t fewest = type == BOX_OID ? 4 : type == CIRCLE_OID || type == LINE_OID ? 3 : 2;

    if (numbers.count < fewest) {
        free(numbers.items);
        return false;
    }
    if (type == POINT_OID) {
        put_point(out, &numbers);
    } else if (type == CIRCLE_OID) {
        buf_puts(out, "{\"center\":");
        put_point(out, &numbers);
        put_coordinate(out, ",\"radius\":", &numbers, 2);
        buf_put_u8(out, '}');
    } else if (type == LINE_OID) {
        put_coordinate(out, "{\"a\":", &numbers, 0);
        put_coordinate(out, ",\"b\":", &numbers, 1);
        put_coordinate(out, ",\"c\":", &numbers, 2);
        buf_put_u8(out, '}');
    } else {
        put_geometry(out, type, &numbers, *text == '(');
    }
    free(numbers.items);
    return true;
}

static uint32_t wkb_word(const Buf *wkb, size_t at)
{
    const uint32_t word = load_u32(wkb->data + at);

    return wkb->data[0] == WKB_LITTLE_ENDIAN ? __builtin_bswap32(word) : word;
}

/* PostGIS prints its extended binary in hexadecimal. */
static bool convert_postgis(Buf *out, const Mapping *mapping, const char *text)
{
    Buf wkb = {0};
    const bool valid = take_hex(&wkb, text) && wkb.len >= WKB_HEADER_SIZE + sizeof(uint32_t);

    buf_puts(out, "{\"wkb\":");
    put_as_base64(out, buf_bytes(&wkb));
    if (valid && wkb_word(&wkb, 1) & WKB_HAS_SRID)
        buf_printf(out, ",\"srid\":%" PRIu32, wkb_word(&wkb, WKB_HEADER_SIZE));
    else
        buf_puts(out, ",\"srid\":null");
    buf_puts(out, strcmp(mapping->column.name, "geometry") == 0 ? ",\"extensions\":null}" : "}");
    buf_free(&wkb);
    return valid;
}

bool shapes_choose(Mapping *mapping)
{
    switch (mapping->column.oid) {
    case POINT_OID:
        return mapping_set(mapping, convert_shape, POINT, PREFIX "Point", "0,0");
    case CIRCLE_OID:
        return mapping_set(mapping, convert_shape,
                           STRUCT(FIELD(CENTER, "false", "center") "," DOUBLE("radius")),
                           PREFIX "Circle", "0,0,0");
    case LINE_OID:
        return mapping_set(mapping, convert_shape,
                           STRUCT(DOUBLE("a") "," DOUBLE("b") "," DOUBLE("c")), PREFIX "Line",
                           "0,1,0");
    case BOX_OID:
    case LSEG_OID:
    case PATH_OID:
    case POLYGON_OID:
        return mapping_set(mapping, convert_shape, GEOMETRY, PREFIX "Geometry", "0,0,1,1");
    default:
        break;
    }
    if (strcmp(mapping->column.name, "geometry") == 0)
        return mapping_set(mapping, convert_postgis, GEOMETRY, PREFIX "Geometry", EMPTY_COLLECTION);
    return strcmp(mapping->column.name, "geography") == 0 &&
           mapping_set(mapping, convert_postgis, STRUCT(WKB_AND_SRID), PREFIX "Geography",
                       EMPTY_COLLECTION);
}
