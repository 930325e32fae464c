#include "policy/config/schema.h"

#include "policy/config/paths.h"
#include "policy/config/tool_rules.h"
#include "policy/domain.h"
#include "policy/mask/user_patterns.h"

const char *const config_mode_names[] = { "read-only", "workspace-write", "danger-full-access" };
static const char *const reviewer_names[] = { "user", "auto_review" };
const char *const config_web_search_names[] = { "disabled", "cached", "indexed", "live" };
static const char *const wire_names[] = { "chat", "responses", "messages", "command" };
const char *const config_backend_names[] = { "auto", "native", "bubblewrap", "external" };
const char *const schema_access_names[] = { "deny", "read", "write" };

static const char *const plain_approvals[] = { "on-request", "never" };
static const char *const required_approvals[] = { "on-request", "never", "granular", "untrusted" };
static const char *const required_modes[] = { "read-only", "workspace-write", "danger-full-access",
					      "external-sandbox" };
static const char *const allow_or_deny[] = { "allow", "deny" };
static const char *const trust_levels[] = { "trusted", "untrusted" };
static const char *const forced_decisions[] = { "prompt", "forbidden" };
static const char *const untrusted[] = {
	"untrusted", "remove it, and write trust_level = \"untrusted\" under [projects.\"PATH\"]"
};

static int check_domain(const char *pattern, const json_t *decision, struct error *err)
{
	char normal[DOMAIN_SIZE];

	if (domain_normalize_pattern(pattern, normal, err) < 0)
		return -1;
	if (text_is(normal, "*") && text_is(json_string_value(decision), "deny"))
		return error_set(err,
				 "a lone * can only allow; to deny every host, use --block-net");
	return 0;
}

static int check_domains(const char *name, const json_t *patterns, struct error *err)
{
	(void)name;
	for (size_t i = 0; i < json_array_size(patterns); i++)
		if (check_domain(json_string_value(json_array_get(patterns, i)), NULL, err) < 0)
			return -1;
	return 0;
}

/* Each of these is compared with all the others. */
static int check_path_count(const char *name, const json_t *paths, struct error *err)
{
	(void)name;
	if (json_array_size(paths) > CONFIG_MAX_PATHS)
		return error_set(err, "it lists more than %d paths", CONFIG_MAX_PATHS);
	return 0;
}

static int check_socket(const char *path, const json_t *decision, struct error *err)
{
	(void)decision;
	if (path[0] != '/' && !text_starts(path, "~/"))
		return error_set(err, "a socket's path must start with / or ~/");
	return 0;
}

static int check_filesystem(const char *anchor, const json_t *entries, struct error *err)
{
	const char *below;
	json_t *access;

	json_object_foreach ((json_t *)entries, below, access)
		if (config_paths_check(anchor, below, json_string_value(access), err) < 0)
			return -1;
	return 0;
}

static int check_denied_paths(const char *name, const json_t *paths, struct error *err)
{
	(void)name;
	for (size_t i = 0; i < json_array_size(paths); i++)
		if (config_paths_check(json_string_value(json_array_get(paths, i)), ".", "deny",
				       err) < 0)
			return -1;
	return 0;
}

static int check_pattern(const char *name, const json_t *pattern, struct error *err)
{
	(void)name;
	for (size_t i = 0; i < json_array_size(pattern); i++) {
		const json_t *word = json_array_get(pattern, i);

		if (!jsonx_get_text(word, "token") ==
		    !json_array_size(json_object_get(word, "any_of")))
			return error_set(err, "each word needs either token or any_of");
	}
	return json_array_size(pattern) ? 0 : error_set(err, "it needs at least one word");
}

