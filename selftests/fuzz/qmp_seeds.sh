#!/bin/sh
# SPDX-License-Identifier: MIT

folder=$1

seed() {
	printf '{"execute":"%s","arguments":{%s},"id":1}\n' "$2" "$3" >"$folder/$1"
}

seed start qmp_capabilities '"enable":[]'
seed get trace-event-get-state "'name':'*','vcpu':1"
seed set trace-event-set-state '"name":"x:*","enable":true,"ignore-unavailable":true'
seed regex trace-set-state '"name":"^b|x:\\w","enable":false'
seed info human-monitor-command '"command-line":"info trace-events \"b*\" 2"'
seed event human-monitor-command '"command-line":"trace-event a on"'
seed file human-monitor-command '"command-line":"trace-file set \"a\\\\b\""'
