/* The user's terminal: fitting escaped UTF-8 text to its width, tables, and a progress bar. */
#pragma once

/* $COLUMNS, else the terminal's width. A file or a pipe has INT_MAX. */
int screen_width(void);
/* The width of as much of text as fits in room, and in *len its bytes. */
int screen_measure(const char *text, int room, size_t *len);
/*
 * Prints one line from the column margin on, with its line end. What does not fit goes on at the
 * same margin, so that none of it can pose as the start of a line.
 */
void screen_print(const char *text, int margin);

enum { TABLE_MAX_COLUMNS = 12 };

struct table_column {
	const char *title;
	int least; /* the width that it may be cut down to; 0 is never cut */
	bool right;
};

/* Columns on stdout, cut to fit. Every cell is escaped. Zeroed, then given its columns. */
struct table {
	const struct table_column *columns;
	size_t count;
	bool folds;     /* on a narrow screen the last cell goes below its row, whole */
	bool has_paths; /* in the first column, which is then cut at its start */
	int widths[TABLE_MAX_COLUMNS]; /* may be given too, to leave room for later rows */
	struct strlist cells;
	bool titled;
};

/* Adds the next cell, row by row. NULL shows as "-". */
void table_add(struct table *table, const char *text);
PRINTF_LIKE(2, 3) void table_printf(struct table *table, const char *format, ...);
bool table_is_folded(const struct table *table);
/* Prints and drops the rows added so far, the first of them under the titles. */
void table_flush(struct table *table);

/* A bar on stderr, drawn only when that is a terminal. */
struct progress {
	size_t done;
	size_t total;
};

/* Counts one more, and wipes the bar after the last. */
void progress_advance(struct progress *progress);
/* Takes the bar off the screen, until it next advances. */
void progress_wipe(void);
