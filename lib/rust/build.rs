// SPDX-License-Identifier: MIT
//! Finds libktrace, or builds it from the source tree that this crate is part of.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn setting(name: &str) -> Option<PathBuf> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn output_of(command: &mut Command) -> Result<String, String> {
    let output = command
        .output()
        .map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?} failed: {errors}"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn build_from(tree: &Path, archive: &str) -> Result<PathBuf, String> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    let compiler_is_named = setting("CC").or(setting("CROSS_COMPILE")).is_some();

    if env::var_os("TARGET") != env::var_os("HOST") && !compiler_is_named {
        return Err("for another target, set CROSS_COMPILE or CC, or KTRACE_LIB_DIR".into());
    }
    for folder in ["include", "lib/common", "lib/func", "lib/write"] {
        println!("cargo:rerun-if-changed={}", tree.join(folder).display());
    }
    output_of(
        Command::new("make")
            .current_dir(tree)
            .env(
                "MAKEFLAGS",
                env::var_os("CARGO_MAKEFLAGS").unwrap_or_default(),
            )
            .arg(format!("O={}", out.display()))
            .arg(out.join(archive)),
    )?;
    Ok(out)
}

fn find(archive: &str) -> Result<PathBuf, String> {
    let tree = Path::new("../..");
    let folder = match setting("KTRACE_LIB_DIR") {
        Some(folder) => folder,
        None if tree.join("lib/write/build.mk").exists() => return build_from(tree, archive),
        None => output_of(
            Command::new(setting("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into())).args([
                "--print-errors",
                "--variable=libdir",
                "ktrace",
            ]),
        )?
        .into(),
    };
    let path = folder.join(archive);

    if !path.is_absolute() || !path.exists() {
        return Err(format!(
            "{} is not there; set KTRACE_LIB_DIR to the absolute path of its folder",
            path.display()
        ));
    }
    println!("cargo:rerun-if-changed={}", path.display());
    Ok(folder)
}

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_TRACE").is_none() {
        return;
    }
    let library = match env::var_os("CARGO_FEATURE_FUNCTIONS") {
        Some(_) => "ktrace-func",
        None => "ktrace",
    };
    match find(&format!("lib{library}.a")) {
        Ok(folder) => println!("cargo:rustc-link-search=native={}", folder.display()),
        Err(problem) => {
            eprintln!("ktrace: {problem}");
            std::process::exit(1);
        }
    }
    println!("cargo:rustc-link-lib=static={library}");
}
