# Compiles and links staged sources.  tbmfuzz runs this inside its cache, so that every path is
# relative and plain, and names the sources by role:
#
#   HARNESS   our code that includes no PostgreSQL header      ENGINES  the entry points
#   ADAPTERS  the shim, the adapter and the user's stubs, stubs first
#   TARGET    the code under test      HELPERS  what it calls in PostgreSQL's tree
#   PROBES    helpers that are neither counted nor restored: those that probe the CPU, and resowner.c
#   ARCHIVED  those of the last three roles that are linked only if they define a missing symbol
#   ALLOCATORS  PostgreSQL's own, which some flavours link    REAL  the shim in front of them
#
# Binaries go to the folder OUT, and those of the fast build to AIMED, which holds the file `lines`.
#
# A source is STAGE/tree/PATH, where STAGE is named after the contents of all that it includes.
# So a file that exists is up to date.  Each appears by a rename, which lets two runs build at once.

MAKEFLAGS += --no-builtin-rules
.SUFFIXES:

tmp = $@.$(UNIQUE)
# The first to finish wins: a binary that is already running must keep its name.
# Its date is set to its size, by which tbmfuzz tells that nothing has written to it since.
publish = { touch -d @$$(stat -c %s $(tmp)) $(tmp); mv -n $(tmp) $@; rm -f $(tmp); test -e $@; }
root = $(firstword $(subst /tree/, ,$1))/tree

COMMON = -D_GNU_SOURCE -DORACLE_BLOCK_SIZE=$(BLOCK_SIZE) -DORACLE_MAX_OFFSET=$(MAX_OFFSET) \
	-g -gdwarf-4 -fno-omit-frame-pointer -fno-optimize-sibling-calls
OURS = $(COMMON) -I$(call root,$1) -I$(call root,$1)/fuzzers -fmacro-prefix-map=$(call root,$1)/=
POSTGRES = -fno-strict-aliasing -fwrapv -Werror=implicit-function-declaration -Wno-attributes
ASSERT = -DUSE_ASSERT_CHECKING=1
# A local that is never set holds garbage, not an old pointer through which ASan lets a write pass.
# From clang 15 on, ASan would give each start of a worker a fake stack, and never free it.
ASAN = -fsanitize=address,undefined -fno-sanitize-recover=all -ftrivial-auto-var-init=pattern \
	-fsanitize-address-use-after-return=never
# Tracking origins would make it 30 times as slow at -O0.
MSAN = -fsanitize=memory -fno-sanitize-recover=all
TICKS = -fsanitize-coverage=trace-pc
M32 = -m32 -idirafter /usr/include/x86_64-linux-gnu
SECTIONS = -ffunction-sections -fdata-sections

# How PostgreSQL's side is compiled, by flavour.  Linking uses the same command.
cc.asan = $(CLANG) -O2 $(ASAN) $(ASSERT)
cc.asan-O0 = $(CLANG) -O0 $(ASAN) $(ASSERT)
cc.no-assert = $(CLANG) -O1 $(ASAN)
# The optimiser comes before MSan, and can fold a test of an unset variable away.
# The quick code generator would call memset() to poison each local, which takes a third of the time.
cc.msan = $(CLANG) -O0 $(MSAN) $(ASSERT) -Xclang -mllvm -Xclang -fast-isel=false
# The optimiser can move a read that races back under its lock.
cc.tsan = $(CLANG) -O0 -fsanitize=thread $(ASSERT)
cc.plain = $(GCC) -O0 $(ASSERT)
cc.32-bit = $(CLANG) $(M32) -O1 $(ASAN) $(ASSERT)
cc.real = $(CLANG) -O2 -fsanitize=undefined -fno-sanitize-recover=all $(ASSERT)
cc.fast = $(CLANG) -O2 $(ASSERT)
cc.coverage = $(CLANG) -O1 $(ASSERT)
cc.measure = $(GCC) -O2
cc.cost = $(CLANG) -O2
FLAVOURS = asan asan-O0 no-assert msan tsan plain 32-bit real fast coverage measure cost

# Only the code under test guides the engines and counts as covered.
feedback.asan = -fsanitize-coverage=inline-8bit-counters,pc-table
# The check of an index is one more comparison to steer by, and needs no replay to fail.
feedback.fast = $(feedback.asan),trace-cmp -fsanitize=array-bounds -fno-sanitize-recover=all
feedback.coverage = -fprofile-instr-generate -fcoverage-mapping $(MCDC)
# The compiler would leave out the blocks whose running it can infer.
feedback.cost = -fsanitize-coverage=bb,no-prune
link.coverage = -fprofile-instr-generate
# Only for its library, with which the counters register.
link.fast = -fsanitize=undefined

