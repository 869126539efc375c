// SPDX-License-Identifier: MIT
//! StratoVirt's calls that list and switch events, for the table that `ktrace-gen` writes.
//!
//! The states are libktrace's own, so these calls and `ktrace enable` see each other's changes.
//! Without the feature `trace`, every event is listed as off and stays so.

use std::collections::HashSet;
use std::ffi::{c_int, c_void, CStr};
use std::io;
use std::ptr;

use crate::__private::COMPILED_IN;
use crate::process::{apply_rules, checked};
use crate::regex::Regex;
use crate::sys;

/// Which of the two tables of StratoVirt's TOML declared an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceType {
    Event,
    Scope,
    /// No event has this type.
    Unknown,
}

/// An event's category, name and type.
pub struct Declared(pub &'static str, pub &'static str, pub TraceType);

type Enabled = HashSet<(&'static [u8], &'static [u8])>;

unsafe extern "C" fn note_if_enabled(set: *mut c_void, event: &sys::EventInfo) -> c_int {
    // SAFETY: enabled_events() passed the set, and an event's strings last for ever.
    unsafe {
        if event.enabled != 0 {
            (*set.cast::<Enabled>()).insert((
                CStr::from_ptr(event.category).to_bytes(),
                CStr::from_ptr(event.name).to_bytes(),
            ));
        }
    }
    0
}

fn enabled_events() -> io::Result<Enabled> {
    let mut set = Enabled::new();
    let context = ptr::addr_of_mut!(set).cast();

    // SAFETY: the set outlives the walk.
    checked(unsafe { sys::ktrace_for_each_event(ptr::null(), note_if_enabled, context) })?;
    Ok(set)
}

fn switch<'a>(events: impl Iterator<Item = &'a Declared>, on: bool) -> io::Result<()> {
    let sign = if on { "" } else { "-" };
    let rules: Vec<String> = events
        .map(|Declared(category, name, _)| format!("{sign}{category}:{name}"))
        .collect();

    if !COMPILED_IN {
        return Ok(());
    }
    apply_rules(&rules.join(","))
}

pub fn get_by_pattern(events: &[Declared], pattern: &str) -> io::Result<Vec<(String, bool)>> {
    let regex = Regex::new(pattern)?;
    let enabled = enabled_events()?;

    Ok(events
        .iter()
        .filter(|Declared(_, name, _)| regex.is_match(name))
        .map(|&Declared(category, name, _)| {
            let is_on = enabled.contains(&(category.as_bytes(), name.as_bytes()));

            (name.to_owned(), is_on)
        })
        .collect())
}

pub fn set_by_pattern(events: &[Declared], pattern: &str, on: bool) -> io::Result<()> {
    let regex = Regex::new(pattern)?;

    switch(events.iter().filter(|event| regex.is_match(event.1)), on)
}

pub fn enable_by_type(events: &[Declared], trace_type: TraceType) -> io::Result<()> {
    switch(events.iter().filter(|event| event.2 == trace_type), true)
}
