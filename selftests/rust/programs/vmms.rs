// SPDX-License-Identifier: MIT
//! The forms in which Firecracker, StratoVirt and cloud-hypervisor call their own tracing.

use std::env;

use trace::trace_scope::Scope;
use trace::TraceType;

mod devices {
    use ktrace::instrument;

    pub struct Block(pub u32);

    pub trait Device {
        fn kick(&self) -> Option<u32>;
    }

    impl Block {
        #[ktrace::instrument]
        pub fn size<const N: usize>(&self, _: [u8; N]) -> usize
        where
            [u8; N]: Sized,
        {
            #![allow(clippy::let_and_return)]
            let size = N;
            size
        }
    }

    impl Device for Block {
        #[cfg_attr(feature = "trace", ktrace::instrument)]
        /// The attribute goes above the documentation, where clippy-tracing puts it.
        fn kick(&self) -> Option<u32> {
            let left = self.0.checked_sub(1)?;

            Some(left + reset())
        }
    }

    macro_rules! function {
        ($name:ident $body:block) => {
            #[instrument]
            pub fn $name() -> u32 $body
        };
    }

    function!(reset { 0 });
}

#[ktrace::instrument]
fn firecracker() {
    use devices::{Block, Device};

    assert_eq!(Block(0).size([0; 3]), 3);
    assert_eq!(Block(0).kick(), None);
    assert_eq!(Block(5).kick(), Some(4));
}

fn cloud_hypervisor() {
    use ktrace::{self as tracer, trace_point, trace_scoped};

    tracer::start();
    {
        trace_scoped!("vm_boot");
        trace_scoped!("Vm::new");
        trace_point!("loaded");
    }
    tracer::end();
}

fn cloned_scope() {
    #[derive(Clone, Default)]
    struct Camera {
        frame: Option<Scope>,
    }

    let mut camera = Camera::default();

    trace::enable_state_by_type(TraceType::Scope).unwrap();
    camera.frame = Some(trace::gpu_flush(true, 1));
    let (first, second) = (camera.clone(), camera.clone());
    drop((camera, first));
    ktrace::trace_point!("one_clone_left");
    std::thread::spawn(move || drop(second)).join().unwrap();
    ktrace::trace_point!("none_left");
}

/// Carries out +PATTERN, -PATTERN, =events and =scopes, and prints the states for any other pattern.
fn monitor(command: &str) -> std::io::Result<()> {
    match command.split_at(1) {
        ("+", pattern) => trace::set_state_by_pattern(pattern.to_string(), true),
        ("-", pattern) => trace::set_state_by_pattern(pattern.to_string(), false),
        ("=", "events") => trace::enable_state_by_type(TraceType::Event),
        ("=", "scopes") => trace::enable_state_by_type(TraceType::Scope),
        _ => {
            for (name, state) in trace::get_state_by_pattern(command.to_string())? {
                print!("{name}={state} ");
            }
            Ok(())
        }
    }
}

fn main() {
    for argument in env::args().skip(1) {
        match argument.as_str() {
            "firecracker" => firecracker(),
            "cloud-hypervisor" => cloud_hypervisor(),
            "cloned-scope" => cloned_scope(),
            "cursor" => trace::gpu_cursor(1, &2, "", true, 0.0),
            command => monitor(command).unwrap_or_else(|_| print!("refused ")),
        }
    }
}
