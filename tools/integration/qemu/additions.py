# SPDX-License-Identifier: MIT
"""The lines that QEMU's own files gain. None has an effect unless configure chooses ktrace."""

from typing import NamedTuple


class Addition(NamedTuple):
    path: str
    place: str  # a regular expression; the text goes where its one match ends
    text: str


START = r"\A"
END = r"\Z"


def at_top_of(function: str) -> str:
    return rf"^\w+ {function}\([^)]*\)\s*\{{\n"


def before_call_of(function: str) -> str:
    return rf"^(?= +{function}\()"


def with_ktrace(*lines: str) -> str:
    return "\n".join(["#ifdef CONFIG_TRACE_KTRACE", *lines, "#endif"])


def with_ktrace_file(*lines: str) -> str:
    """In a build that has both, the trace file stays the simple back end's."""
    return "\n".join(["#if defined(CONFIG_TRACE_KTRACE) && !defined(CONFIG_TRACE_SIMPLE)", *lines,
                      "#endif"])


def build_rules(scripts: list[str]) -> str:
    return "\n".join([
        "if 'ktrace' in get_option('trace_backends')",
        "  trace_ss.add(files('ktrace-backend.c'),",
        "               dependency('ktrace', method: 'pkg-config',",
        "                          kwargs: get_variable('static_kwargs', {})))",
        *(f"  tracetool_depends += files('../{script}')" for script in scripts),
        "endif"])


def switch_and_return(vcpu: str, errp: str) -> str:
    """QEMU walks over the events that match. At the first, one rule switches them all."""
    return with_ktrace(f"        trace_ktrace_set_state(iter.pattern, {vcpu}, enable, {errp});",
                       "        return;")


TRACE_FILE_COMMAND = with_ktrace_file("""\
    {
        .name = "trace-file",
        .args_type = "action:s?,path:F?",
        .params = "[on|off|flush|set FILE]",
        .help = "show, start, pause, write out or rename ktrace's trace file",
        .cmd = hmp_ktrace_trace_file,
    },

SRST
``trace-file [on|off|flush|set FILE]``
  With the ktrace back end: show, start, pause, write out or rename its trace file.
ERST""")

FOR_ALL = [
    Addition("trace/control.h", END, with_ktrace('#include "ktrace-backend.h"')),
    Addition("trace/control.c", before_call_of("trace_event_set_state_dynamic"),
             switch_and_return("TRACE_KTRACE_ALL_VCPUS", "NULL")),
    Addition("trace/control.c", at_top_of("trace_init_backends"),
             with_ktrace("    trace_ktrace_init();")),
    Addition("trace/control.c", at_top_of("trace_init_file"),
             with_ktrace_file("    trace_ktrace_init_file(trace_opts_file);", "    return;")),
    Addition("trace/qmp.c", before_call_of("trace_event_set_state_dynamic"),
             switch_and_return("TRACE_KTRACE_ALL_VCPUS", "errp")),
    Addition("hmp-commands.hx", END, TRACE_FILE_COMMAND),
    Addition("include/monitor/hmp.h", r"^(?=#endif.*\s*\Z)",
             with_ktrace("void hmp_ktrace_trace_file(Monitor *monitor, const QDict *arguments);")),
]

# Before 8.1, a few events have a state for each vCPU. libktrace keeps those too, and drops a record
# whose vCPU is off. Its rules also cover vCPUs that come later, so QEMU need not set those up.
VCPU_HEADER = "trace/control-vcpu.h"
FOR_VCPU_EVENTS = [
    Addition(VCPU_HEADER, END, with_ktrace(
        "#undef trace_event_get_vcpu_state",
        "#define trace_event_get_vcpu_state(vcpu, id) trace_event_get_state_backends(id)",
        "#define trace_event_get_vcpu_state_dynamic(vcpu, event) \\",
        "    trace_ktrace_get_vcpu_state((event)->name, (vcpu)->cpu_index)")),
    Addition("trace/qmp.c", before_call_of("trace_event_set_vcpu_state_dynamic"),
             switch_and_return("cpu->cpu_index", "errp")),
    Addition("trace/control-target.c", at_top_of("trace_init_vcpu"),
             with_ktrace("    trace_guest_cpu_enter(vcpu);", "    return;")),
]
