/* SPDX-License-Identifier: GPL-2.0-only */
/* Who listens in tracefs. Producers are told, so that they make no call while nobody does. */
#ifndef KTRACE_LISTEN_H
#define KTRACE_LISTEN_H

#include "producer.h"

#ifdef CONFIG_KTRACE_TRACEFS
void ktrace_listen_init(void);
void ktrace_listen_exit(void);
void ktrace_listen_attach(struct ktrace_producer *producer);
void ktrace_listen_status(struct ktrace_status_args *status);
bool ktrace_listen_wants_tracepoints(void);
bool ktrace_listen_wants_print(void);
int ktrace_listen_tracepoint_on(void);
void ktrace_listen_tracepoint_off(void);
#else
static inline void ktrace_listen_init(void)
{
}

static inline void ktrace_listen_exit(void)
{
}

static inline void ktrace_listen_attach(struct ktrace_producer *producer)
{
}

static inline void ktrace_listen_status(struct ktrace_status_args *status)
{
}
#endif

#endif
