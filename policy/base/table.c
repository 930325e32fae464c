#include "policy/base/screen.h"

#define ELLIPSIS "\xe2\x80\xa6"

enum { GAP = 2, FOLD_BELOW_COLUMNS = 120 };

void table_add(struct table *table, const char *text)
{
	struct buf cell = BUF_INIT;

	text_escape(&cell, text ? text : "-");
	strlist_take(&table->cells, buf_take(&cell));
}

void table_printf(struct table *table, const char *format, ...)
{
	char text[64];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	table_add(table, text);
}

bool table_is_folded(const struct table *table)
{
	return table->folds && screen_width() < FOLD_BELOW_COLUMNS;
}

static void widen(struct table *table, size_t column, const char *text)
{
	int width = screen_measure(text, INT_MAX, &(size_t){ 0 });

	if (width > table->widths[column])
		table->widths[column] = width;
}

/* Narrows the widest column that allows it, until the first count fit or none does. */
static void fit(struct table *table, size_t count)
{
	int excess = -GAP;

	for (size_t i = 0; i < table->cells.count; i++)
		widen(table, i % table->count, table->cells.items[i]);
	for (size_t i = 0; i < count; i++) {
		widen(table, i, table->columns[i].title);
		excess += table->widths[i] + GAP;
	}
	for (excess -= screen_width(); excess > 0; excess--) {
		int *widest = NULL;

		for (size_t i = 0; i < count; i++)
			if (table->columns[i].least && table->widths[i] > table->columns[i].least &&
			    (!widest || table->widths[i] >= *widest))
				widest = &table->widths[i];
		if (!widest)
			return;
		--*widest;
	}
}

/* Prints the end of a text that is wider than room, and returns the width of that. */
static int print_end(const char *text, int room)
{
	size_t len;
	int width = screen_measure(text, INT_MAX, &len);

	while (width >= room) {
		int skipped = screen_measure(text, 1, &len);

		width -= skipped ? skipped : screen_measure(text, 2, &len);
		text += len;
	}
	printf(ELLIPSIS "%s", text);
	return width + 1;
}

static void print_cell(const struct table *table, size_t column, bool last, const char *text)
{
	int room = table->widths[column];
	size_t len;
	int width = screen_measure(text, room, &len);

	if (!text[len] && table->columns[column].right) {
		printf("%*s%s", room - width, "", text);
		width = room;
	} else if (!text[len]) {
		fputs(text, stdout);
	} else if (column == 0 && table->has_paths) {
		width = print_end(text, room);
	} else {
		width = screen_measure(text, room - 1, &len) + 1;
		printf("%.*s" ELLIPSIS, (int)len, text);
	}
	if (last)
		putchar('\n');
	else
		printf("%*s", GAP + room - width, "");
}

void table_flush(struct table *table)
{
	size_t across = table->count - table_is_folded(table);

	if (!table->cells.count)
		return;
	fit(table, across);
	for (size_t i = 0; !table->titled && i < across; i++)
		print_cell(table, i, i + 1 == across, table->columns[i].title);
	table->titled = true;
	for (size_t i = 0; i < table->cells.count; i++) {
		const char *text = table->cells.items[i];
		size_t column = i % table->count;

		if (column < across) {
			print_cell(table, column, column + 1 == across, text);
		} else if (*text) {
			printf("%*s", table->widths[0] + GAP, "");
			screen_print(text, table->widths[0] + GAP);
		}
	}
	strlist_release(&table->cells);
}
