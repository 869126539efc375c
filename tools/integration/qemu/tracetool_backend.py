# SPDX-License-Identifier: MIT
"""libktrace: per-CPU rings, on one timeline with the kernel's events.

This is a back end of QEMU's tracetool, which calls the generate_ functions below. In a QEMU tree it
is scripts/tracetool/backend/ktrace.py.

Each event gets a site and a function that records it, both in trace/trace-GROUP.c. The group's
header only tests the site and calls that function, so the rest of QEMU includes none of ktrace's
headers. The declarations are read by ktrace-gen's own parser, so an event is recorded in the same
way whichever of the two generators made it.
"""

from __future__ import annotations

import functools
import linecache
import sys
from pathlib import Path
from typing import Any

from ktrace_gen import qemu
from ktrace_gen.backend_ktrace import record_statements, site_initializer
from ktrace_gen.c_code import indent, parameters
from ktrace_gen.model import Event, Invalid, Origin
from tracetool import out  # type: ignore[import]

PUBLIC = True


def write(*lines: str) -> None:
    out(*(line.replace("%", "%%") for line in lines))


@functools.cache
def origin_of(filename: str) -> Origin:
    """An event's category is its folder, as with ktrace-gen --root."""
    tree = Path(__file__).resolve().parents[3]
    path = Path(filename).resolve()
    if path.name == "trace-events" and tree in path.parents:
        file = path.relative_to(tree)
    else:
        # QAPI's declarations are generated, in the build folder.
        file = Path(path.parent.name, path.name)
    return Origin(filename, str(file), str(file.parent) if file.parent.name else "root")


def declaration_of(event: Any) -> Event:
    text = linecache.getline(event.filename, event.lineno).strip()
    try:
        return qemu.Line(origin_of(event.filename), event.lineno, text).plain()
    except Invalid as error:
        sys.exit(f"{event.filename}:{event.lineno}: {error}")


def event_id(event: Any) -> str:
    return f"TRACE_{event.name.upper()}"


def site(event: Any) -> str:
    return f"ktrace_site_of_{event_id(event)}"


def signature(event: Event) -> str:
    listed = ", ".join(map(str, parameters(event.arguments))) or "void"
    return f"void ktrace_qemu_record_{event.name}({listed})"


def generate_h_begin(events: list[Any], _group: str) -> None:
    for event in events:
        write(f"extern struct ktrace_site {site(event)};", signature(declaration_of(event)) + ";")


def generate_h(event: Any, _group: str) -> None:
    values = event.args.names()
    if "vcpu" in event.properties:
        values[0] = f"((CPUState *){values[0]})->cpu_index"
    write(f"    if (trace_event_get_state_dynamic_by_id({event_id(event)})) {{",
          f"        ktrace_qemu_record_{event.name}({', '.join(values)});",
          "    }")


def generate_h_backend_dstate(event: Any, _group: str) -> None:
    write(f"    trace_event_get_state_dynamic_by_id({event_id(event)}) || \\")


def generate_c_begin(_events: list[Any], _group: str) -> None:
    write("", "#include <ktrace/site.h>")


def generate_c(event: Any, _group: str) -> None:
    declared = declaration_of(event)
    write("",
          f"struct ktrace_site {site(event)} TRACE_KTRACE_SITE =",
          f"\t{site_initializer(declared, False)};",
          "",
          signature(declared), "{", *indent(record_statements(declared, site(event))), "}")
