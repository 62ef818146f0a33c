#!/usr/bin/env bash
# Builds a whole server from SOURCE, which is only read, and installs it in WORK/result.
# WORK/patched overlays SOURCE, and WORK/removed lists files to leave out.  The build happens in
# BENCH, which is kept, so that the next patch compiles only what it changes.  The C files in
# WORK/counted count their lines, and gcov's notes on them go to WORK/result/coverage.
# usage: build.sh SOURCE WORK BENCH JOBS CONFIGURE-OPTION...
set -eu

source=$1 work=$2 bench=$3 jobs=$4
shift 4

unset CC CFLAGS CPP CPPFLAGS CXX CXXFLAGS LDFLAGS LIBS COPT PROFILE CONFIG_SITE CDPATH
unset MAKEFLAGS MAKELEVEL MFLAGS MAKEFILES
export LC_ALL=C
log=$work/log

step() {
	"$@" >>"$log" 2>&1 || {
		grep -v '^gcc \|^make\[[0-9]*\]: \(Entering\|Leaving\|Nothing\)' "$log" | tail -n 30 >&2
		[ -e config.status ] || [ ! -e config.log ] ||
			echo "tbmfuzz: configure failed; see $bench/tree/config.log, and --configure" >&2
		rm -f "$bench/unfinished"
		exit 1
	}
}

# The watcher ends with this script, however that ends.
show_progress() {
	local ticks=0

	while sleep 1 && kill -0 $$ 2>/dev/null; do
		((++ticks % 20)) ||
			echo "tbmfuzz: $(grep -c '^gcc .* -c ' "$log") files compiled; a whole server has about 1,400" >&2
	done
}

# A build can outlive the command that started it.
exec 9>"$bench/lock"
flock 9

# A compiler that was killed may have left half a file with a new date.
[ ! -e "$bench/unfinished" ] || rm -rf "$bench/tree"
mkdir -p "$bench/tree"
: >"$bench/unfinished"

# What PostgreSQL's .gitignore files name is neither copied nor deleted: it is what a build makes.
step rsync --recursive --links --checksum --executability --chmod=u+w --delete-after \
	--include={/config/,/contrib/,/doc/,/src/} --exclude='/*/' --filter=':- .gitignore' \
	"$work/patched/" "$source/" "$bench/tree"
cd "$bench/tree"
xargs -0 -r rm -f -- <"$work/removed"

# make does not know which objects count their lines, so none of those outlasts its build.
mapfile -t counted <"$work/counted"
drop_counted() {
	for file in "${counted[@]}"; do
		rm -f "$bench/tree/${file%.c}"{,_srv}.{o,gcno}
		# PostgreSQL's makefiles do not make a missing object again unless its source is newer.
		touch -c "$bench/tree/$file"
	done
}
drop_counted

# Of the code that clients share, only the server's copy counts.
cat >"$work/counted.mk" <<END
counted := \$(patsubst \$(CURDIR)/%.c,%,\$(filter \$(CURDIR)/%,\$(addprefix $(pwd -P)/,${counted[*]})))
ending := \$(if \$(filter %/src/common %/src/port,\$(CURDIR)),_srv.o,.o)
\$(addsuffix \$(ending),\$(counted)): override CFLAGS += --coverage
postgres %.so: override LDFLAGS += --coverage
END

show_progress &
watcher=$!
trap 'drop_counted; kill $watcher 2>/dev/null' EXIT

[ -e config.status ] || step sh ./configure --prefix=/pgsql CC=gcc "$@"
for part in src contrib/{bloom,btree_gin,intarray,pg_buffercache,pg_trgm}; do
	MAKEFILES=$work/counted.mk step make -j"$jobs" -C "$part" all
	step make -s -j"$jobs" DESTDIR="$work/root" -C "$part" install
done
mv "$work/root/pgsql" "$work/result"
cp src/test/isolation/isolationtester "$work/result/bin"

mkdir "$work/result/"{coverage,regress}
pwd -P >"$work/result/coverage/tree"
for file in "${counted[@]}"; do
	for notes in "${file%.c}"{,_srv}.gcno; do
		[ ! -e "$notes" ] || cp --parents "$notes" "$work/result/coverage"
	done
done
cd src/test/regress
cp -R data expected sql parallel_schedule resultmap pg_regress ./*.so "$work/result/regress"
drop_counted
rm "$bench/unfinished"
