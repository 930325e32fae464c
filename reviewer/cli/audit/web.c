#include "reviewer/cli/audit/web.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "reviewer/http/address.h"
#include "reviewer/http/server.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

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

/* The URL is printed too, so a machine with no browser loses nothing. */
static void open_browser(char *path)
{
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t pid;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawnp(&pid, "xdg-open", NULL, &attributes, (char *[]){ "xdg-open", path, NULL },
		     environ);
	posix_spawnattr_destroy(&attributes);
}

static int show(struct server *server, const char *url, bool open_it, struct error *err)
{
	char *folder = path_state("run"),
	     *redirect_page = mem_printf("%s/console-XXXXXX.html", folder);
	int rc = 0;

	if (open_it && (rc = path_make_folders(folder, err)) == 0 &&
	    (rc = write_redirect_page(redirect_page, url, err)) == 0)
		open_browser(redirect_page);
	if (rc == 0) {
		puts(url);
		fflush(stdout);
		fputs("approvd: the console is at that address until you press Ctrl-C\n", stderr);
		server_run(server);
	}
	unlink(redirect_page);
	free(redirect_page);
	free(folder);
	return rc;
}

static int serve(const struct config *config, const struct config_source *source, const char *where,
		 bool open_it, struct error *err)
{
	char token[HASH_HEX_SIZE], *url;
	struct address address;
	struct server *server;
	int rc;

	if (config->endpoint)
		return error_set(err, "with an endpoint, the console is at %s", config->endpoint);
	if (address_listen(&address, where, err) < 0)
		return -1;
	if (!address.loopback)
		return error_set(err, "audit web listens on loopback only; for others, use serve");
	hash_random(token, sizeof(token));
	server = server_new(&(struct server_options){ SERVICE_CONSOLE, config, source, address.fd,
						      .console_token = token },
			    err);
	if (!server)
		return -1;
	url = mem_printf("http://%s/#token=%s", address.text, token);
	rc = show(server, url, open_it, err);
	server_end(server);
	free(url);
	return rc;
}

int audit_web_main(int argc, char **argv)
{
	struct config_source source = { 0 };
	struct config *config = NULL;
	const char *where = "127.0.0.1:0";
	bool no_open = false;
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&source),
		{ "listen", 0, .value = &where },
		{ "no-open", 0, .flag = &no_open },
		{ 0 },
	};
	struct error err;
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, &err), rc = -1;

	if (first >= 0 && first < argc)
		error_fill(&err, 0, "audit web does not take \"%s\"", argv[first]);
	else if (first >= 0 && config_load(&config, &source, &err) == 0)
		rc = serve(config, &source, where, !no_open, &err);
	config_free(config);
	config_source_release(&source);
	return rc < 0 ? error_report(&err) : 0;
}
