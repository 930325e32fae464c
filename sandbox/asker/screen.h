/* The user's terminal, which the run's relay, approvd's own lines and the questions share. */
#pragma once

#include "sandbox/asker/pty_relay.h"

#include <termios.h>

/* Of the lines that are kept back from a full-screen program. */
enum { SCREEN_MAX_HELD_BYTES = 1 << 18 };

struct screen {
	int fd;                  /* -1 when no person is there */
	atomic_int full_screen;  /* how many programs have a picture that a line would spoil */
	struct buf held;         /* only the thread that serves the relay uses it */
	pthread_mutex_t lock;    /* a question holds it, and so does a change of what follows */
	struct pty_relay *relay; /* or NULL */
	struct termios modes;    /* to be given back after a question */
};

void screen_init(struct screen *screen, int fd);
/* Waits for the question that is shown, and lets no other begin. */
void screen_close(struct screen *screen);

/* For the thread that serves the run's relay. */
void screen_attach(struct screen *screen, struct pty_relay *relay);
/* Frees the relay, and prints the lines that were kept back. */
void screen_detach(struct screen *screen);
/* Counts a full-screen program in or out. Lines wait until none is left. */
void screen_count_full_screen(struct screen *screen, int change);
/* Prints a line that is escaped already, after what the command has written so far. */
void screen_say(struct screen *screen, const char *line);

/*
 * Takes the terminal for a question: the relay pauses, earlier typing is dropped, and keys arrive
 * one by one with no echo. False while another question or another job has it.
 */
MUST_CHECK bool screen_borrow(struct screen *screen);
void screen_give_back(struct screen *screen);
