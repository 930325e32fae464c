/* A copy has its file's lines, and saving it unchanged gives the file back. */
#include "sandbox/plan/dotfile.h"

#include "tests/fuzz/target.h"

/* The input is a file, a form feed, and a text to put before its copy. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const paths[] = { "/none/logins", "/none/rc", "/none/a.sh",
					     "/none/a.py" };
	const uint8_t *end = memchr(data, '\f', size);
	const size_t len = end ? (size_t)(end - data) : size;
	struct dotfile_reader reader = { .key = { "1" } };

	strlist_add(&reader.login_files, paths[0]);
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		struct buf real = BUF_INIT, shown = BUF_INIT, edited = BUF_INIT, saved = BUF_INIT;

		buf_add(&real, data, len);
		if (dotfile_show(&reader, paths[i], &real, &shown, ERROR_IGNORED) < 0 ||
		    shown.len != len)
			abort();
		for (size_t at = 0; at < len; at++)
			if ((real.data[at] == '\n') != (shown.data[at] == '\n'))
				abort();
		buf_add(&edited, data + len + !!end, size - len - !!end);
		const size_t added = edited.len;
		buf_add(&edited, buf_text(&shown), len);
		/* With nothing added, what is saved is the file itself. */
		if (dotfile_restore(&reader, paths[i], &real, &edited, &saved, ERROR_IGNORED) ==
			    0 &&
		    !added && (saved.len != len || memcmp(buf_text(&saved), data, len) != 0))
			abort();
		buf_release(&real);
		buf_release(&shown);
		buf_release(&edited);
		buf_release(&saved);
	}
	dotfile_reader_release(&reader);
	return 0;
}
