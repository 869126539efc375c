// SPDX-License-Identifier: MIT
//! sites MODE: uses the macros, for sites_test.c to read back.

use std::ffi::CString;
use std::fmt;
use std::hint::black_box;
use std::path::Path;
use std::{env, panic, thread};

use ktrace::*;

#[derive(Debug)]
struct Device {
    tag: String,
}

/// A wrapper as crosvm's devices have.
macro_rules! fs_trace {
    ($tag:expr, $name:expr, $($value:expr),+) => { trace_event!(VirtioFs, $name, $tag, $($value),*) };
}

impl Device {
    fn release(&self, inode: u64) {
        let _trace = fs_trace!(self.tag, "release", inode);
    }

    fn reset<T>(&self, _: T) {
        trace_function!();
    }
}

fn crosvm() {
    let mut kept = vec![0];

    init();
    push_descriptors!(&mut kept);
    push_descriptors!(&mut kept);
    assert_eq!(kept[1..], descriptors());
    Device { tag: "root".into() }.release(42);
}

fn values() {
    let device = Device { tag: "vda".into() };
    let (mut count, text) = (0, String::from("a\0é"));
    let mut next = || {
        count += 1;
        count
    };

    trace_instant!(
        Values,
        "numbers",
        max = u64::MAX,
        min = i64::MIN,
        small = -1i8,
        yes = true,
        real = 0.1f64,
        single = 0.1f32,
        hex = Hex(-1i16),
        at = 16 as *const u8,
        by_ref = &&7u8,
        wide = u128::MAX,
        first = next(),
        second = next()
    );
    trace_instant!(Values, "strings", &text[..1], empty = "", device.tag, path = Path::new("/a"),
        c = CString::new("c").unwrap(), "raw bytes" => Bytes(&[1, 255]), text);
    trace_instant!(Values, "debug", device, list = [300, 2], none = None::<u8>,);
    trace_instant!(Values, "long", list = vec![7; 10000]);
    trace_instant!(Quiet, "quiet", next());
    trace_counter!(Values, "depth", requests = 3, queue = 1);
    trace::in_a_library(1);
    trace::in_a_library("two");
    println!(
        "{} {} {}",
        next(),
        trace_enabled!(Values),
        trace_enabled!(Quiet)
    );
}

struct OnlyDisplay;

impl fmt::Display for OnlyDisplay {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.pad("shown")
    }
}

/// Traces a message, and prints what Rust makes of it.
macro_rules! both {
    ($($message:tt)*) => {
        trace_simple_print!(Prints, $($message)*);
        println!($($message)*);
    };
}

fn prints() {
    let (count, name, width) = black_box((-5, "tap0", 6));

    both!("{} bytes from {:?} {{}} 100%s", count, name);
    both!("{1:#06x} {0:>6.2} {2:^8}|", 1.5f32, 255u8, name);
    both!("nothing");
    both!("{count} captured, {}", name);
    both!("{:#x} {:b}", count, count as i8);
    both!("{:}>12x}", count);
    both!("{:width$}|{:.*}", count, 2, 0.125);
    both!("{n} {n:?}", n = name);
    both!("{:>7} {:?} {}", OnlyDisplay, Some(count), 'c');
    both!("{:p} {:p}", name, &count);
    both!(concat!("a", "{}"), count);
    both!("{}", format!("{name:?}").trim());
    trace_simple_print!("{}", count);
    println!("{count}");
}

fn spans() {
    let request = trace_event!(Spans, "request");
    let id = Box::new(1);

    trace_flow_begin!(Spans, "popped", &*id, sector = 8);
    thread::spawn(move || {
        trace_flow_step!(Spans, "submitted", &*id);
        trace_flow_end!(Spans, "completed", &*id as *const i32);
        trace_span_end!(request, status = -5);
    })
    .join()
    .unwrap();

    trace_event_begin!(Spans, "outer");
    trace_event_begin!(Other);
    trace_event_begin!(Spans, "disabled");
    trace_event_end!(Spans);
    trace_instant!(Spans, "still_open");
    trace_event_end!(Spans, done = true);
    trace_event_end!(Spans);
    trace_event_end!(Other);

    let _ = panic::catch_unwind(|| {
        let _span = trace_event!(Spans, "unwound");
        panic::resume_unwind(Box::new(()));
    });
    Device { tag: String::new() }.reset(0);
}

fn deep(levels: u32) {
    trace_event_begin!(Spans, "deep");
    if levels > 1 {
        deep(levels - 1);
    }
    trace_event_end!(Spans);
}

fn switched() {
    set_instance("vm1").unwrap();
    name_thread("a name that is too long");
    assert!(set_instance(&"x".repeat(64)).is_err());
    for rule in ["Quiet", "-Quiet"] {
        apply_rules(rule).unwrap();
        trace_instant!(Quiet, "switched", rule);
    }
}

fn main() {
    match env::args().nth(1).unwrap_or_default().as_str() {
        "crosvm" => crosvm(),
        "values" => values(),
        "prints" => prints(),
        "spans" => spans(),
        "deep" => deep(70),
        "switched" => switched(),
        "sealed" => {
            seal();
            values();
        }
        _ => println!("{}", status().is_ok()),
    }
}
