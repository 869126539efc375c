// SPDX-License-Identifier: MIT
//! Registering each site before `main()`, with its values' types.

use std::any::type_name;
use std::sync::atomic::Ordering::Relaxed;

use crate::site::Site;
use crate::sys::{self, code, flag, kind};
use crate::value::Values;
use crate::{category, print};

pub enum Name {
    Given(&'static str),
    /// The enclosing function's own name.
    Function,
    /// The same, with its module and type.
    FunctionPath,
}

/// What a macro knows without types.
pub struct Description {
    pub kind: u8,
    pub flags: u8,
    pub category: &'static str,
    pub name: Name,
    pub file: &'static str,
    pub line: u32,
    pub format: &'static str,
    pub labels: &'static [&'static str],
}

/// One use of a macro, as a type that is declared there.
pub trait Source {
    const DESCRIPTION: Description;

    fn site() -> &'static Site;
}

/// Has the site registered when its object is loaded. It executes nothing.
///
/// Only code can name the type of a local variable, and only a static can be given a section. The
/// assembler bridges that: wherever this is instantiated, it leaves a constructor that knows `V`.
/// Inlining may leave several, and the first one counts.
#[inline(always)]
pub fn declare<S: Source, V: Values>() {
    // SAFETY: both are functions that the loader may call, and no instruction is emitted.
    unsafe {
        #[cfg(feature = "trace")]
        std::arch::asm!(
            ".pushsection .init_array, \"aw\", %init_array",
            ".balign 8",
            ".quad {load}",
            ".popsection",
            ".pushsection .fini_array, \"aw\", %fini_array",
            ".balign 8",
            ".quad {unload}",
            ".popsection",
            load = sym load::<S, V>,
            unload = sym unload::<S>,
            options(nomem, nostack, preserves_flags),
        );
        #[cfg(not(feature = "trace"))]
        let _ = || (load::<S, V>(), unload::<S>());
    }
}

unsafe extern "C" fn load<S: Source, V: Values>() {
    let mut description = S::DESCRIPTION;
    let mut codes = V::CODES;

    description.labels = &description.labels[..V::COUNT];
    if description.kind == kind::PRINT && print::can_defer(description.format, V::FITS) {
        S::site().deferred.store(true, Relaxed);
    } else if description.kind == kind::PRINT {
        (description.format, description.labels, codes) = ("{}", &["message"], code::TEXT);
    }
    // SAFETY: the loader runs one constructor at a time.
    unsafe { register(S::site(), &description, type_name::<S>(), codes) }
}

unsafe extern "C" fn unload<S: Source>() {
    // SAFETY: the set is static, and libktrace ignores one that it does not hold.
    unsafe { sys::ktrace_sites_remove(S::site().set.get()) }
}

/// The function that the type `source` is declared in. An async function's body is a closure.
fn enclosing_function(source: &str) -> &str {
    let scope = source.rsplit_once("::").map_or(source, |(scope, _)| scope);

    scope.trim_end_matches("::{{closure}}")
}

/// An expression or a path can be any length, and that must not cost its event.
fn shortened(name: &str) -> String {
    let mut name = name.replace(['\0', '\n'], " ");

    if name.len() > sys::MAX_NAME {
        while name.len() > sys::MAX_NAME - 3 {
            name.pop();
        }
        name += "...";
    }
    name
}

/// The name and then `struct ktrace_site`'s text, and where that starts.
fn strings(description: &Description, source: &str) -> (String, usize) {
    let function = enclosing_function(source);
    let name = shortened(match description.name {
        Name::Given(name) => name,
        Name::Function => function.rsplit("::").next().unwrap_or(function),
        Name::FunctionPath => function,
    });
    let mut text = format!("{name}\0{}\0{}\0\0", description.category, description.file);

    for label in description.labels {
        text += &shortened(label);
        text.push('\0');
    }
    text += description.format;
    text.push('\0');
    (text, name.len() + 1)
}

/// # Safety
///
/// No other thread is registering `site`.
unsafe fn register(site: &Site, description: &Description, source: &str, codes: u64) {
    let raw = site.raw.get();
    let mut flags = description.flags;

    // SAFETY: until libktrace has the site, others read only its state, which is left alone.
    unsafe {
        if !(*raw).text.is_null() {
            return;
        }
        if category::is_off(description.category) {
            flags &= !flag::DEFAULT_ON;
        }
        // A site works for as long as it exists, so its strings are never freed.
        let (text, start) = strings(description, source);
        let text = Box::leak(text.into_boxed_str());

        (*raw).types = codes;
        (*raw).name = text.as_ptr();
        (*raw).text = text[start..].as_ptr();
        (*raw).line = description.line;
        (*raw).kind = description.kind;
        (*raw).flags = flags;
        sys::ktrace_sites_add(site.set.get(), raw, raw.add(1));
    }
}
