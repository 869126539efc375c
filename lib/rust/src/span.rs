// SPDX-License-Identifier: MIT
//! Open spans: as guards, and on a thread's stack for begins and ends that name only a category.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;

use crate::sys;

/// A recorded begin. Dropping it records the end, on any thread and in any order.
#[derive(Debug)]
pub struct Span(NonZeroU64);

impl Span {
    #[inline(always)]
    pub(crate) fn new(span: u64) -> Option<Span> {
        NonZeroU64::new(span).map(Span)
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the number came from a begin.
        unsafe { sys::ktrace_end0(self.0.get()) }
    }
}

/// The span's number, for the caller to end.
#[inline(always)]
pub fn release(span: Span) -> u64 {
    ManuallyDrop::new(span).0.get()
}

const MAX_DEPTH: usize = 64;

/// A begin that was off has a place too, with the span 0, so that its end takes no other.
struct Stack {
    depth: Cell<usize>,
    entries: Cell<[(Option<&'static str>, u64); MAX_DEPTH]>,
}

impl Stack {
    fn entries(&self) -> &[Cell<(Option<&'static str>, u64)>] {
        let entries: &Cell<[_]> = &self.entries;

        entries.as_slice_of_cells()
    }
}

thread_local! {
    static STACK: Stack = const {
        Stack { depth: Cell::new(0), entries: Cell::new([(None, 0); MAX_DEPTH]) }
    };
}

/// Past the greatest depth, the span ends at once.
pub fn open(category: &'static str, span: Option<Span>) {
    STACK.with(|stack| {
        let depth = stack.depth.replace(stack.depth.get() + 1);

        if let Some(entry) = stack.entries().get(depth) {
            entry.set((Some(category), span.map_or(0, release)));
        }
    });
}

/// Takes this thread's latest begin in the category.
pub fn close(category: &'static str) -> Option<Span> {
    STACK.with(|stack| {
        let depth = stack.depth.get();
        let Some(entries) = stack.entries().get(..depth) else {
            stack.depth.set(depth - 1);
            return None;
        };
        let index = entries
            .iter()
            .rposition(|entry| entry.get().0 == Some(category))?;

        for pair in entries[index..].windows(2) {
            pair[0].swap(&pair[1]);
        }
        stack.depth.set(depth - 1);
        Span::new(entries[depth - 1].get().1)
    })
}
