// SPDX-License-Identifier: MIT
//! Times the crate's sites. Each sample is a line of a name and a number, for results.py.

use std::arch::asm;
use std::ffi::{c_int, c_long};
use std::hint::black_box;

use ktrace::{trace_event, trace_instant, trace_simple_print};

const ROUNDS: u32 = 51;
const TURNS: u64 = 50_000;
const CLOCK_THREAD_CPUTIME_ID: c_int = 3;

ktrace::trace_category!(Off, off);

extern "C" {
    fn clock_gettime(clock: c_int, time: &mut [c_long; 2]) -> c_int;
}

/// CPU time, so that a busy neighbour's turns are not counted.
fn now_ns() -> f64 {
    let mut time = [0; 2];

    // SAFETY: that is a struct timespec.
    assert_eq!(
        unsafe { clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time) },
        0
    );
    time[0] as f64 * 1e9 + time[1] as f64
}

fn read_clock() {
    // SAFETY: both only read the counter.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("rdtsc", out("rax") _, out("rdx") _);
        #[cfg(target_arch = "aarch64")]
        asm!("isb", "mrs {}, cntvct_el0", out(reg) _);
    }
}

#[inline(never)]
fn sample(name: &str, turn: impl Fn(u64)) {
    let start = now_ns();

    (0..TURNS).for_each(turn);
    println!("{name} {:.4}", (now_ns() - start) / TURNS as f64);
}

fn main() {
    let text = black_box("0123456789abcdef");

    ktrace::prefault();
    for _ in 0..ROUNDS {
        sample("clock", |_| read_clock());
        sample("two", |i| trace_instant!(misc, "two", i, i + 1));
        sample("scope", |_| drop(trace_event!(misc, "scope")));
        sample("string", |i| trace_instant!(misc, "string", i, text));
        sample("print", |i| trace_simple_print!("{} {}", i, text));
        sample("debug", |i| trace_instant!(misc, "debug", Some(i)));
        sample("off", |i| trace_instant!(Off, "off", i));
    }
    println!("records {}", u64::from(ROUNDS) * TURNS * 6);
}