# Unoptimised, qsort() takes a quarter of MSan's time.  The target's comparator still sees each value.
helpers.msan = -O1
shim.msan = -O1

# In these, any access to shared memory lets another worker run.
hooks.asan = -fsanitize-coverage=trace-loads,trace-stores
hooks.tsan = $(hooks.asan) -mllvm -tsan-distinguish-volatile

# What is timed runs as in a production build, with no counting.  The fast search
# counts only its edges.
ticks = $(if $(filter measure fast,$1),,$(TICKS))
engines.measure = measure
link.measure = -Wl,--wrap=realloc,--wrap=free -ldl

# These flavours have the real allocators in place of STUBS.
REAL_FLAVOURS = real fast measure
STUBS = $(addprefix %/fuzzers/shim/,pg_context.c pg_palloc.c pg_blocks.c)
is_real = $(filter $(REAL_FLAVOURS),$1)

# The flavour whose objects of the shim and the allocators a flavour links, where it has none itself.
lender.asan-O0 = asan
lender.tsan = fast
lender.real = fast
lender.coverage = fast
lender = $(or $(lender.$1),$1)
shim_objects = $(foreach s,$1,$(call objects,$s,$(if $(findstring /fuzzers/shim/,$s),$(call lender,$2),$2),.o))

# The shim defines each function that it wraps, and calls PostgreSQL's as real_NAME.
WRAPPED := $(if $(REAL),$(shell grep -ohP '^WRAP\w*+.(void, |char, )?\K\w+' $(REAL)))
allocator_renames = $(foreach f,$(sort $(WRAPPED)),--redefine-sym $f=real_$f) \
	$(foreach f,errstart errstart_cold errfinish,--redefine-sym $f=allocator_$f) \
	$(foreach f,snprintf fprintf,--redefine-sym pg_$f=$f) $(blocks.$1) \
	$(addprefix --weaken-symbol=,add_size mul_size $(addsuffix Context,CurrentMemory Error \
		Message Portal TopTransaction CurTransaction))
blocks.fast = $(foreach f,malloc realloc free,--redefine-sym $f=block_$f)
blocks.measure = $(foreach f,realloc free,--redefine-sym $f=__real_$f)

# The harness is the same in most flavours, and runs at full speed.
cc.harness = $(CLANG) -O2
cc.harness-msan = $(CLANG) -O2 $(MSAN)
cc.harness-32-bit = $(CLANG) -O2 $(M32)
harness = $(if $(cc.harness-$1),harness-$1,harness)

has_asan = $(findstring address,$(cc.$1))
config = $(if $(filter 32-bit,$2),$(CONFIG_32),$(call root,$1)/config)
postgres = $(cc.$2) $(OURS) $(POSTGRES) -I$(config) -I$(call root,$1)/fuzzers/shim/include \
	-I$(call root,$1)/src/include

# A stub may define a variable that the shim has too, which ASan would report.
overridable = $(if $(has_asan),-mllvm -asan-use-private-alias=1)

# The driver counts the target's work and memory through these, and sees its comparisons.
COMPARISONS = $(foreach bytes,1 2 4 8,cmp$(bytes) const_cmp$(bytes))
renames = --redefine-sym __sanitizer_cov_trace_pc=tbmfuzz_tick \
	$(foreach f,malloc calloc realloc free,--redefine-sym $f=tbmfuzz_$f) \
	$(if $(filter fast,$1),$(foreach f,$(COMPARISONS),--redefine-sym __sanitizer_cov_trace_$f=tbmfuzz_$f)) \
	$(if $(filter measure,$1),--redefine-sym memset=tbmfuzz_memset) \
	$(if $(filter cost fast tsan,$1),$(foreach f,memcpy memmove memset,--redefine-sym $f=tbmfuzz_$f)) \
	$(if $(has_asan),$(foreach f,memcpy memmove memset,--redefine-sym __asan_$f=tbmfuzz_$f))

# The fast build of the target depends on which lines the patch adds, so it lives beside their list.
out = $(if $(filter fast,$1),$(AIMED),$(OUT))
is_aimed = $(and $(filter fast,$2),$(filter $(TARGET),$1))

# $(call objects,SOURCES,FLAVOUR,SUFFIX)
objects = $(foreach c,$1,$(if $(call is_aimed,$c,$2),$(AIMED)/)$(subst /tree/,/$2/,$(c:.c=$3)))

