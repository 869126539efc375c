// SPDX-License-Identifier: MIT
//! The process's link to ktrace. No call is needed for ordinary tracing.

use std::ffi::{c_int, CString};
use std::io;
use std::os::unix::io::RawFd;
use std::ptr;

use crate::sys;

pub(crate) fn checked(result: c_int) -> io::Result<()> {
    match result {
        0.. => Ok(()),
        _ => Err(io::Error::from_raw_os_error(-result)),
    }
}

/// Does nothing that loading the program has not done. It is here for code written for crosvm.
#[inline]
pub fn init() {
    let _ = status();
}

/// Does nothing, since tracing starts with the program. It is here for cloud-hypervisor's code.
#[inline]
pub fn start() {}

/// Does nothing, since tracing goes on after a VM has booted. It is the partner of [`start`].
#[inline]
pub fn end() {}

/// Whether this process has somewhere to put its events.
///
/// # Errors
///
/// `NotFound` with no module and no settings, `ENOTSUP` without the feature `trace`, or what else
/// went wrong.
#[inline]
pub fn status() -> io::Result<()> {
    // SAFETY: it takes nothing.
    checked(unsafe { sys::ktrace_status() })
}

/// The descriptors that a jail must keep. From this call on, sites in this process and its
/// children make no system call but `write`.
#[inline]
pub fn descriptors() -> Vec<RawFd> {
    let mut fds = [0; sys::MAX_FDS];
    // SAFETY: it writes no more than there is room for.
    let count = unsafe { sys::ktrace_fds(fds.as_mut_ptr(), fds.len()) };

    fds.into_iter().take(count.max(0) as usize).collect()
}

#[inline]
pub fn push_descriptors(kept: &mut Vec<RawFd>) {
    for fd in descriptors() {
        if !kept.contains(&fd) {
            kept.push(fd);
        }
    }
}

/// Promises that tracing makes no more system calls, in this process and its children. Events
/// still reach the rings and can be switched, but no longer reach tracefs.
#[inline]
pub fn seal() {
    // SAFETY: it takes nothing.
    unsafe { sys::ktrace_seal() };
}

/// Gives a forked child rings of its own.
///
/// # Errors
///
/// Why there are none; nothing has changed then.
///
/// # Safety
///
/// The process has no other thread: the old rings are unmapped.
#[inline]
pub unsafe fn attach() -> io::Result<()> {
    // SAFETY: as the caller promised.
    checked(unsafe { sys::ktrace_attach() })
}

/// Names the VM that this process belongs to. Flows link across producers with the same name.
///
/// # Errors
///
/// If the name has more than 63 bytes, or a NUL.
pub fn set_instance(name: &str) -> io::Result<()> {
    let name = CString::new(name)?;

    // SAFETY: it copies the string.
    checked(unsafe { sys::ktrace_set_instance(name.as_ptr()) })
}

/// Changes the name that the caller's later events carry. It is cut to 15 bytes.
pub fn name_thread(name: &str) {
    let mut cut = [0u8; 16];
    let length = name.len().min(cut.len() - 1);

    cut[..length].copy_from_slice(&name.as_bytes()[..length]);
    // SAFETY: it copies the string, whose last byte is a NUL.
    unsafe { sys::ktrace_name_thread(cut.as_ptr().cast()) }
}

/// Touches all the rings' pages, so that no later event waits for a page fault.
#[inline]
pub fn prefault() {
    // SAFETY: it takes nothing.
    unsafe { sys::ktrace_prefault() }
}

/// Switches this process's events by a list of rules, such as `"virtio*,-Block:kick"`.
///
/// # Errors
///
/// If a rule is malformed or cannot be stored.
pub fn apply_rules(rules: &str) -> io::Result<()> {
    let rules = CString::new(rules)?;

    // SAFETY: it copies the string.
    checked(unsafe { sys::ktrace_apply_rules(rules.as_ptr(), ptr::null(), ptr::null()) })
}
