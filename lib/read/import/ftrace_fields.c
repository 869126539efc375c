// SPDX-License-Identifier: MIT
#include <ctype.h>

#include "common/abi/glob.h"
#include "ftrace_fields.h"

#define MINOR_BITS 20
#define PREEMPTED 0x100

static const struct {
	const char *prefix;
	const char *system;
} systems[] = {
	{ "kvm_", "kvm" },
	{ "vcpu_match_mmio", "kvm" },
	{ "sched_", "sched" },
	{ "block_", "block" },
	{ "irq_", "irq" },
	{ "softirq_", "irq" },
	{ "task_", "task" },
	{ "io_uring_", "io_uring" },
	{ "scsi_", "scsi" },
	{ "signal_", "signal" },
	{ "workqueue_", "workqueue" },
	{ "hrtimer_", "timer" },
	{ "timer_", "timer" },
	{ "net_dev_", "net" },
	{ "netif_", "net" },
	{ "sys_enter_", "syscalls" },
	{ "sys_exit_", "syscalls" },
	{ "sys_", "raw_syscalls" },
	{ "ktrace_", "ktrace" },
};

/*
 * How events are printed, by the kernel and by trace-cmd's plugins. The first that fits is used, and
 * the text may go on after it. {FIELD:d} is a decimal number, x is hex, w a word, s the shortest
 * string after which the rest fits, D a device and S a thread's state. {FIELD=a|b} is the index of
 * the word. A field without a name is left out.
 */
static const struct {
	const char *names;
	const char *pattern;
} patterns[] = {
	{ "sched_switch",
	  "prev_comm={prev_comm:s} prev_pid={prev_pid:d} prev_prio={prev_prio:d} prev_state={prev_state:S} ==> next_comm={next_comm:s} next_pid={next_pid:d} next_prio={next_prio:d}" },
	{ "sched_switch",
	  "{prev_comm:s}:{prev_pid:d} [{prev_prio:d}] {prev_state:S} ==> {next_comm:s}:{next_pid:d} [{next_prio:d}]" },
	{ "sched_wak*", "comm={comm:s} pid={pid:d} prio={prio:d}{:s} target_cpu={target_cpu:d}" },
	{ "sched_wak*", "{comm:s}:{pid:d} [{prio:d}]{:s} CPU:{target_cpu:d}" },
	{ "kvm_entry", "vcpu {vcpu_id:d}{:s} rip 0x{rip:x}" },
	{ "kvm_entry", "vcpu {vcpu_id:d}" },
	{ "kvm_exit", "vcpu {vcpu_id:d} reason {reason_name:s} rip 0x{guest_rip:x}" },
	{ "kvm_exit", "reason {reason_name:s} rip 0x{guest_rip:x}" },
	{ "kvm_exit", "TRAP: HSR_EC: 0x{esr_ec:x} ({reason_name:s}), PC: 0x{vcpu_pc:x}" },
	{ "kvm_exit", "{reason_name:w}: HSR_EC: 0x{esr_ec:x} ({:s}), PC: 0x{vcpu_pc:x}" },
	{ "kvm_userspace_exit", "reason {reason_name:s} ({reason:d})" },
	{ "kvm_mmio",
	  "mmio {type=unsatisfied-read|read|write} len {len:d} gpa 0x{gpa:x} val 0x{val:x}" },
	{ "kvm_fast_mmio", "fast mmio at gpa 0x{gpa:x}" },
	{ "kvm_pio",
	  "pio_{rw=read|write} at 0x{port:x} size {size:d} count {count:d} val 0x{val:x}" },
	{ "kvm_msr", "msr_{write=read|write} {ecx:x} = 0x{data:x}" },
	{ "kvm_fpu", "{load=unload|load}" },
	{ "kvm_vcpu_wakeup", "{waited=poll|wait} time {ns:d} ns, polling {valid=invalid|valid}" },
	{ "kvm_inj_virq", "{soft=IRQ|Soft/INTn} 0x{vector:x}" },
	{ "block_rq_complete",
	  "{dev:D} {rwbs:w} ({:s}) {sector:d} + {nr_sector:d}{:s} [{error:d}]" },
	{ "block_rq_*",
	  "{dev:D} {rwbs:w} {bytes:d} ({:s}) {sector:d} + {nr_sector:d}{:s} [{comm:s}]" },
	{ "block_bio_complete", "{dev:D} {rwbs:w} {sector:d} + {nr_sector:d} [{error:d}]" },
	{ "block_*_remap",
	  "{dev:D} {rwbs:w} {sector:d} + {nr_sector:d} <- ({old_dev:D}) {old_sector:d}" },
	{ "block_*", "{dev:D} {rwbs:w} {sector:d} + {nr_sector:d} [{comm:s}]" },
	{ "ktrace_*", "producer={producer:d} id={id:d} {category:w}:{slice_name:s} {text:s}\n" },
	{ "ktrace_*", "producer={producer:d} id={id:d} {category:w}:{slice_name:s}\n" },
};

