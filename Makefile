# Builds the tbmfuzz command, which builds everything else.  README.md lists the targets.

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wmissing-prototypes -Wstrict-prototypes -Wshadow
INCLUDES := -D_GNU_SOURCE -I. -Ifuzzers
LIBRARIES := glib-2.0 jansson

# Expanded by the shell, after ci/setup.sh has had its chance to install them.
LIBRARY_CFLAGS = $$(pkg-config --cflags $(LIBRARIES) | sed 's/-I/-isystem /g')
LIBRARY_LIBS = $$(pkg-config --libs $(LIBRARIES)) -lm

CLI_SOURCES := $(wildcard fuzzers/cli/*.c fuzzers/program/*.c) fuzzers/driver/names.c
CLI_OBJECTS := $(CLI_SOURCES:%.c=build/obj/%.o)

.PHONY: all setup fuzz repro regress clean
.DELETE_ON_ERROR:

all: build/tbmfuzz

setup:
	@ci/setup.sh

build/obj/%.o: %.c | setup
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) $(INCLUDES) $(LIBRARY_CFLAGS) -MMD -MP -c $< -o $@

build/tbmfuzz: $(CLI_OBJECTS)
	@echo "Linking $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARY_LIBS) -o $@.new && mv $@.new $@

-include $(CLI_OBJECTS:.o=.d)

fuzz: build/tbmfuzz
	@build/tbmfuzz fuzz --out build/fuzz $(ARGS)

# The name reaches the shell as a value, never as code.
repro: export REPRO_INPUT := $(value INPUT)
repro: build/tbmfuzz
	@build/tbmfuzz run $(ARGS) -- "$${REPRO_INPUT:?usage: make repro INPUT=file}"

regress: build/tbmfuzz
	@build/tbmfuzz regress --junit build/regress.xml $(ARGS)

include tests/tests.mk

clean:
	rm -rf build
