# SPDX-License-Identifier: MIT
"""Probes of <sys/sdt.h>, with semaphores, and a SystemTap tapset that names their arguments."""

from .backend import ProbeBackend
from .c_code import BANNER, block, join, probe_name, size_variable, variable
from .c_literals import c_string
from .model import REALS, Argument, Event, Value

SYSTEMTAP_KEYWORDS = frozenset("""
    break catch continue delete else for foreach function global if in limit long next private
    probe return string try while""".split())

# Debuggers cannot read a floating-point operand.
SHARED_CODE = """\
#ifndef KTRACE_DECLARED_HAS_BITS_
#define KTRACE_DECLARED_HAS_BITS_
KTRACE_DECLARED_INLINE_ uint64_t ktrace_declared_bits_(double ktrace_value_)
{
\tuint64_t ktrace_bits_;

\t__builtin_memcpy(&ktrace_bits_, &ktrace_value_, sizeof(ktrace_bits_));
\treturn ktrace_bits_;
}
#endif"""


def operands(argument: Argument) -> list[tuple[str, str]]:
    """Each with its name in the tapset."""
    name, value = argument.name, variable(argument)
    if argument.value in REALS:
        return [(name, f"ktrace_declared_bits_((double){value})")]
    if argument.value is Value.SLICE:
        return [(name, value), (name + "_size", size_variable(argument))]
    if argument.value is Value.WIDE:
        return [(name, f"(uint64_t){value}"), (name + "_high", f"(uint64_t)({value} >> 64)")]
    return [(name, value)]


def all_operands(event: Event) -> list[tuple[str, str]]:
    return [operand for argument in event.arguments for operand in operands(argument)]


class DtraceBackend(ProbeBackend):
    def semaphore(self, event: Event) -> str:
        return f"{self.options.provider}_{probe_name(event.name)}_semaphore"

    def includes(self) -> list[str]:
        return [
            "#if defined(_SYS_SDT_H) && !defined(_SDT_HAS_SEMAPHORES)",
            '#error "include this header before <sys/sdt.h>, or its probes have no semaphores"',
            "#endif",
            "#ifndef _SDT_HAS_SEMAPHORES",
            "#define _SDT_HAS_SEMAPHORES 1",
            "#endif",
            "#include <sys/sdt.h>",
        ]

    def declarations(self) -> list[str]:
        return [SHARED_CODE, "", *(
            f"extern volatile unsigned short {self.semaphore(event)} "
            '__attribute__((visibility("hidden")));' for event in self.probes())]

    def condition(self, event: Event) -> str:
        return f"__builtin_expect({self.semaphore(event)}, 0)"

    def fire(self, event: Event, asynchronous: bool) -> list[str]:
        """A probe is only a nop, and so also serves tools that do not raise its semaphore."""
        values = [value for _, value in all_operands(event)]
        listed = ", ".join([self.options.provider, probe_name(event.name), *values])
        return [f"STAP_PROBE{len(values) or ''}({listed});"]

    def definitions(self) -> list[str]:
        return [f"volatile unsigned short {self.semaphore(event)} "
                '__attribute__((section(".probes"), used));' for event in self.probes()]

    def alias(self, event: Event, binary: str) -> list[str]:
        provider, name = self.options.provider, probe_name(event.name)
        point = f'process({binary}).provider("{provider}").mark("{name}")'
        body = [f"{operand}{'_' * (operand in SYSTEMTAP_KEYWORDS)} = $arg{number};"
                for number, (operand, _) in enumerate(all_operands(event), 1)]
        # An event that the program never calls has no probe.
        return ["", *block(f"probe {provider}.{name} = {point}?", body)]

    def files(self) -> dict[str, str]:
        if self.options.binary is None:
            return {}
        binary = c_string(self.options.binary).replace("\\?", "?")
        lines = [line for event in self.probes() for line in self.alias(event, binary)]
        return {"trace.stp": join([BANNER, *lines])}
