/* What every process of approvd's that uses a terminal must mind. */
#pragma once

/* False when the terminal is ours by job control, but another job has it. */
bool tty_may_read(int terminal);
/* Writes all of the bytes, even where someone has made the terminal non-blocking. */
void tty_write(int terminal, const char *bytes, size_t len);
