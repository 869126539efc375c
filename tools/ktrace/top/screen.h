/* SPDX-License-Identifier: MIT */
/* The full-screen view. There is one terminal, so its state is this file's own. */
#ifndef KTRACE_TOP_SCREEN_H
#define KTRACE_TOP_SCREEN_H

#include "tables.h"

/*
 * Returns false if the terminal cannot move its cursor. Until the screen is closed, the last message
 * to the standard error stands above the keys; then all are printed. Exiting closes it too.
 */
bool top_screen_open(struct top_order order);
void top_screen_close(void);

/* Takes over @frame. */
void top_screen_show(json_t *frame);
/* Deals with the keys that have been pressed. Returns false when the user wants to leave. */
bool top_screen_poll(void);

#endif
