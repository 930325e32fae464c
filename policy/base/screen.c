#include "policy/base/screen.h"

#include <locale.h>
#include <wchar.h>

enum { LEAST_ROOM = 16, MOST_REDRAWS = 1000 };

int screen_width(void)
{
	const char *columns = getenv("COLUMNS");
	struct winsize size;
	int64_t width;

	if (columns && text_to_int(columns, 1, INT_MAX, &width, ERROR_IGNORED) == 0)
		return (int)width;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : INT_MAX;
}

/* The text is UTF-8 whatever the user's locale is. */
static int cells_of(uint32_t point)
{
	static locale_t utf8;

	if (point < 0x80)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t before = uselocale(utf8);
	int cells = abs(wcwidth((wchar_t)point));
	uselocale(before);
	return cells;
}

int screen_measure(const char *text, int room, size_t *len)
{
	uint32_t point;
	int width = 0;
	size_t size;

	for (*len = 0; (size = text_decode(text + *len, strnlen(text + *len, 4), &point)) > 0;
	     *len += size) {
		int cells = cells_of(point);

		if (cells > room - width)
			break;
		width += cells;
	}
	return width;
}

void screen_print(const char *text, int margin)
{
	int room = screen_width() - margin;

	for (size_t len;; text += len) {
		const char *space;

		screen_measure(text, room < LEAST_ROOM ? LEAST_ROOM : room, &len);
		if (!text[len] || len == 0)
			break;
		if ((space = memrchr(text + len / 2, ' ', len - len / 2)))
			len = (size_t)(space + 1 - text);
		printf("%.*s\n%*s", (int)len, text, margin, "");
	}
	puts(text);
}

void progress_wipe(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

void progress_advance(struct progress *progress)
{
	static const char full[] = "##############################";
	int width = (int)sizeof(full) - 1;

	if (++progress->done == progress->total)
		progress_wipe();
	else if (progress->done < progress->total &&
		 progress->done % (progress->total / MOST_REDRAWS + 1) == 0 &&
		 isatty(STDERR_FILENO))
		fprintf(stderr, "\r[%-*.*s] %zu/%zu", width,
			(int)(progress->done * (size_t)width / progress->total), full,
			progress->done, progress->total);
}
