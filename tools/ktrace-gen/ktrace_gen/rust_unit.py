# SPDX-License-Identifier: MIT
"""trace.rs: StratoVirt's trace::NAME() functions, on the crate ktrace."""

import re

from .c_code import BANNER, join
from .model import Argument, Event, RustParameter, Unit, Value
from .rust_types import REFERENCES

KEYWORDS = frozenset("""abstract as async await become box break const continue do dyn else enum
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref
    return static struct trait true try type typeof unsafe unsized use virtual where while
    yield""".split())
# Not even r# makes identifiers of these.
FORBIDDEN = frozenset({"_", "crate", "self", "Self", "super"})

# The declarations chose the names and types, and the program chooses what to call.
ALLOW = "#[allow(dead_code, non_snake_case, clippy::all)]"

SCOPE_MACRO = """
/// A declared scope, from here to the end of the block.
#[macro_export]
macro_rules! {macro} {{
    ($name:ident $(, args = ($($value:expr),* $(,)?))?) => {{
        let _scope = trace::$name({asynchronous} $($(, $value)*)?);
    }};
}}"""

# A glob import, so that a name which the including module defines itself takes precedence.
CONTROL = """
#[allow(unused_imports)]
pub use self::ktrace_control_::*;

#[allow(dead_code, unused_imports)]
mod ktrace_control_ {{
    use ::ktrace::__private::{{self as private, Declared}};
    pub use ::ktrace::TraceType;

    /// What a declared scope's function returns.
    pub mod trace_scope {{
        /// The scope ends when this, or the last of its clones, is dropped.
        pub type Scope = Option<::ktrace::Span>;
    }}

    /// The name and state of each event whose name the regular expression matches.
    pub fn get_state_by_pattern(pattern: String) -> ::std::io::Result<Vec<(String, bool)>> {{
        private::get_by_pattern(EVENTS, &pattern)
    }}

    /// Switches each event whose name the regular expression matches.
    pub fn set_state_by_pattern(pattern: String, state: bool) -> ::std::io::Result<()> {{
        private::set_by_pattern(EVENTS, &pattern, state)
    }}

    /// Enables all events, or all scopes.
    pub fn enable_state_by_type(trace_type: TraceType) -> ::std::io::Result<()> {{
        private::enable_by_type(EVENTS, trace_type)
    }}

    static EVENTS: &[Declared] = &[
{events}
    ];
}}"""


def check(unit: Unit) -> None:
    for origin in dict.fromkeys(event.origin for event in unit.events if not event.braces):
        unit.complain(origin, 0, "--lang rust takes StratoVirt's TOML, and this has C's types")
    for event in unit.events:
        for name in (event.name, *(argument.name for argument in event.arguments)):
            if event.braces and name in FORBIDDEN:
                unit.complain(event.origin, event.line, f"Rust does not allow the name '{name}'")
        for argument, parameter in zip(event.arguments, event.rust):
            if len(parameter.texts) > 1:
                unit.complain(event.origin, event.line,
                              f"'{argument.name}' is recorded as one text, but the message asks "
                              f"for {' and '.join(parameter.texts)}")


def identifier(name: str) -> str:
    return f"r#{name}" if name in KEYWORDS else name


def string(text: str) -> str:
    """A literal. A path's bytes that are not UTF-8 cannot stand in one."""
    text = text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    text = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"' + re.sub(r"[^ -~]", lambda match: f"\\u{{{ord(match[0]):x}}}", text) + '"'


def value(argument: Argument, parameter: RustParameter) -> str:
    name = identifier(argument.name)
    if parameter.texts:
        return f"format_args!({string(parameter.texts[0])}, {name})"
    if argument.value is Value.SLICE:
        return f"::ktrace::Bytes(&{name}[..])"
    if argument.value is Value.WIDE:
        return f"::ktrace::Bytes(&{name}.to_ne_bytes())"
    if argument.value is Value.UNSIGNED and parameter.spelling.endswith("char"):
        references = REFERENCES.match(parameter.spelling)
        return f"{'*' * (references[0].count('&') if references else 0)}{name} as u32"
    return name


def site(event: Event, *flags: str) -> str:
    head = " ".join(["begin BEGIN" if event.scope else "emit INSTANT", *flags])
    texts = map(string, (event.origin.category, event.name, event.origin.file))
    values = (f"{string(argument.name)} => {value(argument, parameter)}"
              for argument, parameter in zip(event.arguments, event.rust))
    items = [head, *texts, str(event.line), string(event.format), *values]
    return f"::ktrace::__ktrace_declared!({', '.join(items)})"


def signature(event: Event) -> str:
    formals = ["ktrace_async: bool"] * event.scope
    formals += [f"{identifier(argument.name)}: {parameter.spelling}"
                for argument, parameter in zip(event.arguments, event.rust)]
    result = " -> ::core::option::Option<::ktrace::Span>" if event.scope else ""
    return f"fn {identifier(event.name)}({', '.join(formals)}){result}"


def body(event: Event) -> list[str]:
    if not event.available:
        return ["    ::core::option::Option::None"] * event.scope
    if not event.scope:
        return [f"    {site(event)}"]
    return ["    if ktrace_async {", f"        {site(event, 'ASYNC')}", "    } else {",
            f"        {site(event)}", "    }"]


def function(event: Event) -> list[str]:
    unused = [] if event.available else ["#[allow(unused_variables)]"]
    return ["", "#[inline]", ALLOW, *unused, f"pub {signature(event)} {{", *body(event), "}"]


def listing(unit: Unit) -> list[str]:
    """A site is registered where its function is compiled, which taking its address brings about.

    A function with an impl argument has no address, and is listed only if it is called.
    """
    events = [event for event in unit.events
              if not any(re.search(r"\bimpl\b", parameter.spelling) for parameter in event.rust)]
    lines = ["", ALLOW, "#[allow(unused_variables)]", "const _: () = {"]
    for event in events:
        if not event.available:
            lines += [f"    {signature(event)} {{", f"        {site(event, 'UNAVAILABLE')}",
                      "    }"]
    return [*lines, "    ::ktrace::__ktrace_keep! {",
            *(f"        {identifier(event.name)}" for event in events), "    }", "};"]


def control(unit: Unit) -> str:
    """StratoVirt lists its events before its scopes, and leaves out what is compiled out."""
    rows = [f"        Declared({string(event.origin.category)}, {string(event.name)}, "
            f"TraceType::{'Scope' if event.scope else 'Event'}),"
            for event in sorted(unit.events, key=lambda event: event.scope) if event.available]
    return CONTROL.format(events="\n".join(rows))


def emit(unit: Unit) -> dict[str, str]:
    return {"trace.rs": join([
        BANNER,
        SCOPE_MACRO.format(macro="trace_scope_start", asynchronous="false"),
        SCOPE_MACRO.format(macro="trace_scope_asyn_start", asynchronous="true"),
        *(line for event in unit.events for line in function(event)),
        *listing(unit),
        control(unit),
    ])}
