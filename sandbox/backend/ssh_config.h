/*
 * In a user namespace root's files seem to be nobody's, and ssh refuses to start when its system
 * configuration includes such a file. So the sandbox shows the user's own copy of each.
 */
#pragma once

#include "sandbox/plan/plan.h"

/* Does nothing for root, or where the copies cannot be kept. */
void ssh_config_show_copies(struct plan *plan);
