// SPDX-License-Identifier: MIT
#![forbid(unsafe_code)]

use std::fmt;

include!(concat!(env!("GENERATED"), "/trace.rs"));

ktrace::trace_category!(Quiet, off);

#[inline]
pub fn in_a_library<T: fmt::Debug>(value: T) {
    ktrace::trace_instant!(Library, "generic", value);
}
