#include "sandbox/agents/agent_version.h"

#include "policy/base/program.h"

#define DIGITS "0123456789"

enum { PACKAGE_MAX_DEPTH = 3, VERSION_PARTS = 3 };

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

bool agent_version_read(struct agent_version *version, const struct preset *preset,
			const char *program)
{
	char *found = program_find(program, getenv("PATH"), preset->cwd);
	char *folder = found ? realpath(found, NULL) : NULL;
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
	free(found);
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
