# SPDX-License-Identifier: MIT
# The programs in programs/, built in several ways, and the checks of all Rust code.

RUST_OUT := $(O)/selftests/rust
RUST_CRATES := lib/rust selftests/rust/programs
RUST_SOURCES := $(call find,lib/rust selftests/rust selftests/bench,*.rs) \
	$(call find,$(RUST_CRATES),Cargo.*)
RUST_INPUTS := $(RUST_SOURCES) $(RUST_OUT)/trace.rs selftests/rust/build.mk

# $(call cargo,SUBCOMMAND,CRATE,FOLDER)
cargo = MAKEFLAGS= GENERATED=$(abspath $(RUST_OUT)) KTRACE_LIB_DIR=$(abspath $(O)) \
	cargo $1 --quiet --frozen --manifest-path $2/Cargo.toml --target-dir $3

$(RUST_OUT)/trace.rs: $(O)/ktrace-gen selftests/gen/data/gpu.toml selftests/rust/programs/odd.toml
	$(call say,GEN)
	$(Q)$< --lang rust -o $(@D) $(filter %.toml,$^) && touch $@

# The tests of the function hooks run rustc too.
.PHONY: rust-toolchain $(O)/selftests/func/rust-toolchain
rust-toolchain:
	$(Q)tools/setup/rust.sh
$(O)/selftests/func/rust-toolchain: rust-toolchain
TEST_HELPERS += $(O)/selftests/func/rust-toolchain

RUST_BUILDS := $(patsubst %,$(RUST_OUT)/%/built,on unoptimized off mcount)
$(RUST_OUT)/on/built: private RUST_WAY := --release --features trace --bins --examples
$(RUST_OUT)/unoptimized/built: private RUST_WAY := --features trace --bin sites --bin declared
$(RUST_OUT)/off/built: private RUST_WAY := --bin sites --bin declared --bin vmms
$(RUST_OUT)/mcount/built: private RUST_WAY := --release --features functions --bin calls
$(RUST_OUT)/mcount/built: private RUST_SETTINGS := RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zinstrument-mcount
$(RUST_OUT)/mcount/built: $(O)/libktrace-func.a
$(RUST_BUILDS): $(RUST_INPUTS) $(O)/libktrace.a | rust-toolchain
	$(call say,CARGO,$(@D))
	$(Q)$(RUST_SETTINGS) $(call cargo,build,selftests/rust/programs,$(@D)) $(RUST_WAY)
	@touch $@

TEST_HELPERS += $(RUST_BUILDS)
BENCH_HELPERS += $(RUST_OUT)/on/built

LINT_TARGETS += $(if $(call lint_files,*.rs),$(O)/lint/rust.ok)
clippy = $(call cargo,clippy,$1,$(O)/lint/rust) --all-targets $2 -- -D warnings
$(O)/lint/rust.ok: $(RUST_INPUTS) $(O)/libktrace.a
	$(call say,CLIPPY,$(RUST_CRATES))
	$(Q)tools/setup/rust.sh clippy fmt
	$(Q)cargo fmt --check --manifest-path lib/rust/macros/Cargo.toml
	$(Q)$(call clippy,lib/rust/macros)
	$(Q)$(foreach crate,$(RUST_CRATES),cargo fmt --check --manifest-path $(crate)/Cargo.toml && \
		$(call clippy,$(crate)) && $(call clippy,$(crate),--features trace) &&) touch $@
