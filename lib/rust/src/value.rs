// SPDX-License-Identifier: MIT
//! How a value of each type becomes a word.

// The macros here treat all integers alike, u64 too.
#![allow(clippy::unnecessary_cast)]

use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::fmt::{self, Debug};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use crate::sys::{self, code};

/// An integer that is shown in hex: `gpa = Hex(address)`.
#[derive(Clone, Copy, Debug)]
pub struct Hex<T>(pub T);

/// Bytes that are recorded raw: `header = Bytes(&frame[..14])`.
#[derive(Clone, Copy, Debug)]
pub struct Bytes<'a>(pub &'a [u8]);

/// The placeholders for which a reader makes Rust's own text from what was recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fits {
    Nothing,
    Decimal,
    All,
}

/// A value's type in the trace.
pub trait Shape {
    const CODE: u64;
    const FITS: Fits;
}

/// A word may be the address of something on the stack, so it is lent and not returned.
pub trait Value: Shape {
    fn lend<R>(&self, with: impl FnOnce(u64) -> R) -> R;
}

/// The types that are recorded as they are. No program can name this trait in a bound, so all
/// instances of a generic function agree on their site's types.
pub trait Raw: Value {}

#[inline(always)]
fn lend_bytes<R>(data: &[u8], with: impl FnOnce(u64) -> R) -> R {
    let bytes = sys::Bytes {
        data: data.as_ptr(),
        size: data.len(),
    };
    with(&bytes as *const sys::Bytes as u64)
}

macro_rules! raw {
    ($code:expr, $fits:expr, $([$($generics:tt)*] $type:ty),+ => |$value:ident, $with:ident| $body:expr) => {$(
        impl<$($generics)*> Shape for $type {
            const CODE: u64 = $code;
            const FITS: Fits = $fits;
        }
        impl<$($generics)*> Value for $type {
            #[inline(always)]
            fn lend<R>(&self, $with: impl FnOnce(u64) -> R) -> R {
                let $value = self;
                $body
            }
        }
        impl<$($generics)*> Raw for $type {}
    )+};
}

raw!(code::UNSIGNED, Fits::All, [] u8, [] u16, [] u32, [] u64, [] usize
    => |n, with| with(*n as u64));
raw!(code::SIGNED, Fits::All, [] i64, [] isize => |n, with| with(*n as u64));
raw!(code::SIGNED, Fits::Decimal, [] i8, [] i16, [] i32 => |n, with| with(*n as u64));
raw!(code::BOOL, Fits::All, [] bool => |b, with| with(u64::from(*b)));
raw!(code::DOUBLE, Fits::All, [] f64 => |x, with| with(x.to_bits()));
raw!(code::FLOAT, Fits::All, [] f32 => |x, with| with(f64::from(*x).to_bits()));
raw!(code::POINTER, Fits::Nothing, [T: ?Sized] *const T, [T: ?Sized] *mut T
    => |p, with| with(p.cast::<u8>() as u64));
raw!(code::HEX, Fits::Nothing, [] Hex<u8>, [] Hex<u16>, [] Hex<u32>, [] Hex<u64>, [] Hex<usize>,
    [] Hex<i8>, [] Hex<i16>, [] Hex<i32>, [] Hex<i64>, [] Hex<isize>
    => |n, with| with(n.0 as u64 & (u64::MAX >> (64 - 8 * std::mem::size_of_val(n)))));
raw!(code::BYTES, Fits::Nothing, [] Bytes<'_> => |b, with| lend_bytes(b.0, with));
raw!(code::TEXT, Fits::All, [] str, [] String, [] Box<str>, [] Rc<str>, [] Arc<str>, [] Cow<'_, str>
    => |s, with| lend_bytes(s.as_bytes(), with));
raw!(code::TEXT, Fits::Nothing, [] CStr, [] CString => |s, with| lend_bytes(s.to_bytes(), with));
raw!(code::TEXT, Fits::Nothing, [] OsStr, [] OsString => |s, with| lend_bytes(s.as_bytes(), with));
raw!(code::TEXT, Fits::Nothing, [] Path, [] PathBuf
    => |s, with| lend_bytes(s.as_os_str().as_bytes(), with));
raw!(T::CODE, T::FITS, [T: Raw + ?Sized] &T, [T: Raw + ?Sized] &mut T
    => |r, with| T::lend(r, with));

/// A value that is recorded as text.
pub struct Other<'a, T: ?Sized>(pub &'a T);

impl<T: ?Sized> Shape for Other<'_, T> {
    const CODE: u64 = code::TEXT;
    const FITS: Fits = Fits::Nothing;
}

