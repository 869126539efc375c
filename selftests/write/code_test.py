#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Holds the hot path to its instruction counts, which no machine's load can disturb."""

import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

SITES = """
#include <ktrace.h>
KTRACE_CATEGORY(Never, KTRACE_NEVER);
#ifdef __cplusplus
extern "C" {
#endif
void bare(uint64_t a, uint64_t b) {}
void site(uint64_t a, uint64_t b) { KTRACE_EVENT(misc, "site", a, b); }
void never(uint64_t a, uint64_t b) { KTRACE_SCOPE(Never, "ghost", a); KTRACE_PRINT(Never, ""); }
#ifdef __cplusplus
}
#endif
"""

# From the entry to the first ret, which includes the block switch's 11 instructions.
BUDGETS = {"ktrace_emit2": 58, "ktrace_begin0": 66, "ktrace_end0": 58, "ktrace_emitv": 135}


def compile_object(compiler, source, folder):
    path = Path(folder, "x.o")
    subprocess.run([*compiler.split(), "-O2", "-fPIC", "-fcf-protection=none", "-D_GNU_SOURCE",
                    "-Iinclude", "-Iinclude/uapi", "-Ilib", "-c", "-o", path, source],
                   check=True, cwd=ROOT)
    return path


def straight_path(path, function):
    text = subprocess.check_output(["objdump", f"--disassemble={function}", "--no-show-raw-insn",
                                    path], text=True)
    code = [line for line in re.findall(r"^ +[0-9a-f]+:\t(.*)", text, re.M) if "nop" not in line]
    return code[:[line.split()[0] for line in code].index("ret")]


def size(path, function):
    symbols = subprocess.check_output(["nm", "-S", path], text=True)
    return sum(int(size, 16) for size in re.findall(rf" (\w+) [tT] {function}\b", symbols))


def checks(folder):
    source = Path(folder, "sites.c")
    source.write_text(SITES)
    for compiler in "gcc", "clang", "g++ -xc++", "clang++ -std=c++17 -xc++":
        path = compile_object(compiler, source, folder)
        name = compiler.split()[0]
        yield f"{name}: instructions in a disabled site", len(straight_path(path, "site")), 3
        yield f"{name}: bytes of a two-value site", size(path, "site") - size(path, "bare"), 64
        yield f"{name}: bytes of compiled-out sites", size(path, "never") - size(path, "bare"), 0
        yield f"{name}: names of compiled-out sites", path.read_bytes().count(b"ghost"), 0
    path = compile_object("gcc -fvisibility=hidden", "lib/write/emit.c", folder)
    for function, budget in BUDGETS.items():
        code = straight_path(path, function)
        yield f"instructions in {function}", len(code), budget
        dear = [line for line in code if re.match(r"lock|xchg|call|syscall|.fence|i?div", line)]
        yield f"locks, calls and fences in {function}", len(dear), 0


def main():
    if platform.machine() != "x86_64":
        print("1..1\nok 1 # SKIP the counts are x86-64's")
        return 0
    with tempfile.TemporaryDirectory() as folder:
        results = list(checks(folder))
    print(f"1..{len(results)}")
    for number, (what, found, most) in enumerate(results, 1):
        print(f"{'ok' if found <= most else 'not ok'} {number} {what}: {found}, at most {most}")
    return any(found > most for _, found, most in results)


if __name__ == "__main__":
    sys.exit(main())
