// SPDX-License-Identifier: MIT
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "func.h"
#include "objects.h"

#define MAX_OBJECTS 512

struct description {
	struct ktrace_loaded_object entry;
	char path[PATH_MAX + KTRACE_OBJECT_ALIGN];
};

struct search {
	uintptr_t address;
	struct ktrace_object *object;
	bool is_leaving;
};

/* What the program headers say. */
struct extent {
	uintptr_t start;
	uintptr_t end;
	const __s32 *unwind_header;
	struct ktrace_build_id id;
	bool has_interpreter;
};

static struct ktrace_object objects[MAX_OBJECTS];
static struct description descriptions[MAX_OBJECTS];
static __u32 nr_objects, unloads, changes;

static void find_build_id(const struct dl_phdr_info *info, const ElfW(Phdr) * segment,
			  struct ktrace_build_id *id)
{
	const __u8 *notes = (const __u8 *)(info->dlpi_addr + segment->p_vaddr);
	size_t align = segment->p_align == 8 ? 8 : 4, at = 0;

	while (at + sizeof(ElfW(Nhdr)) <= segment->p_filesz) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		size_t data = ktrace_round_up(at + sizeof(*note) + note->n_namesz, align);

		at = ktrace_round_up(data + note->n_descsz, align);
		if (at <= segment->p_filesz && note->n_type == NT_GNU_BUILD_ID &&
		    note->n_namesz == 4 && !memcmp(note + 1, "GNU", 4) &&
		    note->n_descsz <= KTRACE_MAX_BUILD_ID)
			*id = (struct ktrace_build_id){ notes + data, note->n_descsz,
							segment->p_offset + data };
	}
}

static struct extent measure(const struct dl_phdr_info *info)
{
	struct extent extent = { .start = UINTPTR_MAX };
	const ElfW(Phdr) * segment;

	for (segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD) {
			extent.start = ktrace_min(extent.start, start);
			extent.end = ktrace_max(extent.end, start + segment->p_memsz);
		} else if (segment->p_type == PT_GNU_EH_FRAME) {
			extent.unwind_header = (const __s32 *)start;
		} else if (segment->p_type == PT_NOTE) {
			find_build_id(info, segment, &extent.id);
		}
		extent.has_interpreter |= segment->p_type == PT_INTERP;
	}
	return extent;
}

static void stamp_file(struct ktrace_loaded_object *entry, const char *path)
{
	struct stat st;

	if (ktrace_load(&ktrace_quiet) || stat(path, &st))
		return;
	entry->file_size = st.st_size;
	entry->file_time = st.st_mtim.tv_sec * 1000000000ULL + st.st_mtim.tv_nsec;
}

static void find_path(char *path, const char *name, const struct extent *extent)
{
	bool may_ask = !ktrace_load(&ktrace_quiet);

	if (!*name) {
		/* A program that was started as the loader's argument is not /proc/self/exe. */
		if (may_ask && (getauxval(AT_BASE) || !extent->has_interpreter) &&
		    realpath("/proc/self/exe", path))
			return;
		name = (const char *)getauxval(AT_EXECFN) ?: "";
	}
	if (!may_ask || !realpath(name, path))
		*(char *)mempcpy(path, name, strnlen(name, PATH_MAX - 1)) = '\0';
}

static void describe(struct description *to, const char *name, const struct extent *extent)
{
	size_t length;

	memset(&to->entry, 0, sizeof(to->entry));
	find_path(to->path, name, extent);
	length = strlen(to->path);
	memset(to->path + length, 0, KTRACE_OBJECT_ALIGN);
	to->entry.size = ktrace_round_up(sizeof(to->entry) + length + 1, KTRACE_OBJECT_ALIGN);
	to->entry.id_length = extent->id.length;
	if (extent->id.length)
		memcpy(to->entry.id, extent->id.bytes, extent->id.length);
	else
		stamp_file(&to->entry, to->path);
}

static bool is_same(const struct ktrace_object *object, const struct dl_phdr_info *info,
		    const struct extent *extent)
{
	const struct description *known = &descriptions[object - objects];
	static struct description found;

	if (object->start != extent->start || object->end != extent->end ||
	    object->unwind_header != extent->unwind_header ||
	    known->entry.id_length != extent->id.length)
		return false;
	if (extent->id.length)
		return !memcmp(known->entry.id, extent->id.bytes, extent->id.length);
	if (object->is_program)
		return true;
	describe(&found, info->dlpi_name, extent);
	return !memcmp(known, &found, found.entry.size);
}

/* Frees the entries of what was loaded there before, and returns the object's own, if it has one. */
static struct ktrace_object *reconcile(const struct dl_phdr_info *info, const struct extent *extent)
{
	struct ktrace_object *object;

