// SPDX-License-Identifier: MIT
/* A second file of the same program, with sites in the places that are hardest to register. */
#include "shared.h"

__attribute__((constructor)) static void before_main(void)
{
	KTRACE_EVENT(Values, "constructor");
}

__attribute__((destructor)) static void after_main(void)
{
	KTRACE_EVENT(Values, "destructor");
}

#ifdef __cplusplus
#include <string>
#include <string_view>

enum class Mode : unsigned char {
	FAST = 200
};

template <class T> struct Queue {
	void push(T value)
	{
		KTRACE_EVENT(Values, "template", value);
		[&](auto other) {
			KTRACE_PRINT(Values, "lambda %d", static_cast<int>(other));
		}(value);
	}
};

static const struct Global {
	Global()
	{
		KTRACE_EVENT(Values, "global");
	}
} global;

static void only_in_cxx()
{
	const std::string text(40, 's');
	const std::string_view view("viewed", 4);

	Queue<int>().push(1);
	Queue<double>().push(2.5);
	KTRACE_EVENT(Values, "classes", text, view, Mode::FAST,
		     KTRACE_ARG("temporary", (text + "!").c_str()));
	try {
		KTRACE_SCOPE(Values, "thrown");
		throw 1;
	} catch (int) {
	}
}
#endif

void in_another_file(void)
{
	in_a_header(2);
#ifdef __cplusplus
	only_in_cxx();
#endif
}
