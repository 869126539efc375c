// SPDX-License-Identifier: MIT
/* The ways in which a Rust program is built, loaded and generated. */
#include <dlfcn.h>

#include "../write/store.h"

static char *program(const char *path)
{
	return kt_build_path(kt_format("selftests/rust/%s", path));
}

static char *texts(const json_t *events)
{
	char *all = kt_format("%s", "");
	json_t *event;
	size_t i;

	json_array_foreach(events, i, event) {
		if (kt_get(event, "text"))
			all = kt_format("%s%s\n", all, kt_string(event, "text"));
	}
	return all;
}

TEST(sites_are_listed_before_they_run)
{
	const char *list;

	use_fresh_store();
	EXPECT_STREQ("true\n", kt_must_run("%s", program("on/release/sites")));
	list = kt_must_run("ktrace list");
	EXPECT_NE(NULL, strstr(list, "VirtioFs:release"));
	EXPECT_NE(NULL, strstr(list, "Library:generic"));
	EXPECT_NE(NULL, strstr(list, "Quiet:quiet"));
}

TEST(with_nowhere_to_go_no_value_is_evaluated)
{
	EXPECT_STREQ("1 false false\n", kt_must_run("KTRACE_DEVICE=%s/absent %s values",
						    kt_temp_dir(), program("on/release/sites")));
}

TEST(without_the_feature_nothing_is_left)
{
	char *sites = program("off/debug/sites"), *declared = program("off/debug/declared");

	use_fresh_store();
	EXPECT_STREQ("1 false false\n", kt_must_run("%s values", sites));
	kt_must_run("%s spans && %s crosvm && %s", sites, sites, declared);
	EXPECT_STREQ("", kt_must_run("ls $KTRACE_DIR"));
	EXPECT_STREQ("",
		     kt_run("nm %s %s | grep -E 'KtraceSite|SITE| ktrace_'", sites, declared).out);
	EXPECT_STREQ("", kt_run("grep -l still_open %s", sites).out);
}

TEST(declared_events_read_as_rust_would_print_them)
{
	static const char *const builds[] = { "on/release/declared", "unoptimized/debug/declared" };
	size_t i;

	for (i = 0; i < 2; i++) {
		const char *list;
		json_t *events;

		use_fresh_store();
		kt_must_run("%s", program(builds[i]));
		EXPECT_EQ(0, json_array_size(kt_dump("%s", "")));
		kt_must_run("KTRACE_EVENTS='*' %s", program(builds[i]));
		events = kt_dump("%s", "");
		EXPECT_STREQ("x -2 (0xfffffffe) hot 00AB name \"a\\\"b\" true 0.1 100%s {\"}\n"
			     "rect (000a, 00ff) data [01, ab] "
			     "id 340282366920938463463374607431768211455 key '\\n'\n"
			     "ß   ab [1, 2] 1.5  | 0x10 é\\\nframe 7\nframe 8\n",
			     texts(events));
		EXPECT_STREQ("Some(3)", kt_string(only(events, "odd_impl"), "args.value"));
		EXPECT_EQ(8, json_array_size(events));
		EXPECT_NE(NULL, strstr(kt_must_run("ktrace-dump --format stratovirt"),
				       "[SCOPE_START][gpu_flush] frame 7\n[SCOPE_START(id="));
		list = kt_must_run("ktrace list");
		EXPECT_NE(NULL, strstr(list, "odd_uncalled"));
		EXPECT_NE(NULL, strstr(list, "odd_never"));
	}
}

TEST(what_rust_cannot_express_is_refused)
{
	char *folder = kt_temp_dir();
	struct kt_result result;

	kt_write_file(kt_format("%s/trace-events", folder), "kick(int n) \"%d\"\n");
	kt_write_file(kt_format("%s/a.toml", folder),
		      "[[events]]\nname = 'self'\nargs = 'x: &Rect'\nmessage = '{0:?} {0:#?}'\n");
	result = kt_run("cd %s && ktrace-gen --lang rust -o out a.toml trace-events", folder);
	EXPECT_EQ(1, result.status);
	EXPECT_STREQ(
		"trace-events: --lang rust takes StratoVirt's TOML, and this has C's types\n"
		"a.toml:2: Rust does not allow the name 'self'\n"
		"a.toml:2: 'x' is recorded as one text, but the message asks for {:?} and {:#?}\n",
		result.err);
	EXPECT_EQ(2, kt_run("cd %s && ktrace-gen --lang rust --backend ust -o out a.toml", folder)
			     .status);
}

TEST(a_plugin_is_loaded_and_unloaded)
{
	unsigned int n;

	use_fresh_store();
	for (n = 0; n < 2; n++) {
		void *plugin = dlopen(program("on/release/examples/libplugin.so"), RTLD_NOW);

		ASSERT_NE(NULL, plugin);
		((void (*)(unsigned int))dlsym(plugin, "plugin_run"))(n);
		ASSERT_EQ(0, dlclose(plugin));
	}
	EXPECT_EQ(2, count_named(kt_dump("%s", ""), "plugin"));
}

TEST(instrumented_functions_are_traced)
{
	json_t *events;

	use_fresh_store();
	EXPECT_STREQ("1\n", kt_must_run("KTRACE_EVENTS=func %s", program("mcount/release/calls")));
	events = kt_dump("%s", "");
	EXPECT_EQ(2, count_named(events, "calls::unwinds"));
	EXPECT_EQ(2, count_named(events, "calls::branch"));
	EXPECT_EQ(4, count_named(events, "calls::leaf"));
	EXPECT_EQ(2, count_named(events, "in_leaf"));
}

TEST(a_modules_rule_takes_its_methods)
{
	use_fresh_store();
	kt_must_run("KTRACE_EVENTS='-*,func:calls::devices::*' %s",
		    program("mcount/release/calls"));
	EXPECT_EQ(4, json_array_size(kt_dump("%s", "")));
}

/* With no KTRACE_LIB_DIR, so this also builds libktrace as a dependent crate's cargo would. */
TEST(the_examples_in_the_crate_and_the_manual_run)
{
	char *output = kt_must_run("cd %s && cargo test --frozen --doc --features trace "
				   "--target-dir %s",
				   kt_source_path("lib/rust"), program("examples"));

	EXPECT_EQ(NULL, strstr(output, " 0 passed"));
}

TEST(the_crate_has_the_projects_version)
{
	EXPECT_NE(NULL, strstr(kt_read_file(kt_source_path("lib/rust/Cargo.toml"), NULL),
			       "\nversion = \"" KTRACE_VERSION "\"\n"));
}

TEST_HARNESS_MAIN
