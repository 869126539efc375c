# SPDX-License-Identifier: MIT
"""firing.py FILE...: a C program that fires each event of these trace-events files.

Its values are seeded. For each event it prints the name and what printf makes of the format, each
with a NUL behind it. It shares no code with ktrace-gen: the C compiler reads the types and formats.
"""

import random
import re
import sys

DECLARATION = re.compile(r"((?:\w+\s+)*)(\w+)\(([^)]*)\)(.*)")
STRINGS = ['""', '"virtio-blk"', r'"a \"b\" %s \\"', '"é€"', "NULL"]
EVENTS_IN_A_FUNCTION = 50

PRELUDE = """\
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "trace.h"

static const struct { int cpu_index; } cpu = { 3 };

static void expect(const char *name, const char *format, ...)
{
    va_list values;

    printf("%s%c", name, 0);
    va_start(values, format);
    errno = ENOSPC;
    vprintf(format, values);
    va_end(values);
    putchar(0);
    errno = ENOSPC;
}
"""


def value(c_type: str, taker: str) -> str:
    """For the letter of a conversion, or a *."""
    if taker == "s":
        return f"({c_type}){random.choice(STRINGS)}"
    if taker in "feg":
        return repr(random.uniform(-1e6, 1e6))
    if taker in "*c":
        return str(random.randrange(20) if taker == "*" else random.randrange(32, 127))
    return f"({c_type}){random.getrandbits(random.choice([1, 8, 33, 64]))}ULL"


def firing(line: str) -> str:
    match = DECLARATION.fullmatch(line)
    if not match:
        sys.exit(f"firing.py: cannot read: {line}")
    properties, name, listed, text = match.groups()
    declared = [] if listed.strip() == "void" else listed.split(",")
    types = [re.sub(r"\w+\s*$", "", each).strip().replace("TCGv", "uint64_t") for each in declared]
    if "tcg" in properties:
        name, text = name + "_exec", text.split('", ', 1)[1]
    letters = re.sub(r'"\s*PRI(.)\w*', r"\1", text).replace("%%", "")
    uses = "".join(re.findall(r"%[^a-zA-Z]*[hlzjt]*[a-zA-Z]", letters))
    takers = re.findall(r"[*diouxXcspfeg]", uses)
    values = list(map(value, types, takers))
    # A conversion may be wider than its argument, and must not meet stray bits.
    widened = [each if taker in "spfeg" else f"(long long){each}"
               for each, taker in zip(values, takers)]
    vcpu = "vcpu" in properties
    call = f"trace_{name}({', '.join(['&cpu'] * vcpu + values)});"
    if "disable" in properties:
        return call
    prefix = '"cpu=3 " ' if vcpu else '"" '
    return f'expect("{name}", {", ".join([prefix + text, *widened])}); {call}'


def main(paths: list[str]) -> None:
    random.seed(1)
    calls = []
    for path in paths:
        with open(path, encoding="utf-8") as file:
            calls += [firing(line) for line in map(str.strip, file) if line and line[0] != "#"]
    starts = range(0, len(calls), EVENTS_IN_A_FUNCTION)
    print(PRELUDE)
    for start in starts:
        print(f"static void fire_{start}(void)", "{", *calls[start:start + EVENTS_IN_A_FUNCTION],
              "}", sep="\n")
    print("int main(void)", "{", "(void)cpu;", *(f"fire_{start}();" for start in starts),
          "return 0;", "}", sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