static int check_credential_site(const char *site, struct error *err)
{
	char normal[DOMAIN_SIZE];
	struct url url;

	if (url_parse(&url, site, strlen(site), err) < 0)
		return -1;
	if (url.user.text || (url.scheme.text && !key_is_url(site)) ||
	    (url.rest.len && !text_is(url.rest.text, "/")))
		return error_set(err, "each is HOST, HOST:PORT or http://HOST:PORT, with no path");
	char *host = mem_strndup(url.host.len ? url.host.text : "", url.host.len);
	int rc = domain_normalize_pattern(host, normal, err);
	free(host);
	if (rc == 0 && text_is(normal, "*"))
		return error_set(err, "a lone * would give the secret to every host");
	return rc;
}

static int check_credential(const char *name, const json_t *table, struct error *err)
{
	const json_t *hosts = json_object_get(table, "hosts");
	const json_t *command = json_object_get(table, "command");
	const char *variable = jsonx_get_text(table, "env");

	if (!*name || (!variable && !command))
		return error_set(err, "it needs a name, and env or command");
	if (variable && (!*variable || variable[text_name_length(variable)]))
		return error_set(err, "env must be the name of a variable");
	if (command && !json_string_length(json_array_get(command, 0)))
		return error_set(err, "command must start with a program");
	for (size_t i = 0; i < json_array_size(hosts); i++)
		if (check_credential_site(json_string_value(json_array_get(hosts, i)), err) < 0)
			return error_wrap(err, "hosts");
	return json_array_size(hosts) ? 0 : error_set(err, "hosts must name at least one");
}

static int check_mask_patterns(const char *name, const json_t *list, struct error *err)
{
	struct strlist texts = STRLIST_INIT;

	(void)name;
	jsonx_add_texts(&texts, list);
	struct user_patterns *patterns = user_patterns_new(&texts, err);
	const int rc = patterns ? 0 : -1;
	user_patterns_free(patterns);
	strlist_release(&texts);
	return rc;
}

/* clang-format off */
#define AT(member) .at = offsetof(struct config, member) + 1
#define AT_PROVIDER(member) .at = offsetof(struct config_provider, member) + 1
#define OF(names) .choices = (names), .choice_count = COUNT_OF(names)
#define FROM(least) .min = (least), .max = INT32_MAX
#define KEYS(...) .members = (const struct schema_key[]){ __VA_ARGS__, { 0 } }
#define TEXTS KEY_LIST, KEYS({ "", KEY_TEXT, .at = 0 })
#define PATHS KEY_LIST, KEYS({ "", KEY_PATH, .at = 0 })
#define PORTS KEY_LIST, KEYS({ "", KEY_NUMBER, .min = 1, .max = 65535 })
#define CHOICES(names) KEY_LIST, KEYS({ "", KEY_CHOICE, OF(names) })
#define NAMED(...) KEY_TABLE, KEYS({ "*", __VA_ARGS__ })
#define PLAIN .at = 0

static const struct schema_key granular[] = {
	{ "sandbox_approval", KEY_FLAG, .required = true },
	{ "rules", KEY_FLAG, .required = true },
	{ "mcp_elicitations", KEY_FLAG, .required = true },
	{ "request_permissions", KEY_FLAG, PLAIN },
	{ "skill_approval", KEY_FLAG, PLAIN },
	{ 0 },
};

static const struct schema_key workspace_write[] = {
	{ "writable_roots", PATHS, .check = check_path_count },
	{ "network_access", KEY_FLAG, PLAIN },
	{ "exclude_tmpdir_env_var", KEY_FLAG, PLAIN },
	{ "exclude_slash_tmp", KEY_FLAG, PLAIN },
	{ 0 },
};

static const struct schema_key network[] = {
	{ "enabled", KEY_FLAG, PLAIN },
	{ "domains", NAMED(KEY_CHOICE, OF(allow_or_deny), .check = check_domain) },
	{ "allowed_domains", TEXTS, .check = check_domains },
	{ "denied_domains", TEXTS, .check = check_domains },
	{ "unix_sockets", NAMED(KEY_CHOICE, OF(allow_or_deny), .check = check_socket) },
	{ "allow_local_binding", KEY_FLAG, PLAIN },
	{ "managed_allowed_domains_only", KEY_FLAG, PLAIN },
	{ 0 },
};

