#include "policy/mask.h"
#include "reviewer/http/server.h"

enum { VALUE_MAX_BYTES = 600 };

void log_event(const char *level, const char *event, ...)
{
	struct pollfd out = { .fd = STDERR_FILENO, .events = POLLOUT };
	json_t *line = json_object();
	char time[CLOCK_TEXT_SIZE];
	va_list fields;

	clock_format(clock_wall_ms(), time);
	jsonx_set_text(line, "time", time);
	jsonx_set_text(line, "level", level);
	jsonx_set_text(line, "event", event);
	va_start(fields, event);
	for (const char *name; (name = va_arg(fields, const char *));) {
		const char *value = va_arg(fields, const char *);
		char masked[VALUE_MAX_BYTES + 1];

		mask_copy(masked, sizeof(masked), value ? value : "");
		jsonx_set_text(line, name, value ? masked : NULL);
	}
	va_end(fields);
	if (poll(&out, 1, 0) == 1)
		jsonx_print(stderr, line);
	json_decref(line);
}
