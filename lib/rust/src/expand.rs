// SPDX-License-Identifier: MIT
//! What the macros have in common. Items in a macro are not hygienic, hence the odd names.

/// Gives each value a label and a variable, and then calls `__ktrace_site!`.
///
/// `$head` is `{action} kind, flags, category, name, file, line, format`.
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_values {
    ($head:tt [$($done:tt)*] $(,)?) => {
        $crate::__ktrace_site!($head $($done)*)
    };
    ($head:tt [$($done:tt)*], $label:ident = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__ktrace_values!(
            $head [$($done)* (v, ::core::stringify!($label), $value, $label)] $(, $($rest)*)?
        )
    };
    ($head:tt [$($done:tt)*], $label:literal => $value:expr $(, $($rest:tt)*)?) => {
        $crate::__ktrace_values!($head [$($done)* (v, $label, $value)] $(, $($rest)*)?)
    };
    ($head:tt [$($done:tt)*], $value:expr $(, $($rest:tt)*)?) => {
        $crate::__ktrace_values!(
            $head [$($done)* (v, ::core::stringify!($value), $value)] $(, $($rest)*)?
        )
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_site {
    (
        [{$($action:tt)*} $kind:ident, $flags:expr, $category:expr, $name:expr, $file:expr,
            $line:expr, $format:expr]
        $(($variable:ident, $label:expr, $value:expr $(, $keyword:ident)?))*
    ) => {{
        #[allow(unused_imports)]
        use $crate::__private::{ViaOther as _, ViaRaw as _};

        struct KtraceSite_;

        impl $crate::__private::Source for KtraceSite_ {
            const DESCRIPTION: $crate::__private::Description = $crate::__private::Description {
                kind: $crate::__private::kind::$kind,
                flags: $crate::__private::flag::BRACES | $flags,
                category: $category,
                name: $name,
                file: $file,
                line: $line,
                format: $format,
                labels: &[$($label),*],
            };

            #[inline(always)]
            fn site() -> &'static $crate::__private::Site {
                $crate::__ktrace_storage!()
            }
        }

        $crate::__ktrace_act!($($action)*; $(($variable, $value $(, $keyword)?))*)
    }};
}

#[cfg(feature = "trace")]
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_storage {
    () => {{
        static SITE: $crate::__private::Site = $crate::__private::Site::unregistered();
        &SITE
    }};
}

#[cfg(not(feature = "trace"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_storage {
    () => {
        ::core::unreachable!()
    };
}

/// `(a, (b, ()))`, from references to the values.
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_list {
    () => { () };
    ($first:expr $(, $rest:expr)*) => {
        ((&$crate::__private::Probe($first)).ktrace_value(), $crate::__ktrace_list!($($rest),*))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_act {
    (is_on) => {
        $crate::__private::COMPILED_IN && $crate::__private::is_on::<KtraceSite_>()
    };
    (gate;) => {
        $crate::__private::COMPILED_IN && $crate::__private::gate::<KtraceSite_>()
    };
    (emit; $(($variable:ident, $value:expr $(, $keyword:ident)?))*) => {
        if $crate::__ktrace_act!(is_on) {
            $crate::__private::emit::<KtraceSite_, _>($crate::__ktrace_list!($(&$value),*));
        }
    };
    (begin; $(($variable:ident, $value:expr $(, $keyword:ident)?))*) => {
        if $crate::__ktrace_act!(is_on) {
            $crate::__private::begin::<KtraceSite_, _>($crate::__ktrace_list!($(&$value),*))
        } else {
            ::core::option::Option::None
        }
    };
    (flow $id:expr; $(($variable:ident, $value:expr $(, $keyword:ident)?))*) => {
        if $crate::__ktrace_act!(is_on) {
            $crate::__private::emit_led::<KtraceSite_, _>(
                $crate::__private::FlowId::flow_id(&$id),
                $crate::__ktrace_list!($(&$value),*),
            );
        }
    };
    (end $span:expr; $(($variable:ident, $value:expr $(, $keyword:ident)?))*) => {
        if let (true, ::core::option::Option::Some(span)) = ($crate::__private::COMPILED_IN, $span) {
            // The span is released last, so that it also ends if a value returns or panics.
            match $crate::__ktrace_list!($(&$value),*) {
                values => {
                    if let ::core::option::Option::Some(number) = $crate::__private::release(span) {
                        $crate::__private::emit_led::<KtraceSite_, _>(number, values);
                    }
                }
            }
        }
    };
    (print $format:expr; $(($variable:ident, $value:expr $(, $keyword:ident)?))*) => {
        if $crate::__ktrace_act!(is_on) {
            match ($(&$value,)*) {
                ($($variable,)*) => $crate::__private::print::<KtraceSite_, _>(
                    $crate::__ktrace_list!($($variable),*),
                    ::core::format_args!($format $(, $($keyword =)? *$variable)*),
                ),
            };
        }
    };
}

/// A site that is written here, and so is on by default. Its values follow the brackets.
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_here {
    ([$action:tt $kind:ident, $category:expr, $name:ident $(($given:expr))?, $format:expr]
        $($values:tt)*) => {
        $crate::__ktrace_values!(
            [$action $kind, $crate::__private::flag::DEFAULT_ON, $category,
                $crate::__private::Name::$name $(($given))?, ::core::file!(), ::core::line!(),
                $format]
            [] $($values)*
        )
    };
}

/// A site that `ktrace-gen` wrote: `emit INSTANT` or `begin BEGIN`, and then its flags.
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_declared {
    ($action:ident $kind:ident $($flag:ident)*, $category:literal, $name:literal, $file:literal,
        $line:literal, $format:literal $($values:tt)*) => {
        $crate::__ktrace_values!(
            [{$action} $kind, 0 $(| $crate::__private::flag::$flag)*, $category,
                $crate::__private::Name::Given($name), $file, $line, $format]
            [] $($values)*
        )
    };
}

/// Runs before the constructors of sites, which have no priority.
#[cfg(feature = "trace")]
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_constructor {
    ($call:expr) => {
        const _: () = {
            extern "C" fn load() {
                $call
            }

            #[used]
            #[link_section = ".init_array.00101"]
            static LOAD: extern "C" fn() = load;
        };
    };
}

#[cfg(not(feature = "trace"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_constructor {
    ($call:expr) => {};
}

/// Has these functions compiled and linked, so that their sites are listed though none is called.
#[cfg(feature = "trace")]
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_keep {
    ($($function:ident)*) => {
        #[used]
        static KTRACE_KEPT_: $crate::__private::Keep =
            $crate::__private::Keep(&[$($function as *const ()),*]);
    };
}

#[cfg(not(feature = "trace"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __ktrace_keep {
    ($($function:ident)*) => {};
}
