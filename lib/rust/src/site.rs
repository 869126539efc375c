// SPDX-License-Identifier: MIT
//! A site's static data, and the calls that record through it.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::AtomicBool;

use crate::register::{declare, Source};
use crate::span::Span;
use crate::sys::{self, code, kind};
use crate::value::{Fields, Words};

pub struct Site {
    pub(crate) raw: UnsafeCell<sys::Site>,
    pub(crate) set: UnsafeCell<sys::Sites>,
    /// A print that is registered with its values, and not with one finished text.
    pub(crate) deferred: AtomicBool,
}

// SAFETY: this crate writes to a site only in its constructor, and libktrace only under its lock.
unsafe impl Sync for Site {}

impl Site {
    pub const fn unregistered() -> Self {
        Site {
            raw: UnsafeCell::new(sys::Site {
                state: &0,
                types: 0,
                name: ptr::null(),
                text: ptr::null(),
                line: 0,
                kind: 0,
                flags: 0,
                plan: 0,
                id: 0,
                text_size: 0,
            }),
            set: UnsafeCell::new(sys::Sites([0; 4])),
            deferred: AtomicBool::new(false),
        }
    }
}

/// Another process changes the answer, so the loads are made every time.
#[inline(always)]
pub fn is_on<S: Source>() -> bool {
    let site = S::site().raw.get();

    // SAFETY: the state is a static zero, or a byte of the producer's memory, which stays mapped.
    unsafe { ptr::addr_of!((*site).state).read_volatile().read_volatile() != 0 }
}

#[inline(always)]
pub fn gate<S: Source>() -> bool {
    declare::<S, ()>();
    is_on::<S>()
}

/// # Safety
///
/// The site was registered with the types of `V`, and `words` are its `lead` words and theirs.
#[inline(always)]
unsafe fn emit_words<S: Source, V: Fields>(lead: usize, w: &Words) {
    let site = S::site().raw.get();
    let in_registers = code::are_plain(V::CODES) && S::DESCRIPTION.kind != kind::END;

    // SAFETY: as the caller promised.
    unsafe {
        match lead + V::COUNT {
            0 if in_registers => sys::ktrace_emit0(site),
            1 if in_registers => sys::ktrace_emit1(site, w[0]),
            2 if in_registers => sys::ktrace_emit2(site, w[0], w[1]),
            3 if in_registers => sys::ktrace_emit3(site, w[0], w[1], w[2]),
            4 if in_registers => sys::ktrace_emit4(site, w[0], w[1], w[2], w[3]),
            _ => sys::ktrace_emitv(site, w.as_ptr()),
        }
    }
}

/// For a site that is registered with the types of `V` by some other means.
#[inline(always)]
pub(crate) fn emit_undeclared<S: Source, V: Fields>(values: V) {
    // SAFETY: each macro has a source of its own, and gives it values of one type.
    values.lend(&mut Words::default(), 0, |words| unsafe {
        emit_words::<S, V>(0, words)
    });
}

#[inline(always)]
pub fn emit<S: Source, V: Fields>(values: V) {
    declare::<S, V>();
    emit_undeclared::<S, V>(values);
}

/// For a flow's station, whose lead is its ID, and an end, whose lead is its span.
#[inline(always)]
pub fn emit_led<S: Source, V: Fields>(lead: u64, values: V) {
    let mut words = Words::default();

    declare::<S, V>();
    words[0] = lead;
    // SAFETY: as in emit_undeclared().
    values.lend(&mut words, 1, |words| unsafe {
        emit_words::<S, V>(1, words)
    });
}

#[inline(always)]
pub fn begin<S: Source, V: Fields>(values: V) -> Option<Span> {
    let site = S::site().raw.get();
    let in_registers = code::are_plain(V::CODES);

    declare::<S, V>();
    // SAFETY: as in emit_undeclared().
    Span::new(values.lend(&mut Words::default(), 0, |w| unsafe {
        match V::COUNT {
            0 => sys::ktrace_begin0(site),
            1 if in_registers => sys::ktrace_begin1(site, w[0]),
            2 if in_registers => sys::ktrace_begin2(site, w[0], w[1]),
            3 if in_registers => sys::ktrace_begin3(site, w[0], w[1], w[2]),
            _ => sys::ktrace_beginv(site, w.as_ptr()),
        }
    }))
}
