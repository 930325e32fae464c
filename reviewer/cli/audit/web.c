/* audit web: the console for one user, on loopback, behind a token that dies with it. */
#include "policy/base/program.h"
#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/http/server.h"

/* Any user can read a browser's arguments, so it is given a private file that leads to the URL. */
static int write_redirect_page(char *path, const char *url, struct error *err)
{
	struct buf page = BUF_INIT;
	int fd = mkostemps(path, strlen(".html"), O_CLOEXEC), rc;

	if (fd < 0)
		return error_errno(err, "cannot create %s", path);
	buf_printf(&page, "<!doctype html><meta http-equiv=\"refresh\" content=\"0;url=%s\">\n",
		   url);
	rc = buf_write_fd(&page, fd, path, err);
	buf_release(&page);
	close(fd);
	return rc;
}

/* The browser is started first, since a server can start no program. */
static int run_console(struct server *server, const char *url, bool open_it, struct error *err)
{
	char *folder = path_state("run"),
	     *redirect_page = mem_printf("%s/console-XXXXXX.html", folder);
	int rc = 0;

	if (open_it && (rc = path_make_folders(folder, err)) == 0 &&
	    (rc = write_redirect_page(redirect_page, url, err)) == 0 &&
	    program_spawn(&(pid_t){ 0 }, (char *[]){ "xdg-open", redirect_page, NULL }, environ,
			  (int[]){ -1, STDOUT_FILENO, STDERR_FILENO }, "/", err) < 0)
		error_report(err); /* the URL is printed too, so nothing is lost */
	if (rc == 0 && (rc = server_start(server, err)) == 0) {
		puts(url);
		fflush(stdout);
		fputs("approvd: the console is at that address until you press Ctrl-C\n", stderr);
		server_run(server);
		server_end(server);
	}
	unlink(redirect_page);
	free(redirect_page);
	free(folder);
	return rc;
}

/* It ends when the socket closes. */
static int start_journal_reader(struct journal_client *client, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a socket");
	char *argv[] = { program_own("approvd"), "backend-job", "journals", NULL };
	int rc = program_spawn(&(pid_t){ 0 }, argv, environ, (int[]){ ends[1], -1, STDERR_FILENO },
			       "/", err);
	client->watch.fd = ends[0];
	close(ends[1]);
	free(argv[0]);
	return rc;
}

int audit_run_web(struct audit_command *command, struct error *err)
{
	const struct config *config = command->source.config;
	char token[HASH_HEX_SIZE], *url;
	struct server server = { SERVER_CONSOLE, config, command->flags, .console_token = token };
	struct journal_client journals = { .watch.fd = -1 };

	if (config->endpoint)
		return error_set(err, "with an endpoint, the console is at %s", config->endpoint);
	if (server_listen(&server, command->listen, err) < 0)
		return -1;
	if (!server.loopback)
		return error_set(err, "audit web listens on loopback only; for others, use serve");
	hash_random(token, sizeof(token));
	url = mem_printf("http://%s/#token=%s", server.address, token);
	/* A store that a flag names may be anyone's, and this machine's runs are no part of it. */
	server.journals = config->retention_applies && !command->flags->db ? &journals : NULL;
	int rc = server.journals ? start_journal_reader(&journals, err) : 0;
	if (rc == 0)
		rc = run_console(&server, url, !command->no_open, err);
	fd_close(journals.watch.fd);
	free(url);
	return rc;
}
