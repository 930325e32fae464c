#include "reviewer/cli/table.h"

#include "policy/base/text.h"

#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum { GAP = 2 };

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

/* The width of as much of text as fits in room, and in *len its bytes. */
static int measure(const char *text, int room, size_t *len)
{
	size_t total = strlen(text), size;
	uint32_t point;
	int width = 0;

	for (*len = 0; (size = text_decode(text + *len, total - *len, &point)) > 0; *len += size) {
		int cells = abs(wcwidth((wchar_t)point));

		if (width + cells > room)
			break;
		width += cells;
	}
	return width;
}

static int screen_width(void)
{
	const char *columns = getenv("COLUMNS");
	struct winsize size;
	int64_t width;

	if (columns && text_to_int(columns, 1, INT_MAX, &width, &(struct error){ 0 }) == 0)
		return (int)width;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : INT_MAX;
}

static void widen(struct table *table, size_t column, const char *text)
{
	int width = measure(text, INT_MAX, &(size_t){ 0 });

	if (width > table->widths[column])
		table->widths[column] = width;
}

/* Narrows the widest column that allows it, until they all fit or none does. */
static void fit(struct table *table)
{
	int excess = -GAP, screen = screen_width();

	for (size_t i = 0; i < table->cells.count; i++)
		widen(table, i % table->count, table->cells.items[i]);
	for (size_t i = 0; i < table->count; i++) {
		widen(table, i, table->columns[i].title);
		excess += table->widths[i] + GAP;
	}
	for (excess -= screen; excess > 0; excess--) {
		int *widest = NULL;

		for (size_t i = 0; i < table->count; i++)
			if (table->columns[i].least && table->widths[i] > table->columns[i].least &&
			    (!widest || table->widths[i] >= *widest))
				widest = &table->widths[i];
		if (!widest)
			return;
		--*widest;
	}
}

static void print_cell(const struct table *table, size_t column, const char *text)
{
	bool last = column + 1 == table->count, right = table->columns[column].right;
	int room = table->widths[column];
	size_t len;
	int width = measure(text, room, &len);

	if (text[len])
		width = measure(text, room - 1, &len) + 1;
	printf("%*s%.*s%s", right ? room - width : 0, "", (int)len, text,
	       text[len] ? "\xe2\x80\xa6" : "");
	if (last)
		putchar('\n');
	else
		printf("%*s", GAP + (right ? 0 : room - width), "");
}

void table_flush(struct table *table)
{
	/* The text is UTF-8 whatever the user's locale is. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);

	fit(table);
	for (size_t i = 0; !table->titled && table->cells.count && i < table->count; i++)
		print_cell(table, i, table->columns[i].title);
	table->titled |= table->cells.count > 0;
	for (size_t i = 0; i < table->cells.count; i++)
		print_cell(table, i % table->count, table->cells.items[i]);
	strlist_release(&table->cells);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
}
