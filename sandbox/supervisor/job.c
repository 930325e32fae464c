#include "sandbox/supervisor/job.h"

#include "sandbox/supervisor/terminal/pty_relay.h"

enum { STATUS_MAX_BYTES = 1 << 20 };

/* What a terminal or a shell would send goes to the whole job. */
void job_signal(struct sandbox *sandbox, struct pty_relay *relay, int signal)
{
	bool group = signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP ||
		     signal == SIGCONT || signal == SIGWINCH || (signal == SIGHUP && relay);

	if (signal == SIGWINCH && relay)
		pty_relay_resize(relay, false);
	else
		sandbox_signal(sandbox, signal, group);
}

bool job_is_stopped(const struct sandbox *sandbox)
{
	struct buf status = BUF_INIT;
	struct error err;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", sandbox->command);
	bool stopped = buf_read_file(&status, path, STATUS_MAX_BYTES, &err) == 0 &&
		       strstr(buf_text(&status), "\nState:\tT");
	buf_release(&status);
	return stopped;
}

int job_exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
