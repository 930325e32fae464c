/* For a process that stands in for a command: it takes signals on its behalf, and stops with it. */
#pragma once

/* Bit N - 1 is set for each signal N that this process ignores, as its command then should. */
uint64_t signals_ignored(void);
/* Blocks just those, given in the same way. */
void signals_set_blocked(uint64_t blocked);
/*
 * Blocks the signals that are passed on, and returns a signalfd for them. Call it before any thread
 * starts. SIGPIPE and the terminal's stop signals no longer touch this process.
 */
MUST_CHECK int signals_catch(struct error *err);
/* The next signal, or 0. *from_terminal says that the whole foreground group has had it. */
int signals_read(int fd, bool *from_terminal);
/* Stops this process, or its whole group, as a signal stopped the command. Returns on SIGCONT. */
void signals_stop_like(int signal, bool group);
