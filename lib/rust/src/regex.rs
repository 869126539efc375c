// SPDX-License-Identifier: MIT
//! Regular expressions for event names, matched by libc so that the crate needs no other.
//!
//! libc has POSIX's extended syntax. Where that of the crate `regex` differs, an expression is either
//! translated or refused, so that it never silently means something else.

use std::ffi::{c_char, c_int, c_void, CString};
use std::io;
use std::ptr;

const REG_EXTENDED: c_int = 1;
const REG_ICASE: c_int = 2;
/// libc copies what is repeated, so nested counts could take all of the program's memory.
const MAX_COPIES: usize = 1024;

/// Room for a `regex_t`, which takes 64 bytes in glibc and in musl.
type Compiled = [u64; 32];

extern "C" {
    fn regcomp(compiled: *mut Compiled, pattern: *const c_char, flags: c_int) -> c_int;
    fn regexec(
        compiled: *const Compiled,
        text: *const c_char,
        count: usize,
        groups: *mut c_void,
        flags: c_int,
    ) -> c_int;
    fn regfree(compiled: *mut Compiled);
}

pub struct Regex(Box<Compiled>);

fn translate_escape(escaped: char, in_brackets: bool) -> Option<String> {
    Some(match (escaped, in_brackets) {
        ('d', true) => "0-9".into(),
        ('w', true) => "[:alnum:]_".into(),
        ('d', false) => "[0-9]".into(),
        ('D', false) => "[^0-9]".into(),
        ('A', false) => "^".into(),
        ('z', false) => "$".into(),
        ('b' | 'B' | 's' | 'S' | 'w' | 'W', false) => format!("\\{escaped}"),
        (_, false) if escaped.is_ascii_punctuation() => format!("\\{escaped}"),
        _ => return None,
    })
}

fn translate(pattern: &str) -> Option<String> {
    let pattern = pattern.replace("(?:", "(");
    let mut characters = pattern.chars();
    let mut posix = String::new();
    let (mut brackets, mut groups) = (0usize, 0usize);

    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                posix += &translate_escape(characters.next()?, brackets > 0)?;
                continue;
            }
            '[' => brackets += 1,
            ']' => brackets = brackets.saturating_sub(1),
            '(' if brackets == 0 => groups += 1,
            ')' if brackets == 0 => groups = groups.checked_sub(1)?,
            // A lazy repetition matches the same names as a greedy one.
            '?' if brackets == 0 && posix.ends_with(['*', '+', '}']) => continue,
            _ => {}
        }
        posix.push(character);
    }
    Some(posix)
}

/// The most copies of one part that the expression's counts, such as `{2,5}`, can ask for.
fn copies(pattern: &str) -> usize {
    pattern
        .split('{')
        .skip(1)
        .filter_map(|rest| {
            let counts = rest.split('}').next()?.split(',');

            counts.filter_map(|count| count.parse().ok()).max()
        })
        .fold(1, |product, count: usize| {
            product.saturating_mul(count.max(1))
        })
}

impl Regex {
    pub fn new(pattern: &str) -> io::Result<Regex> {
        let invalid = || {
            let message = format!("{pattern:?} is not a regular expression that ktrace can match");

            io::Error::new(io::ErrorKind::InvalidInput, message)
        };
        let (rest, flags) = match pattern.strip_prefix("(?i)") {
            Some(rest) => (rest, REG_EXTENDED | REG_ICASE),
            None => (pattern, REG_EXTENDED),
        };
        let posix = CString::new(translate(rest).ok_or_else(invalid)?)?;
        let mut compiled = Box::new([0; 32]);

        if copies(rest) > MAX_COPIES {
            return Err(invalid());
        }
        // SAFETY: there is room for a regex_t, and the pattern ends in a NUL.
        match unsafe { regcomp(&mut *compiled, posix.as_ptr(), flags) } {
            0 => Ok(Regex(compiled)),
            _ => Err(invalid()),
        }
    }

    /// Whether it matches anywhere in `name`.
    pub fn is_match(&self, name: &str) -> bool {
        let Ok(name) = CString::new(name) else {
            return false;
        };
        // SAFETY: regcomp() filled it in, and no group is asked for.
        unsafe { regexec(&*self.0, name.as_ptr(), 0, ptr::null_mut(), 0) == 0 }
    }
}

impl Drop for Regex {
    fn drop(&mut self) {
        // SAFETY: regcomp() filled it in.
        unsafe { regfree(&mut *self.0) }
    }
}
