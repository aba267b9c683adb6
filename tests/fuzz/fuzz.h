/*
 * What the libFuzzer targets share. An input is a stream file, so whatever the fuzzer finds can be
 * given to a stage as it is.
 */
#ifndef PGS_TESTS_FUZZ_H
#define PGS_TESTS_FUZZ_H

#include "format/frame.h"

/* Each target defines this. It may refuse its input with die(), but must not leak otherwise. */
void fuzz_one(int fd);

/* From here until the next input, die() is a finding too. */
void fuzz_forbid_refusal(void);

/* An empty file in memory, one of two that are reused for every input. */
typedef enum {
    SCRATCH_INPUT,
    SCRATCH_OUTPUT,
} Scratch;

int fuzz_scratch(Scratch which);

/* Reads streams from the start of the file, and calls `take` with each frame. */
void fuzz_each_frame(int fd, void (*take)(void *context, const Frame *), void *context);

/* Parses every field of the frame, as a sink would. `relations` is an OidMap of Relation. */
void fuzz_parse(void *relations, const Frame *frame);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

#endif
