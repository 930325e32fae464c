/* A launched command as a shell's job: its signals and its exit status. */
#pragma once

#include "sandbox/backend/sandbox.h"

struct relay_client;

/* Passes a signal on as the command would have had it without us. relay may be NULL. */
void job_signal(struct sandbox *sandbox, struct relay_client *relay, int signal);
/* Whether the command is stopped now: the report of a stop may be older than a SIGCONT. */
bool job_is_stopped(const struct sandbox *sandbox);
/* What a shell makes of a wait status: the command's own, or 128 + N for a signal. */
int job_exit_status(int wait_status);
