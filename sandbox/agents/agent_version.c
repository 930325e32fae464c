#include "sandbox/agents/agent_version.h"

#include "policy/base/program.h"

#define DIGITS "0123456789"

enum { PACKAGE_MAX_DEPTH = 3, VERSION_PARTS = 3, PROGRAM_END_BYTES = 1 << 20 };

/* The length of the three numbers with dots that text starts with, or 0. */
static size_t version_length(const char *text)
{
	size_t len = 0;

	for (int part = 0; part < VERSION_PARTS; part++) {
		if ((part && text[len++] != '.') || !strspn(text + len, DIGITS))
			return 0;
		len += strspn(text + len, DIGITS);
	}
	return len;
}

bool agent_version_parse(struct agent_version *version, const char *output)
{
	for (const char *at = output; at && (at = strpbrk(at, DIGITS)); at += strspn(at, DIGITS)) {
		size_t len = version_length(at);

		if (len && len < sizeof(version->text)) {
			text_copy(version->text, len + 1, at);
			version->major = strtol(at, NULL, 10);
			return true;
		}
	}
	return false;
}

static bool read_mark(struct agent_version *version, const char *mark, const char *program)
{
	int fd = mark ? open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	struct buf end = BUF_INIT;
	const char *found = NULL;
	char text[64] = "";

	lseek(fd, -PROGRAM_END_BYTES, SEEK_END);
	if (fd >= 0 && buf_read_fd(&end, fd, program, PROGRAM_END_BYTES, ERROR_IGNORED) == 0)
		found = memmem(buf_text(&end), end.len, mark, strlen(mark));
	if (found)
		snprintf(text, sizeof(text), "%.*s", (int)strcspn(found, " \n"), found);
	fd_close(fd);
	buf_release(&end);
	return agent_version_parse(version, text);
}

static bool read_package(struct agent_version *version, const struct preset *preset,
			 const char *program)
{
	char *folder = realpath(program, NULL);
	const json_t *names = json_object_get(preset->json, "packages");
	bool known = false;

	for (int i = 0; folder && !known && i < PACKAGE_MAX_DEPTH && path_go_up(folder); i++) {
		char *path = path_resolve(folder, "package.json");
		struct stat status;
		json_t *package = stat(path, &status) == 0 && S_ISREG(status.st_mode)
					  ? settings_read(path, ERROR_IGNORED)
					  : NULL;
		const char *name = jsonx_get_text(package, "name");

		known = name && jsonx_has_text(names, name) &&
			agent_version_parse(version, jsonx_get_text(package, "version"));
		json_decref(package);
		free(path);
	}
	free(folder);
	return known;
}

bool agent_version_read(struct agent_version *version, const struct preset *preset,
			const char *program)
{
	char *path = program_find(program, getenv("PATH"), preset->cwd);
	bool known =
		path && (read_package(version, preset, path) ||
			 read_mark(version, jsonx_get_text(preset->json, "version_mark"), path));

	free(path);
	return known;
}

int agent_version_check(const struct agent_version *version, const struct preset *preset,
			const char *name, struct error *err)
{
	struct buf known = BUF_INIT;
	bool listed = false;
	json_t *major;
	size_t i;

	json_array_foreach (json_object_get(preset->json, "majors"), i, major) {
		listed |= version->text[0] && json_integer_value(major) == version->major;
		buf_printf(&known, "%s%d.x", i ? " and " : "", (int)json_integer_value(major));
	}
	if (!listed)
		error_fill(err, 0,
			   "%s is version %s, and approvd knows how to guard only %s; install "
			   "that, or a newer approvd",
			   name, version->text, buf_text(&known));
	buf_release(&known);
	return listed ? 0 : -1;
}
