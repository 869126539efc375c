// SPDX-License-Identifier: MIT
#include "event_index.h"

#define BUCKETS 4096

/* Chains of IDs, the highest first, ended by 0. */
struct chains {
	__u16 first[BUCKETS];
	__u16 next[KTRACE_MAX_EVENTS];
};

static struct chains names, categories;
/* A function such as <T as Trait>::f answers to another name too, so those have a chain apart. */
static __u16 first_alias;
static __u64 indexed_producer;
static __u32 indexed_end;

__u32 ktrace_name_hash(const char *name, size_t length)
{
	__u32 hash = 0;

	while (length--)
		hash = hash * 31 + (__u8)*name++;
	return hash * 0x9e3779b1U >> 16;
}

static __u16 *chain_of(struct chains *chains, const char *name, size_t length)
{
	return &chains->first[ktrace_name_hash(name, length) % BUCKETS];
}

/* A fork may have caught another thread here, and then the child adds the same ID again. */
static void add(struct chains *chains, __u16 *first, __u32 id)
{
	if (*first == id)
		return;
	chains->next[id] = *first;
	__atomic_store_n(first, id, __ATOMIC_RELEASE);
}

/* Stops at an ID that another process is still filling in. */
static void catch_up(void)
{
	struct ktrace_desc desc;

	if (indexed_producer != ktrace_producer.id) {
		memset(names.first, 0, sizeof(names.first));
		memset(categories.first, 0, sizeof(categories.first));
		first_alias = 0;
		indexed_end = KTRACE_ID_FIRST;
		indexed_producer = ktrace_producer.id;
	}
	for (; ktrace_peek_id(indexed_end, &desc); indexed_end++) {
		if (strpbrk(desc.name, "<["))
			add(&names, &first_alias, indexed_end);
		else
			add(&names, chain_of(&names, desc.name, strlen(desc.name)), indexed_end);
		add(&categories, chain_of(&categories, desc.category, strlen(desc.category)),
		    indexed_end);
	}
}

static bool is_literal(struct ktrace_glob glob)
{
	return glob.text && !memchr(glob.text, '*', glob.length) &&
	       !memchr(glob.text, '?', glob.length);
}

static void choose_chains(struct ktrace_matches *matches)
{
	struct ktrace_glob name = matches->pattern.name, category = matches->pattern.category;

	catch_up();
	matches->only_on = false;
	matches->by_name = 0;
	matches->by_alias = 0;
	matches->by_category = 0;
	matches->unindexed = indexed_end;
	if (is_literal(name)) {
		matches->by_name = *chain_of(&names, name.text, name.length);
		matches->by_alias = first_alias;
		/* A bare word may be a category too. */
		if (!category.text)
			matches->by_category = *chain_of(&categories, name.text, name.length);
	} else if (is_literal(category)) {
		matches->by_category = *chain_of(&categories, category.text, category.length);
	} else {
		matches->unindexed = KTRACE_ID_FIRST;
	}
}

void ktrace_matches_start(struct ktrace_matches *matches, const char *pattern)
{
	ktrace_pattern_split(&matches->pattern, pattern);
	choose_chains(matches);
}

void ktrace_matches_start_category(struct ktrace_matches *matches, const char *category)
{
	matches->pattern = (struct ktrace_pattern){ .category = { category, strlen(category) },
						    .name = { "*", 1 } };
	choose_chains(matches);
}

/* Merges the chains, so that an ID that is in two comes once. Returns 0 at the end. */
static __u32 next_candidate(struct ktrace_matches *matches)
{
	__u32 id = ktrace_max(ktrace_max(matches->by_name, matches->by_alias),
			      matches->by_category);

	if (!id)
		return matches->unindexed < ktrace_end_of_ids() ? matches->unindexed++ : 0;
	if (id == matches->by_name)
		matches->by_name = names.next[id];
	if (id == matches->by_alias)
		matches->by_alias = names.next[id];
	if (id == matches->by_category)
		matches->by_category = categories.next[id];
	return id;
}

bool ktrace_matches_next(struct ktrace_matches *matches)
{
	struct ktrace_desc *desc = &matches->desc;

	while ((matches->id = next_candidate(matches))) {
		if (matches->only_on && !ktrace_id_is_on(matches->id))
			continue;
		if (ktrace_peek_id(matches->id, desc) &&
		    ktrace_pattern_match(&matches->pattern, desc->category, desc->name, desc->file))
			return true;
	}
	return false;
}