# `check` spends its time in these flavours, where the calls that count and watch are made inline.
INLINE = $(HOME_TREE)/fuzzers/target/inline-x86-64.sed
INLINED_FLAVOURS = asan asan-O0 no-assert msan real fast coverage cost
inlined := $(if $(filter x86_64,$(shell uname -m)),$(INLINED_FLAVOURS:=.pg.o))
direct = $2 -c $1 -o $$(tmp)
rewritten = $2 -S $1 -o $$(tmp).s && \
	sed -E -i -f $$(INLINE) $$(tmp).s && \
	$(CLANG) -fdebug-default-version=4 -c $$(tmp).s -o $$(tmp)
# $(call plainly,SOURCE,COMMAND,FLAVOUR.SUFFIX)
plainly = $(call $(if $(filter $(inlined),$3),rewritten,direct),$1,$2)

# Under MSan the target gets one optimisation, with its locals prepared so that none loses a check.
in_registers = $2 -Xclang -disable-O0-optnone -Xclang -disable-llvm-passes -S -emit-llvm $1 -o $$(tmp).in && \
	awk -v clang_major=$(CLANG_MAJOR) -f $$(HOME_TREE)/fuzzers/target/unset-locals.awk $$(tmp).in >$$(tmp).ll && \
	$(OPT) -passes=mem2reg $$(tmp).ll -o $$(tmp).bc && $(call plainly,$$(tmp).bc,$2 -Qunused-arguments,$3)
route.msan = in_registers

# $(call by_lines,SCRIPT) rewrites the IR.
by_lines = awk $(foreach f,patch-lines $1,-f $$(HOME_TREE)/fuzzers/target/$f.awk) $(AIMED)/lines \
	$$(tmp).ll >$$(tmp).new && mv $$(tmp).new $$(tmp).ll
# clang 14 can crash on the locations of variables in the rewritten code.
aimed = $2 -gline-tables-only -S -emit-llvm $1 -o $$(tmp).ll && $(call by_lines,aimed-comparisons) && \
	$(if $(inlined),$(call by_lines,count-edges-x86-64) &&) \
	$(call plainly,$$(tmp).ll,$2 -Qunused-arguments -Xclang -disable-llvm-passes,$3)
route.fast = aimed

# $(call compile,SOURCE,FLAVOUR,SUFFIX,COMMAND,RENAMES)
define compile
$(objects):
	@mkdir -p $$(@D)
	$(call $(or $(and $(filter $(TARGET),$1),$(route.$2)),plainly),$1,$4,$2$3); \
		s=$$$$?; rm -f $$(tmp).*; exit $$$$s
	$(if $5,objcopy $5 $$(tmp))
	@$$(publish)
endef

$(foreach f,$(FLAVOURS), \
	$(foreach s,$(TARGET),$(eval $(call compile,$s,$f,.pg.o, \
		$(call postgres,$s,$f) $(call ticks,$f) $(hooks.$f) $(SECTIONS) $(feedback.$f),$(call renames,$f)))) \
	$(foreach s,$(HELPERS),$(eval $(call compile,$s,$f,.pg.o, \
		$(call postgres,$s,$f) $(helpers.$f) $(call ticks,$f) $(hooks.$f) $(SECTIONS) $(call overridable,$f),$(call renames,$f)))) \
	$(foreach s,$(PROBES),$(eval $(call compile,$s,$f,.o, \
		$(call postgres,$s,$f) $(SECTIONS) $(call overridable,$f)))) \
	$(foreach s,$(ADAPTERS),$(eval $(call compile,$s,$f,.o, \
		$(call postgres,$s,$f) $(if $(findstring /fuzzers/shim/,$s),$(shim.$f)) $(call overridable,$f) \
		$(if $(filter tsan,$f),-fno-sanitize=thread)))))
$(foreach f,$(REAL_FLAVOURS), \
	$(foreach s,$(REAL),$(eval $(call compile,$s,$f,.o,$(call postgres,$s,$f) $(SECTIONS)))) \
	$(foreach s,$(ALLOCATORS),$(eval $(call compile,$s,$f,.mmgr.o, \
		$(call postgres,$s,$f) -fno-sanitize=all $(SECTIONS),$(call allocator_renames,$f)))))
$(foreach f,harness harness-msan harness-32-bit,$(foreach s,$(HARNESS) $(ENGINES), \
	$(eval $(call compile,$s,$f,.o,$(cc.$f) $(call OURS,$s)))))

HOME_TREE = $(call root,$(firstword $(HARNESS)))
engine = $(1:%=$(HOME_TREE)/fuzzers/engines/%.c)

# $(call tree_objects,FLAVOUR,FILTER) takes those that are ARCHIVED with filter, or else filter-out.
tree_objects = $(call objects,$(call $2,$(ARCHIVED),$(TARGET) $(HELPERS)),$1,.pg.o) \
	$(call objects,$(call $2,$(ARCHIVED),$(PROBES)),$1,.o)

