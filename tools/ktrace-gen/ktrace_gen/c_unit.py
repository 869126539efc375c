# SPDX-License-Identifier: MIT
"""trace.h and trace.c, with what each chosen back end adds."""

from . import c_tcg
from .backend import Backend, Options
from .backend_dtrace import DtraceBackend
from .backend_ktrace import LIBRARY_BACKENDS, KtraceBackend
from .backend_ust import UstBackend
from .c_code import BANNER, Parameter, discard, inline_function, join, parameters, unit_tag
from .model import Event, Unit

# libktrace comes first, so that %m sees the caller's errno.
BACKENDS: dict[str, type[Backend] | None] = {
    **dict.fromkeys(["ktrace", *LIBRARY_BACKENDS], KtraceBackend),
    "dtrace": DtraceBackend,
    "ust": UstBackend,
    "nop": None,
}

SHARED_MACROS = """\
#ifndef KTRACE_DECLARED_INLINE_
#define KTRACE_DECLARED_INLINE_ \\
\tstatic inline __attribute__((__unused__, __no_instrument_function__))

/* Whether the event TRACE_NAME is on in ktrace, and whether any back end wants it. */
#define trace_event_get_state(id) (KTRACE_STATE_##id != 0)
#define trace_event_get_state_backends(id) (KTRACE_WANTED_##id != 0)

/*
 * A declared scope, from here to the end of the block. gcc lets a goto or a case label jump past
 * the variable and still runs its cleanup, on whatever the stack holds. So a scope that was entered
 * carries a seal, which the cleanup checks and breaks.
 */
struct ktrace_declared_scope_ { uint64_t span, seal; };
#define KTRACE_DECLARED_SEAL_(span) ((span) ^ 0x6b7472616365a5c3ULL)

KTRACE_DECLARED_INLINE_ struct ktrace_declared_scope_ ktrace_declared_enter_(uint64_t ktrace_span_)
{
\tstruct ktrace_declared_scope_ ktrace_new_ = { ktrace_span_,
\t\tKTRACE_DECLARED_SEAL_(ktrace_span_) };
\treturn ktrace_new_;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
KTRACE_DECLARED_INLINE_ bool ktrace_declared_leave_(
\tvolatile struct ktrace_declared_scope_ *ktrace_old_, uint64_t *ktrace_span_)
{
\t*ktrace_span_ = ktrace_old_->span;
\tif (ktrace_old_->seal != KTRACE_DECLARED_SEAL_(*ktrace_span_))
\t\treturn false;
\tktrace_old_->seal = *ktrace_span_;
\treturn true;
}
#pragma GCC diagnostic pop

#define trace_scope_start(name, ...) \\
\tstruct ktrace_declared_scope_ KTRACE_DECLARED_NAME_(__COUNTER__) \\
\t\t__attribute__((__cleanup__(ktrace_leave_##name), __unused__)) = \\
\t\tktrace_declared_enter_(trace_##name##_begin(__VA_ARGS__))
#define KTRACE_DECLARED_NAME_(number) KTRACE_DECLARED_PASTE_(number)
#define KTRACE_DECLARED_PASTE_(number) ktrace_declared_scope_##number
#endif

/* The index of the vCPU that is a vcpu event's first argument. */
#ifndef KTRACE_VCPU_INDEX
#define KTRACE_VCPU_INDEX(cpu) ((cpu)->cpu_index)
#endif"""


def state_macros(event: Event, backends: list[Backend]) -> list[str]:
    name = "TRACE_" + event.name.upper()
    own = [backend.condition(event) for backend in backends if isinstance(backend, KtraceBackend)]
    wanted = " || ".join(backend.condition(event) for backend in backends)
    return [f"#define {name}_ENABLED {int(event.available)}",
            f"#define KTRACE_STATE_{name} {own[0] if own else 0}",
            f"#define KTRACE_WANTED_{name} ({wanted or 0})"]


def fire(event: Event, backends: list[Backend], asynchronous: bool = False) -> list[str]:
    if not backends:
        return discard(parameters(event.arguments))
    return [line for backend in backends for line in backend.fire(event, asynchronous)]


def vcpu_functions(event: Event, backends: list[Backend]) -> list[str]:
    """A macro, since only the caller's file need know what a CPU is."""
    formals = parameters(event.arguments)
    rest = "".join(f", {formal.name}" for formal in formals[1:])
    index = "(unsigned int)KTRACE_VCPU_INDEX(cpu)" if backends else "((void)(cpu), 0U)"
    return [*inline_function("void", f"ktrace_vcpu_{event.name}", formals, fire(event, backends)),
            f"#define trace_{event.name}(cpu{rest}) ktrace_vcpu_{event.name}({index}{rest})"]


def scope_functions(event: Event, backends: list[Backend]) -> list[str]:
    lines = []
    for suffix, asynchronous in (("begin", False), ("begin_async", True)):
        body = ["uint64_t ktrace_span_ = 0;", *fire(event, backends, asynchronous),
                "return ktrace_span_;"]
        lines += inline_function("uint64_t", f"trace_{event.name}_{suffix}",
                                 parameters(event.arguments), body)
    body = [line for backend in backends for line in backend.end(event)] + ["*ktrace_span_ = 0;"]
    lines += inline_function("void", f"trace_{event.name}_end",
                             [Parameter("uint64_t *", "ktrace_span_")], body)
    body = ["uint64_t ktrace_span_;", "if (ktrace_declared_leave_(ktrace_old_, &ktrace_span_))",
            f"\ttrace_{event.name}_end(&ktrace_span_);"]
    return lines + inline_function("void", f"ktrace_leave_{event.name}",
                                   [Parameter("struct ktrace_declared_scope_ *", "ktrace_old_")],
                                   body if backends else ["(void)ktrace_old_;"])


def event_code(event: Event, backends: list[Backend]) -> list[str]:
    if not event.available:
        backends = []
    if event.vcpu:
        functions = vcpu_functions(event, backends)
    elif event.scope:
        functions = scope_functions(event, backends)
    else:
        functions = inline_function("void", f"trace_{event.name}", parameters(event.arguments),
                                    fire(event, backends))
    return ["", *state_macros(event, backends), *functions]


def header(unit: Unit, backends: list[Backend]) -> str:
    guard = f"KTRACE_DECLARED_{unit_tag(unit).upper()}_H"
    return join([
        BANNER, f"#ifndef {guard}", f"#define {guard}", "",
        *(f"#include <{name}.h>" for name in ("stdbool", "stddef", "stdint", "sys/types")),
        *(line for backend in backends for line in backend.includes()),
        "", SHARED_MACROS, "",
        "#ifdef __cplusplus", 'extern "C" {', "#endif", "",
        *(line for backend in backends for line in backend.declarations()),
        *(line for event in unit.events for line in event_code(event, backends)),
        "", "#ifdef __cplusplus", "}", "#endif", "", "#endif",
    ])


def source(backends: list[Backend]) -> str:
    return join([BANNER, *(line for backend in backends for line in backend.prologue()),
                 '#include "trace.h"', "",
                 *(line for backend in backends for line in backend.definitions())])


def emit(unit: Unit, options: Options) -> dict[str, str]:
    chosen = dict.fromkeys(kind for name, kind in BACKENDS.items() if name in options.backends)
    backends = [kind(unit, options) for kind in chosen if kind]
    files = {"trace.h": header(unit, backends), "trace.c": source(backends)}
    if unit.translated:
        files["trace-tcg.h"] = c_tcg.header(unit, traced=bool(backends))
    for backend in backends:
        files |= backend.files()
    return files