static const struct schema_key filesystem[] = {
	{ "glob_scan_max_depth", KEY_NUMBER, FROM(1) },
	{ "*", NAMED(KEY_CHOICE, OF(schema_access_names)), .shorthand = ".", .check = check_filesystem },
	{ 0 },
};

static const struct schema_key profile[] = {
	{ "extends", KEY_TEXT, .noted = true },
	{ "workspace_roots", NAMED(KEY_FLAG, PLAIN) },
	{ "filesystem", KEY_TABLE, .members = filesystem },
	{ "network", KEY_TABLE, .members = network },
	{ 0 },
};

static const struct schema_key features[] = {
	{ "network_proxy", KEY_TABLE, .members = network, .shorthand = "enabled" },
	{ "web_search_request", KEY_FLAG, PLAIN },
	{ 0 },
};

static const struct schema_key sandbox[] = {
	{ "read", PATHS, .check = check_path_count },
	{ "read_write", PATHS, .check = check_path_count },
	{ "block_net", KEY_FLAG, PLAIN },
	{ "allow_hosts", TEXTS, .check = check_domains },
	{ "read_only_hosts", TEXTS, .check = check_domains },
	{ "allow_ports", PORTS },
	{ "publish", PORTS },
	{ "unix_sockets", PATHS, AT(network.unix_sockets) },
	{ "env", TEXTS, AT(pass_env) },
	{ "backend", KEY_CHOICE, OF(config_backend_names), AT(backend), .noted = true },
	{ "inherit_pid_namespace", KEY_FLAG, AT(inherit_pid_namespace) },
	{ 0 },
};

static const struct schema_key fallback[] = {
	{ "model", KEY_TEXT, .required = true },
	{ "model_provider", KEY_TEXT, PLAIN },
	{ 0 },
};

static const struct schema_key auto_review[] = {
	{ "model", KEY_TEXT, AT(review.model) },
	{ "model_provider", KEY_TEXT, AT(review.model_provider) },
	{ "fallback", KEY_LIST, KEYS({ "", KEY_TABLE, .members = fallback, .closed = true }),
	  AT(review.fallback) },
	{ "timeout_ms", KEY_NUMBER, FROM(1), AT(review.timeout_ms) },
	{ "max_input_tokens", KEY_NUMBER, FROM(1), AT(review.max_input_tokens) },
	{ "context_window", KEY_NUMBER, FROM(1), AT(review.context_window) },
	{ "max_output_tokens", KEY_NUMBER, FROM(1), AT(review.max_output_tokens) },
	{ "reasoning_effort", KEY_TEXT, AT(review.reasoning_effort) },
	{ "policy", KEY_TEXT, AT(review.policy) },
	{ "extra_policy", KEY_TEXT, AT(review.extra_policy) },
	{ "trusted_remotes", TEXTS, AT(review.trusted_remotes) },
	{ "trusted_hosts", TEXTS, AT(review.trusted_hosts) },
	{ "max_run_tokens", KEY_NUMBER, FROM(0), AT(review.max_run_tokens) },
	{ "person_timeout_ms", KEY_NUMBER, FROM(1), AT(review.person_timeout_ms) },
	{ "override_ttl_ms", KEY_NUMBER, FROM(1), AT(review.override_ttl_ms) },
	{ 0 },
};

const struct schema_key schema_provider[] = {
	{ "base_url", KEY_TEXT, AT_PROVIDER(base_url), .noted = true },
	{ "wire_api", KEY_CHOICE, OF(wire_names), AT_PROVIDER(wire_api) },
	{ "env_key", KEY_TEXT, AT_PROVIDER(env_key) },
	{ "http_headers", NAMED(KEY_TEXT, PLAIN), AT_PROVIDER(http_headers) },
	{ "env_http_headers", NAMED(KEY_TEXT, PLAIN), AT_PROVIDER(env_http_headers) },
	{ "query_params", NAMED(KEY_TEXT, PLAIN), AT_PROVIDER(query_params) },
	{ "command", TEXTS, AT_PROVIDER(command) },
	{ "proxy", KEY_TEXT, AT_PROVIDER(proxy) },
	{ "ca_file", KEY_PATH, AT_PROVIDER(ca_file) },
	{ "max_connections", KEY_NUMBER, FROM(1), AT_PROVIDER(max_connections) },
	{ 0 },
};

