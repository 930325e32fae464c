/* A journal's log, and the changes of the whole run and of each step. */
#include "policy/journal/run_changes.h"
#include "tests/fuzz/target.h"

static void check_changes(const struct past_run *run, size_t since, size_t until)
{
	struct run_changes changes;

	run_changes_init(&changes, run, &(struct change_scope){ .since = since, .until = until });
	for (size_t i = 0; i < changes.count; i++) {
		const char *path = changes.items[i].path;

		if (path[0] != '/' || strstr(path, "/../") ||
		    run_changes_find(&changes, path) != &changes.items[i])
			abort();
	}
	run_changes_release(&changes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct past_run *run = mem_alloc(sizeof(*run));

	buf_add(&run->log, data, size);
	if (past_run_parse(run, ERROR_IGNORED) == 0)
		for (size_t step = 0; step <= run->step_count; step++) {
			check_changes(run, step, step);
			check_changes(run, step, 0);
		}
	past_run_free(run);
	return 0;
}
