#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "sandbox/plan/steps.h"

#include <fts.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static int depth_of(const char *glob, int limit)
{
	int depth = 1;

	if (strstr(glob, "**"))
		return limit > 0 ? limit : INT_MAX;
	for (; *glob; glob++)
		depth += *glob == '/';
	return depth;
}

static bool is_kernel_folder(const char *path)
{
	return path_within(path, "/proc") || path_within(path, "/sys") || path_within(path, "/dev");
}

/* A folder that cannot be listed may hide a match, if a command could enter or chmod it. */
static bool may_hide_match(const char *folder)
{
	struct stat status;

	return access(folder, X_OK) == 0 ||
	       (lstat(folder, &status) == 0 && status.st_uid == geteuid());
}

/* One walk serves all the patterns that start from the same folder. */
static int close_matches(struct plan *plan, char *folder, int depth, struct error *err)
{
	FTS *tree =
		fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	FTSENT *item;

	if (!tree)
		return error_errno(err, "cannot search %s for denied files", folder);
	while (plan->entry_count <= PLAN_MAX_ENTRIES && (item = fts_read(tree))) {
		bool matches = false;

		for (size_t i = 0; !matches && i < plan->glob_count; i++)
			matches = path_rule_covers(&plan->globs[i], item->fts_path);
		if (item->fts_info == FTS_DP)
			continue;
		if (matches) {
			entries_restrict(plan, NULL, item->fts_path, PLAN_CLOSED, ORIGIN_GLOB);
			if (item->fts_info == FTS_D)
				entries_clear_below(plan, item->fts_path);
		} else if (item->fts_info == FTS_DNR && may_hide_match(item->fts_path)) {
			entries_restrict(plan, NULL, item->fts_path, PLAN_CLOSED, ORIGIN_GLOB);
		}
		if (matches || item->fts_level >= depth || is_kernel_folder(item->fts_path))
			fts_set(tree, item, FTS_SKIP);
	}
	fts_close(tree);
	return 0;
}

int deny_globs_close(struct plan *plan, const struct config_paths *paths, struct error *err)
{
	plan->glob_max_depth = paths->glob_max_depth;
	plan->globs = mem_resize(NULL, paths->count + 1, sizeof(*plan->globs));
	for (size_t i = 0; i < paths->count; i++)
		if (paths->rules[i].glob)
			plan->globs[plan->glob_count++] = (struct path_rule){
				.path = real_path_of(NULL, paths->rules[i].path),
				.glob = mem_strdup(paths->rules[i].glob),
			};
	for (size_t i = 0; i < plan->glob_count; i++) {
		bool walked = false;
		int depth = 0;

		for (size_t j = 0; j < plan->glob_count; j++) {
			int needed = depth_of(plan->globs[j].glob, paths->glob_max_depth);

			if (strcmp(plan->globs[i].path, plan->globs[j].path) != 0)
				continue;
			walked |= j < i;
			depth = needed > depth ? needed : depth;
		}
		if (!walked && close_matches(plan, plan->globs[i].path, depth, err) < 0)
			return -1;
	}
	return 0;
}