static const struct schema_key server[] = {
	{ "listen", KEY_TEXT, AT(server.listen) },
	{ "db", KEY_STORE, AT(db), .noted = true },
	{ "tls_cert", KEY_PATH, AT(server.tls_cert) },
	{ "tls_key", KEY_PATH, AT(server.tls_key) },
	{ "max_connections", KEY_NUMBER, FROM(1), AT(server.max_connections) },
	{ "max_queue", KEY_NUMBER, FROM(1), AT(server.max_queue) },
	{ "max_queue_per_token", KEY_NUMBER, FROM(1), AT(server.max_queue_per_token) },
	{ "rules_refresh_ms", KEY_NUMBER, FROM(100), AT(server.rules_refresh_ms) },
	{ "reviews_per_minute", KEY_NUMBER, FROM(0), AT(server.reviews_per_minute) },
	{ "tokens_per_day", KEY_NUMBER, .max = INT64_MAX, AT(server.tokens_per_day) },
	{ "allow_self_approval", KEY_FLAG, AT(server.allow_self_approval) },
	{ "ask_person", KEY_FLAG, AT(server.ask_person) },
	{ "public_url", KEY_URL, AT(server.public_url) },
	{ "webhook_url", KEY_URL, AT(server.webhook_url) },
	{ "webhook_secret_env", KEY_TEXT, AT(server.webhook_secret_env) },
	{ "tenants", NAMED(KEY_PATH, PLAIN) },
	{ 0 },
};

static const struct schema_key credential[] = {
	{ "env", KEY_TEXT, PLAIN },
	{ "command", TEXTS },
	{ "hosts", TEXTS, .required = true },
	{ 0 },
};

#define CREDENTIALS NAMED(KEY_TABLE, .members = credential, .closed = true, .check = check_credential)
#define TOOL(names) KEY_CHOICE, OF(names), .noted = true, .check = tool_rules_check_pattern

static const struct schema_key tools[] = {
	{ "web_search", TOOL(record_decision_names), .shared = true },
	{ "web_search_request", TOOL(record_decision_names), .shared = true },
	{ "view_image", TOOL(record_decision_names), .shared = true },
	{ "update_plan", TOOL(record_decision_names), .shared = true },
	{ "experimental_request_user_input", TOOL(record_decision_names), .shared = true },
	{ "*", TOOL(record_decision_names) },
	{ 0 },
};

