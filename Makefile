VERSION := 0.1.0

PKG_CONFIG ?= pkg-config
BUILD ?= build
PREFIX ?= /usr/local

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wwrite-strings -Wcast-qual -Wundef -Wvla
LIBRARIES := libpq jansson libxxhash libcrypto
PGS_CPPFLAGS = -D_GNU_SOURCE -DPGS_VERSION='"$(VERSION)"' -Icommon -Istages \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
PGS_CFLAGS = -std=c11 $(WARNINGS) $(if $(WERROR),-Werror)
# With an archive and --as-needed, a program links only the libraries that it calls.
PGS_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES))

# A sink is built only where its library is installed.
LIBRARY_kafka := rdkafka
LIBRARY_webhook := libcurl
lacks = $(if $(LIBRARY_$(1)),$(shell $(PKG_CONFIG) --exists $(LIBRARY_$(1)) || echo lacks))
STAGES := $(foreach stage,$(notdir $(patsubst %/main.c,%,$(wildcard stages/*/*/main.c))), \
	$(if $(call lacks,$(stage)),,$(stage)))
ADMIN_COMMANDS := check status verify cutover skip resync cleanup
LINKS := $(ADMIN_COMMANDS:%=$(BUILD)/bin/pgs-%)
PROGRAMS := $(STAGES:%=$(BUILD)/bin/pgs-%) $(LINKS)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))

.PHONY: all bench clean demo lint test units
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS)

$(BUILD)/bin/pgs-%: $$(call objects,stages/*/$$*/*.c stages/*/$$*/*/*.c) $(BUILD)/libpgs.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PGS_LIBS) \
		$(if $(LIBRARY_$*),$(shell $(PKG_CONFIG) --libs $(LIBRARY_$*)))

$(LINKS): $(BUILD)/bin/pgs-admin
	ln -sf $(<F) $@

units: $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/*.c))

$(BUILD)/unit/binary: $(BUILD)/obj/stages/core/apply/rows/binary.o
$(BUILD)/unit/pace: $(BUILD)/obj/stages/core/stream/pace.o
$(BUILD)/unit/fold: $(BUILD)/obj/stages/core/batch/fold.o $(BUILD)/obj/stages/core/batch/keymap.o

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(call objects,tests/unit/lib/*.c) $(BUILD)/libpgs.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(BUILD)/libpgs.a $(PGS_LIBS)

$(BUILD)/obj/sql/%.o: common/schema/%.sql $(wildcard common/schema/*.sql) common/schema/embed
	@mkdir -p $(@D)
	common/schema/embed $< >$(@:.o=.c)
	$(CC) -Icommon $(CFLAGS) -c -o $@ $(@:.o=.c)

$(BUILD)/libpgs.a: $(call objects,common/*/*.c) \
		$(patsubst %,$(BUILD)/obj/sql/%.o,catalog describe fingerprints keyless lent namesakes pulse \
			rare trigger versions)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(PGS_CPPFLAGS) $(CPPFLAGS) $(PGS_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# These install what they lack before they build, so they build in a make of their own.
CORES = $(shell nproc)
BUILD_NOW = --no-print-directory --silent $(if $(filter -j%,$(MAKEFLAGS)),,--jobs $(CORES))
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

demo:
	@pipelines/lib/packages.sh build demo
	@$(MAKE) $(BUILD_NOW) all
	@./run-pipeline.sh demo

test:
	@pipelines/lib/packages.sh build demo test
	@$(MAKE) $(BUILD_NOW) all
	@$(MAKE) $(BUILD_NOW) BUILD=build/sanitized CFLAGS='$(SANITIZE)' units
	@$(MAKE) --no-print-directory fuzzers
	@tests/run $(SUITES)

include tests/proofs.mk

bench:
	@pipelines/lib/packages.sh build demo bench
	@$(MAKE) $(BUILD_NOW) all
	@bench/run.py $(BENCH)

C_FILES = $(shell find common stages tests $(wildcard bench) -name '*.[ch]')
# The benchmarks' C trigger needs the server's headers, which linting does not install.
TIDY_FILES = $(filter-out bench/%,$(filter %.c,$(C_FILES)))
SHELL_FILES = $(shell grep -rlE '^(.!/usr/bin/env ba(sh|ts)|. shellcheck shell=)' \
	run-pipeline.sh .ci common pipelines tests $(wildcard bench))

# "shallow" follows fewer calls, and is quicker.
ANALYSIS ?= deep
STRICT_BUILD ?= build/strict

lint:
	@pipelines/lib/packages.sh build fuzz lint
	@echo layers; tests/layers
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	@echo shellcheck; printf '%s\n' $(SHELL_FILES) | xargs -P $(CORES) -n 8 shellcheck
	@echo mypy; mypy --strict --no-error-summary --cache-dir build/mypy bench
	@echo $(CC) -Werror; $(MAKE) $(BUILD_NOW) BUILD=$(STRICT_BUILD) WERROR=1 all units
	@echo clang-tidy; printf '%s\n' $(TIDY_FILES) | xargs -P $(CORES) -I {} \
		clang-tidy --quiet {} -- $(PGS_CPPFLAGS) $(PGS_CFLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang mode=$(ANALYSIS)

include pipelines/packaging/package.mk

clean:
	$(RM) -r $(BUILD)

-include $(wildcard $(patsubst %.c,$(BUILD)/obj/%.d,$(filter %.c,$(C_FILES))))
