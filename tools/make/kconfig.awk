# SPDX-License-Identifier: MIT
# Prints CONFIG_X=VALUE for each option of a Kconfig file, as an out-of-tree build needs them;
# an option that is off has an empty value. It knows types, default, range and "depends on A && B".
# Variables: options, the caller's "CONFIG_X=VALUE ..."; kernel, the path of the kernel's auto.conf.

function fail(message) {
	print "Kconfig: " message >"/dev/stderr"
	exit 1
}

function remember(setting, table,    at) {
	at = index(setting, "=")
	table[substr(setting, 8, at - 8)] = substr(setting, at + 1)
}

function unmet(name,    count, list, i) {
	count = split(depends[name], list, " ")
	for (i = 1; i <= count; i++)
		if (value[list[i]] == "")
			return list[i]
	return ""
}

function resolve(name,    chosen, setting) {
	chosen = name in asked ? asked[name] : fallback[name]
	setting = "CONFIG_" name "=" chosen
	if (type[name] == "tristate" && chosen != "m")
		fail(setting ": outside the kernel's tree it can only be a module (m)")
	if (type[name] == "bool" && chosen !~ /^[yn]?$/)
		fail(setting ": expected y or n")
	if (type[name] == "int" && (chosen !~ /^(0|[1-9][0-9]*)$/ ||
				    chosen + 0 < low[name] || chosen + 0 > high[name]))
		fail(setting ": expected a number from " low[name] " to " high[name])
	if (chosen == "n" || chosen == "")
		return ""
	if (unmet(name) == "")
		return chosen
	if (name in asked || type[name] == "tristate")
		fail(setting " needs CONFIG_" unmet(name))
	return ""
}

$1 == "config" || $1 == "menuconfig" { order[++total] = name = $2; in_help = 0 }
$1 == "help" { in_help = 1 }
in_help { next }
$1 ~ /^(bool|tristate|int)$/ { type[name] = $1 }
$1 == "default" { fallback[name] = $2 }
$1 == "range" { low[name] = $2 + 0; high[name] = $3 + 0 }
$1 == "depends" { for (i = 3; i <= NF; i += 2) depends[name] = depends[name] " " $i }

END {
	while ((getline line <kernel) > 0)
		if (line ~ /^CONFIG_/)
			remember(line, value)
	count = split(options, list, " ")
	for (i = 1; i <= count; i++)
		remember(list[i], asked)
	for (name in asked)
		if (!(name in type))
			fail("there is no option CONFIG_" name)
	for (i = 1; i <= total; i++) {
		value[order[i]] = resolve(order[i])
		print "CONFIG_" order[i] "=" value[order[i]]
	}
}
