/*
 * git over ssh, for the credential finder: where the user's settings lead a host's name, and the
 * tokens that git-lfs-authenticate gives. Safe from any thread.
 */
#pragma once

#include "policy/base/message.h"
#include "policy/domain.h"
#include "sandbox/plan/plan.h"

/* Zeroed, but for the lock. It lasts as long as the process. */
struct git_ssh_login {
	pthread_mutex_t lock;
	json_t *tokens; /* by decoy, and then by the URL that each is for */
};

/* Answers CREDENTIALS_SSH_HOST or CREDENTIALS_SSH_LFS. */
MUST_CHECK int git_ssh_login_answer(struct git_ssh_login *login, const struct plan *plan,
				    struct message *question, struct message *answer,
				    struct error *err);
/* Adds the decoys of the tokens, and a name for each, if there is one for the site. */
void git_ssh_login_list(struct git_ssh_login *login, const struct host_port *site,
			struct strlist *names, struct strlist *decoys);
/* The token for a request, for the caller to free; or NULL. */
MUST_CHECK char *git_ssh_login_find(struct git_ssh_login *login, const struct host_port *site,
				    bool tls, const char *path, const char *decoy);