# A member that does not compile is left out, and matters only if the link then fails.
define archive
$(out)/$1-$(ARCHIVE_KEY).a: | $(call tree_objects,$1,filter)
	ar qcs $$(tmp) $$$$(ls $$| 2>/dev/null)
	@$$(publish)
.IGNORE: $(call tree_objects,$1,filter)
endef
$(if $(ARCHIVED),$(foreach f,$(FLAVOURS),$(eval $(call archive,$f))))

# $(call parts,FLAVOUR,ENGINES).  The slowest to compile is first.  So is the one whose
# definition counts, where a stub replaces a symbol.
parts = $(call objects,$(filter-out $(ARCHIVED),$(TARGET)),$1,.pg.o) \
	$(call shim_objects,$(if $(is_real),$(filter-out $(STUBS),$(ADAPTERS)) $(REAL),$(ADAPTERS)),$1) \
	$(if $(is_real),$(call objects,$(ALLOCATORS),$(lender),.mmgr.o)) \
	$(call objects,$(call engine,$2 $(if $(filter fast,$1),aim comparisons)) $(HARNESS),$(call harness,$1),.o) \
	$(call tree_objects,$1,filter-out) $(if $(ARCHIVED),$(out)/$1-$(ARCHIVE_KEY).a)

LINK = -no-pie $(if $(LLD),-fuse-ld=lld -Xlinker --error-limit=0) \
	-Wl,-T,$(HOME_TREE)/fuzzers/target/state.ld \
	$(if $(EXTENDED),-Xlinker --gc-sections -Xlinker --allow-multiple-definition) -lm -o $(tmp)

define replay
$(out)/$1: | $(call parts,$1,replay $(engines.$1))
	$(cc.$1) $$| $(link.$1) $(if $(is_real),-Xlinker --gc-sections) $$(LINK)
	@$$(publish)
endef
$(foreach f,$(FLAVOURS),$(eval $(call replay,$f)))

$(OUT)/libfuzzer: | $(call parts,asan,libfuzzer engine aim comparisons)
	$(cc.asan) -fsanitize=fuzzer $| $(LINK)
	@$(publish)

$(AIMED)/libfuzzer-fast: | $(call parts,fast,libfuzzer engine)
	$(cc.fast) -fsanitize=fuzzer $| -Xlinker --gc-sections $(LINK)
	@$(publish)

# AFL++ may have been built for another clang.  It compiles only its entry point, and lends its
# runtime, so that the sanitizers' libraries are those of the clang that compiled all the rest.
DRY_RUN := -\#\#\#
AFL_RUNTIME = $(shell AFL_QUIET=1 afl-clang-fast $(DRY_RUN) -x c /dev/null 2>&1 | \
	grep -o '/[^" ]*afl-\(compiler\|llvm\)-rt[^" ]*\.o' | head -n 1)
$(OUT)/afl: | $(call parts,asan,engine)
	AFL_QUIET=1 afl-clang-fast -O2 $(call OURS,$(call engine,afl)) -c $(call engine,afl) -o $(tmp).o
	$(cc.asan) $(tmp).o $| $(AFL_RUNTIME) -ldl $(LINK); s=$$?; rm -f $(tmp).o; exit $$s
	@$(publish)

# It holds nothing of the target, so it lives with the harness.
MUTATOR = $(call engine,afl_mutator) \
	$(filter $(foreach d,protocol program search,$(HOME_TREE)/fuzzers/$d/%),$(HARNESS))
$(HOME_TREE:/tree=/afl-mutator.so):
	$(cc.harness) $(call OURS,$(firstword $(MUTATOR))) -fPIC -shared $(MUTATOR) -lm -o $(tmp)
	@$(publish)

# An exported test sees PostgreSQL's headers and none of ours.
define exported
$(call objects,$(EXPORT),$1,.o):
	@mkdir -p $$(@D)
	$(cc.$1) -O0 -D_GNU_SOURCE -g -gdwarf-4 $(POSTGRES) -I$(call config,$(EXPORT),$1) \
		-I$(call root,$(EXPORT))/src/include -c $(EXPORT) -o $$@

$(EXPORT:.c=.$1): | $(call objects,$(EXPORT),$1,.o) $(call parts,$1,export_main)
	$(cc.$1) $$| $(if $(is_real),-Xlinker --gc-sections) $$(LINK)
	@$$(publish)
endef
$(if $(EXPORT),$(foreach f,$(FLAVOURS),$(eval $(call exported,$f))))
