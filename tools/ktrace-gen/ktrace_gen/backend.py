# SPDX-License-Identifier: MIT
"""What a back end adds to the generated C."""

from __future__ import annotations

from dataclasses import dataclass

from .model import Event, Unit


@dataclass(frozen=True)
class Options:
    backends: frozenset[str]
    provider: str
    binary: str | None


class Backend:
    """Its methods give lines of C. Those about an event are called only if it is available."""

    def __init__(self, unit: Unit, options: Options) -> None:
        self.unit = unit
        self.options = options

    def includes(self) -> list[str]:
        return []

    def declarations(self) -> list[str]:
        """For trace.h, inside extern "C"."""
        return []

    def condition(self, event: Event) -> str:
        """An expression that is true while this back end wants the event."""
        raise NotImplementedError

    def fire(self, event: Event, asynchronous: bool) -> list[str]:
        """Statements that test for the event and trace it. A scope's may set ktrace_span_."""
        raise NotImplementedError

    def end(self, event: Event) -> list[str]:
        """Statements that close a scope, whose span is in *ktrace_span_."""
        raise NotImplementedError

    def prologue(self) -> list[str]:
        """For trace.c, before it includes trace.h."""
        return []

    def definitions(self) -> list[str]:
        """For trace.c."""
        return []

    def files(self) -> dict[str, str]:
        """More files, by name."""
        return {}


class ProbeBackend(Backend):
    """For another tracer, which knows no spans: a scope's end is an event of its own."""

    def probes(self) -> list[Event]:
        probes = []
        for event in self.unit.events:
            if event.available:
                probes += [event, end_of(event)] if event.scope else [event]
        return probes

    def end(self, event: Event) -> list[str]:
        return self.fire(end_of(event), False)


def end_of(event: Event) -> Event:
    return Event(event.name + "_end", event.origin, event.line, (), "")
