#include "policy/base/error.h"

static void append(struct error *err, const char *text)
{
	size_t used = strlen(err->text);

	snprintf(err->text + used, sizeof(err->text) - used, ": %.*s",
		 (int)(sizeof(err->text) - used), text);
}

void error_fill(struct error *err, int code, const char *format, ...)
{
	char cause[128];
	va_list args;

	err->code = code < 0 ? errno : code;
	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	if (err->code)
		append(err, strerror_r(err->code, cause, sizeof(cause)));
}

void error_prepend(struct error *err, const char *format, ...)
{
	struct error cause = *err;
	va_list args;

	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	append(err, cause.text);
}

int error_report(const struct error *err)
{
	text_print(stderr, "approvd: %s", err->text);
	return EXIT_ERROR;
}
