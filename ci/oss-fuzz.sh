#!/bin/bash
# Builds the fuzzers under OSS-Fuzz's contract: one for stock PostgreSQL and one for the cache patch.
# The source is $SRC/postgres if that exists, and otherwise release 18.
# shellcheck disable=SC2086 # the flags are lists of words
set -euo pipefail
: "${CC:?}" "${CXX:?}" "${LIB_FUZZING_ENGINE:?}" "${SRC:?}" "${WORK:?}" "${OUT:?}"

# ASan would give each start of a worker a fake stack, and never free it.
[[ ${CFLAGS:-} != *-fsanitize=address* ]] || CFLAGS+=" -fsanitize-address-use-after-return=never"

root=$(cd "$(dirname "$0")/.." && pwd)
work=$WORK/tbmfuzz
file=src/backend/nodes/tidbitmap.c
rm -rf "$work"
mkdir -p "$work"/{source,configure,headers,harness,seeds} "$OUT"

tree=$SRC/postgres
if [[ ! -d $tree ]]; then
	"$root/fuzzers/target/fetch.sh" 18 "$work/source"
	tree=$work/source/result
fi
"$root/fuzzers/target/configure.sh" "$tree" "$work/configure" configure "$CC"
"$root/fuzzers/target/configure.sh" "$tree" "$work/headers" headers "$work/configure/result/config.status"

ours=(-D_GNU_SOURCE -I"$root" -I"$root/fuzzers")
postgres=(-fno-strict-aliasing -fwrapv -I"$work/configure/result/config" -I"$work/headers/result/src/include"
	-I"$tree/src/include")
"$root/fuzzers/target/declared.sh" "$work/configure/result/config/tbmfuzz_declared.h" $CC "${postgres[@]}"

# Coverage of the harness would only distract the engine.
for folder in oracle fuzzers/{protocol,program,search,driver{,/checks,/ops},shim,engines,target}; do
	case $folder in
	*/engines) sources=("$root/$folder"/{aim,comparisons,engine,libfuzzer}.c) ;;
	*/target) sources=("$root/$folder"/adapter_{tidbitmap,estimate}.c) ;;
	*) sources=("$root/$folder"/*.c) ;;
	esac
	# A folder each, as sources in different folders have equal names.
	mkdir "$work/harness/${folder//\//-}"
	cd "$work/harness/${folder//\//-}"
	printf '%s\0' "${sources[@]}" | xargs -0 -n1 -P"$(nproc)" $CC ${CFLAGS:-} -fno-sanitize=fuzzer-no-link \
		-DTBMFUZZ_OTHER_FLAGS "${ours[@]}" "${postgres[@]}" -c
done
cd "$work"

# compile_counted SOURCE NAME gives NAME.pg.o, whose work, memory and static data the shim sees.
compile_counted() {
	$CC ${CFLAGS:-} -fsanitize-coverage=trace-pc,trace-loads,trace-stores -fno-sanitize-coverage=trace-cmp \
		-fdata-sections -I"$root/fuzzers"{,/shim/include} "${postgres[@]}" -c "$1" -o "$2.pg.o"
	objcopy --redefine-sym __sanitizer_cov_trace_pc=tbmfuzz_tick --redefine-sym={malloc=tbmfuzz_malloc,free=tbmfuzz_free} \
		--redefine-sym={calloc=tbmfuzz_calloc,realloc=tbmfuzz_realloc} "$2.pg.o"
}
compile_counted "$tree/src/port/qsort.c" qsort
compile_counted "$tree/src/port/qsort_arg.c" qsort_arg

$CC -O1 "${ours[@]}" "$root/fuzzers/engines/pack.c" "$root"/fuzzers/program/{bytes,file,program,text}.c -o pack
find "$root/corpus" -type f ! -name '*.md' ! -name '*.sql' -exec ./pack seeds {} +

for name in stock cache; do
	mkdir -p "$name/${file%/*}"
	cp "$tree/$file" "$name/$file"
	# The patch also changes pgindent's list of types, which is not compiled and was not copied.
	[[ $name == stock ]] || awk '/^--- a\// { skip = /pgindent/ } !skip' "$root/fuzzers/patches/cache.patch" |
		patch -s --force -d "$name" -p1
	compile_counted "$name/$file" "$name"
	fuzzer=$OUT/tidbitmap_$name
	$CXX ${CXXFLAGS:-} -fuse-ld=lld "$name.pg.o" qsort{,_arg}.pg.o harness/*/*.o $LIB_FUZZING_ENGINE \
		-Wl,-T,"$root/fuzzers/target/state.ld" -o "$fuzzer"
	cp "$root/.clusterfuzzlite/fuzzer.options" "$fuzzer.options"
	rm -f "${fuzzer}_seed_corpus.zip"
	zip -qjr "${fuzzer}_seed_corpus.zip" seeds
done
