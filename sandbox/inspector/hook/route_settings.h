/*
 * What routing needs of git's configuration. To run git takes longer than the rest of a hook call,
 * so an answer is kept while the files that it came from stay the same. That only decides whether a
 * line is considered for escalation: what it may run there is always asked afresh.
 */
#pragma once

#include "sandbox/inspector/evidence/repository.h"

struct route_settings {
	bool known;
	bool signs_commits, signs_tags;
	json_t *remotes; /* as from repository_remotes(); the caller releases it */
};

/* Safe from any thread. */
MUST_CHECK struct route_memory *route_memory_new(void);
/* For a part for which git_command_is() holds. view->route_memory may be NULL. */
struct route_settings route_settings_find(const struct evidence_view *view,
					  const struct script *script, const struct part *part);
