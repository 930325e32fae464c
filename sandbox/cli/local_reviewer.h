/* Which local reviewer a command speaks to, and how that is started. It is settled once, early. */
#pragma once

#include "policy/config/config.h"
#include "sandbox/asker/reviewer_client.h"

struct plan;

/*
 * Starts nothing. source is what config was loaded from. agent is a preset's name or
 * NULL. The reviewer looks for no code where the plan lets a sandbox write. Reads the environment,
 * so call it early.
 */
MUST_CHECK struct reviewer_client *local_reviewer_choose(const struct config *config,
							 const struct config_source *source,
							 const char *agent,
							 const struct plan *plan);
/* The socket by which such a client connects, borrowed; NULL if client is. */
const struct reviewer_socket *local_reviewer_socket(const struct reviewer_client *client);
void local_reviewer_free(struct reviewer_client *client);
