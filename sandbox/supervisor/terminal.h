/*
 * The user's terminal: where approvd's own lines go. The command either shares it, or is kept
 * behind a relay. Safe from any thread once the command has started.
 */
#pragma once

#include "sandbox/supervisor/relay_client.h"

#include <termios.h>

struct terminal {
	int fd;                     /* for reading and writing */
	bool holds[3];              /* which of our stdio it is */
	struct relay_client *relay; /* or NULL */
	struct termios modes;       /* that the user had */
};

/* NULL when none of stdin, stdout and stderr is a terminal. */
MUST_CHECK struct terminal *terminal_new(void);
/* Its relay must have been freed. With restore, it does what a lost asker could not. */
void terminal_free(struct terminal *terminal, bool restore);

/* Whether a command with this stdio has the keyboard to itself, and is no part of a pipeline. */
bool terminal_suits_relay(const int stdio[3]);
/* Counts a full-screen program in or out. Lines wait until none is left. terminal may be NULL. */
void terminal_count_full_screen(struct terminal *terminal, int change);
/* Whether fd is what the command was given as the terminal. terminal may be NULL. */
bool terminal_is(const struct terminal *terminal, int fd);

/*
 * Prints "approvd: TEXT" on stderr as one line, escaped. terminal may be NULL. Nothing is masked
 * here, so text from inside must come by way of the inspector or the reviewer.
 */
PRINTF_LIKE(2, 3) void terminal_say(struct terminal *terminal, const char *format, ...);