/* trace-cmd's names for exits, where the kernel's differ by more than AMD's prefix and capitals. */
static const struct {
	const char *printed;
	const char *name;
} exits[] = {
	{ "EXIT_IOIO", "io" },
	{ "EXIT_INTR", "interrupt" },
	{ "EXIT_VMMCALL", "hypercall" },
	{ "PENDING_INTERRUPT", "INTERRUPT_WINDOW" },
};

const char *ktrace_ftrace_system(const char *name)
{
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(systems); i++) {
		if (!strncmp(name, systems[i].prefix, strlen(systems[i].prefix)))
			return systems[i].system;
	}
	return "ftrace";
}

/* A letter for each bit, from the lowest. trace-cmd has other letters for the last two. */
static bool scan_state(struct ktrace_slice *text, __u64 *state)
{
	static const char letters[] = "SDTtXZPI", others[] = "SDTtXZxW";
	const char *start = text->at, *found;

	for (*state = 0; text->at < text->end && *text->at && *text->at != ' '; text->at++) {
		if (*text->at == '+')
			*state |= PREEMPTED;
		else if ((found = strchr(letters, *text->at)))
			*state |= 1U << (found - letters);
		else if ((found = strchr(others, *text->at)))
			*state |= 1U << (found - others);
	}
	return text->at > start;
}

static bool scan_choice(struct ktrace_slice *text, struct ktrace_slice choices, __u64 *index)
{
	for (*index = 0; choices.at < choices.end; ++*index) {
		struct ktrace_slice choice = ktrace_slice_split(&choices, "|");
		size_t length = ktrace_slice_length(choice);

		if (ktrace_slice_length(*text) >= length && !memcmp(text->at, choice.at, length)) {
			text->at += length;
			return true;
		}
	}
	return false;
}

/* @how is what follows a field's name in a pattern. Returns the value's type, or 0. */
static __u32 scan_number(struct ktrace_slice *text, struct ktrace_slice how, __u64 *number)
{
	__u64 minor;

	if (ktrace_slice_skip(&how, "="))
		return scan_choice(text, how, number) ? KTRACE_TYPE_UNSIGNED : 0;
	if (how.at[1] == 'x')
		return ktrace_slice_number(text, 16, number) ? KTRACE_TYPE_HEX : 0;
	if (how.at[1] == 'S')
		return scan_state(text, number) ? KTRACE_TYPE_SIGNED : 0;
	if (ktrace_slice_skip(text, "-")) {
		if (!ktrace_slice_number(text, 10, number))
			return 0;
		*number = -*number;
		return KTRACE_TYPE_SIGNED;
	}
	if (!ktrace_slice_number(text, 10, number))
		return 0;
	if (how.at[1] == 'd')
		return *number > INT64_MAX ? KTRACE_TYPE_UNSIGNED : KTRACE_TYPE_SIGNED;
	if (!ktrace_slice_skip(text, ",") || !ktrace_slice_number(text, 10, &minor))
		return 0;
	*number = *number << MINOR_BITS | minor;
	return KTRACE_TYPE_UNSIGNED;
}

