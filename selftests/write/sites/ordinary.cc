// SPDX-License-Identifier: MIT
/* Ordinary C++ around the macros. */
#include <algorithm>
#include <atomic>
#include <string>

#include <ktrace.h>

struct registry {
	registry() noexcept
	{
		KTRACE_EVENT(misc, "first_object");
	}
};

static registry first __attribute__((init_priority(101)));

__attribute__((constructor(101))) static void first_function()
{
	KTRACE_EVENT(misc, "first_function");
}

template <int A, int B> static int sum()
{
	return A + B;
}

static constexpr int twice(int x)
{
	KTRACE_FUNCTION();
	KTRACE_EVENT(misc, "in_constexpr", x);
	return 2 * x;
}

static_assert(twice(2) == 4);

template <class T> static void in_template(T value)
{
	KTRACE_PRINT(misc, "template");
	// NOLINTNEXTLINE(bugprone-lambda-function-name): this is the case under test
	[](auto inner) { KTRACE_PRINT(misc, "generic %d", inner); }(value);
}

static int bump(int &n)
{
	return n++;
}

struct device {
	volatile unsigned int ready : 1;
	volatile std::atomic<bool> busy;
};

int main(int argc, char **)
{
	const int queues[] = { 0, 3, 5 };
	std::atomic<long> depth{ -4 };
	device dev = { 1, { true } };
	std::string name = "vda";
	int low = 1, high = 4;

	KTRACE_EVENT(misc, "lambda",
		     KTRACE_ARG("n",
				std::count_if(queues, queues + 3, [&](int q) { return q > low; })),
		     [low, high] { return low + high; }());
	KTRACE_EVENT(misc, "commas", low < high, sum<3, 7>(), KTRACE_HEX("h", sum<8, 8>()), high);
	KTRACE_PRINT(misc, "%d %s", sum<3, 7>(), "more");
	KTRACE_EVENT(misc, "atomics", depth, dev.busy, KTRACE_ARG("again", depth), name, "text");
	KTRACE_EVENT(misc, "bits", dev.ready, name);
	KTRACE_EVENT(misc, "order", low, KTRACE_ARG("bump", bump(low)), KTRACE_ARG("after", low));
	in_template(7);
	return twice(argc) - 2;
}
