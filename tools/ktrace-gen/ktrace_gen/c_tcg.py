# SPDX-License-Identifier: MIT
"""trace-tcg.h: events that are traced both when code is translated and when it runs."""

from collections.abc import Iterable

from .c_code import BANNER, Parameter, discard, inline_function, join, unit_tag, variable
from .model import REALS, Argument, Translated, Unit

REQUIREMENTS = """\
/*
 * The program's code generator supplies the TCGv types, and these:
 *   KTRACE_TCG_CALL(helper, count, ...)  emit a call of void helper(uint64_t, ...) with operands
 *   KTRACE_TCG_VALUE(type, value)        an operand: what a TCGv* will hold when the code runs
 *   KTRACE_TCG_CONSTANT(word)            an operand: this uint64_t
 */
#if !defined(KTRACE_TCG_CALL) || !defined(KTRACE_TCG_VALUE) || !defined(KTRACE_TCG_CONSTANT)
#error "define KTRACE_TCG_CALL, KTRACE_TCG_VALUE and KTRACE_TCG_CONSTANT before this header"
#endif"""

VCPU_REQUIREMENTS = """\
/* The CPUState of the code that runs, from the pointer that its TCGv_env holds. */
#ifndef KTRACE_TCG_CPU
#define KTRACE_TCG_CPU(env) ENV_GET_CPU((CPUArchState *)(env))
#endif"""

REAL_WORDS = """\
#ifndef KTRACE_TCG_HAS_REALS_
#define KTRACE_TCG_HAS_REALS_
union ktrace_tcg_real_ { double real; uint64_t word; };
KTRACE_DECLARED_INLINE_ uint64_t ktrace_tcg_word_(double ktrace_value_)
{
\tunion ktrace_tcg_real_ ktrace_both_;
\tktrace_both_.real = ktrace_value_;
\treturn ktrace_both_.word;
}
KTRACE_DECLARED_INLINE_ double ktrace_tcg_double_(uint64_t ktrace_value_)
{
\tunion ktrace_tcg_real_ ktrace_both_;
\tktrace_both_.word = ktrace_value_;
\treturn ktrace_both_.real;
}
#endif"""


def operand(argument: Argument) -> str:
    if argument.tcg_type:
        return f"KTRACE_TCG_VALUE({argument.tcg_type}, {variable(argument)})"
    if argument.value in REALS:
        return f"KTRACE_TCG_CONSTANT(ktrace_tcg_word_((double){variable(argument)}))"
    word = "uintptr_t" if "*" in argument.c_type else "uint64_t"
    return f"KTRACE_TCG_CONSTANT(({word}){variable(argument)})"


def from_word(argument: Argument) -> str:
    c_type = argument.c_type.removesuffix("const").rstrip()
    if "*" in c_type:
        return f"({c_type})(uintptr_t){variable(argument)}"
    c_type = " ".join(word for word in c_type.split() if word != "const")
    if argument.value in REALS:
        return f"({c_type})ktrace_tcg_double_({variable(argument)})"
    return f"({c_type}){variable(argument)}"


def call(function: str, values: Iterable[str]) -> str:
    return f"{function}({', '.join(values)});"


def functions(pair: Translated, traced: bool) -> list[str]:
    """A vcpu event has two more arguments: the CPU that translates, and the one that will run."""
    vcpu = pair.execution.vcpu
    declared = pair.execution.arguments[vcpu:]
    formals = [Parameter("CPUState *", "ktrace_cpu_"), Parameter("TCGv_env", "ktrace_env_")] * vcpu
    formals += [Parameter(each.tcg_type or each.c_type, variable(each)) for each in declared]
    if not (traced and pair.execution.available):
        return ["", *inline_function("void", f"trace_{pair.name}_tcg", formals, discard(formals))]

    helper = f"helper_trace_{pair.execution.name}"
    words = [Parameter("uint64_t", name)
             for name in ["ktrace_env_"] * vcpu + [variable(each) for each in declared]]
    running = ["KTRACE_TCG_CPU((void *)(uintptr_t)ktrace_env_)"] * vcpu
    running += map(from_word, declared)
    native = ["ktrace_cpu_"] * vcpu + [variable(each) for each in declared if not each.tcg_type]
    operands = ["KTRACE_TCG_VALUE(TCGv_env, ktrace_env_)"] * vcpu + list(map(operand, declared))
    return [
        "",
        *inline_function("void", helper, words, [call(f"trace_{pair.execution.name}", running)]),
        *inline_function("void", f"trace_{pair.name}_tcg", formals, [
            call(f"trace_{pair.translation.name}", native),
            call("KTRACE_TCG_CALL", [helper, str(len(operands)), *operands])]),
    ]


def header(unit: Unit, traced: bool) -> str:
    guard = f"KTRACE_DECLARED_{unit_tag(unit).upper()}_TCG_H"
    return join([BANNER, f"#ifndef {guard}", f"#define {guard}", "", '#include "trace.h"', "",
                 REQUIREMENTS, "", VCPU_REQUIREMENTS, "", REAL_WORDS,
                 *(line for pair in unit.translated for line in functions(pair, traced)),
                 "", "#endif"])
