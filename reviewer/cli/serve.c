#include "policy/base/landlock.h"
#include "policy/config/model_choice.h"
#include "reviewer/cli/commands.h"
#include "reviewer/http/server.h"

#define DEFAULT_LISTEN "127.0.0.1:8787"

static int listen_safely(struct server *server, const char *where, struct error *err)
{
	const struct config *config = server->config;
	const struct config_server *settings = &config->server;

	if (!settings->tls_cert != !settings->tls_key)
		return error_set(err, "server.tls_cert and server.tls_key go together");
	if (server_listen(server, where, err) < 0)
		return -1;
	if (!server->loopback && !settings->tls_cert && !config->allow_plain_http)
		return error_set(
			err,
			"plain HTTP on %s would expose the tokens; set server.tls_cert and "
			"server.tls_key, or allow_plain_http = true",
			where);
	return 0;
}

static void log_model(const struct config *config)
{
	struct buf line = BUF_INIT;
	bool has_one = model_choice_describe(config, NULL, &line);

	log_event(has_one ? "info" : "warning", "model", "detail", line.data, NULL);
	buf_release(&line);
}

static int serve(const struct config *config, const struct config_source *source, const char *where,
		 struct error *err)
{
	struct server server = { SERVER_HOSTED, config, source, .fd = -1 };
	char url[sizeof("https://") + sizeof(server.address)];
	bool has_landlock = landlock_abi() > 0;

	if (!where)
		where = config->server.listen ? config->server.listen : DEFAULT_LISTEN;
	if (listen_safely(&server, where, err) < 0 || server_start(&server, err) < 0)
		return -1;
	snprintf(url, sizeof(url), "http%s://%s", config->server.tls_cert ? "s" : "",
		 server.address);
	log_event("info", "listening", "url", url, "version", APPROVD_VERSION, NULL);
	log_model(config);
	if (!has_landlock)
		log_event("warning", "no_landlock", "detail",
			  "the server is not held to its own files", NULL);
	const char *loss = server_run(&server);
	if (loss)
		log_event("error", loss, NULL);
	log_event("info", "draining", NULL);
	server_end(&server);
	log_event("info", "stopped", NULL);
	return loss ? EXIT_ERROR : 0;
}

int serve_main(struct config_source *flags, int argc, char **argv, struct error *err)
{
	struct config *config = NULL;
	const char *where = NULL;
	const struct option_row rows[] = {
		CONFIG_OPTIONS(flags),
		{ "listen", 0, .value = &where },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, err), rc = -1;

	if (first >= 0 && (first < argc || flags->endpoint))
		error_fill(err, 0, "serve takes no %s", flags->endpoint ? "--endpoint" : "operand");
	else if (first >= 0 && config_load(&config, flags, err) == 0)
		rc = serve(config, flags, where, err);
	config_free(config);
	return rc;
}
