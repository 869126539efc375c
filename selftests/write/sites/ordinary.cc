// SPDX-License-Identifier: MIT
/* Ordinary C++ around the macros. */
#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

/* A program's macros may have any ordinary name. */
#define T 1
#define Hex 1
#define Type 1
#define Tag 1
#define Lead 1
#define Holder 1
#define CompiledIn 1
#include <ktrace.h>
#undef T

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

template <class... A> static void print_pack(A... a)
{
	KTRACE_PRINT(misc, "%d %s %d", a...);
}

template <class... A> static void print_nothing(A... a)
{
	KTRACE_PRINT(misc, "nothing", a...);
}

template <class... A> static void packs(int n, A... a)
{
	KTRACE_EVENT(misc, "pack", a...);
	KTRACE_EVENT(misc, "around", n, sum<1, 2>(), a..., KTRACE_ARG("last", n), sum<2, 2>());
	KTRACE_EVENT(misc, "two_packs", n, a..., KTRACE_ARG("between", n), a..., sizeof...(a));
	KTRACE_FLOW_STEP(misc, "flow_pack", sum<3, 7>(), n, a...);
	ktrace_span span = KTRACE_BEGIN(misc, "span_pack", a...);
	KTRACE_END(span, a...);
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
	std::vector<bool> flags = { true, false };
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
	KTRACE_EVENT(misc, "elements", flags[0], flags[1], KTRACE_HEX("h", flags[0]));
	KTRACE_FLOW_BEGIN(misc, "id_alone", std::pair<int, int>(10, 2).first);
	KTRACE_FLOW_END(misc, "id_and_more", sum<3, 7>(), high, sum<1, 1>(), KTRACE_ARG("n", 5));
	in_template(7);
	print_pack(1, "two", 3);
	print_nothing();
	packs(9, 5, "six");
	packs(9);
	return twice(argc) - 2;
}
