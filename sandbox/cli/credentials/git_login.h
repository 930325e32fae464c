/* Asks the user's own credential helpers, outside the sandbox, for the login that git would use. */
#pragma once

#include "policy/domain.h"
#include "sandbox/plan/plan.h"

/* What git's configuration says, as seen from the workspace. It never changes once read. */
struct git_login {
	const struct plan *plan;
	char *git;              /* NULL if there is none that may be run */
	struct strlist env;     /* holds the settings that may be used outside */
	struct strlist lines;   /* the helpers in those */
	struct strlist remotes; /* their URLs, of those that use HTTP */
	bool refused_helper;    /* the repository names one of its own */
};

/* Runs `git config`, and no helper. Borrows the plan. It lasts as long as the process. */
void git_login_init(struct git_login *login, const struct plan *plan);
bool git_login_has_remote(const struct git_login *login, const struct host_port *site);
/* The path of the repository that a request's path, which is from inside, is for; or NULL. */
MUST_CHECK char *git_login_repository(const char *path);
/* Adds the user, and then the password. */
MUST_CHECK int git_login_fill(const struct git_login *login, const struct host_port *site, bool tls,
			      const char *repository, struct strlist *answer, struct error *err);
