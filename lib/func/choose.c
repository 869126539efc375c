// SPDX-License-Identifier: MIT
/* Applies the rules for events to functions, as if each were the event func:NAME. */
#include <limits.h>

#include "common/format/text.h"
#include "common/function_rules.h"
#include "func.h"
#include "objects.h"

static __u64 memory[2][KTRACE_MAX_RULE_BYTES / 8];
static struct ktrace_rules own = { .data = memory[0], .room = KTRACE_MAX_RULE_BYTES };
static struct ktrace_rules tool = { .data = memory[1], .room = KTRACE_MAX_RULE_BYTES };
static struct ktrace_function_choice choice;
static __u32 known_stamp;

static void read_rules(__u32 stamp)
{
	if (stamp == known_stamp)
		return;
	/* A list that would not hold still comes back empty, and changes the stamp when it does. */
	ktrace_copy_rules(KTRACE_AREA_OWN_RULES, &own);
	ktrace_copy_tool_rules(&tool);
	ktrace_function_choice(&choice, &own, &tool);
	known_stamp = stamp;
	ktrace_store(&ktrace_func.depth, choice.depth ?: UINT32_MAX);
	/* Pairs with the load in is_chosen(), after which the depth is read. */
	if (!choice.needs_names)
		__atomic_store_n(choice.is_on ? &ktrace_func.on_stamp : &ktrace_func.off_stamp,
				 stamp, __ATOMIC_RELEASE);
}

static bool decide(struct ktrace_object *object, uintptr_t address)
{
	static char name[KTRACE_NAME_ROOM], file[PATH_MAX];
	struct ktrace_desc desc = { .category = KTRACE_FUNCTION_CATEGORY,
				    .name = name,
				    .file = file,
				    .flags = KTRACE_SCHEMA_DEFAULT_ON };
	const struct ktrace_name *found = NULL;

	if (object) {
		ktrace_names_prepare(&object->names, choice.needs_paths);
		found = ktrace_names_find(&object->names, address - object->bias);
	}
	name[0] = file[0] = '\0';
	if (found) {
		ktrace_demangle(name, sizeof(name), found->symbol);
		ktrace_name_path(file, sizeof(file), found);
	}
	return ktrace_rules_decide(&own, &tool, &desc, NULL);
}

void ktrace_choice_ask(void *argument)
{
	struct ktrace_question *question = argument;
	struct ktrace_guard guard;

	ktrace_guard_enter(&guard);
	ktrace_func_lock();
	read_rules(ktrace_func_stamp());
	question->chosen = choice.needs_names ? decide(question->object, question->address) :
						choice.is_on;
	ktrace_func_unlock();
	ktrace_guard_leave(&guard);
}

static void prepare_names(struct ktrace_object *object)
{
	struct ktrace_guard guard;

	ktrace_guard_enter(&guard);
	ktrace_func_lock();
	ktrace_names_prepare(&object->names, false);
	ktrace_func_unlock();
	ktrace_guard_leave(&guard);
}

void ktrace_choice_name(__u64 word, char *name, size_t room)
{
	struct ktrace_object *object = ktrace_object_numbered(KTRACE_FUNCTION_OBJECT(word));
	struct ktrace_text text = { .data = name, .room = room - 1 };
	const struct ktrace_name *found = NULL;

	if (object && !ktrace_names_are_prepared(&object->names))
		prepare_names(object);
	if (object)
		found = ktrace_names_find(&object->names, KTRACE_FUNCTION_ADDRESS(word));
	if (found) {
		ktrace_demangle(name, room, found->symbol);
		return;
	}
	ktrace_text_string(&text, "0x");
	ktrace_text_hex(&text, KTRACE_FUNCTION_ADDRESS(word));
	name[text.length] = '\0';
}
