// SPDX-License-Identifier: MIT
//! Open spans: as guards, and on a thread's stack for begins and ends that name only a category.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};

use crate::sys;

/// A recorded begin. Dropping it records the end, on any thread and in any order.
///
/// Clones share the span, which ends once, with the last of them.
#[derive(Debug)]
pub struct Span {
    number: NonZeroU64,
    /// How many guards share the span. It is null until the first clone, so a site allocates nothing.
    owners: AtomicPtr<AtomicUsize>,
}

impl Span {
    #[inline(always)]
    pub(crate) fn new(span: u64) -> Option<Span> {
        Some(Span {
            number: NonZeroU64::new(span)?,
            owners: AtomicPtr::default(),
        })
    }

    /// Gives up this guard's share, and says whether it was the last. The guard is dead afterwards.
    #[inline(always)]
    fn leave(&mut self) -> bool {
        let owners = *self.owners.get_mut();

        // SAFETY: clone() made the count, and this guard has a share in it.
        owners.is_null() || unsafe { leave_shared(owners) }
    }
}

/// # Safety
///
/// The caller has a share in `owners`, and does not use it again.
#[cold]
unsafe fn leave_shared(owners: *mut AtomicUsize) -> bool {
    // SAFETY: the count lives until the last share is given up.
    unsafe {
        let is_last = (*owners).fetch_sub(1, SeqCst) == 1;

        if is_last {
            drop(Box::from_raw(owners));
        }
        is_last
    }
}

impl Clone for Span {
    fn clone(&self) -> Span {
        let fresh = Box::into_raw(Box::new(AtomicUsize::new(1)));
        let earlier = self
            .owners
            .compare_exchange(ptr::null_mut(), fresh, SeqCst, SeqCst);
        let owners = earlier.err().unwrap_or(fresh);

        // SAFETY: nothing else has seen an unused count, and `self` keeps the one in use alive.
        unsafe {
            if owners != fresh {
                drop(Box::from_raw(fresh));
            }
            (*owners).fetch_add(1, SeqCst);
        }
        Span {
            number: self.number,
            owners: AtomicPtr::new(owners),
        }
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        if self.leave() {
            // SAFETY: the number came from a begin.
            unsafe { sys::ktrace_end0(self.number.get()) }
        }
    }
}

/// The span's number, for the caller to end, unless a clone keeps it open.
#[inline(always)]
pub fn release(span: Span) -> Option<u64> {
    let mut span = ManuallyDrop::new(span);

    span.leave().then_some(span.number.get())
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
            entry.set((Some(category), span.and_then(release).unwrap_or(0)));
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
