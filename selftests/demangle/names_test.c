// SPDX-License-Identifier: MIT
/* The hooks' demangler against the tools', which is libiberty, on symbols that compilers made. */
#include <libiberty/demangle.h>

#include "common/abi/glob.h"
#include "common/rules_text.h"
#include "func/names.h"
#include "harness.h"

static bool rule_takes(const char *rule, const char *name)
{
	struct ktrace_rules_scanner scanner;
	struct ktrace_pattern pattern;

	ktrace_rules_scan_start(&scanner, rule, strlen(rule), false);
	ktrace_rules_scan(&scanner);
	ktrace_pattern_split(&pattern, kt_format("%.*s", (int)scanner.length, scanner.pattern));
	return ktrace_pattern_match(&pattern, "func", name, "");
}

/* @compile writes corpus.o. Returns how many names were compared. */
static int compare(struct __test_metadata *_metadata, const char *compile, const char *source)
{
	char *symbols =
		kt_must_run("cd %s && %s -o corpus.o %s/%s && nm -j --defined-only corpus.o",
			    kt_temp_dir(), compile, kt_source_path("selftests/demangle"), source);
	char own[KTRACE_NAME_ROOM], *symbol;
	int count = 0;

	while ((symbol = strsep(&symbols, "\n"))) {
		char *shown = cplus_demangle(symbol, DMGL_AUTO);

		/* Tables and guards are no functions, and no rule can hold a longer name. */
		if (!shown || strstr(shown, " for ") || strlen(shown) >= sizeof(own))
			continue;
		ktrace_demangle(own, sizeof(own), symbol);
		EXPECT_STREQ(shown, own) TH_LOG("%s", symbol);
		EXPECT_TRUE(rule_takes(kt_format("func:%s,next", shown), own)) TH_LOG("%s", shown);
		count++;
	}
	return count;
}

TEST(cxx_names_are_the_same)
{
	EXPECT_LT(300, compare(_metadata, "g++ -w -std=c++17 -c -x c++", "corpus.cc.txt"));
	EXPECT_LT(300, compare(_metadata, "clang++ -w -std=c++17 -c -x c++", "corpus.cc.txt"));
}

#define RUSTC                                                                        \
	"RUSTC_BOOTSTRAP=1 rustc -Zunstable-options --edition 2021 --crate-name fc " \
	"--crate-type lib --emit obj -Csymbol-mangling-version="

TEST(rust_names_are_the_same)
{
	EXPECT_LT(50, compare(_metadata, RUSTC "legacy", "corpus.rs.txt"));
	EXPECT_LT(50, compare(_metadata, RUSTC "v0", "corpus.rs.txt"));
}

TEST(a_name_with_an_expression_or_no_room_loses_its_template_arguments)
{
	char name[KTRACE_NAME_ROOM];

	ktrace_demangle(name, sizeof(name), "_ZN5QueueIXadL_Z4kickvEEE3popEv");
	EXPECT_STREQ("Queue::pop", name);
	ktrace_demangle(name, 16, "_ZN5QueueIyLN2vm4KindE1EE3popEv");
	EXPECT_STREQ("Queue::pop", name);
}

TEST(a_function_answers_to_its_plain_name)
{
	EXPECT_TRUE(rule_takes("func:Device::name", "Device::name[abi:cxx11]"));
	EXPECT_TRUE(rule_takes("func:Queue::pop", "Queue<std::pair<int, int> >::pop<long>"));
	EXPECT_TRUE(rule_takes("func:Log::operator<<", "Log::operator<< <int>"));
	EXPECT_TRUE(rule_takes("func:fc::Queue::pop", "<&mut fc::Queue<fn() -> u8>>::pop::<u8>"));
	EXPECT_TRUE(rule_takes("func:fc::*", "<u32 as fc::Register>::read"));
	EXPECT_FALSE(rule_takes("func:core::*", "<fc::Block as core::fmt::Debug>::fmt"));
	EXPECT_FALSE(rule_takes("func:Queue<int>::pop", "Queue<long>::pop"));
}

TEST(a_comma_outside_a_names_brackets_ends_its_rule)
{
	EXPECT_TRUE(rule_takes("func:A::operator<,func:A::operator>", "A::operator<"));
	EXPECT_TRUE(rule_takes("func:Queue<*,other", "Queue<int>::pop"));
	EXPECT_TRUE(rule_takes("func:operator< <int, int>,other", "operator< <int, int>"));
}

TEST_HARNESS_MAIN
