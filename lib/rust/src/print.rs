// SPDX-License-Identifier: MIT
//! Messages: formatted when they are read if that gives Rust's text, and otherwise at once.

use std::fmt::Arguments;
use std::sync::atomic::Ordering::Relaxed;

use crate::register::{declare, Source};
use crate::site::emit_undeclared;
use crate::sys;
use crate::value::{Fields, Fits, Other, Raw, Values};

/// Whether a reader can apply a placeholder, given without its braces.
fn placeholder_fits(placeholder: &str, fits: Fits) -> bool {
    let (argument, options) = placeholder.split_once(':').unwrap_or((placeholder, " "));
    let letters = options.trim_end().trim_end_matches('?');

    // A name may be a captured variable, and empty options may be a '}' that is the fill.
    argument
        .trim_end()
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        && !options.is_empty()
        && !options.contains('$')
        && !letters.ends_with('p')
        && (fits == Fits::All || !letters.ends_with(['x', 'X', 'o', 'b']))
}

pub(crate) fn can_defer(format: &str, fits: Fits) -> bool {
    let mut rest = format;

    while let Some((_, after)) = rest.split_once('{') {
        rest = match (after.strip_prefix('{'), after.split_once('}')) {
            (Some(rest), _) => rest,
            (_, Some((placeholder, rest))) if placeholder_fits(placeholder, fits) => rest,
            _ => return false,
        };
    }
    fits != Fits::Nothing && format.len() <= sys::MAX_FORMAT && !format.contains('\0')
}

/// A message's values, which need not be `Debug`.
pub trait Printed: Values {
    type Raw: Fields;

    /// The same list, if it is all raw.
    fn raw(self) -> Option<Self::Raw>;
}

impl Printed for () {
    type Raw = ();

    #[inline(always)]
    fn raw(self) -> Option<()> {
        Some(())
    }
}

impl<'a, T: Raw + ?Sized, Rest: Printed> Printed for (&'a T, Rest) {
    type Raw = (&'a T, Rest::Raw);

    #[inline(always)]
    fn raw(self) -> Option<Self::Raw> {
        Some((self.0, self.1.raw()?))
    }
}

impl<T: ?Sized, Rest: Printed> Printed for (Other<'_, T>, Rest) {
    type Raw = ();

    #[inline(always)]
    fn raw(self) -> Option<()> {
        None
    }
}

#[inline(always)]
pub fn print<S: Source, V: Printed>(values: V, message: Arguments) {
    declare::<S, V>();
    match values.raw() {
        Some(values) if S::site().deferred.load(Relaxed) => emit_undeclared::<S, _>(values),
        _ => emit_undeclared::<S, _>((Other(&message), ())),
    }
}
