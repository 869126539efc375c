// SPDX-License-Identifier: MIT
/*
 * Writes a trace of exactly the events that its input lists, one a line, as traces.py makes them:
 *   TS SOURCE KIND FLAGS OLD PID TID VCPU PRODUCER ID INSTANCE COMM CATEGORY NAME FORMAT COUNT FIELD...
 * where ID is the span, flow or loss count, and a field is NAME TYPE VALUE. Text is "x" and hex
 * digits, or "-" for NULL. Producer 0 is none. OLD is 1 for an event of an earlier boot.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "read/file/encoder.h"
#include "record/writer.h"

static struct ktrace_catalog *catalog;
static char *rest;

static char *take_word(void)
{
	char *word = strsep(&rest, " \n");

	if (!word || !*word)
		errx(1, "a line is too short");
	return word;
}

static __u64 take_number(void)
{
	return strtoull(take_word(), NULL, 10);
}

static struct ktrace_read_value take_bytes(void)
{
	char *word = take_word();
	struct ktrace_read_value value = { .data = word, .length = strlen(word) / 2 };
	size_t i;

	value.flags = *word == '-' ? KTRACE_READ_VALUE_NULL : 0;
	for (i = 0; i < value.length; i++)
		word[i] = (char)strtoul((char[]){ word[2 * i + 1], word[2 * i + 2], 0 }, NULL, 16);
	return value;
}

static const char *take_string(void)
{
	struct ktrace_read_value value = take_bytes();

	return ktrace_catalog_string(catalog, value.data, value.length);
}

static void take_origin(struct ktrace_read_event *event)
{
	static struct ktrace_map producers;
	struct ktrace_read_producer model = { 0 };

	event->pid = model.pid = take_number();
	event->tid = take_number();
	event->vcpu = (__s32)take_number();
	model.id = take_number();
	event->span = event->flow = event->count = take_number();
	model.instance = take_string();
	event->comm = model.comm = take_string();
	if (model.id && !ktrace_map_get(&producers, model.id) &&
	    ktrace_map_set(&producers, model.id, ktrace_catalog_producer(catalog, &model)))
		errx(1, "out of memory");
	event->producer = ktrace_map_get(&producers, model.id);
}

static void take_event(struct ktrace_read_event *event)
{
	static struct ktrace_read_field fields[KTRACE_READ_MAX_FIELDS];
	static struct ktrace_read_value values[KTRACE_READ_MAX_FIELDS];
	struct ktrace_read_type type = { .fields = fields, .file = "device.c", .line = 7 };
	__u32 i;

	*event = (struct ktrace_read_event){ .ts = take_number(), .values = values };
	type.source = take_number();
	type.kind = take_number();
	type.flags = take_number();
	event->flags = take_number() ? KTRACE_READ_OTHER_BOOT : 0;
	take_origin(event);
	type.category = take_string();
	type.name = take_string();
	type.format = take_string();
	type.nr_fields = take_number();
	for (i = 0; i < type.nr_fields; i++) {
		fields[i].name = take_string();
		fields[i].type = take_number();
		if (ktrace_type_is_variable(fields[i].type))
			values[i] = take_bytes();
		else
			values[i] = (struct ktrace_read_value){ .u = take_number() };
	}
	event->type = type.kind == KTRACE_READ_LOST ? ktrace_catalog_lost(catalog, type.source) :
						      ktrace_catalog_type(catalog, &type);
}

int main(void)
{
	struct ktrace_encoder *encoder;
	struct ktrace_read_event event;
	struct ktrace_writer *writer;
	char *line = NULL;
	size_t room = 0;
	int error = 0;

	if (ktrace_writer_new(&writer, &(struct ktrace_writer_config){ .fd = STDOUT_FILENO }))
		errx(1, "cannot start the trace");
	encoder = ktrace_encoder_new(ktrace_writer_sink(writer), NULL);
	catalog = ktrace_encoder_catalog(encoder);
	while (!error && getline(&line, &room, stdin) > 0) {
		rest = line;
		take_event(&event);
		error = ktrace_encoder_append(encoder, &event);
	}
	if (error || ktrace_encoder_settle(encoder) || ktrace_writer_end(writer))
		errx(1, "cannot write the trace");
	free(line);
	ktrace_encoder_free(encoder);
	ktrace_writer_free(writer);
	return 0;
}
