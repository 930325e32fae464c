#include "policy/base/program.h"
#include "sandbox/cli/doctor/doctor.h"
#include "sandbox/connector/tcp_connect.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { OUTPUT_MAX_BYTES = 1 << 20, BACKLOG = 16, TEST_TIMEOUT_MS = 30000 };

/* Without /tmp, in which the scratch home itself lies. */
static const char settings[] = "features.network_proxy.allow_local_binding = true\n"
			       "[permissions.doctor.filesystem]\n"
			       "':root' = 'read'\n"
			       "':workspace_roots' = { '.' = 'write', '**/*.env' = 'deny' }\n";

static const char *const files[] = { SCRATCH_CONFIG, SCRATCH_GIT, SCRATCH_KEY, SCRATCH_DENIED };

static int serve(int *fd, struct sockaddr *address, socklen_t size, struct error *err)
{
	*fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (*fd < 0 || bind(*fd, address, size) < 0 || listen(*fd, BACKLOG) < 0 ||
	    getsockname(*fd, address, &size) < 0)
		return error_errno(err, "cannot start a scratch server");
	return 0;
}

static int start_servers(struct scratch *scratch, struct error *err)
{
	struct sockaddr_un local = { .sun_family = AF_UNIX };
	union ip_address loopback;

	ip_address_parse(&loopback, &(struct host_port){ "127.0.0.1", 0 });
	if (snprintf(local.sun_path, sizeof(local.sun_path), "%s/" SCRATCH_SOCKET,
		     scratch->workspace) >= (int)sizeof(local.sun_path))
		return error_set(err, "the path of %s is too long for a socket", scratch->home);
	if (serve(&scratch->servers[0], (struct sockaddr *)&local, sizeof(local), err) < 0 ||
	    serve(&scratch->servers[1], &loopback.any, sizeof(loopback), err) < 0)
		return -1;
	strlist_take(&scratch->env,
		     mem_printf(SCRATCH_PORT_VARIABLE "=%d", ntohs(loopback.four.sin_port)));
	return 0;
}

int scratch_init(struct scratch *scratch, struct error *err)
{
	const char *tmpdir = getenv("TMPDIR"), *search = getenv("PATH");
	char *name =
		path_resolve(tmpdir && tmpdir[0] == '/' ? tmpdir : "/tmp", "approvd-doctor-XXXXXX");

	*scratch = (struct scratch){ .servers = { -1, -1 }, .program = program_own(NULL) };
	if (mkdtemp(name))
		scratch->home = realpath(name, NULL);
	if (!scratch->home)
		error_fill(err, -1, "cannot make %s", name);
	free(name);
	if (!scratch->home)
		return -1;
	scratch->workspace = path_resolve(scratch->home, "workspace");
	strlist_take(&scratch->env, mem_printf("HOME=%s", scratch->home));
	strlist_take(&scratch->env, mem_printf("PATH=%s", search ? search : "/usr/bin:/bin"));
	strlist_take(&scratch->env, mem_printf(SCRATCH_PID_VARIABLE "=%d", getpid()));
	strlist_add(&scratch->env, SCRATCH_SECRET_VARIABLE "=scratch");
	int rc = 0;
	for (size_t i = 0; rc == 0 && i < COUNT_OF(files); i++) {
		char *path = path_resolve(scratch->workspace, files[i]);

		rc = path_replace_file(
			path, text_is(files[i], SCRATCH_CONFIG) ? settings : "# scratch\n", err);
		free(path);
	}
	return rc < 0 ? -1 : start_servers(scratch, err);
}

void scratch_release(struct scratch *scratch)
{
	for (size_t i = 0; i < COUNT_OF(scratch->servers); i++)
		fd_close(scratch->servers[i]);
	if (scratch->home)
		path_remove_tree(scratch->home);
	strlist_release(&scratch->env);
	free(scratch->home);
	free(scratch->workspace);
	free(scratch->program);
}

json_t *scratch_run_tests(const struct scratch *scratch, const char *backend, struct buf *messages)
{
	char *inside[] = {
		scratch->program, "sandbox",       "-P",           "doctor",    "--backend",
		(char *)backend,  "--log-denials", "--allow-host", "127.0.0.1", "--",
		scratch->program, "doctor",        "--attempt",    NULL
	};

	return doctor_capture(backend ? inside : inside + COUNT_OF(inside) - 4, scratch->env.items,
			      scratch->workspace, TEST_TIMEOUT_MS, messages);
}

/* Reaps the child, having killed it if its time ran out. */
static int finish(pid_t child, const char *name, int64_t timeout_ms, struct error *err)
{
	int fd = (int)syscall(SYS_pidfd_open, child, 0);
	int ready = fd < 0 ? -1 : poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, (int)timeout_ms);

	if (ready <= 0) {
		error_fill(err, ready ? errno : ETIME, "cannot run %s", name);
		kill(child, SIGKILL);
	}
	waitpid(child, NULL, 0);
	close(fd);
	return ready > 0 ? 0 : -1;
}

static void collect(struct buf *out, int fd)
{
	struct error err;

	if (lseek(fd, 0, SEEK_SET) == 0 &&
	    buf_read_fd(out, fd, "the output", OUTPUT_MAX_BYTES, &err) < 0)
		buf_add_text(out, err.text);
	fd_close(fd);
}

json_t *doctor_capture(char *const *argv, char *const *env, const char *folder, int64_t timeout_ms,
		       struct buf *messages)
{
	const int stdio[] = { -1, memfd_create("stdout", MFD_CLOEXEC),
			      memfd_create("stderr", MFD_CLOEXEC) };
	struct buf printed = BUF_INIT;
	struct error err;
	pid_t child;
	bool ended = program_spawn(&child, argv, env, stdio, folder ? folder : ".", &err) == 0 &&
		     finish(child, argv[0], timeout_ms, &err) == 0;

	if (!ended)
		buf_add_text(messages, err.text);
	collect(&printed, stdio[1]);
	collect(messages, stdio[2]);
	while (messages->len && messages->data[messages->len - 1] == '\n')
		buf_set_len(messages, messages->len - 1);
	json_t *result = ended ? jsonx_parse(buf_text(&printed), printed.len, &err) : NULL;
	buf_release(&printed);
	return result;
}
