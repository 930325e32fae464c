#include "sandbox/supervisor/job.h"

#include "sandbox/supervisor/process.h"
#include "sandbox/supervisor/relay_client.h"

/* What a terminal or a shell would send goes to the whole job. */
void job_signal(struct sandbox *sandbox, struct relay_client *relay, int signal)
{
	bool group = signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP ||
		     signal == SIGCONT || signal == SIGWINCH || (signal == SIGHUP && relay);

	if (signal == SIGWINCH && relay)
		relay_client_order(relay, RELAY_RESIZE);
	else
		sandbox_signal(sandbox, signal, group);
}

bool job_is_stopped(const struct sandbox *sandbox)
{
	struct process process;

	return process_read(&process, sandbox->command) == 0 && process.stopped;
}

int job_exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
