/* SPDX-License-Identifier: MIT */
/* The loaded objects that hold traced code. The calls here are safe in a hook as they are. */
#ifndef KTRACE_FUNC_OBJECTS_H
#define KTRACE_FUNC_OBJECTS_H

#include "names.h"

#pragma GCC visibility push(hidden)

struct ktrace_object {
	uintptr_t start;
	uintptr_t end; /* 0 in a free entry; stored last */
	uintptr_t bias;
	const __s32 *unwind_header; /* .eh_frame_hdr, or NULL */
	__u32 checked; /* the count of unloads when it was last seen loaded */
	__u32 number; /* in KTRACE_AREA_OBJECTS, or 0 */
	__u64 producer; /* that gave it the number */
	bool is_program;
	bool is_leaving; /* it is being unloaded, or was: nothing about it may be kept */
	__u64 leaving_at; /* the loader's count of unloads when it began to */
	struct ktrace_names names;
};

/* The object that holds @address, or NULL. One that is not known yet is found only if @may_add. */
struct ktrace_object *ktrace_object_at(uintptr_t address, bool may_add);
struct ktrace_object *ktrace_object_numbered(__u32 number);

/* Around dlclose(). In between, another thread may load something else at a known address. */
void ktrace_objects_begin_change(void);
void ktrace_objects_end_change(void);
bool ktrace_objects_are_changing(void);
/* Notes that the object at @address is about to be unloaded. False if it holds no traced code. */
bool ktrace_object_leaves(uintptr_t address);

/* unwind_table.c: the start of the function that holds @address, or 0. Both pointers may be NULL. */
uintptr_t ktrace_object_body(const struct ktrace_object *object, uintptr_t address, size_t *size);

/* publish.c: returns the entry's number, or 0 if there is no room. It calls libc. */
__u32 ktrace_object_publish(const struct ktrace_loaded_object *entry);

static inline bool ktrace_object_holds(const struct ktrace_object *object, uintptr_t address)
{
	return address < __atomic_load_n(&object->end, __ATOMIC_ACQUIRE) &&
	       address >= ktrace_load(&object->start);
}

static inline __u64 ktrace_object_word(const struct ktrace_object *object, uintptr_t address)
{
	if (!object || !object->number)
		return KTRACE_FUNCTION_ADDRESS(address);
	return (__u64)object->number << KTRACE_FUNCTION_ADDRESS_BITS | (address - object->bias);
}

#pragma GCC visibility pop

#endif
