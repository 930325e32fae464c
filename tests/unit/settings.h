/* Loads a configuration from text and flags, for a user whose home is /home/dev. */
#pragma once

#include "policy/config/paths.h"
#include "tests/unit/unit.h"

/* The arguments after the text are a command line's flags. */
#define TRY(err, text, ...) settings_try(err, text, (char *[]){ "run", ##__VA_ARGS__, NULL })
#define LOAD(text, ...) settings_load(text, (char *[]){ "run", ##__VA_ARGS__, NULL })
#define REFUSES(cause, text, ...) \
	settings_refused(cause, text, (char *[]){ "run", ##__VA_ARGS__, NULL })

static inline void settings_write(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static inline struct config *settings_try(struct error *err, const char *text, char **argv)
{
	char path[] = "/tmp/config-XXXXXX";
	struct config_source source = { .file = path };
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&source),
		CONFIG_BOUNDARY_OPTIONS(&source),
		CONFIG_APPROVAL_OPTIONS(&source),
		{ "trial", 0, .flag = &source.trial },
		{ "managed", 0, .flag = &source.include_managed },
		{ 0 },
	};
	struct config *config = NULL;
	int argc = 0;

	close(mkstemp(path));
	settings_write(path, text);
	setenv("HOME", "/home/dev", 1);
	setenv("TMPDIR", "/scratch", 1);
	while (argv[argc])
		argc++;
	assert_int_equal(options_parse(rows, OPTIONS_FIRST, argc, argv, err), argc);
	if (config_load(&config, &source, err) < 0)
		config = NULL;
	config_source_release(&source);
	unlink(path);
	return config;
}

static inline struct config *settings_load(const char *text, char **argv)
{
	struct error err;
	struct config *config = settings_try(&err, text, argv);

	if (!config) {
		fail_msg("%s", err.text);
		abort();
	}
	return config;
}

static inline void settings_refused(const char *cause, const char *text, char **argv)
{
	struct error err;

	if (settings_try(&err, text, argv))
		fail_msg("loaded, in spite of: %s", cause);
	if (!strstr(err.text, cause))
		fail_msg("\"%s\" does not say: %s", err.text, cause);
}

/* Takes config. Each of expected is "d", "r", "w" or "-", a space and a path, seen from /app. */
#define ACCESS(config, ...) settings_access(config, (const char *[]){ __VA_ARGS__, NULL })

static inline void settings_access(struct config *config, const char **expected)
{
	struct config_paths paths;

	config_paths_init(&paths, config, "/app");
	for (; *expected; expected++) {
		const struct path_rule *rule = config_paths_find(&paths, *expected + 2);

		if (**expected != (rule ? "drw"[rule->access] : '-'))
			fail_msg("not so: %s", *expected);
	}
	config_paths_release(&paths);
	config_free(config);
}
