#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: install.sh install|remove user [module]
# One list of files serves both ways. make passes BUILD, VERSION, DESTDIR, PREFIX, LIBDIR, READ_PKGS.

set -euo pipefail
shopt -s nullglob
action=$1
shift
here=tools/packaging
share=$PREFIX/share
# DKMS looks for sources only here.
sources=/usr/src/ktrace-$VERSION
[ "$PREFIX" = /usr ] && udev=/lib/udev || udev=/etc/udev

# put MODE PATH: from the standard input.
put() {
	if [ "$action" = install ]; then
		install -D -m "$1" /dev/stdin "$DESTDIR$2"
	else
		cat >/dev/null
		rm -f "$DESTDIR$2"
	fi
}

# copy MODE DIR FILE...
copy() {
	local names=("${@:3}")

	if [ "$action" = install ]; then
		[ $# = 2 ] || install -D -m "$1" -t "$DESTDIR$2" "${names[@]}"
	else
		names=("${names[@]##*/}")
		rm -f "${names[@]/#/$DESTDIR$2/}"
	fi
}

link() {
	rm -f "$DESTDIR$2"
	[ "$action" = remove ] || ln -s "$1" "$DESTDIR$2"
}

# pc NAME DESCRIPTION [LINE...]
pc() {
	printf '%s\n' "prefix=$PREFIX" "libdir=$LIBDIR" "includedir=\${prefix}/include" '' \
		"Name: $1" "Description: $2" "Version: $VERSION" "Cflags: -I\${includedir}" \
		"Libs: -L\${libdir} -l$1" "${@:3}" | put 644 "$LIBDIR/pkgconfig/$1.pc"
}

libraries() {
	local name

	for name in libktrace libktrace-read libktrace-func; do
		copy 644 "$LIBDIR" "$BUILD/$name.a" "$BUILD/$name.so.1"
		link "$name.so.1" "$LIBDIR/$name.so"
	done
	if [ "$action" = remove ] || [ -e "$BUILD/libktrace-guest.a" ]; then
		copy 644 "$LIBDIR" "$BUILD/libktrace-guest.a"
	fi
	pc ktrace 'Tracing for virtual machine monitors' 'Libs.private: -pthread'
	pc ktrace-func "ktrace with hooks for every function's entry and exit" 'Libs.private: -pthread'
	pc ktrace-read "Reading ktrace's events" "Requires.private: $READ_PKGS" \
		'Libs.private: -liberty -pthread'
	copy 644 "$PREFIX/include" include/ktrace.h
	copy 644 "$PREFIX/include/ktrace" include/ktrace/*.h
	copy 644 "$PREFIX/include/linux" include/uapi/linux/ktrace.h
}

cmake_package() {
	local name include

	include=$(realpath -ms --relative-to="$LIBDIR" "$PREFIX/include")
	for name in ktraceConfig ktraceConfigVersion; do
		sed "s|@VERSION@|$VERSION|; s|@INCLUDE_FROM_LIBDIR@|$include|" "$here/$name.cmake" |
			put 644 "$LIBDIR/cmake/ktrace/$name.cmake"
	done
}

# tree FROM TO: a folder's files at any depth, but no build's files or results.
tree() {
	local mode name

	find "$1" \( -name target -o -name __pycache__ -o -name build.mk \) -prune -o \
		-type f \( -perm -u+x -printf '755 %P\n' -o -printf '644 %P\n' \) |
		while read -r mode name; do
			put "$mode" "$2/$name" <"$1/$name"
		done
}

explain_private_prefix() {
	cat <<-EOF
		The loader does not search $LIBDIR. To use this installation:
		  export PATH=$PREFIX/bin:\$PATH
		  export PKG_CONFIG_PATH=$LIBDIR/pkgconfig    # for pkg-config and cargo
		  export CMAKE_PREFIX_PATH=$PREFIX    # for find_package(ktrace)
		  export LD_LIBRARY_PATH=$LIBDIR    # or link with -Wl,-rpath,$LIBDIR
		The Rust crate is $share/ktrace/rust.
	EOF
}

loader_searches() {
	PATH=$PATH:/sbin ldconfig -NXv 2>/dev/null | sed -n 's|^\(/[^:]*\):.*|\1|p' |
		xargs -r realpath | grep -Fx "$(realpath "$1")" >/dev/null
}

user() {
	libraries
	cmake_package
	tree lib/rust "$share/ktrace/rust"
	tree tools/integration "$share/ktrace/integration"
	sed "s|/usr/bin|$PREFIX/bin|" tools/integration/systemd/ktrace-watch.service |
		put 644 "$PREFIX/lib/systemd/system/ktrace-watch.service"
	copy 755 "$PREFIX/bin" "$BUILD/ktrace" "$BUILD/ktrace-gen" "$BUILD/ktrace-add-to-qemu"
	link ktrace "$PREFIX/bin/ktrace-dump"
	put 644 "$share/bash-completion/completions/ktrace" <"$here/completion.bash"
	link ktrace "$share/bash-completion/completions/ktrace-dump"
	copy 644 "$share/doc/ktrace" Documentation/*.md Documentation/*.png
	tree Documentation/samples "$share/doc/ktrace/samples"
	if [ "$action" = install ]; then
		copy 644 "$share/man/man1" "$BUILD"/packaging/man/*.1
		copy 644 "$share/man/man3" "$BUILD"/packaging/man/*.3
	else
		rm -f "$DESTDIR$share"/man/man1/ktrace{,-*}.1 "$DESTDIR$share"/man/man3/ktrace{,_*}.3
	fi
}

module() {
	local dir

	for dir in kmod lib/common/abi include/uapi/linux; do
		copy 644 "$sources/$dir" "$dir"/*.[ch] "$dir"/Kbuil[d]
	done
	copy 644 "$sources" Kconfig
	copy 644 "$sources/tools/make" tools/make/kconfig.awk
	copy 755 "$sources/tools/make" tools/make/kbuild.sh
	sed "s/@VERSION@/$VERSION/g" "$here/dkms.conf" | put 644 "$sources/dkms.conf"
	copy 644 "$udev/rules.d" "$here/60-ktrace.rules"
	echo 'g ktrace -' | put 644 "$PREFIX/lib/sysusers.d/ktrace.conf"
}

for part; do
	$part
done

if [ "$action" = remove ]; then
	for dir in "$PREFIX/include/ktrace" "$share/doc/ktrace" "$share/ktrace" \
		"$LIBDIR/cmake/ktrace" "$sources"; do
		[ ! -d "$DESTDIR$dir" ] || find "$DESTDIR$dir" -type d -empty -delete
	done
fi

# A staged tree is not this machine's business.
[ -z "$DESTDIR" ] || exit 0
if [ "$action" = install ] && ! loader_searches "$LIBDIR"; then
	explain_private_prefix
fi
[ "$(id -u)" = 0 ] || exit 0
ldconfig
if [ "$action" = install ] && [ "${*: -1}" = module ]; then
	groupadd --system --force ktrace
	echo "To build and load the module: dkms install ktrace/$VERSION && modprobe ktrace"
	echo 'Members of the group ktrace may then use /dev/ktrace.'
fi
