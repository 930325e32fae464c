/* Serves an ssh that git starts, as a read of its host or as a push. For the lift's own thread. */
#pragma once

#include "sandbox/supervisor/escalation.h"

/* In place of a lifted ssh's review and run. call is the "git_ssh" of lift_check_git_ssh(). */
MUST_CHECK int git_ssh_serve(struct escalation *run, json_t *call, struct error *err);
