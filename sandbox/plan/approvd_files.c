#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/program.h"
#include "sandbox/plan/steps.h"

#include <sys/stat.h>

static const char *const database_suffixes[] = { "", "-wal", "-shm", "-journal", "-lock" };

/* An agent must still read a file of its own that approvd was pointed at. */
static void close_path(struct plan *plan, const char *path, const struct plan_preset *preset)
{
	bool shared = strlist_has(&preset->controls, path) || strlist_has(&preset->readable, path);
	char *real = real_path_of(NULL, path);
	const struct plan_entry *entry;

	entries_clear_below(plan, real);
	entry = plan_entry_for(plan, real);
	if (entry->access != PLAN_CLOSED || entry->origin != ORIGIN_APPROVD ||
	    strcmp(real, path) != 0)
		entries_restrict(plan, NULL, path, shared ? PLAN_PROTECTED : PLAN_CLOSED,
				 ORIGIN_APPROVD);
	free(real);
}

static void close_taken(struct plan *plan, char *path, const struct plan_preset *preset)
{
	close_path(plan, path, preset);
	free(path);
}

/* Readable, since the hook runs inside; not writable, since they also run outside. */
static void protect_programs(struct plan *plan)
{
	static const char *const siblings[] = { "approvd-reviewer", "approvd-proxy" };
	char *program = program_own(NULL);

	if (plan_access(plan, program) != PLAN_READ)
		entries_put(plan, program, S_IFREG, PLAN_PROTECTED, ORIGIN_APPROVD);
	for (size_t i = 0; i < COUNT_OF(siblings); i++) {
		char *sibling = program_own(siblings[i]);

		if (plan_access(plan, sibling) == PLAN_WRITE)
			entries_restrict(plan, NULL, sibling, PLAN_PROTECTED, ORIGIN_APPROVD);
		free(sibling);
	}
	free(program);
}

/* The plugins that approvd writes for agents to load. */
static void show_agent_files(struct plan *plan, const struct plan_preset *preset)
{
	char *folder = path_state("agents");

	for (size_t i = 0; i < preset->readable.count; i++) {
		struct real_path real;

		if (!path_within(preset->readable.items[i], folder))
			continue;
		real_path_init(&real, NULL, preset->readable.items[i]);
		entries_put(plan, real.path, real.type, PLAN_PROTECTED, ORIGIN_AGENT);
		real_path_release(&real);
	}
	free(folder);
}

void approvd_files_close(struct plan *plan, const struct config *config,
			 const struct plan_preset *preset)
{
	const char *named[] = { CONFIG_ADMIN_FOLDER, config->file, config->rules_folder,
				config->server.tls_key };

	close_taken(plan, path_config(""), preset);
	close_taken(plan, path_state(""), preset);
	for (size_t i = 0; i < COUNT_OF(named); i++)
		if (named[i])
			close_path(plan, named[i], preset);
	for (size_t i = 0; config->db && config->db[0] == '/' && i < COUNT_OF(database_suffixes);
	     i++)
		close_taken(plan, mem_printf("%s%s", config->db, database_suffixes[i]), preset);
	show_agent_files(plan, preset);
	protect_programs(plan);
}
