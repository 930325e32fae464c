#include "policy/base/screen.h"
#include "reviewer/cli/commands.h"
#include "reviewer/http/token_auth.h"
#include "store/time_parse.h"

struct token_command {
	const struct config_source *flags;
	struct config *config;
	struct store *store;
	const char *role, *subject, *tenant, *expires, *operand;
	bool json;
};

static const struct field name_fields[] = {
	{ "subject", FIELD_NAME, false },
	{ "tenant", FIELD_NAME, false },
	{ 0 },
};

static const struct table_column columns[] = {
	{ "ID", 0, false },     { "ROLE", 0, false },  { "SUBJECT", 12, false },
	{ "TENANT", 8, false }, { "STATE", 0, false }, { "EXPIRES", 0, false },
};
static const char *const column_keys[] = { "id", "role", "subject", "tenant", "state", "expires" };

static int open_store(struct token_command *command, enum store_mode mode, struct error *err)
{
	char *location = store_locate(command->config->db);
	int rc = store_open(&command->store, location, mode, err);

	free(location);
	return rc == 0 && mode == STORE_WRITE ? store_begin(command->store, err) : rc;
}

static void set_time(json_t *json, const char *key, int64_t wall_ms)
{
	char text[CLOCK_TEXT_SIZE];

	clock_format(wall_ms, text);
	json_object_set_new(json, key, wall_ms ? jsonx_text(text) : json_null());
}

static json_t *describe(const struct token *token)
{
	bool expired = token->expires_ms && token->expires_ms <= clock_wall_ms();
	json_t *json = json_object();

	jsonx_set_text(json, "id", token->id);
	jsonx_set_text(json, "role", token_role_names[token->role]);
	jsonx_set_text(json, "subject", token->subject);
	jsonx_set_text(json, "tenant", token->tenant);
	jsonx_set_text(json, "state",
		       token->revoked_ms ? "revoked"
		       : expired         ? "expired"
					 : "active");
	set_time(json, "created", token->created_ms);
	set_time(json, "expires", token->expires_ms);
	set_time(json, "revoked", token->revoked_ms);
	return json;
}

static int read_flags(const struct token_command *command, struct token *token, struct error *err)
{
	const json_t *tenants = command->config->server.tenants;
	json_t *flags = json_object();
	int64_t span_ms = 0;
	int role = -1;

	jsonx_set_text(flags, "subject", command->subject);
	jsonx_set_text(flags, "tenant", command->tenant);
	if (field_check_all(flags, "--", name_fields, err) == 0) {
		jsonx_set_text(flags, "role", command->role);
		role = field_choose(flags, "--", "role", token_role_names,
				    COUNT_OF(token_role_names), -1, err);
	}
	json_decref(flags);
	if (role < 0)
		return -1;
	if (command->expires && time_parse_span(command->expires, &span_ms, err) < 0)
		return error_wrap(err, "--expires");
	token->role = (enum role)role;
	token->expires_ms = command->expires ? clock_wall_ms() + span_ms : 0;
	text_copy(token->subject, sizeof(token->subject), command->subject ? command->subject : "");
	text_copy(token->tenant, sizeof(token->tenant),
		  command->tenant ? command->tenant : TENANT_DEFAULT);
	/* Only a configuration that lists tenants is known to be the server's. */
	if (json_object_size(tenants) && !text_is(token->tenant, TENANT_DEFAULT) &&
	    !json_object_get(tenants, token->tenant))
		return error_set(err, "--tenant: [server.tenants] has no %s", token->tenant);
	return 0;
}

static int create(struct token_command *command, struct error *err)
{
	char text[TOKEN_TEXT_SIZE];
	struct token token = { 0 };

	if (read_flags(command, &token, err) < 0 || open_store(command, STORE_WRITE, err) < 0 ||
	    token_create(command->store, &token, text, err) < 0 ||
	    store_commit(command->store, err) < 0)
		return -1;
	if (!command->json) {
		puts(text);
		fprintf(stderr, "approvd: made token %s; it cannot be shown again\n", token.id);
		return 0;
	}
	json_t *json = describe(&token);
	jsonx_set_text(json, "token", text);
	jsonx_output(json);
	return 0;
}

static int list(struct token_command *command, struct error *err)
{
	struct table table = { .columns = columns, .count = COUNT_OF(columns) };
	struct token *tokens = NULL;
	size_t count = 0;
	int rc = open_store(command, STORE_READ, err);

	if (rc == 0)
		rc = token_list(command->store, &tokens, &count, err);
	for (size_t i = 0; rc >= 0 && i < count; i++) {
		json_t *json = describe(&tokens[i]);

		if (command->json)
			jsonx_print(stdout, json);
		for (size_t column = 0; !command->json && column < COUNT_OF(columns); column++)
			table_add(&table, jsonx_get_text(json, column_keys[column]));
		json_decref(json);
	}
	table_flush(&table);
	free(tokens);
	return rc;
}

static int revoke_token(struct token_command *command, struct error *err)
{
	int found = -1;

	if (open_store(command, STORE_WRITE, err) == 0)
		found = token_revoke(command->store, command->operand, err);
	if (found < 0 || store_commit(command->store, err) < 0)
		return -1;
	if (found == 0)
		return error_set(err, "there is no such token; see approvd token list");
	/* Until every server's lease on it has run out. */
	for (int64_t end = clock_steady_ms() + TOKEN_LEASE_MS; clock_steady_ms() <= end;)
		poll(NULL, 0, 10);
	return 0;
}

static const struct {
	const char *name;
	int operands;
	int (*run)(struct token_command *command, struct error *err);
} verbs[] = { { "create", 0, create }, { "list", 0, list }, { "revoke", 1, revoke_token } };

static int run(struct token_command *command, int count, char **words, struct error *err)
{
	size_t i = 0;

	while (!text_is(words[0], verbs[i].name) || count != verbs[i].operands + 1)
		if (++i == COUNT_OF(verbs))
			return error_set(err, "say token create, token list or token revoke ID");
	if (verbs[i].run != create &&
	    (command->role || command->subject || command->tenant || command->expires))
		return error_set(err,
				 "--role, --subject, --tenant and --expires are for token create");
	if (command->flags->endpoint)
		return error_set(err, "tokens are managed in the endpoint's store; give --db");
	command->operand = words[1];
	if (config_load(&command->config, command->flags, err) < 0 ||
	    verbs[i].run(command, err) < 0)
		return -1;
	return fflush(stdout) == 0 ? 0 : error_errno(err, "cannot write to stdout");
}

int token_main(struct config_source *flags, int argc, char **argv, struct error *err)
{
	struct token_command command = { .flags = flags };
	const struct option_row rows[] = {
		CONFIG_OPTIONS(flags),
		{ "role", 0, .value = &command.role },
		{ "subject", 0, .value = &command.subject },
		{ "tenant", 0, .value = &command.tenant },
		{ "expires", 0, .value = &command.expires },
		{ "json", 0, .flag = &command.json },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, err);
	int rc = first < 0 ? -1 : run(&command, argc - first, argv + first, err);

	store_free(command.store);
	config_free(command.config);
	return rc < 0 ? -1 : 0;
}