impl<T: Debug + ?Sized> Value for Other<'_, T> {
    #[inline(never)]
    fn lend<R>(&self, with: impl FnOnce(u64) -> R) -> R {
        let mut room = [MaybeUninit::uninit(); TEXT_ROOM];

        lend_bytes(format_into(&mut room, format_args!("{:?}", self.0)), with)
    }
}

/// More than a record holds, so that libktrace marks what is cut. It is on the stack because a
/// sealed program cannot ask for memory.
const TEXT_ROOM: usize = 4096;

fn format_into<'a>(room: &'a mut [MaybeUninit<u8>], text: fmt::Arguments) -> &'a [u8] {
    struct Cursor<'a>(&'a mut [MaybeUninit<u8>], usize);

    impl fmt::Write for Cursor<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let free = &mut self.0[self.1..];

            self.1 += text.len().min(free.len());
            for (slot, byte) in free.iter_mut().zip(text.bytes()) {
                slot.write(byte);
            }
            (text.len() <= free.len()).then_some(()).ok_or(fmt::Error)
        }
    }

    let mut cursor = Cursor(room, 0);
    // An error ends the text early, and what there is of it is still worth having.
    let _ = fmt::write(&mut cursor, text);
    // SAFETY: the cursor has written so many bytes.
    unsafe { std::slice::from_raw_parts(cursor.0.as_ptr().cast(), cursor.1) }
}

/// `(&Probe(&x)).ktrace_value()` finds [`ViaRaw`]'s method where that applies, since it needs one
/// reference fewer than [`ViaOther`]'s.
pub struct Probe<'a, T: ?Sized>(pub &'a T);

pub trait ViaRaw<'a, T: ?Sized> {
    fn ktrace_value(&self) -> &'a T;
}

impl<'a, T: Raw + ?Sized> ViaRaw<'a, T> for Probe<'a, T> {
    #[inline(always)]
    fn ktrace_value(&self) -> &'a T {
        self.0
    }
}

pub trait ViaOther<'a, T: ?Sized> {
    fn ktrace_value(&self) -> Other<'a, T>;
}

impl<'a, T: ?Sized> ViaOther<'a, T> for &Probe<'a, T> {
    #[inline(always)]
    fn ktrace_value(&self) -> Other<'a, T> {
        Other(self.0)
    }
}

/// A site's values, as a list: `(a, (b, ()))`.
pub trait Values {
    const COUNT: usize;
    const CODES: u64;
    const FITS: Fits;
}

impl Values for () {
    const COUNT: usize = 0;
    const CODES: u64 = 0;
    const FITS: Fits = Fits::All;
}

impl<First: Shape, Rest: Values> Values for (First, Rest) {
    const COUNT: usize = {
        assert!(
            Rest::COUNT < sys::MAX_VALUES,
            "a site takes at most 12 values"
        );
        Rest::COUNT + 1
    };
    const CODES: u64 = First::CODE | (Rest::CODES << 4);
    const FITS: Fits = match (First::FITS as u8) < Rest::FITS as u8 {
        true => First::FITS,
        false => Rest::FITS,
    };
}

/// Room for a lead and the values.
pub type Words = [u64; 1 + sys::MAX_VALUES];

/// A list whose values can all be recorded.
pub trait Fields: Values {
    /// Lends `words` with the values' words from `at` on.
    fn lend<R>(&self, words: &mut Words, at: usize, with: impl FnOnce(&Words) -> R) -> R;
}

impl Fields for () {
    #[inline(always)]
    fn lend<R>(&self, words: &mut Words, _: usize, with: impl FnOnce(&Words) -> R) -> R {
        with(words)
    }
}

impl<First: Value, Rest: Fields> Fields for (First, Rest) {
    #[inline(always)]
    fn lend<R>(&self, words: &mut Words, at: usize, with: impl FnOnce(&Words) -> R) -> R {
        self.0.lend(|word| {
            words[at] = word;
            self.1.lend(words, at + 1, with)
        })
    }
}

/// What can stand for a flow: an integer, a pointer, or a reference for its address.
pub trait FlowId {
    fn flow_id(&self) -> u64;
}

macro_rules! flow_id {
    ($([$($generics:tt)*] $type:ty),+ => |$id:ident| $word:expr) => {$(
        impl<$($generics)*> FlowId for $type {
            #[inline(always)]
            fn flow_id(&self) -> u64 {
                let $id = self;
                $word
            }
        }
    )+};
}

flow_id!([] u8, [] u16, [] u32, [] u64, [] usize, [] i8, [] i16, [] i32, [] i64, [] isize
    => |id| *id as u64);
flow_id!([T: ?Sized] *const T, [T: ?Sized] *mut T => |id| id.cast::<u8>() as u64);
flow_id!([T: ?Sized] &T, [T: ?Sized] &mut T => |id| (&**id as *const T).cast::<u8>() as u64);
