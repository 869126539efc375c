// SPDX-License-Identifier: MIT
/* A library that reaches the loader by tail calls. Only its own RUNPATH leads to the plugins. */
#include <dlfcn.h>
#include <stdio.h>

#define APART __attribute__((noinline))

void manager_cycle(const char *name);
void manager_ask(void);

static APART void *open_plugin(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

static APART void *open_in_base(const char *name)
{
	return dlmopen(LM_ID_BASE, name, RTLD_NOW);
}

static APART void *next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

static APART void *next_version(const char *name, const char *version)
{
	return dlvsym(RTLD_NEXT, name, version);
}

void manager_cycle(const char *name)
{
	void *plugin = open_plugin(name);

	((void (*)(void))dlsym(plugin, "plugin_run"))();
	dlclose(plugin);
}

/* This library is linked with libm, and the program is not. */
void manager_ask(void)
{
	printf("%d %d %d %d\n", !!open_plugin("one.so"), !!open_in_base("two.so"), !!next("fdim"),
	       !!next_version("fdim", "GLIBC_2.2.5"));
}
