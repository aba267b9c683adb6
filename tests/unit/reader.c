/* Reading streams: what is accepted, and that no damage or cut goes unnoticed. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "base/write.h"
#include "format/changes.h"
#include "format/header.h"
#include "format/mend.h"
#include "format/reader.h"
#include "lib/check.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static void put_header(Buf *out)
{
    char name[] = "name";
    header_put(out, &(Header){.content = CONTENT_CHANGES,
                              .database = name,
                              .publication = name,
                              .job = name,
                              .encoding = name});
}

/* A stream with a frame of each kind that `kinds` spells. The reader looks into no payload. */
static Buf stream_of(const char *kinds)
{
    Buf stream = {0};

    for (; *kinds; kinds++) {
        if (*kinds == FRAME_HEADER) {
            put_header(&stream);
        } else {
            const size_t start = frame_start(&stream, (FrameKind) *kinds);
            buf_puts(&stream, *kinds == FRAME_END ? "" : "payload");
            frame_finish(&stream, start);
        }
    }
    return stream;
}

static int file_of(Bytes bytes)
{
    const int fd = memfd_create("stream", 0);
    CHECK(fd >= 0 && write_all(fd, bytes.data, bytes.len) && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

typedef struct {
    ReadStatus status;
    uint64_t offset;
    char kinds[32];
} Outcome;

/* Closes the descriptor. */
static Outcome read_file(int fd)
{
    Reader *reader = reader_open(fd, "the test's stream");
    Outcome outcome = {0};

    for (Frame frame; (outcome.status = reader_poll(reader, &frame)) == READ_FRAME;)
        outcome.kinds[strlen(outcome.kinds)] = (char) frame.kind;
    outcome.offset = reader_offset(reader);
    reader_close(reader);
    close(fd);
    return outcome;
}

static void check_reading(const char *kinds, ReadStatus status, const char *yielded)
{
    Buf stream = stream_of(kinds);
    const Outcome outcome = read_file(file_of(buf_bytes(&stream)));

    CHECK(outcome.status == status && strcmp(outcome.kinds, yielded) == 0);
    buf_free(&stream);
}

static void read_or_die(Bytes bytes)
{
    Reader *reader = reader_open(file_of(bytes), "the test's stream");
    for (Frame frame; reader_next(reader, &frame, NULL);)
        continue;
    reader_close(reader);
}

/* Made from the specification alone, so that a change to the envelope cannot pass unseen. */
static void put_by_hand(Buf *out, uint32_t claimed, uint8_t kind, uint8_t flags, Bytes payload)
{
    buf_put_u32(out, claimed);
    buf_put_u8(out, kind);
    buf_put_u8(out, flags);

    const uint64_t hash = XXH3_64bits(out->data + out->len - 6, 6);
    buf_put_u16(out, (uint16_t) hash);
    buf_put_u32(out, (uint32_t) XXH3_64bits_withSeed(payload.data, payload.len, hash));
    buf_put(out, payload.data, payload.len);
}

static void envelope_is_as_specified(void)
{
    Buf written = {0};
    Buf expected = {0};

    frame_put_preamble(&written);
    position_put(&written, 0x0102030405060708);
    buf_put(&expected, "\x89PGS\r\n\x1a\n\0\0\0\1", 12);
    put_by_hand(&expected, 8, 'P', 0, BYTES("\1\2\3\4\5\6\7\10"));
    CHECK(bytes_equal(buf_bytes(&written), buf_bytes(&expected)));
    buf_free(&written);
    buf_free(&expected);
}

static void streams_concatenate(void)
{
    check_reading("HSRtosYryZHPBRIUDTCZHZ", READ_DONE, "HSRtosYryZHPBRIUDTCZHZ");
    check_reading("HBIAZ", READ_DONE, "HBIAZ");
}

static void frames_out_of_place_are_damage(void)
{
    check_reading("PZ", READ_DAMAGED, "");
    check_reading("HIZ", READ_DAMAGED, "H");
    check_reading("HCZ", READ_DAMAGED, "H");
    check_reading("HBBCZ", READ_DAMAGED, "HB");
    check_reading("HBPCZ", READ_DAMAGED, "HB");
    check_reading("HBIZ", READ_DAMAGED, "HBI");
    check_reading("HYrCZ", READ_DAMAGED, "HYr");
    check_reading("HPHZ", READ_DAMAGED, "HP");
    check_reading("HZP", READ_DAMAGED, "HZ");
}

static void every_cut_is_noticed(void)
{
    Buf stream = stream_of("HPBICZ");

    for (size_t len = 0; len < stream.len; len++)
        CHECK(read_file(file_of((Bytes){stream.data, len})).status == READ_TRUNCATED);
    buf_put(&stream, FORMAT_MAGIC, 1);
    CHECK_DIES(PGS_EXIT_DAMAGED, "truncated", read_or_die(buf_bytes(&stream)));
    buf_free(&stream);
}

static void every_flipped_bit_is_noticed(void)
{
    Buf stream = stream_of("HPBICZHZ");

    for (size_t at = 0; at < stream.len; at++) {
        for (int bit = 0; bit < 8; bit++) {
            stream.data[at] ^= (uint8_t) (1 << bit);
            const Outcome outcome = read_file(file_of(buf_bytes(&stream)));
            CHECK(outcome.status == READ_DAMAGED && outcome.offset <= at);
            stream.data[at] ^= (uint8_t) (1 << bit);
        }
    }
    buf_free(&stream);
}

static void read_with_frame(uint32_t claimed, uint8_t kind, uint8_t flags)
{
    Buf stream = stream_of("H");

    put_by_hand(&stream, claimed, kind, flags, BYTES("new"));
    frame_put_empty(&stream, FRAME_END);
    read_or_die(buf_bytes(&stream));
    buf_free(&stream);
}

static void unknown_frames_say_whether_to_skip(void)
{
    read_with_frame(3, '?', FRAME_OPTIONAL);
    CHECK_DIES(PGS_EXIT_DAMAGED, "newer pgs", read_with_frame(3, '?', 0));
    CHECK_DIES(PGS_EXIT_DAMAGED, "newer pgs", read_with_frame(3, FRAME_POSITION, 0x80));
}

static void foreign_input_is_named(void)
{
    CHECK_DIES(PGS_EXIT_DAMAGED, "not the start of a pgs stream", read_or_die(BYTES("text\n")));
    CHECK_DIES(PGS_EXIT_DAMAGED, "version 2", read_or_die(BYTES(FORMAT_MAGIC "\0\0\0\2")));
    CHECK_DIES(PGS_EXIT_DAMAGED, "size limit", read_with_frame(UINT32_MAX, FRAME_POSITION, 0));
    CHECK_DIES(PGS_EXIT_DAMAGED, "truncated", read_with_frame(FRAME_SIZE_LIMIT, FRAME_POSITION, 0));
}

static void a_pipe_may_deliver_a_byte_at_a_time(void)
{
    Buf stream = stream_of("HBICZ");
    int ends[2];
    CHECK(pipe(ends) == 0);
    Reader *reader = reader_open(ends[0], "the pipe");
    Frame frame;
    size_t frames = 0;

    for (size_t at = 0; at < stream.len; at++) {
        CHECK(write(ends[1], stream.data + at, 1) == 1);
        if (reader_poll(reader, &frame) == READ_FRAME) {
            CHECK(reader_offset(reader) == at + 1);
            frames++;
        }
        CHECK(reader_poll(reader, &frame) == READ_QUIET);
    }
    close(ends[1]);
    CHECK(frames == 5 && reader_poll(reader, &frame) == READ_DONE);
    reader_close(reader);
    buf_free(&stream);
}

static void large_frames_pass_among_small(void)
{
    const size_t sizes[] = {1, 3 << 20, 0, 65536, 2 << 20, 7};
    const int fd = file_of(BYTES(""));
    Writer *writer = writer_open(fd);
    Buf content = {0};

    while (content.len < sizes[1])
        buf_put_u32(&content, random_below(UINT32_MAX));
    put_header(writer_buf(writer));
    for (size_t i = 0; i < LENGTH(sizes); i++)
        pgoutput_put(writer_buf(writer), &(Pgoutput){i, {content.data, sizes[i]}});
    writer_close(writer);

    CHECK(lseek(fd, 0, SEEK_SET) == 0);
    Reader *reader = reader_open(fd, "the file");
    Frame frame;
    CHECK(reader_next(reader, &frame, NULL) && frame.kind == FRAME_HEADER);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        CHECK(reader_next(reader, &frame, NULL));
        CHECK(bytes_equal(pgoutput_parse(&frame).message, (Bytes){content.data, sizes[i]}));
    }
    reader_close(reader);
    buf_free(&content);
}

static Outcome mend_and_append(Bytes bytes)
{
    const int fd = file_of(bytes);
    Buf path = {0};
    Buf more = stream_of("HZ");

    buf_printf(&path, "/proc/self/fd/%d", fd);
    const int mended = mend_open_for_append(buf_str(&path));
    CHECK(write_all(mended, more.data, more.len));
    close(mended);
    buf_free(&path);
    buf_free(&more);
    return read_file(fd);
}

static void a_file_cut_anywhere_is_mended(void)
{
    const char *const stages[] = {"HZ", "HZHZ", "HBICZHZ", "HBICZHZHZ", "HBICZHBUDCZHZ"};
    Buf stream = stream_of("HBICZHBUDCZ");
    size_t stage = 0;

    for (size_t len = 0; len <= stream.len; len++) {
        const Outcome outcome = mend_and_append((Bytes){stream.data, len});

        CHECK(outcome.status == READ_DONE);
        if (strcmp(outcome.kinds, stages[stage]) != 0)
            CHECK(++stage < LENGTH(stages) && strcmp(outcome.kinds, stages[stage]) == 0);
    }
    CHECK(stage == LENGTH(stages) - 1);
    CHECK_DIES(PGS_EXIT_DAMAGED, "not the start", mend_and_append(BYTES("someone's notes")));
    buf_free(&stream);
}

int main(void)
{
    static const Test tests[] = {
        {"the envelope is as specified", envelope_is_as_specified},
        {"streams concatenate", streams_concatenate},
        {"frames out of place are damage", frames_out_of_place_are_damage},
        {"every cut is noticed", every_cut_is_noticed},
        {"every flipped bit is noticed", every_flipped_bit_is_noticed},
        {"unknown frames say whether they may be skipped", unknown_frames_say_whether_to_skip},
        {"foreign input and false lengths are named", foreign_input_is_named},
        {"a pipe may deliver a byte at a time", a_pipe_may_deliver_a_byte_at_a_time},
        {"large frames pass among small ones", large_frames_pass_among_small},
        {"a file that was cut anywhere is mended", a_file_cut_anywhere_is_mended},
    };
    return tests_run(tests, LENGTH(tests));
}
