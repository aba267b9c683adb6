VERSION := 0.1.0

PKG_CONFIG ?= pkg-config
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wwrite-strings -Wcast-qual -Wundef -Wvla
LIBRARIES := libpq jansson libxxhash
PGS_CPPFLAGS = -D_GNU_SOURCE -DPGS_VERSION='"$(VERSION)"' -Icommon \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
PGS_CFLAGS = -std=c11 $(WARNINGS) $(if $(WERROR),-Werror)
# With an archive and --as-needed, a program links only the libraries that it calls.
PGS_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES))

STAGES := $(notdir $(patsubst %/main.c,%,$(wildcard stages/*/main.c)))
PROGRAMS := $(STAGES:%=$(BUILD)/bin/pgs-%)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))

.PHONY: all clean
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS)

$(BUILD)/bin/pgs-%: $$(call objects,stages/$$*/*.c) $(BUILD)/libpgs.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PGS_LIBS)

$(BUILD)/libpgs.a: $(call objects,common/*.c common/*/*.c)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(PGS_CPPFLAGS) $(CPPFLAGS) $(PGS_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	$(RM) -r $(BUILD)

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
