// SPDX-License-Identifier: MIT
//! Tracing for virtual machine monitors, through libktrace.
//!
//! ```
//! use ktrace::{trace_counter, trace_event, trace_simple_print, Hex};
//!
//! fn serve(sector: u64, path: &str) {
//!     let _span = trace_event!(Block, "serve", path, sector = Hex(sector));
//!     trace_counter!(Block, "depth", 1);
//!     trace_simple_print!(Block, "read {} bytes of {}", 512, path);
//! }
//! serve(2048, "disk.img");
//! ```
//!
//! Without the cargo feature `trace`, every site compiles to nothing.
//!
//! A category is any identifier, and a name is a constant string. A site takes up to 12 values,
//! each named by its source text or as `label = value`. They are borrowed, and evaluated once if
//! the site is on and otherwise not at all. Numbers, strings and pointers are recorded raw, and
//! anything else as its `Debug` text.
//!
//! Inside, each macro (`macros`) expands to a static site and a type that describes it (`expand`).
//! A constructor gives the site to libktrace before `main()` (`register`). At run time the macro
//! tests the site's state, turns the values into words (`value`) and calls libktrace (`site`, `sys`).

#![deny(unsafe_op_in_unsafe_fn)]

mod category;
mod declared;
mod expand;
mod macros;
mod print;
mod process;
mod regex;
mod register;
mod site;
mod span;
mod sys;
mod value;

pub use declared::TraceType;
pub use ktrace_macros::instrument;
pub use process::{
    apply_rules, attach, descriptors, end, init, name_thread, prefault, seal, set_instance, start,
    status,
};
pub use span::Span;
pub use value::{Bytes, Hex};

/// What the macros expand to. Not for programs.
#[doc(hidden)]
pub mod __private {
    pub use crate::category::turn_off;
    pub use crate::declared::{enable_by_type, get_by_pattern, set_by_pattern, Declared};
    pub use crate::print::print;
    pub use crate::process::push_descriptors;
    pub use crate::register::{Description, Name, Source};
    pub use crate::site::{begin, emit, emit_led, gate, is_on, Site};
    pub use crate::span::{close, open, release};
    pub use crate::sys::{flag, kind};
    pub use crate::value::{FlowId, Probe, ViaOther, ViaRaw};

    pub const COMPILED_IN: bool = cfg!(feature = "trace");

    /// The addresses of functions.
    pub struct Keep(pub &'static [*const ()]);

    // SAFETY: nothing reads through the pointers.
    unsafe impl Sync for Keep {}
}

#[cfg(doctest)]
#[doc = include_str!("../../../Documentation/rust.md")]
struct Manual;
