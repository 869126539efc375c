// SPDX-License-Identifier: MIT

#[no_mangle]
pub extern "C" fn plugin_run(n: u32) {
    ktrace::trace_instant!(Plugin, "plugin", n);
}
