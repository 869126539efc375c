# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Shared by the set-up scripts: messages, apt, and the cache outside the checkout.

set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
setup_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${KTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktrace}
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

say() {
	echo "setup: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# Debian, Ubuntu and their kin.
has_apt() {
	grep -qsE '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release && command -v apt-get >/dev/null
}

# KTRACE_MIRROR, else the mirror of Debian that the system uses, else Debian's own.
debian_mirror() {
	local used

	# shellcheck disable=SC2016 # apt expands this
	used=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Created-By: Packages' \
		"Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" |
		sed -n 's|\(/debian\)/$|\1|p' | sed -n 1p)
	echo "${KTRACE_MIRROR:-${used:-http://deb.debian.org/debian}}"
}

# A suite's sources.list. Debian 12 has Linux 6.12 only among its security updates.
suite_sources() {
	local suite=$1 release=${1%-backports} mirror options="[signed-by=$KEYRING]"

	mirror=$(debian_mirror)
	echo "${apt_type:-deb} $options $mirror $release main"
	case $suite in
	bullseye) ;; # Its security updates have ended.
	*-backports) echo "${apt_type:-deb} $options $mirror $suite main" ;;
	*) echo "${apt_type:-deb} $options $mirror-security $release-security main" ;;
	esac
}

# cache_apt TOOL ARG...: apt-get or apt-cache, as on a Debian system with nothing installed,
# whatever this one is. It needs no root, and refreshes its own package lists at most hourly.
# The caller may set apt_suite (bookworm), apt_arch (amd64) and apt_type (deb, or deb-src).
cache_apt() {
	local tool=$1 suite=${apt_suite:-bookworm} arch=${apt_arch:-amd64}
	local state=$cache/apt/$suite-$arch-${apt_type:-deb}
	local options=(-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
		-o Dir::Cache::pkgcache=pkgcache.bin -o Dir::State::Status=/dev/null
		-o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/empty"
		-o "Dir::Etc::Preferences=$state/preferences" -o "Dir::Etc::PreferencesParts=$state/empty"
		-o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o APT::Default-Release=
		-o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3)
	shift

	mkdir -p "$state/lists/partial" "$state/empty"
	(
		flock 8
		[ -z "$(find "$state/updated" -mmin -60 2>/dev/null)" ] || exit 0
		[ -e $KEYRING ] || "$setup_dir/packages.sh" keyring >&2
		suite_sources "$suite" >"$state/sources.list"
		apt-get "${options[@]}" -qq --error-on=any update >&2 ||
			die "cannot read Debian's $suite at $(debian_mirror); KTRACE_MIRROR names another mirror"
		touch "$state/updated"
	) 8>"$state/lock" || exit
	"$tool" "${options[@]}" "$@"
}

# with_dependencies PACKAGE...: those packages, and all that they need.
with_dependencies() {
	cache_apt apt-get -s --no-install-recommends install "$@" | awk '/^Inst / { print $2 }'
}

# From outside a root, an absolute link would lead to this machine's own files.
make_links_relative() {
	local root=$1 link

	find "$root" -type l -lname '/*' | while read -r link; do
		ln -sfn "$(realpath -ms --relative-to="${link%/*}" "$root$(readlink "$link")")" "$link"
	done
}

# unpack_packages DIR PACKAGE...: the packages' files under DIR; nothing is installed.
unpack_packages() {
	local dir=$1 deb
	shift

	say "downloading $* into $cache"
	mkdir -p "$dir"
	(cd "$dir" && cache_apt apt-get -qq download "$@")
	for deb in "$dir"/*.deb; do
		dpkg-deb -x "$deb" "$dir"
		rm "$deb"
	done
}

# cache_fill ENTRY FUNCTION [ARG...]: unless the cache has ENTRY, FUNCTION DIR ARG... makes it.
# An entry appears by a rename, so it is either whole or absent, whoever else is running.
cache_fill() {
	local entry=$cache/$1 function=$2
	shift 2

	[ ! -e "$entry" ] || return 0
	has_apt || die "$entry is missing, and is made from Debian's packages with apt;" \
		"Documentation/contributing.md says how to provide it on other systems"
	mkdir -p "$(dirname "$entry")"
	(
		flock 9
		[ ! -e "$entry" ] || exit 0
		rm -rf "$entry.partial"
		mkdir "$entry.partial"
		"$function" "$entry.partial" "$@"
		mv "$entry.partial" "$entry"
	) 9>"$entry.lock"
}
