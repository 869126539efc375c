// SPDX-License-Identifier: MIT
//! For -Z instrument-mcount: plain calls, one that unwinds, and a site among them.

use std::hint::black_box;
use std::panic;

#[inline(never)]
fn leaf(n: u64, x: f64) -> f64 {
    ktrace::trace_instant!(Calls, "in_leaf", n);
    black_box(n as f64 * x)
}

#[inline(never)]
fn branch() -> f64 {
    leaf(black_box(1), black_box(0.5)) + leaf(black_box(2), black_box(0.25))
}

#[inline(never)]
fn unwinds() {
    panic::resume_unwind(Box::new(()));
}

mod devices {
    use std::hint::black_box;

    pub struct Queue<T>(pub T);

    impl<T> Queue<T> {
        #[inline(never)]
        pub fn pop(&self) {
            black_box(&self.0);
        }
    }

    impl<T> Drop for Queue<T> {
        #[inline(never)]
        fn drop(&mut self) {
            black_box(1);
        }
    }
}

fn main() {
    devices::Queue(7u8).pop();
    assert!(panic::catch_unwind(unwinds).is_err());
    println!("{}", branch());
}
