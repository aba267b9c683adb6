# The fuzz targets, the long forms of tests that `make test` runs briefly, and the proofs it leaves out.
FAULTS ?= 1000
SEED ?= 1
FUZZ_SECONDS ?= 600

.PHONY: coverage fuzz fuzzers test-fresh test-long test-memory test-packages torture ready-to-test

ready-to-test:
	@pipelines/lib/packages.sh build demo test
	@$(MAKE) $(BUILD_NOW) all

test-long:
	@PGS_TEST_LONG=1 $(MAKE) --no-print-directory test

torture: ready-to-test
	@PGS_TEST_FAULTS=$(FAULTS) PGS_TEST_SEED=$(SEED) bats --tap tests/torture

test-memory: ready-to-test
	@PGS_TEST_ROWS=5000000 PGS_TEST_VALUE_MB=200 bats --tap tests/faults/memory.bats

test-packages: ready-to-test
	@pipelines/lib/packages.sh deb fuzz shipping
	@bats --tap tests/shipping/packages.bats

test-fresh: ready-to-test deb
	@pipelines/lib/packages.sh fresh shipping
	@PGS_TEST_SUITES='$(SUITES)' bats --tap tests/shipping/fresh.bats

coverage:
	@pipelines/lib/packages.sh build demo test coverage
	@tests/coverage $(SUITES)

fuzz: ready-to-test fuzzers
	@PGS_TEST_FUZZ_SECONDS=$(FUZZ_SECONDS) bats --tap tests/fuzz

fuzzers:
	@pipelines/lib/packages.sh build fuzz
	@$(MAKE) $(BUILD_NOW) BUILD=build/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		build/fuzz/fuzz_reader build/fuzz/fuzz_decoder

$(BUILD)/fuzz_reader: $(call objects,stages/core/batch/fold.c stages/core/batch/keymap.c)
$(BUILD)/fuzz_decoder: $(call objects,stages/core/decode/decoder.c stages/core/decode/described.c)
$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/libpgs.a \
		$(call objects,tests/fuzz/driver.c tests/fuzz/mutator.c tests/fuzz/parse.c)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(BUILD)/libpgs.a $(PGS_LIBS)

$(BUILD)/mock-kafka: $(BUILD)/obj/tests/lib/mock_kafka.o
	$(CC) $(CFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs rdkafka)
