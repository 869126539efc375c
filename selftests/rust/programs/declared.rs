// SPDX-License-Identifier: MIT
//! Calls generated functions as StratoVirt does.

fn main() {
    trace::gpu_cursor(-2, &0xab, "a\"b", true, 0.1);
    trace::gpu_blob(&(10, 255), &[1, 171], u128::MAX, '\n');
    trace::gpu_never();
    trace::r#match(&'ß', "ab".into(), vec![1, 2], &1.5, 16 as *const u8);
    trace::odd_impl(Some(3));
    trace::trace_scope_start!(odd_never, args = (1));
    trace::trace_scope_start!(gpu_flush, args = (7));
    trace::trace_scope_asyn_start!(gpu_flush, args = (8));
}
