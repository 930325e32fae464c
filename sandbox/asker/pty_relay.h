/*
 * Stands between a terminal and a command: the command gets a pty of its own, and a thread carries
 * the bytes both ways. The outer terminal is raw while the relay runs in its foreground, so that
 * the pty makes the signals and the echo. Safe from any thread.
 */
#pragma once

struct pty_relay_options {
	int outer;  /* borrowed */
	int master; /* of the pty; borrowed, and non-blocking */
	/* Sees each input before the command does, and drops it by returning false. It may block.
	 */
	bool (*accept)(void *arg, const char *bytes, size_t len);
	void *arg;
	int gather_ms; /* input that follows within this time is part of the same one */
};

struct pty_relay;

MUST_CHECK struct pty_relay *pty_relay_new(const struct pty_relay_options *options,
					   struct error *err);
MUST_CHECK int pty_relay_start(struct pty_relay *relay, struct error *err);
/* Shows the last output, and gives the outer terminal its modes back. */
void pty_relay_free(struct pty_relay *relay);

/* These accept NULL. Between a pause and its resume, the outer terminal is the caller's. */
void pty_relay_pause(struct pty_relay *relay);
void pty_relay_resume(struct pty_relay *relay);
/* Shows what the command has written so far. */
void pty_relay_flush(struct pty_relay *relay);
/* Gives the pty the outer terminal's size. With repaint, by way of another size. */
void pty_relay_resize(struct pty_relay *relay, bool repaint);
