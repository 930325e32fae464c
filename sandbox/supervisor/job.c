#include "sandbox/supervisor/job.h"

#include "sandbox/supervisor/terminal/relay.h"

#include <signal.h>
#include <sys/wait.h>

/* What a terminal or a shell would send goes to the whole job. */
void job_signal(struct sandbox *sandbox, struct relay *relay, int signal)
{
	bool group = signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP ||
		     signal == SIGCONT || signal == SIGWINCH || (signal == SIGHUP && relay);

	if (signal == SIGWINCH && relay)
		relay_resize(relay, false);
	else
		backend_signal(sandbox, signal, group);
}

int job_exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