static __u32 scan_value(struct ktrace_slice *text, struct ktrace_slice how,
			struct ktrace_read_value *value)
{
	struct ktrace_slice word;
	__u64 number = 0;
	__u32 type;

	if (how.at[0] == ':' && how.at[1] == 'w') {
		if (!ktrace_slice_word(text, &word))
			return 0;
		*value = ktrace_slice_value(word);
		return KTRACE_TYPE_STRING;
	}
	type = scan_number(text, how, &number);
	value->u = number;
	return type;
}

struct matcher {
	struct ktrace_fields *fields;
	unsigned int tries; /* that are left: a hostile line could take very many */
};

static bool match(struct matcher *matcher, const char *pattern, struct ktrace_slice text);

/* Tries ever longer strings for @value, until @rest fits what follows. */
static bool match_string(struct matcher *matcher, const char *rest, struct ktrace_slice text,
			 struct ktrace_read_value *value)
{
	__u32 count = matcher->fields->count;

	*value = (struct ktrace_read_value){ .data = text.at };
	for (; matcher->tries; matcher->tries--, text.at++, value->length++) {
		if (match(matcher, rest, text))
			return true;
		matcher->fields->count = count;
		if (text.at == text.end || !matcher->tries)
			break;
	}
	return false;
}

/* A newline in @pattern stands for the end of the text. */
static bool match(struct matcher *matcher, const char *pattern, struct ktrace_slice text)
{
	while (*pattern && *pattern != '\n') {
		struct ktrace_read_value value = { .data = "" }, *kept = &value;
		struct ktrace_slice name, how;
		bool is_string;
		__u32 type;

		if (*pattern != '{') {
			if (text.at == text.end || *text.at++ != *pattern++)
				return false;
			continue;
		}
		name = (struct ktrace_slice){ pattern + 1, strpbrk(pattern, ":=") };
		how = (struct ktrace_slice){ name.end, strchr(pattern, '}') };
		pattern = how.end + 1;
		is_string = how.at[0] == ':' && how.at[1] == 's';
		type = is_string ? KTRACE_TYPE_STRING : scan_value(&text, how, &value);
		if (type && name.at < name.end)
			kept = ktrace_fields_add(matcher->fields, name, type);
		if (!type || !kept)
			return false;
		if (is_string)
			return match_string(matcher, pattern, text, kept);
		*kept = value;
	}
	return !*pattern || text.at == text.end;
}

/* An exit's reason is the field before its last, the guest's address. */
static void rename_exit(struct ktrace_fields *fields)
{
	struct ktrace_read_value *reason = &fields->values[fields->count - 2];
	char *name = fields->word;
	size_t i;

	if (fields->fields[fields->count - 2].type != KTRACE_TYPE_STRING)
		return;
	ktrace_slice_copy(name, sizeof(fields->word),
			  (struct ktrace_slice){ reason->data, reason->data + reason->length });
	for (i = 0; i < KTRACE_ARRAY_SIZE(exits); i++) {
		if (!strcmp(name, exits[i].printed)) {
			*reason = ktrace_slice_value(ktrace_slice_of(exits[i].name));
			return;
		}
	}
	if (strncmp(name, "EXIT_", strlen("EXIT_")))
		return;
	for (i = 0; name[i]; i++)
		name[i] = (char)tolower((__u8)name[i]);
	*reason = ktrace_slice_value(ktrace_slice_of(name + strlen("EXIT_")));
}

void ktrace_ftrace_fields(struct ktrace_fields *fields, const char *name, struct ktrace_slice text)
{
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(patterns); i++) {
		const struct ktrace_glob names = { patterns[i].names, strlen(patterns[i].names) };
		struct matcher matcher = { fields, 8192 };

		fields->count = 0;
		if (!ktrace_glob_match(names, name) || !match(&matcher, patterns[i].pattern, text))
			continue;
		if (!strcmp(name, "kvm_exit"))
			rename_exit(fields);
		return;
	}
	fields->count = 0;
	ktrace_fields_guess(fields, text);
}
