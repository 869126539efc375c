#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: kernel.sh SERIES | newest | 6.12-arm64
# Unpacks one of Debian's kernels into the cache, as kernels/NAME, with headers that build modules
# where they lie. Each series comes from the suite that has it, whatever system this is.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

BACKPORTS=trixie-backports

suite_of() {
	case $1 in
	5.10) echo bullseye ;;
	6.1 | 6.12) echo bookworm ;;
	*) echo $BACKPORTS ;;
	esac
}

# dependency PACKAGE REGEX: the package's direct dependency whose name matches.
dependency() {
	cache_apt apt-cache depends "$1" | sed -n 's/^ *Depends: //p' | grep -E "$2" ||
		die "Debian's $apt_suite has no $1 that depends on $2"
}

# The highest release whose name starts so, such as 7.3.8+deb13-amd64, of the plain flavour.
latest_backport() {
	cache_apt apt-cache pkgnames "linux-headers-$1" |
		sed -En 's/^linux-headers-([0-9.]+\+[a-z0-9+]+-amd64)$/\1/p' | sort -V | tail -n 1 | grep . ||
		die "Debian has no Linux ${1%.} here; K can be 5.10, 6.1, 6.12, newest or debug"
}

# The meta-packages name today's release; the series that a suite ships by default has no infix.
find_release() {
	local series=$1 meta=linux-headers-$apt_arch

	if [ "$apt_suite" = $BACKPORTS ]; then
		latest_backport "$series."
		return
	fi
	[ "$series" != 6.12 ] || meta=linux-headers-$series-$apt_arch
	dependency "$meta" "^linux-headers-${series}[.]" | sed 's/^linux-headers-//'
}

# Newer kernels are split into several packages, and the newest may not be signed yet.
image_packages() {
	if [ -n "$(cache_apt apt-cache pkgnames "linux-modules-$1")" ]; then
		printf '%s\n' "linux-base-$1" "linux-binary-unsigned-$1" "linux-modules-$1"
	else
		echo "linux-image-$1"
	fi
}

