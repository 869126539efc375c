// SPDX-License-Identifier: MIT
//! The categories that are off until a rule enables them. Only constructors use this.

use std::sync::Mutex;

static OFF: Mutex<Vec<&str>> = Mutex::new(Vec::new());

pub fn turn_off(category: &'static str) {
    if let Ok(mut off) = OFF.lock() {
        off.push(category);
    }
}

pub(crate) fn is_off(category: &str) -> bool {
    matches!(OFF.lock(), Ok(off) if off.contains(&category))
}
