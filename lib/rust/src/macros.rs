// SPDX-License-Identifier: MIT
//! The macros that programs use.

/// Begins a span, and gives an `Option<`[`Span`](crate::Span)`>` that ends it when dropped.
///
/// ```
/// # let (slot, tag) = (1, "root");
/// let _span = ktrace::trace_event!(VirtioFs, "process_queue", slot, tag);
/// ```
#[macro_export]
macro_rules! trace_event {
    ($category:ident, $name:expr $(, $($values:tt)*)?) => {
        $crate::__ktrace_here!(
            [{begin} BEGIN, ::core::stringify!($category), Given($name), ""] $(, $($values)*)?
        )
    };
}

/// Ends a span of [`trace_event!`] now, with values.
///
/// ```
/// let span = ktrace::trace_event!(Block, "request");
/// ktrace::trace_span_end!(span, status = 0);
/// ```
#[macro_export]
macro_rules! trace_span_end {
    ($span:expr $(,)?) => {
        ::core::mem::drop::<::core::option::Option<$crate::Span>>($span)
    };
    ($span:expr, $($values:tt)+) => {
        $crate::__ktrace_here!([{end $span} END, "", Given(""), ""], $($values)+)
    };
}

/// Begins a span that [`trace_event_end!`] ends on the same thread. Without a name, it is named
/// after its function. Begins that are nested more than 64 deep end at once.
///
/// ```
/// ktrace::trace_event_begin!(Net, "transmit", packets = 3);
/// ktrace::trace_event_end!(Net);
/// ```
#[macro_export]
macro_rules! trace_event_begin {
    ($category:ident $(,)?) => {
        $crate::trace_event_begin!(@open $category,
            $crate::__ktrace_here!([{begin} BEGIN, ::core::stringify!($category), Function, ""]))
    };
    ($category:ident, $($rest:tt)+) => {
        $crate::trace_event_begin!(@open $category, $crate::trace_event!($category, $($rest)+))
    };
    (@open $category:ident, $span:expr) => {
        if $crate::__private::COMPILED_IN {
            $crate::__private::open(::core::stringify!($category), $span);
        }
    };
}

/// Ends this thread's latest [`trace_event_begin!`] in the category, perhaps with values.
#[macro_export]
macro_rules! trace_event_end {
    ($category:ident $(, $($values:tt)*)?) => {
        if $crate::__private::COMPILED_IN {
            $crate::trace_span_end!(
                $crate::__private::close(::core::stringify!($category)) $(, $($values)*)?
            );
        }
    };
}

/// A span to the end of the block, in the category `func`, named by its function's path.
///
/// ```
/// fn reset(queue: u16) {
///     ktrace::trace_function!(queue);
/// }
/// ```
#[macro_export]
macro_rules! trace_function {
    ($($values:tt)*) => {
        let _span = $crate::__ktrace_here!([{begin} BEGIN, "func", FunctionPath, ""], $($values)*);
    };
}

/// cloud-hypervisor's span to the end of the block. Its category is `misc`.
///
/// ```
/// ktrace::trace_scoped!("Vm::new");
/// ```
#[macro_export]
macro_rules! trace_scoped {
    ($name:expr $(,)?) => {
        let _span = $crate::trace_event!(misc, $name);
    };
}

/// cloud-hypervisor's instant. Its category is `misc`.
#[macro_export]
macro_rules! trace_point {
    ($name:expr $(,)?) => {
        $crate::trace_instant!(misc, $name)
    };
}

/// An instant.
///
/// ```
/// ktrace::trace_instant!(Block, "kick", queue = 0, gpa = ktrace::Hex(0x1000));
/// ```
#[macro_export]
macro_rules! trace_instant {
    ($category:ident, $name:expr $(, $($values:tt)*)?) => {
        $crate::__ktrace_here!(
            [{emit} INSTANT, ::core::stringify!($category), Given($name), ""] $(, $($values)*)?
        )
    };
}

/// A message as `format!` makes it, named after its function. The default category is `misc`.
///
/// If its arguments are numbers and strings, and given by position, they are recorded raw and
/// formatted when the trace is read.
///
/// ```
/// ktrace::trace_simple_print!(Net, "{} bytes read from {}", 1500, "tap0");
/// ktrace::trace_simple_print!("activated: {:?}", Some(2));
/// ```
#[macro_export]
macro_rules! trace_simple_print {
    ($category:ident, $format:expr $(, $($values:tt)*)?) => {
        $crate::__ktrace_here!(
            [{print $format} PRINT, ::core::stringify!($category), Function, $format]
            $(, $($values)*)?
        )
    };
    ($($message:tt)+) => {
        $crate::trace_simple_print!(misc, $($message)+)
    };
}

/// A level, and perhaps a key: each key has a track of its own.
///
/// ```
/// # let (requests, queue) = (3, 0);
/// ktrace::trace_counter!(Block, "in_flight", requests, queue);
/// ```
#[macro_export]
macro_rules! trace_counter {
    ($category:ident, $name:expr, $($values:tt)+) => {
        $crate::__ktrace_here!(
            [{emit} COUNTER, ::core::stringify!($category), Given($name), ""], $($values)+
        )
    };
}

/// The start of one request's way through threads. The ID is an integer, a pointer, or a
/// reference for its address, and is free again after [`trace_flow_end!`].
///
/// ```
/// # let id = 7;
/// ktrace::trace_flow_begin!(Block, "popped", id, sector = 2048);
/// ktrace::trace_flow_step!(Block, "submitted", id);
/// ktrace::trace_flow_end!(Block, "completed", id, status = 0);
/// ```
#[macro_export]
macro_rules! trace_flow_begin {
    ($category:ident, $name:expr, $id:expr $(, $($values:tt)*)?) => {
        $crate::__ktrace_here!(
            [{flow $id} FLOW_BEGIN, ::core::stringify!($category), Given($name), ""]
            $(, $($values)*)?
        )
    };
}

/// A later station of a [`trace_flow_begin!`].
#[macro_export]
macro_rules! trace_flow_step {
    ($category:ident, $name:expr, $id:expr $(, $($values:tt)*)?) => {
        $crate::__ktrace_here!(
            [{flow $id} FLOW_STEP, ::core::stringify!($category), Given($name), ""]
            $(, $($values)*)?
        )
    };
}

/// The last station of a [`trace_flow_begin!`].
#[macro_export]
macro_rules! trace_flow_end {
    ($category:ident, $name:expr, $id:expr $(, $($values:tt)*)?) => {
        $crate::__ktrace_here!(
            [{flow $id} FLOW_END, ::core::stringify!($category), Given($name), ""]
            $(, $($values)*)?
        )
    };
}

/// True while any event of the category is on.
#[macro_export]
macro_rules! trace_enabled {
    ($category:ident) => {
        $crate::__ktrace_here!([{gate} GATE, ::core::stringify!($category), Given(""), ""])
    };
}

/// Keeps a category's events off, in the whole program, until a rule enables them.
///
/// ```
/// ktrace::trace_category!(Usb, off);
/// ```
#[macro_export]
macro_rules! trace_category {
    ($category:ident, on) => {};
    ($category:ident, off) => {
        $crate::__ktrace_constructor!($crate::__private::turn_off(::core::stringify!($category)));
    };
}

/// Adds the [`descriptors`](crate::descriptors) that a jail must keep to a `&mut Vec<RawFd>`.
#[macro_export]
macro_rules! push_descriptors {
    ($kept:expr) => {
        $crate::__private::push_descriptors($kept)
    };
}
