# SPDX-License-Identifier: MIT
"""Sites for libktrace, which also serves the log, syslog, ftrace and simple back ends."""

from .backend import Backend, Options
from .c_code import block, indent, size_variable, unit_tag, variable
from .c_literals import c_string
from .model import REALS, Argument, Event, Unit, Value
from .printf_format import steers_capture

# libktrace knows these by the same names.
LIBRARY_BACKENDS = ("log", "syslog", "ftrace", "simple")

# KTRACE_VALUE_* of <ktrace/site.h>.
TYPE_CODES = {
    Value.UNSIGNED: 1, Value.SIGNED: 2, Value.HEX: 3, Value.BOOL: 4, Value.POINTER: 5,
    Value.DOUBLE: 6, Value.FLOAT: 7, Value.STRING: 9, Value.SLICE: 10, Value.WIDE: 10,
}
IN_MEMORY = frozenset({Value.STRING, Value.SLICE, Value.WIDE})

SHARED_MACROS = """\
#ifndef KTRACE_DECLARED_IS_ON_
#ifdef KTRACE_DISABLE
#define KTRACE_DECLARED_IS_ON_(site) 0
#define KTRACE_DECLARED_IS_OPEN_(span) 0
#else
#define KTRACE_DECLARED_IS_ON_(site) __builtin_expect(ktrace_site_is_on(&(site)), 0)
#define KTRACE_DECLARED_IS_OPEN_(span) __builtin_expect((span) != 0, 0)
#endif
#endif"""


def word(argument: Argument) -> str:
    if argument.value in REALS:
        return f"ktrace_double_word((double){variable(argument)})"
    if argument.value in (Value.SLICE, Value.WIDE):
        return f"(uintptr_t)&bytes_of_{argument.name}"
    if argument.value in (Value.POINTER, Value.STRING):
        return f"(uintptr_t){variable(argument)}"
    return f"(uint64_t){variable(argument)}"


def byte_spans(event: Event) -> list[str]:
    lines = []
    for argument in event.arguments:
        if argument.value is Value.SLICE:
            span = f"{variable(argument)}, {size_variable(argument)}"
        elif argument.value is Value.WIDE:
            span = f"&{variable(argument)}, 16"
        else:
            continue
        lines.append(f"const struct ktrace_bytes bytes_of_{argument.name} = {{ {span} }};")
    return lines


def needs_plan(event: Event) -> bool:
    """Whether libktrace must read the format to know what to record."""
    return not event.braces and steers_capture(event.format)


def fits_registers(event: Event) -> bool:
    """Whether ktrace_emitN() or ktrace_beginN() may be used."""
    if len(event.arguments) > (3 if event.scope else 4) or event.vcpu:
        return False
    if needs_plan(event):
        return False
    return not any(argument.value in IN_MEMORY for argument in event.arguments)


def site_initializer(event: Event, asynchronous: bool) -> str:
    flags = [f"KTRACE_SITE_{name}" for name, is_set in (
        ("UNAVAILABLE", not event.available), ("VCPU", event.vcpu), ("BRACES", event.braces),
        ("ASYNC", asynchronous)) if is_set]
    types = sum(TYPE_CODES[argument.value] << 4 * index
                for index, argument in enumerate(event.arguments))
    names = [argument.name for argument in event.arguments]
    if needs_plan(event):
        macro = "KTRACE_SITE_INIT"
        parts = [event.origin.category, event.origin.file, "", *names, event.format]
    else:
        macro = "KTRACE_SITE_INIT_PACKED"
        parts = [event.origin.category, event.name, event.origin.file, event.format, *names]
    return (f"{macro}(KTRACE_SITE_{'BEGIN' if event.scope else 'INSTANT'}, "
            f"{' | '.join(flags) or 0}, {types:#x}, \"{event.name}\", "
            f"{c_string(chr(0).join(parts))}, {event.line})")


def record_statements(event: Event, site: str) -> list[str]:
    """They record the event without testing its site. A scope's set ktrace_span_."""
    call = "ktrace_span_ = ktrace_begin" if event.scope else "ktrace_emit"
    words = [word(argument) for argument in event.arguments]
    if fits_registers(event):
        return [f"{call}{len(words)}({', '.join(['&' + site, *words])});"]
    return [*byte_spans(event),
            f"const uint64_t ktrace_words_[] = {{ {', '.join(words) or 0} }};",
            f"{call}v(&{site}, ktrace_words_);"]


class KtraceBackend(Backend):
    def __init__(self, unit: Unit, options: Options) -> None:
        super().__init__(unit, options)
        self.array = f"ktrace_declared_{unit_tag(unit)}"
        self.sites: list[tuple[Event, bool]] = []
        self.indexes: dict[str, int] = {}
        for event in unit.events:
            self.indexes[event.name] = len(self.sites)
            self.sites.append((event, False))
            if event.scope and event.available:
                self.sites.append((event, True))

    def site(self, event: Event, asynchronous: bool = False) -> str:
        return f"{self.array}[{self.indexes[event.name] + asynchronous}]"

    def includes(self) -> list[str]:
        return ["#include <ktrace/site.h>"]

    def declarations(self) -> list[str]:
        if not self.sites:
            return []
        return [SHARED_MACROS, "", f"extern struct ktrace_site {self.array}[{len(self.sites)}];"]

    def condition(self, event: Event) -> str:
        return f"KTRACE_DECLARED_IS_ON_({self.site(event)})"

    def fire(self, event: Event, asynchronous: bool) -> list[str]:
        site = self.site(event, asynchronous)
        return block(f"if (KTRACE_DECLARED_IS_ON_({site}))", record_statements(event, site))

    def end(self, event: Event) -> list[str]:
        return ["if (KTRACE_DECLARED_IS_OPEN_(*ktrace_span_))", "\tktrace_end0(*ktrace_span_);"]

    def definitions(self) -> list[str]:
        if not self.sites:
            return []
        chosen = ",".join(name for name in LIBRARY_BACKENDS if name in self.options.backends)
        attributes = "static void __attribute__(({}(101), no_instrument_function))"
        return [
            "#ifndef KTRACE_DISABLE",
            *(["#include <ktrace/control.h>"] if chosen else []),
            "",
            f"struct ktrace_site {self.array}[{len(self.sites)}] = {{",
            *indent(site_initializer(*site) + "," for site in self.sites),
            "};",
            "",
            f"static struct ktrace_sites {self.array}_set;",
            "",
            f"{attributes.format('constructor')} {self.array}_load(void)",
            "{",
            *([f'\tktrace_add_default_backends("{chosen}");'] if chosen else []),
            f"\tktrace_sites_add(&{self.array}_set, {self.array},",
            f"\t\t\t {self.array} + {len(self.sites)});",
            "}",
            "",
            f"{attributes.format('destructor')} {self.array}_unload(void)",
            "{",
            f"\tktrace_sites_remove(&{self.array}_set);",
            "}",
            "#endif",
        ]
