/* The subcommands of `approvd audit`, and the wording that they share. */
#pragma once

#include "reviewer/cli/audit/source.h"
#include "reviewer/cli/table.h"

enum { AUDIT_TIME_SIZE = 40 };

/* One command line, parsed. */
struct audit_command {
	struct audit_source source;
	const char *operand; /* for a subcommand that takes one */
	bool json;
	bool follow;
	const struct config_source *flags;

	/* For replay. */
	struct strlist rules_files;
	bool rules_only;
	const char *jobs;

	/* For web. */
	const char *listen;
	bool no_open;
};

/* Each returns the exit status, or -1. */
MUST_CHECK int audit_run_list(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_export(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_show(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_stats(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_verify(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_prune(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_copy(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_migrate(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_replay(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_suggest(struct audit_command *command, struct error *err);
MUST_CHECK int audit_run_web(struct audit_command *command, struct error *err);

/* "allowed", "denied", "incomplete" or "pending". */
const char *audit_verdict_word(const json_t *row);
/* A time in the local zone: as short as ls has it, or whole, with the zone. */
void audit_local_time(int64_t wall_ms, bool whole, char text[AUDIT_TIME_SIZE]);
/* The RFC 3339 time at key, or 0. */
int64_t audit_time_at(const json_t *object, const char *key);
/* Adds the row's id as a cell: of one that approvd made, the start is enough. */
void audit_add_id(struct table *table, const json_t *row);
/* Prints one line, with terminal controls spelled out. */
PRINTF_LIKE(1, 2) void audit_print_line(const char *format, ...);
/* The string at key, or "". */
const char *audit_text_at(const json_t *object, const char *key);
/* Says on stderr that there was nothing to show. */
void audit_say_empty(const struct audit_command *command);
/* Prints "N reviews removed.", or as JSON {"removed": N}, with key for "removed". */
void audit_print_count(const struct audit_command *command, const char *key, int64_t count);
/* Fails if anything that was printed could not be written. */
MUST_CHECK int audit_flush(struct error *err);
