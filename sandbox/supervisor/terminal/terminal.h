/*
 * The user's terminal: where approvd's own lines go, and where a person is asked. The command
 * either shares it, or is kept behind a relay. Safe from any thread once the command has started.
 */
#pragma once

#include "sandbox/supervisor/terminal/pty_relay.h"

#include <termios.h>

/* Of the lines that are kept back from a full-screen program. */
enum { TERMINAL_MAX_HELD_BYTES = 1 << 18 };

struct user_input;

struct terminal {
	int fd;                  /* for reading and writing */
	bool holds[3];           /* which of our stdio it is */
	struct pty_relay *relay; /* or NULL */
	atomic_int full_screen;  /* how many programs have a picture that a line would spoil */
	struct buf held;
	pthread_mutex_t held_lock;
	pthread_mutex_t borrowed; /* whoever holds it has borrowed the terminal */
	struct termios modes;     /* to be given back then */
};

/* NULL when none of stdin, stdout and stderr is a terminal. */
MUST_CHECK struct terminal *terminal_new(void);
/* Ends the relay, and prints the lines that were kept back. */
void terminal_free(struct terminal *terminal);

/* Whether a command with this stdio has the keyboard to itself, and is no part of a pipeline. */
bool terminal_suits_relay(const int stdio[3]);
/* Makes the relay, which notes the keys in user_input, and puts its pty in the terminal's places.
 */
MUST_CHECK int terminal_interpose(struct terminal *terminal, struct user_input *user_input,
				  int stdio[3], struct error *err);
/* Counts a full-screen program in or out. Lines wait until none is left. terminal may be NULL. */
void terminal_count_full_screen(struct terminal *terminal, int change);
/* Whether fd is what the command was given as the terminal. terminal may be NULL. */
bool terminal_is(const struct terminal *terminal, int fd);

/*
 * Prints "approvd: TEXT" on stderr as one line, escaped. terminal may be NULL. Nothing is masked
 * here, so text from inside must come by way of the inspector or the reviewer.
 */
PRINTF_LIKE(2, 3) void terminal_say(struct terminal *terminal, const char *format, ...);

/*
 * Takes the terminal for a question: the relay pauses, earlier typing is dropped, and keys arrive
 * one by one with no echo. False while another question or another job has it.
 */
MUST_CHECK bool terminal_borrow(struct terminal *terminal);
void terminal_give_back(struct terminal *terminal);