	for (object = objects; object < objects + nr_objects; object++) {
		if (object->end <= extent->start || object->start >= extent->end)
			continue;
		if (is_same(object, info, extent))
			return object;
		ktrace_store(&object->end, 0);
		ktrace_names_close(&object->names);
	}
	return NULL;
}

static struct ktrace_object *add(const struct dl_phdr_info *info, const struct extent *extent)
{
	struct ktrace_object *object;
	__u32 i = 0;

	while (i < nr_objects && objects[i].end)
		i++;
	if (i == MAX_OBJECTS)
		return NULL;
	object = &objects[i];
	describe(&descriptions[i], info->dlpi_name, extent);
	ktrace_store(&object->start, extent->start);
	object->bias = info->dlpi_addr;
	object->unwind_header = extent->unwind_header;
	object->is_program = !*info->dlpi_name;
	object->number = 0;
	ktrace_store(&object->producer, 0);
	/* Now, because a jail may rule it out by the time that a rule asks for names. */
	if (!ktrace_load(&ktrace_quiet))
		ktrace_names_open(&object->names, descriptions[i].path, &extent->id);
	/* Both pair with the loads in ktrace_object_at(). */
	__atomic_store_n(&object->end, extent->end, __ATOMIC_RELEASE);
	__atomic_store_n(&nr_objects, ktrace_max(nr_objects, i + 1), __ATOMIC_RELEASE);
	return object;
}

/* The loader's lock comes first: a traced callback of dl_iterate_phdr() holds it already. */
static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct extent extent = measure(info);
	struct search *search = argument;
	struct ktrace_object *object;

	(void)size;
	if (search->address < extent.start || search->address >= extent.end)
		return 0;
	ktrace_func_lock();
	object = reconcile(info, &extent) ?: add(info, &extent);
	if (object) {
		if (object->producer != ktrace_producer.id)
			object->number =
				ktrace_object_publish(&descriptions[object - objects].entry);
		object->checked = ktrace_load(&unloads);
		if (search->is_leaving)
			object->leaving_at = info->dlpi_subs;
		/* Once the count has moved, this is a new copy that was loaded at the same address. */
		ktrace_store(&object->is_leaving, (search->is_leaving || object->is_leaving) &&
							  object->leaving_at == info->dlpi_subs);
		__atomic_store_n(&object->producer, ktrace_producer.id, __ATOMIC_RELEASE);
	}
	ktrace_func_unlock();
	search->object = object;
	return 1;
}

static void ask_loader(void *search)
{
	struct ktrace_guard guard;

	ktrace_guard_enter(&guard);
	dl_iterate_phdr(visit, search);
	ktrace_guard_leave(&guard);
}

static bool is_current(const struct ktrace_object *object)
{
	return __atomic_load_n(&object->producer, __ATOMIC_ACQUIRE) == ktrace_producer.id &&
	       (object->is_program ||
		(!ktrace_objects_are_changing() && !ktrace_load(&object->is_leaving) &&
		 object->checked == ktrace_load(&unloads)));
}

static struct ktrace_object *known_at(uintptr_t address)
{
	__u32 count = __atomic_load_n(&nr_objects, __ATOMIC_ACQUIRE), i;

	for (i = 0; i < count; i++) {
		if (ktrace_object_holds(&objects[i], address))
			return &objects[i];
	}
	return NULL;
}

struct ktrace_object *ktrace_object_at(uintptr_t address, bool may_add)
{
	struct ktrace_object *known = known_at(address);
	struct search search = { .address = address };

	if (known && is_current(known))
		return known;
	if (known || may_add)
		ktrace_func_preserve(ask_loader, &search);
	return search.object;
}

bool ktrace_object_leaves(uintptr_t address)
{
	struct search search = { .address = address, .is_leaving = true };
	const struct ktrace_object *known = known_at(address);

	if (!known || known->is_program)
		return false;
	ask_loader(&search);
	return true;
}

struct ktrace_object *ktrace_object_numbered(__u32 number)
{
	__u32 count = __atomic_load_n(&nr_objects, __ATOMIC_ACQUIRE), i;

	for (i = 0; number && i < count; i++) {
		if (objects[i].number == number && ktrace_load(&objects[i].end))
			return &objects[i];
	}
	return NULL;
}

void ktrace_objects_begin_change(void)
{
	__atomic_fetch_add(&changes, 1, __ATOMIC_SEQ_CST);
}

void ktrace_objects_end_change(void)
{
	__atomic_fetch_add(&unloads, 1, __ATOMIC_SEQ_CST);
	__atomic_fetch_sub(&changes, 1, __ATOMIC_SEQ_CST);
}

bool ktrace_objects_are_changing(void)
{
	return __atomic_load_n(&changes, __ATOMIC_ACQUIRE);
}
