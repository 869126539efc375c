# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Commands and options come from --help, so this never falls behind the program.

_ktrace_words() {
	local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]}

	if [[ $program == *ktrace-dump ]]; then
		command=
	elif [ "$COMP_CWORD" = 1 ]; then
		"$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
		return
	fi
	if [[ $word == -* ]]; then
		"$program" ${command:+"$command"} --help | grep -oE -e '--[a-z][a-z-]*' | sort -u
	elif [[ $command == *able && $previous != -* || $previous == --*able ]]; then
		"$program" list | sed -n 's/^ \+[a-z]\+ \+\([^ :]*\):\([^ ]*\) .*/\1\n\2/p' | sort -u
	fi
}

_ktrace() {
	local word

	COMPREPLY=()
	# Event names come from traced programs, so they are never expanded, and quoted if need be.
	while IFS= read -r word; do
		[[ $word != "$2"* ]] || COMPREPLY+=("$(printf %q "$word")")
	done < <(_ktrace_words "$@" 2>/dev/null)
}

complete -o default -F _ktrace ktrace ktrace-dump