# Replaces each compiled program under ROOT by a script that runs it on ROOT's own libraries.
# That needs neither root nor namespaces, and the programs still see this machine's files.
wrap_programs() {
	local root=$1 program

	find "$root"/usr/{bin,libexec,lib/gcc,lib/linux-kbuild-*} -type f -perm -u+x \
		! -name '*.so*' | while read -r program; do
		cmp -sn4 "$program" <(printf '\177ELF') || continue
		mv "$program" "$program.elf"
		cat >"$program" <<-EOF
			#!/bin/sh
			self=\$(readlink -f "\$0")
			root=\${self%/${program#"$root"/}}
			libs=\$root/lib/x86_64-linux-gnu:\$root/usr/lib/x86_64-linux-gnu
			export PATH="\$root/usr/bin:\$PATH"
			exec "\$root/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" --library-path "\$libs" \\
			    "\$self.elf" "\$@"
		EOF
		chmod +x "$program"
		# Debian's modpost and objtool run a program whose name is their own plus .real-ARCH.
		[[ $program != *.real-* ]] || ln -s "${program##*/}" "${program%.real-*}.elf.real-${program##*.real-}"
	done
}

# A kernel's modules need the compiler that built it, and kbuild's programs need their libc.
add_toolchain() {
	local dir=$1 kbuild=$2 compiler packages

	compiler=$(grep -om1 'gcc-[0-9][0-9]*' "$dir/build/.kernelvariables")
	packages=$(with_dependencies "$compiler" "$kbuild")
	# shellcheck disable=SC2086 # a list of packages
	unpack_packages "$dir/root" $packages
	[ -e "$dir/root/lib" ] || ln -s usr/lib "$dir/root/lib"
	mkdir -p "$dir/root/usr/libexec"
	make_links_relative "$dir/root"
	wrap_programs "$dir/root"
	cat >>"$dir/build/.kernelvariables" <<-'EOF'
		cached_bin := $(realpath $(dir $(lastword $(MAKEFILE_LIST)))../../bin)
		override CROSS_COMPILE := $(cached_bin)/x86_64-linux-gnu-
		override PAHOLE := $(cached_bin)/pahole
	EOF
}

unpack_kernel() {
	local dir=$1 series=$2 release headers common kbuild images

	release=$(find_release "$series")
	headers=linux-headers-$release
	common=$(dependency "$headers" '^linux-headers-.*-common$')
	kbuild=$(dependency "$headers" '^linux-kbuild-')
	mapfile -t images < <(image_packages "$release")
	unpack_packages "$dir/root" "${images[@]}" "$headers" "$common"
	ln -s "root/usr/src/$headers" "$dir/build"
	if [ "$apt_suite" = bookworm ]; then
		# Every supported system has its gcc-12. Kbuild's programs run on this machine.
		apt_arch=amd64 unpack_packages "$dir/root" "$kbuild"
	else
		add_toolchain "$dir" "$kbuild"
	fi
	depmod -b "$dir/root" "$release"

	# shellcheck disable=SC2016 # make expands this
	sed -i 's|/usr/src/|$(dir $(realpath $(firstword $(MAKEFILE_LIST))))../|' "$dir/build/Makefile"
	# BTF for modules would need pahole, and no test uses it.
	sed -i '/^CONFIG_DEBUG_INFO_BTF_MODULES=/d' "$dir/build/include/config/auto.conf"
	# Modules that were built for an earlier entry of this name are now out of date.
	touch "$dir/build/Module.symvers"
	ln -s "$(cd "$dir" && find root -name 'vmlinuz*' -type f)" "$dir/vmlinuz"
}

fetch_amd64() {
	unpack_kernel "$1" "$2"
	extract_vmlinux "$1/vmlinuz" "$1/build/.config" >"$1/vmlinux"
}

fetch_arm64() {
	local dir=$1

	unpack_kernel "$dir" "$2"
	echo arm64 >"$dir/arch"
	ln -s ../../systems/arm64 "$dir/system"
	ln -s system/bin/busybox "$dir/busybox"
}

# header_field IMAGE OFFSET BYTES: a number in the header of the x86 boot protocol.
header_field() {
	od -An -j"$2" -N"$3" -tu"$3" "$1"
}

# QEMU also boots the ELF file inside an image, and then need not emulate the decompressor.
extract_vmlinux() {
	local image=$1 setup_sectors offset length tool

	setup_sectors=$(header_field "$image" 0x1f1 1)
	offset=$(($(header_field "$image" 0x248 4) + (setup_sectors + 1) * 512))
	length=$(($(header_field "$image" 0x24c 4) - 4))
	tool=$(sed -n 's/^CONFIG_KERNEL_\(XZ\|ZSTD\)=y/\L\1/p' "$2")
	head -c $((offset + length)) "$image" | tail -c $length | "$tool" -dc
}

# kernels/newest is a link to a series, and is looked up again once it is a day old.
link_newest() {
	local link=$cache/kernels/newest series

	[ ! -e "$link" ] || [ -z "$(find "$link" -mtime -1)" ] || return 0
	has_apt || die "$link is made from Debian's packages, which needs Debian or Ubuntu"
	series=$(latest_backport '' | cut -d. -f1,2)
	cache_fill "kernels/$series" fetch_amd64 "$series"
	ln -sfn "$series" "$link"
}

series=${1%-arm64}
apt_suite=$(suite_of "$series")
apt_arch=amd64
case $1 in
newest) link_newest ;;
*-arm64)
	"$setup_dir/arm64-system.sh"
	apt_arch=arm64 cache_fill "kernels/$1" fetch_arm64 "$series"
	;;
*) cache_fill "kernels/$1" fetch_amd64 "$series" ;;
esac
