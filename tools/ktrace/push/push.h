/* SPDX-License-Identifier: MIT */
/*
 * ktrace push. A trace is known by a hash of its bytes, and each table's rows are numbered from 1 in
 * an order that never changes. Rows are sent in that order, so the highest number that the server has
 * says where to go on. It is asked for at the start and after every failure, and the client keeps no
 * state. The question and the inserts share one query ID, which the server runs once at a time, so
 * the answer cannot overtake an insert whose client has died.
 */
#ifndef KTRACE_PUSH_H
#define KTRACE_PUSH_H

#include "cli/tables.h"

struct push_server {
	const char *url;
	const char *user;
	const char *password;
	const char *ca_file;
	const char *database;
	const char *cluster;
	unsigned int retries;

	/* Private to http.c */
	void *handle;
	char answer[1024];
	size_t answer_length;
};

struct push_origin {
	const char *path; /* for messages */
	const char *host;
	struct cli_requests requests;
	__u64 trace; /* the hash */
	__u64 epoch_offset; /* how far the wall clock is ahead at first */
	bool has_epoch;
};

/* All calls here end the program, with a message, if they fail for good. */

/* http.c */
void push_connect(struct push_server *server);
void push_disconnect(struct push_server *server);
/*
 * Runs @sql, under the query ID @id if that is not empty, with @size bytes of @rows after it. Returns
 * true with the reply in .answer, or false after a pause if it is worth trying again. @failures
 * counts the tries.
 */
bool push_try(struct push_server *server, const char *id, const char *sql, const void *rows,
	      size_t size, unsigned int *failures);

/* rows.c */
void push_create_tables(struct push_server *server);
/* Sends the rows of the open @reading that the server lacks, and says how many they were. */
void push_trace(struct push_server *server, struct cli_reading *reading,
		const struct push_origin *origin);

#endif
