// SPDX-License-Identifier: MIT
//! The attribute `#[instrument]`. Programs get it from the crate `ktrace`.
//!
//! It only puts `trace_function!();` at the start of a function's body. The body is always an item's
//! last token, so this needs no parser, and ktrace builds with nothing from a registry.

use proc_macro::{Delimiter, Group, Span, TokenStream, TokenTree};

/// Makes each call of a function a span in the category `func`, named by the function's path.
///
/// Arguments are ignored, as Firecracker's `log_instrument` ignores them.
#[proc_macro_attribute]
pub fn instrument(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut tokens: Vec<TokenTree> = item.clone().into_iter().collect();
    let Some(keyword) = tokens.iter().position(|token| is(token, "fn")) else {
        return refuse(item, "#[instrument] is for functions");
    };

    if tokens[..keyword].iter().any(|token| is(token, "const")) {
        return refuse(item, "#[instrument] cannot trace a const fn");
    }
    let Some(body) = tokens.pop().and_then(block) else {
        return refuse(item, "#[instrument] needs a function with a body");
    };
    tokens.push(traced(&body).into());
    tokens.into_iter().collect()
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

fn code(text: &str) -> TokenStream {
    text.parse().expect("the text is Rust")
}

/// The item stays, so that its users cause no further errors.
fn refuse(mut item: TokenStream, why: &str) -> TokenStream {
    item.extend(code(&format!("::core::compile_error!({why:?});")));
    item
}

/// A body that was a macro's `$body:block` comes wrapped in a group with no delimiter.
fn block(token: TokenTree) -> Option<Group> {
    let TokenTree::Group(group) = token else {
        return None;
    };
    match group.delimiter() {
        Delimiter::Brace => Some(group),
        Delimiter::None => group.stream().into_iter().last().and_then(block),
        _ => None,
    }
}

/// What the program calls the crate. An attribute has no `$crate`, and a program may rename its
/// dependency, so this is the path by which the attribute was written, if it has one.
fn crate_path() -> String {
    let source = Span::call_site().source_text().unwrap_or_default();
    let written = source
        .split(|c: char| !c.is_alphanumeric() && !"_:$".contains(c))
        .find_map(|path| path.strip_suffix("::instrument"));

    match written {
        Some(path) if !path.is_empty() && !path.contains('$') => path.to_owned(),
        _ => "::ktrace".to_owned(),
    }
}

fn traced(body: &Group) -> Group {
    let mut tokens: Vec<TokenTree> = body.stream().into_iter().collect();
    let statement = code(&format!("{}::trace_function!();", crate_path()));
    // Inner attributes must stay first. Each is three tokens: #, ! and the brackets.
    let start = 3 * tokens
        .chunks_exact(3)
        .take_while(|attribute| is(&attribute[0], "#") && is(&attribute[1], "!"))
        .count();

    tokens.splice(start..start, statement);
    let mut traced = Group::new(Delimiter::Brace, tokens.into_iter().collect());
    traced.set_span(body.span());
    traced
}
