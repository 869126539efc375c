// SPDX-License-Identifier: MIT
//! Rust's names, and a panic that unwinds through traced frames.

mod disk {
    pub struct Queue(pub u32);

    impl Queue {
        #[inline(never)]
        pub fn pop(&self) -> u32 {
            assert!(self.0 > 0);
            self.0
        }
    }

    #[inline(never)]
    pub fn after() {
        std::hint::black_box(0);
    }
}

fn main() {
    let queue = disk::Queue(std::hint::black_box(0));
    assert!(std::panic::catch_unwind(|| queue.pop()).is_err());
    disk::after();
    std::hint::black_box(0);
}
