// SPDX-License-Identifier: MIT
/* What stands in for the tracing of Firecracker, StratoVirt and cloud-hypervisor. */
#include "../write/store.h"

static char *run(const char *rules, const char *arguments)
{
	use_fresh_store();
	return kt_must_run("KTRACE_EVENTS='%s' %s %s", rules,
			   kt_build_path("selftests/rust/on/release/vmms"), arguments);
}

/* The recorded events in order, a span as NAME(...). */
static char *outline(void)
{
	json_t *events = kt_dump("%s", ""), *event;
	char *text = kt_format("%s", "");
	size_t i;

	json_array_foreach(events, i, event) {
		const char *kind = kt_string(event, "kind");

		if (!strcmp(kind, "end"))
			text = kt_format("%s)", text);
		else
			text = kt_format("%s%s%s", text, kt_string(event, "name"),
					 strcmp(kind, "begin") ? ";" : "(");
	}
	return text;
}

#define KICK "<vmms::devices::Block as vmms::devices::Device>::kick"
#define DEVICE_CALLS "vmms::devices::Block::size()" KICK "()" KICK "(vmms::devices::reset())"

TEST(the_attribute_makes_each_call_a_span)
{
	run("", "firecracker");
	EXPECT_STREQ("vmms::firecracker(" DEVICE_CALLS ")", outline());
}

TEST(the_rule_of_a_module_or_a_type_takes_its_methods)
{
	run("-*,func:vmms::devices::*", "firecracker");
	EXPECT_STREQ(DEVICE_CALLS, outline());
	run("-func:vmms::devices::Block::*", "firecracker");
	EXPECT_STREQ("vmms::firecracker(vmms::devices::reset())", outline());
}

/* Builds a program that knows the crate as log_instrument, as Firecracker's crates do. */
static struct kt_result check_renamed(const char *source)
{
	char *folder = kt_temp_dir();

	kt_write_file(kt_format("%s/main.rs", folder), source);
	return kt_run("cd %s && deps=%s && rustc --edition 2021 --emit metadata -D warnings "
		      "--cfg 'feature=\"tracing\"' -L $deps "
		      "--extern log_instrument=$(ls -t $deps/libktrace-*.rlib | head -1) main.rs",
		      folder, kt_build_path("selftests/rust/on/release/deps"));
}

TEST(the_attribute_works_under_firecrackers_name_for_the_crate)
{
	EXPECT_STREQ("",
		     check_renamed("#[log_instrument::instrument]\n"
				   "async fn wait() {}\n"
				   "#[cfg_attr(feature =\"tracing\", log_instrument::instrument)]\n"
				   "fn main() { drop(wait()) }\n")
			     .err);
}

TEST(the_attribute_says_what_it_cannot_trace)
{
	char *errors = check_renamed("#[log_instrument::instrument] struct A {}\n"
				     "#[log_instrument::instrument] const fn f() {}\n"
				     "trait T { #[log_instrument::instrument] fn g(); }\n"
				     "fn main() {}\n")
			       .err;

	EXPECT_CONTAINS(errors, "is for functions");
	EXPECT_CONTAINS(errors, "cannot trace a const fn");
	EXPECT_CONTAINS(errors, "needs a function with a body");
}

TEST(cloud_hypervisors_scopes_nest)
{
	run("", "cloud-hypervisor");
	EXPECT_STREQ("vm_boot(Vm::new(loaded;))", outline());
}

TEST(a_cloned_scope_ends_once_with_its_last_clone)
{
	run("", "cloned-scope");
	EXPECT_STREQ("gpu_flush(one_clone_left;)none_left;", outline());
}

TEST(stratovirts_calls_switch_the_events)
{
	EXPECT_STREQ("gpu_cursor=true gpu_blob=false gpu_flush=false ",
		     run("", "cursor +curs cursor gpu_ -cursor cursor"));
	EXPECT_STREQ("gpu_cursor;", outline());
	EXPECT_STREQ("gpu_cursor=false gpu_blob=false gpu_flush=true ", run("", "=scopes ^gpu"));
	EXPECT_STREQ("gpu_cursor=true gpu_blob=true gpu_flush=false ", run("", "=events ^gpu"));
	EXPECT_STREQ("gpu_blob=true ", run("gpu_blob", "blob +matches_nothing"));
}

TEST(patterns_are_rusts_regular_expressions)
{
	EXPECT_STREQ("gpu_blob=false gpu_flush=false ", run("", "'^gpu_(?:blob|fl.+?)$'"));
	EXPECT_STREQ("gpu_blob=false ", run("", "'(?i)GPU_[\\w]{4}$'"));
	EXPECT_STREQ("", run("", "'\\d'"));
	EXPECT_STREQ("refused refused refused refused refused ",
		     run("", "'+(' '*' 'a)' '\\pL' '(a{999}){999}'"));
}

TEST(without_the_feature_switching_succeeds_and_nothing_is_on)
{
	EXPECT_STREQ("gpu_blob=false ",
		     kt_must_run("%s firecracker +blob =events blob",
				 kt_build_path("selftests/rust/off/debug/vmms")));
}

TEST_HARNESS_MAIN
