// SPDX-License-Identifier: MIT
//! The ABI of `<ktrace/site.h>`, `<ktrace/process.h>` and `<ktrace/control.h>`.

use std::ffi::{c_char, c_int, c_void};

pub const MAX_VALUES: usize = 12;
pub const MAX_NAME: usize = 255;
pub const MAX_FORMAT: usize = 4000;
pub const MAX_FDS: usize = 8;

/// `KTRACE_SITE_*`: kinds.
pub mod kind {
    pub const INSTANT: u8 = 1;
    pub const PRINT: u8 = 2;
    pub const COUNTER: u8 = 3;
    pub const BEGIN: u8 = 4;
    pub const END: u8 = 5;
    pub const FLOW_BEGIN: u8 = 6;
    pub const FLOW_STEP: u8 = 7;
    pub const FLOW_END: u8 = 8;
    pub const GATE: u8 = 9;
}

/// `KTRACE_SITE_*`: flags.
pub mod flag {
    pub const DEFAULT_ON: u8 = 0x01;
    pub const UNAVAILABLE: u8 = 0x02;
    pub const BRACES: u8 = 0x08;
    pub const ASYNC: u8 = 0x10;
}

/// `KTRACE_VALUE_*`.
pub mod code {
    pub const UNSIGNED: u64 = 1;
    pub const SIGNED: u64 = 2;
    pub const HEX: u64 = 3;
    pub const BOOL: u64 = 4;
    pub const POINTER: u64 = 5;
    pub const DOUBLE: u64 = 6;
    pub const FLOAT: u64 = 7;
    pub const BYTES: u64 = 10;
    pub const TEXT: u64 = 12;

    /// Whether all of these codes are of values that may travel in registers.
    pub const fn are_plain(codes: u64) -> bool {
        codes & 0x8888_8888_8888_8888 == 0
    }
}

#[repr(C)]
pub struct Bytes {
    pub data: *const u8,
    pub size: usize,
}

#[repr(C)]
pub struct Site {
    pub state: *const u8,
    pub types: u64,
    pub name: *const u8,
    pub text: *const u8,
    pub line: u32,
    pub kind: u8,
    pub flags: u8,
    pub plan: u16,
    pub id: u32,
    pub text_size: u32,
}

#[repr(C)]
pub struct Sites(pub [usize; 4]);

#[repr(C)]
pub struct EventInfo {
    pub category: *const c_char,
    pub name: *const c_char,
    pub file: *const c_char,
    pub format: *const c_char,
    pub line: u32,
    pub kind: u32,
    pub flags: u32,
    pub enabled: u32,
}

pub type EventFn = unsafe extern "C" fn(context: *mut c_void, event: &EventInfo) -> c_int;

#[cfg(not(feature = "trace"))]
const ENOTSUP: c_int = 95;

/// Declares libktrace's functions, or without the feature, stand-ins that give the values shown.
macro_rules! library {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty = $absent:expr)?;)*) => {
        #[cfg(feature = "trace")]
        extern "C" {
            $(pub fn $name($($argument: $type),*) $(-> $result)?;)*
        }
        $(
            #[cfg(not(feature = "trace"))]
            #[inline(always)]
            pub unsafe fn $name($(_: $type),*) $(-> $result)? { $($absent)? }
        )*
    };
}

library! {
    fn ktrace_sites_add(set: *mut Sites, first: *mut Site, end: *mut Site);
    fn ktrace_sites_remove(set: *mut Sites);
    fn ktrace_emitv(site: *const Site, words: *const u64);
    fn ktrace_emit0(site: *const Site);
    fn ktrace_emit1(site: *const Site, a: u64);
    fn ktrace_emit2(site: *const Site, a: u64, b: u64);
    fn ktrace_emit3(site: *const Site, a: u64, b: u64, c: u64);
    fn ktrace_emit4(site: *const Site, a: u64, b: u64, c: u64, d: u64);
    fn ktrace_beginv(site: *const Site, words: *const u64) -> u64 = 0;
    fn ktrace_begin0(site: *const Site) -> u64 = 0;
    fn ktrace_begin1(site: *const Site, a: u64) -> u64 = 0;
    fn ktrace_begin2(site: *const Site, a: u64, b: u64) -> u64 = 0;
    fn ktrace_begin3(site: *const Site, a: u64, b: u64, c: u64) -> u64 = 0;
    fn ktrace_end0(span: u64);
    fn ktrace_status() -> c_int = -ENOTSUP;
    fn ktrace_fds(fds: *mut c_int, room: usize) -> c_int = 0;
    fn ktrace_seal() -> c_int = 0;
    fn ktrace_attach() -> c_int = -ENOTSUP;
    fn ktrace_set_instance(name: *const c_char) -> c_int = 0;
    fn ktrace_name_thread(name: *const c_char);
    fn ktrace_prefault();
    fn ktrace_for_each_event(pattern: *const c_char, visit: EventFn, context: *mut c_void)
        -> c_int = 0;
    fn ktrace_apply_rules(rules: *const c_char, report: *const c_void, context: *const c_void)
        -> c_int = -ENOTSUP;
}