static const struct schema_key top[] = {
	{ "sandbox_mode", KEY_CHOICE, OF(config_mode_names), .noted = true },
	{ "sandbox_workspace_write", KEY_TABLE, .members = workspace_write },
	{ "default_permissions", KEY_TEXT, .noted = true },
	{ "permissions", NAMED(KEY_TABLE, .members = profile), .noted = true },
	{ "features", KEY_TABLE, .members = features },
	{ "sandbox", KEY_TABLE, .members = sandbox, .own = true },
	{ "approve_for_me", KEY_FLAG, .noted = true },
	{ "approval_policy", KEY_CHOICE, OF(plain_approvals), .retired = untrusted, .noted = true,
	  KEYS({ "granular", KEY_TABLE, .members = granular, .required = true }) },
	{ "approvals_reviewer", KEY_CHOICE, OF(reviewer_names), .noted = true },
	{ "web_search", KEY_CHOICE, OF(config_web_search_names), .noted = true },
	{ "projects", NAMED(KEY_TABLE, KEYS({ "trust_level", KEY_CHOICE, OF(trust_levels) })) },
	{ "shell", KEY_TABLE, KEYS({ "wrappers", TEXTS, AT(wrappers) }), .own = true },
	{ "tools", KEY_TABLE, .members = tools, .check = tool_rules_check_count },
	{ "credentials", CREDENTIALS },
	{ "masking", KEY_TABLE, KEYS({ "patterns", TEXTS, AT(mask_patterns), .check = check_mask_patterns }),
	  .closed = true },
	{ "model", KEY_TEXT, AT(model) },
	{ "model_provider", KEY_TEXT, AT(model_provider) },
	{ "auto_review", KEY_TABLE, .members = auto_review, .own = true },
	{ "model_providers", NAMED(KEY_TABLE, .members = schema_provider) },
	{ "endpoint", KEY_URL, AT(endpoint) },
	{ "endpoint_ca_file", KEY_PATH, AT(endpoint_ca_file) },
	{ "allow_plain_http", KEY_FLAG, AT(allow_plain_http) },
	{ "audit", KEY_TABLE, KEYS({ "retention_days", KEY_NUMBER, FROM(0), AT(retention_days), .noted = true },
				   { "key_file", KEY_PATH, AT(audit_key_file) }),
	  .closed = true },
	{ "undo", KEY_TABLE, KEYS({ "enabled", KEY_FLAG, AT(undo.enabled) },
				  { "max_bytes", KEY_NUMBER, FROM(0), AT(undo.max_bytes) },
				  { "keep_days", KEY_NUMBER, FROM(1), AT(undo.keep_days) }),
	  .closed = true },
	{ "server", KEY_TABLE, .members = server, .closed = true },
	{ "profile", KEY_TEXT, .noted = true },
	{ "profiles", KEY_IGNORED, PLAIN }, /* the chosen one is checked as a layer of its own */
	{ "audio", KEY_IGNORED, PLAIN },
	{ "models", KEY_IGNORED, PLAIN },
	{ 0 },
};

const struct schema_key schema_config = { "", KEY_TABLE, .members = top };

static const struct schema_key forced_rule[] = {
	{ "pattern", KEY_LIST, .required = true, .check = check_pattern,
	  KEYS({ "", KEY_TABLE, .shorthand = "token", .closed = true,
		 KEYS({ "token", KEY_TEXT, PLAIN }, { "any_of", TEXTS }) }) },
	{ "decision", KEY_CHOICE, OF(forced_decisions), .required = true },
	{ "justification", KEY_TEXT, PLAIN },
	{ 0 },
};

static const struct schema_key requirements[] = {
	{ "allowed_sandbox_modes", CHOICES(required_modes) },
	{ "allowed_approval_policies", CHOICES(required_approvals) },
	{ "allowed_approvals_reviewers", CHOICES(reviewer_names) },
	{ "allowed_web_search_modes", CHOICES(config_web_search_names) },
	{ "allowed_permission_profiles", NAMED(KEY_FLAG, PLAIN) },
	{ "default_permissions", KEY_TEXT, .noted = true },
	{ "permissions", KEY_TABLE, KEYS(
		{ "filesystem", KEY_TABLE, .closed = true,
		  KEYS({ "deny_read", PATHS, .check = check_denied_paths }) },
		{ "*", KEY_TABLE, .members = profile }) },
	{ "experimental_network", KEY_TABLE, .members = network },
	{ "guardian_policy_config", KEY_TEXT, PLAIN },
	{ "guardian_extra_policy", KEY_TEXT, PLAIN },
	{ "rules", KEY_TABLE, .closed = true, KEYS({ "prefix_rules", KEY_LIST,
	  KEYS({ "", KEY_TABLE, .members = forced_rule, .closed = true, .lines = true }) }) },
	{ "tools", NAMED(TOOL(forced_decisions)), .check = tool_rules_check_count },
	{ "credentials", CREDENTIALS },
	{ "endpoint", KEY_URL, PLAIN },
	{ "endpoint_ca_file", KEY_PATH, PLAIN },
	{ "allow_plain_http", KEY_FLAG, PLAIN },
	{ 0 },
};

const struct schema_key schema_requirements = { "", KEY_TABLE, .members = requirements };
/* clang-format on */
