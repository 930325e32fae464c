/*
 * The local reviewer. approvd starts it with a listening socket as stdin, and reads stderr for a
 * NUL, which says that it is ready, or else for why it is not.
 */
#include "policy/mask.h"
#include "reviewer/cli/commands.h"
#include "reviewer/http/server.h"

enum { IDLE_SECONDS = 120, IDLE_MAX_SECONDS = 86400 };

static int read_idle_time(int64_t *idle_ms, struct error *err)
{
	const char *text = getenv("APPROVD_IDLE_SECONDS");
	int64_t seconds = IDLE_SECONDS;

	if (text && text_to_int(text, 1, IDLE_MAX_SECONDS, &seconds, err) < 0)
		return error_wrap(err, "APPROVD_IDLE_SECONDS");
	*idle_ms = seconds * 1000;
	return 0;
}

static void report_ready(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	fputc('\0', stderr);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
}

static int serve(struct server *server, const char *socket_path, struct error *err)
{
	struct stat ours = { 0 }, now;

	stat(socket_path, &ours);
	server->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	fcntl(server->fd, F_SETFL, O_NONBLOCK);
	bool started = read_idle_time(&server->idle_ms, err) == 0 && server_start(server, err) == 0;
	if (started) {
		report_ready();
		server_run(server);
	}
	/* Nobody replaces a socket that still listens, so this cannot remove a successor's. */
	if (stat(socket_path, &now) == 0 && now.st_ino == ours.st_ino)
		unlink(socket_path);
	if (!started)
		return -1;
	server_end(server);
	return 0;
}

static int detach(struct error *err)
{
	pid_t child = fork();

	if (child > 0)
		_exit(0);
	umask(077);
	return child < 0 ? error_errno(err, "cannot start the local reviewer") : 0;
}

int local_main(struct config_source *flags, int argc, char **argv, struct error *err)
{
	struct server server = { .kind = SERVER_LOCAL, .source = flags };
	struct config *config = NULL;
	const char *socket_path = "";
	const struct option_row rows[] = {
		CONFIG_OPTIONS(flags),
		{ "socket", 0, .value = &socket_path },
		{ "agent", 0, .value = &server.agent },
		{ 0 },
	};
	int rc = -1;

	if (options_parse(rows, OPTIONS_ANYWHERE, argc, argv, err) >= 0 && detach(err) == 0 &&
	    config_load(&config, flags, err) == 0) {
		server.config = config;
		rc = serve(&server, socket_path, err);
	}
	if (rc < 0) {
		mask_copy(err->text, sizeof(err->text), err->text);
		fputs(err->text, stderr);
	}
	config_free(config);
	return rc < 0 ? EXIT_ERROR : 0;
}
