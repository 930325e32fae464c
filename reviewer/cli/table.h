/* Columns of text on stdout, cut to fit the terminal. Every cell is escaped. */
#pragma once

#include "policy/base/strlist.h"

enum { TABLE_MAX_COLUMNS = 12 };

struct table_column {
	const char *title;
	int least; /* the width that it may be cut down to; 0 is never cut */
	bool right;
};

/* Zeroed, then given its columns. */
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
