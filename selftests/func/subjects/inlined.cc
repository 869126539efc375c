// SPDX-License-Identifier: MIT
/* Inlined, cloned and recursive functions. With OWN_HOOKS it prints what the hooks are told. */
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <vector>

#ifdef OWN_HOOKS
extern "C" {
__attribute__((no_instrument_function, noinline)) void __cyg_profile_func_enter(void *, void *)
{
	fputc('>', stdout);
}

__attribute__((no_instrument_function, noinline)) void __cyg_profile_func_exit(void *, void *)
{
	fputc('<', stdout);
}
}
#endif

/* NOLINTBEGIN(misc-no-recursion) */
static inline int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void walk(int depth, const std::function<void(int)> &visit)
{
	int *volatile room = static_cast<int *>(__builtin_alloca(64UL * (depth + 1)));

	*room = depth;
	visit(*room);
	for (int i = 0; i < depth; i++)
		walk(i, visit);
}
/* NOLINTEND(misc-no-recursion) */

int main(int argc, char **)
{
	std::map<int, std::vector<int>> groups;
	std::vector<int> all;

	walk(5 + argc, [&](int n) { all.push_back(fibonacci(n + 2) * 37 % 11); });
	std::sort(all.begin(), all.end());
	for (int n : all)
		groups[n].push_back(n);
	return groups.empty();
}
