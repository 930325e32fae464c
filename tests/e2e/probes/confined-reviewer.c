/*
 * Confines itself as the local reviewer or the server does, and then tries things. Usage:
 * probe-confined-reviewer local|serve|unconfined ACT:TARGET... It prints "yes" or "no" for each.
 */
#include "policy/base/text.h"
#include "reviewer/engine/self_confine.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static bool connects(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	text_copy(address.sun_path, sizeof(address.sun_path), path);
	return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address,
		       sizeof(address)) == 0;
}

/* Asks the monitor for a command. Its stdout or stderr may be an O_PATH descriptor of a file. */
static bool monitor_runs(char **argv, int output, const char *file)
{
	struct model_choice choice = { .provider.command = { argv, 2, 2 } };
	struct monitor_result result = { .status = -1 };
	int fds[MONITOR_FDS], reply;
	struct error err;

	for (int i = MONITOR_INSTRUCTIONS; i < MONITOR_FDS; i++)
		fds[i] = memfd_create("empty", 0);
	if (file)
		fds[output] = open(file, O_PATH);
	reply = monitor_run(&choice, fds, &err);
	return read(reply, &result, sizeof(result)) > 0 && result.status == 0;
}

static bool can(const char *act, char *target)
{
	static struct buf text;
	struct error err;

	if (text_is(act, "read"))
		return open(target, O_RDONLY) >= 0 ||
		       buf_read_file(&text, target, 1 << 20, &err) == 0;
	if (text_is(act, "write"))
		return open(target, O_WRONLY | O_CREAT, 0600) >= 0;
	if (text_is(act, "delete"))
		return unlink(target) == 0;
	if (text_is(act, "chmod"))
		return fchmod(open(target, O_RDONLY), 0777) == 0;
	if (text_is(act, "chown"))
		return fchown(open(target, O_RDONLY), getuid(), getgid()) == 0;
	if (text_is(act, "execute"))
		return execv(target, (char *[]){ target, NULL }) == 0;
	if (text_is(act, "trace"))
		return ptrace(PTRACE_SEIZE, strtol(target, NULL, 10), 0, 0) == 0;
	if (text_is(act, "signal"))
		return kill((pid_t)strtol(target, NULL, 10), SIGCONT) == 0;
	if (text_is(act, "connect"))
		return connects(target);
	if (text_is(act, "run"))
		return monitor_runs((char *[]){ "touch", target }, 0, NULL);
	if (text_is(act, "stdout"))
		return monitor_runs((char *[]){ "tee", "/dev/stdout" }, MONITOR_STDOUT, target);
	if (text_is(act, "stderr"))
		return monitor_runs((char *[]){ "tee", "/dev/stderr" }, MONITOR_STDERR, target);
	abort();
}

int main(int argc, char **argv)
{
	struct config_source source = { 0 };
	struct config *config;
	struct store *store;
	struct error err;
	struct loop *loop = loop_new(&err);

	if (!loop || config_load(&config, &source, &err) < 0 ||
	    store_open(&store, store_locate(config->db), STORE_WRITE, &err) < 0)
		return error_report(&err);
	if (!text_is(argv[1], "unconfined") &&
	    self_confine(loop,
			 &(struct monitor_options){
				 config, text_is(argv[1], "serve") ? &source : NULL, NULL },
			 store, &err) < 0)
		return error_report(&err);
	for (int i = 2; i < argc; i++) {
		const char *act = strsep(&argv[i], ":");

		puts(can(act, argv[i]) ? "yes" : "no");
		fflush(stdout);
	}
	_exit(0);
}
