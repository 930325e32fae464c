#include "sandbox/supervisor/network/git_ssh.h"

#include "sandbox/supervisor/network/credentials_protocol.h"
#include "sandbox/supervisor/network/request_check.h"
#include "sandbox/supervisor/process.h"

struct git_ssh {
	struct host_check check;
	struct helper_call proxy;
	struct worker worker;
};

/* The connection is git's, which may have started ssh through a shell. */
static int find_client(struct commands *commands, pid_t pid, struct command *command)
{
	struct process process;

	command_release(command);
	if (process_read(&process, pid) < 0 ||
	    commands_find(commands, process.parent, command, ERROR_IGNORED) < 0)
		return -1;
	const bool is_shell = command->image->under_git && exec_shell_line(&command->image->exec);
	return is_shell ? find_client(commands, process.parent, command) : 0;
}

static void *answer_proxy(void *arg)
{
	struct git_ssh *self = arg;

	(void)!request_check_follow(&self->check, &self->proxy, NULL, &self->worker);
	shutdown(self->proxy.socket, SHUT_WR);
	return NULL;
}

/* ssh gets only what the proxy passes on. */
static int run_push(struct git_ssh *self, struct escalation *run, json_t *call, struct error *err)
{
	struct message opening = { PROXY_GIT_STREAM, .fds = { run->stdio[0] }, .fd_count = 2 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket");
	run->stdio[0] = ends[0];
	opening.fds[1] = ends[1];
	message_add_json(&opening, call);
	bool ready = helper_connect(&self->proxy, self->check.network->proxy, err) == 0 &&
		     helper_send(&self->proxy, &opening, err) == 0;
	close(ends[1]);
	self->check.caller = self->proxy.socket;
	strlist_release(&run->plan->set_variables);
	ready = ready && worker_start(&self->worker, answer_proxy, self, err) == 0;
	const int rc = ready ? escalation_run(run, err) : -1;
	shutdown(self->proxy.socket, SHUT_WR);
	worker_stop(&self->worker);
	helper_disconnect(&self->proxy);
	message_release(&opening);
	close(ends[0]);
	return rc;
}

int git_ssh_serve(struct escalation *run, json_t *call, struct error *err)
{
	const struct network *network = run->run->network;
	struct git_ssh self = { .check = { network, -1, .caller = run->request->connection } };
	struct message host = { .kind = CREDENTIALS_SSH_HOST };
	struct message lfs = { CREDENTIALS_SSH_LFS, .fds = { run->stdio[1] }, .fd_count = 1 };
	const struct host_use use = { .lends = true, .push = json_object_get(call, "push") };
	int rc = error_set(err, "the caller has gone");

	strlist_release(&run->argv);
	strlist_add(&run->argv, run->program);
	jsonx_add_texts(&run->argv, json_object_get(call, "arguments"));
	message_add_texts(&host, run->argv.items);
	message_add_texts(&lfs, run->argv.items);
	if (find_client(network->commands, run->caller.pid, &self.check.command) < 0 ||
	    helper_exchange(network->credential_finder, &host, err) < 0)
		goto out;
	text_copy(self.check.destination.host, DOMAIN_SIZE, message_take_text(&host));
	self.check.destination.port = (int)message_take_int(&host, 1, UINT16_MAX);
	strlist_add(&self.check.credentials, "ssh");
	host_check_begin(&self.check);
	json_object_update_missing(self.check.action, json_object_get(call, "read"));
	if (!host_check_judge(&self.check, use))
		rc = escalation_reply(run, ESCALATION_REFUSED, self.check.refusal.data);
	else if (!jsonx_get_flag(call, "lfs"))
		rc = use.push ? run_push(&self, run, call, err) : escalation_run(run, err);
	else if (helper_exchange(network->credential_finder, &lfs, err) == 0)
		rc = escalation_reply(run, 0, NULL);
out:
	message_release(&host);
	message_release(&lfs);
	host_check_release(&self.check);
	return rc;
}
