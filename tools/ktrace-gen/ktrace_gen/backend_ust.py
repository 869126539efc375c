# SPDX-License-Identifier: MIT
"""An LTTng-UST provider. Its tracepoints take a struct, since LTTng allows only ten arguments."""

from .backend import ProbeBackend
from .c_code import BANNER, block, indent, join, parameters, probe_name, size_variable, variable
from .model import REALS, Argument, Event, Value

HEADER = "trace-ust.h"


def field(argument: Argument) -> str:
    name, value = probe_name(argument.name), f"ktrace_values_->{variable(argument)}"
    c_type = " ".join(word for word in argument.c_type.split() if word != "const")
    if argument.value is Value.STRING:
        return f"lttng_ust_field_string({name}, (const char *){value})"
    if argument.value is Value.SLICE:
        return (f"lttng_ust_field_sequence(uint8_t, {name}, (const uint8_t *){value}, size_t, "
                f"ktrace_values_->{size_variable(argument)})")
    if argument.value is Value.WIDE:
        return f"lttng_ust_field_array(uint8_t, {name}, (const uint8_t *)&{value}, 16)"
    if argument.value is Value.POINTER:
        return f"lttng_ust_field_integer_hex(uintptr_t, {name}, (uintptr_t){value})"
    if argument.value is Value.BOOL:
        return f"lttng_ust_field_integer(uint8_t, {name}, {value})"
    if argument.value in REALS:
        return f"lttng_ust_field_float({c_type}, {name}, {value})"
    suffix = "_hex" if argument.value is Value.HEX else ""
    return f"lttng_ust_field_integer{suffix}({c_type}, {name}, {value})"


def struct_name(event: Event) -> str:
    return f"struct ktrace_ust_{event.name}"


def struct_definition(event: Event) -> str:
    return f"{struct_name(event)} {{ {'; '.join(map(str, parameters(event.arguments)))}; }};"


class UstBackend(ProbeBackend):
    def tracepoint(self, event: Event) -> str:
        return f"{self.options.provider}, {probe_name(event.name)}"

    def includes(self) -> list[str]:
        return [f'#include "{HEADER}"']

    def condition(self, event: Event) -> str:
        return f"lttng_ust_tracepoint_enabled({self.tracepoint(event)})"

    def fire(self, event: Event, asynchronous: bool) -> list[str]:
        names = ", ".join(formal.name for formal in parameters(event.arguments))
        body = [f"const {struct_name(event)} ktrace_values_ = {{ {names} }};",
                f"lttng_ust_do_tracepoint({self.tracepoint(event)}, &ktrace_values_);"]
        if not names:
            body = [f"lttng_ust_do_tracepoint({self.tracepoint(event)}, );"]
        return block(f"if ({self.condition(event)})", body)

    def prologue(self) -> list[str]:
        return ["#define LTTNG_UST_TRACEPOINT_CREATE_PROBES", "#define LTTNG_UST_TRACEPOINT_DEFINE"]

    def event_macro(self, event: Event) -> list[str]:
        taken = f"const {struct_name(event)} *, ktrace_values_" if event.arguments else ""
        fields = indent(map(field, event.arguments))
        return ["", f"LTTNG_UST_TRACEPOINT_EVENT({self.tracepoint(event)},",
                *indent([f"LTTNG_UST_TP_ARGS({taken}),", "LTTNG_UST_TP_FIELDS(", *fields, "))"])]

    def files(self) -> dict[str, str]:
        guard = f"KTRACE_UST_{self.options.provider}_H"
        structs = [struct_definition(event) for event in self.probes() if event.arguments]
        return {HEADER: join([
            BANNER,
            "#undef LTTNG_UST_TRACEPOINT_PROVIDER",
            f"#define LTTNG_UST_TRACEPOINT_PROVIDER {self.options.provider}",
            "#undef LTTNG_UST_TRACEPOINT_INCLUDE",
            f'#define LTTNG_UST_TRACEPOINT_INCLUDE "{HEADER}"',
            "",
            f"#ifndef {guard}", *structs, "#endif",
            "",
            f"#if !defined({guard}) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)",
            f"#define {guard}",
            "#include <lttng/tracepoint.h>",
            *(line for event in self.probes() for line in self.event_macro(event)),
            "#endif",
            "",
            "#include <lttng/tracepoint-event.h>",
        ])}
