/*
 * The configuration: built-in values, the user's file, -c, flags and the administrator's
 * requirements, merged, checked and typed. It never changes once loaded, so any thread may read
 * it. Strings belong to it, and one that was not set is NULL. Paths are absolute.
 */
#pragma once

#include "policy/base/options.h"
#include "policy/record.h"

#define CONFIG_ADMIN_FOLDER "/etc/approvd"
#define CONFIG_REQUIREMENTS_FILE CONFIG_ADMIN_FOLDER "/requirements.toml"

enum { CONFIG_MAX_BYTES = 1 << 20, CONFIG_MAX_PATHS = 512 };

enum sandbox_mode { SANDBOX_READ_ONLY, SANDBOX_WORKSPACE_WRITE, SANDBOX_FULL_ACCESS };
enum approval_policy { APPROVAL_NEVER, APPROVAL_ON_REQUEST, APPROVAL_GRANULAR };
enum approvals_reviewer { REVIEWER_USER, REVIEWER_AUTO };
enum web_search { WEB_SEARCH_DISABLED, WEB_SEARCH_CACHED, WEB_SEARCH_INDEXED, WEB_SEARCH_LIVE };
enum wire_api { WIRE_CHAT, WIRE_RESPONSES, WIRE_MESSAGES, WIRE_COMMAND };
enum backend_choice { BACKEND_AUTO, BACKEND_NATIVE, BACKEND_BUBBLEWRAP, BACKEND_EXTERNAL };

/* The names that the file uses, by value. */
extern const char *const config_mode_names[3];
extern const char *const config_web_search_names[4];
extern const char *const config_backend_names[4];

/* [model_providers.NAME]. The three tables are JSON objects of strings, or NULL. */
struct config_provider {
	const char *name;
	const char *base_url;
	enum wire_api wire_api; /* by default responses, as in Codex; command if there is one */
	const char *env_key;
	const json_t *http_headers;
	const json_t *env_http_headers; /* header -> variable */
	const json_t *query_params;
	struct strlist command;
	const char *proxy;
	const char *ca_file;
	int64_t max_connections;
};

/* [auto_review] */
struct config_review {
	const char *model;
	const char *model_provider;
	const json_t *fallback; /* an array of {"model", optional "model_provider"}, or NULL */
	int64_t timeout_ms;
	int64_t max_input_tokens;
	int64_t context_window;
	int64_t max_output_tokens;
	const char *reasoning_effort;
	const char *policy; /* the administrator's, where there is one */
	const char *extra_policy;
	struct strlist trusted_remotes;
	struct strlist trusted_hosts;
	int64_t max_run_tokens; /* 0 is no limit */
	int64_t person_timeout_ms;
	int64_t override_ttl_ms;
};

/* [server]. A rate or budget of 0 is no limit. */
struct config_server {
	const char *listen;
	const char *tls_cert;
	const char *tls_key;
	int64_t max_connections;
	int64_t max_queue;
	int64_t max_queue_per_token;
	int64_t rules_refresh_ms;   /* how long a run keeps the rules before it asks again */
	int64_t reviews_per_minute; /* for each subject */
	int64_t tokens_per_day;     /* for each subject */
	bool allow_self_approval;
	bool ask_person;
	const char *public_url;
	const char *webhook_url;
	const char *webhook_secret_env;
	json_t *tenants; /* an object, name -> absolute path of its config file; never NULL */
};

enum network_mode {
	NETWORK_BLOCKED,  /* --block-net: refused without asking */
	NETWORK_REVIEWED, /* through the proxy: denied and allowed hosts, then a review */
	NETWORK_OPEN,     /* the host's own network, with a proxy only for git */
};

struct config_network {
	enum network_mode mode;
	struct strlist allowed;   /* patterns as in policy/domain.h; --allow-host included */
	struct strlist denied;    /* these win */
	struct strlist read_only; /* only HTTP requests that change nothing go to these */
	bool allow_local_binding;
	struct strlist unix_sockets;
	int *allow_ports;
	size_t allow_port_count;
	int *publish;
	size_t publish_count;
};

struct config {
	/* Of the merged settings and where they came from. Equal hashes review alike. */
	char hash[HASH_HEX_SIZE];
	json_t *json;         /* the merged settings that approvd reads; may hold header values */
	json_t *required;     /* the administrator's requirements; an empty object if none */
	char *file;           /* the user's file, which need not exist unless it was named */
	char *rules_folder;   /* "rules" beside it */
	struct strlist found; /* those two and the requirements, if they held policy */
	/*
	 * The administrator's rules, which can only tighten; never NULL. Each is {"pattern":
	 * [[word, alternative...]...], "decision": "prompt" or "forbidden", "justification"?,
	 * "line"}.
	 */
	json_t *forced_rules;
	json_t *tool_rules;      /* the administrator's and the user's [tools]; see tool_rules.h */
	struct strlist wrappers; /* [shell] wrappers: words, split at spaces, before a command */
	struct strlist mask_patterns;

	/* With a profile, the mode that it comes closest to. See policy/config/paths.h. */
	enum sandbox_mode mode;
	const char *profile; /* NULL when sandbox_mode decides */
	json_t *filesystem;  /* unresolved; read it through config_paths_init() */
	struct config_network network;
	struct strlist pass_env;
	enum backend_choice backend;
	bool inherit_pid_namespace;

	enum approval_policy approval;
	bool asks[CATEGORY_COUNT]; /* false: that category is denied with no review */
	enum approvals_reviewer reviewer;
	enum web_search web_search;
	json_t *projects; /* folder -> whether it is distrusted */

	const char *model; /* Codex's own two keys, as given */
	const char *model_provider;
	struct config_review review;
	struct config_provider *providers;
	size_t provider_count;
	json_t *agent_api; /* set by whoever loads this, before any thread; see model_choice.h */

	const char *endpoint;
	const char *endpoint_ca_file;
	bool allow_plain_http;
	const char *db;         /* --db, else [server] db: a path or a URL. NULL is the default. */
	int64_t retention_days; /* 0 keeps everything */
	struct {
		bool enabled;
		int64_t max_bytes;
		int64_t keep_days;
	} undo;
	bool retention_applies; /* false: a flag names db, so it may be anyone's store */
	const char *audit_key_file;
	struct config_server server;
};

/* The file and flags of one command line, borrowed from argv. Zeroed, the default file alone. */
struct config_source {
	const char *file;
	struct strlist overrides; /* key=value, the later over the earlier */
	const char *db;
	const char *endpoint;
	const char *folder; /* where relative paths in flags start; by default the working folder */

	/* The flags of `run`. */
	const char *sandbox;
	const char *approval;
	const char *profile;
	bool approve_for_me;
	bool yolo;
	bool search;
	bool block_net;
	struct strlist read;
	struct strlist read_write;
	struct strlist allow_hosts;
	struct strlist allow_ports;
	struct strlist publish;
	struct strlist unix_sockets;
	struct strlist env;
	const char *backend;
	bool inherit_pid_namespace;

	/*
	 * `approvd sandbox`: nobody is asked, the file's sandbox_mode is not inherited, and with a
	 * profile the administrator's requirements apply only if include_managed is set.
	 */
	bool trial;
	bool include_managed;
};

/* Rows for options_parse(); s points to a struct config_source. */
/* clang-format off */
#define CONFIG_OPTIONS(s) \
	{ "config", 0, .value = &(s)->file }, \
	{ "set", 'c', .list = &(s)->overrides }, \
	{ "relative-to", 0, .value = &(s)->folder }, \
	{ "db", 0, .value = &(s)->db }, \
	{ "endpoint", 0, .value = &(s)->endpoint }

/* What `run` and `sandbox` share. */
#define CONFIG_BOUNDARY_OPTIONS(s) \
	{ "sandbox", 's', .value = &(s)->sandbox }, \
	{ "permission-profile", 'P', .value = &(s)->profile }, \
	{ "read", 0, .list = &(s)->read }, \
	{ "read-write", 0, .list = &(s)->read_write }, \
	{ "add-dir", 0, .list = &(s)->read_write }, \
	{ "block-net", 0, .flag = &(s)->block_net }, \
	{ "allow-host", 0, .list = &(s)->allow_hosts }, \
	{ "allow-port", 0, .list = &(s)->allow_ports }, \
	{ "publish", 0, .list = &(s)->publish }, \
	{ "allow-unix-socket", 0, .list = &(s)->unix_sockets }, \
	{ "env", 0, .list = &(s)->env }, \
	{ "backend", 0, .value = &(s)->backend }, \
	{ "inherit-pid-namespace", 0, .flag = &(s)->inherit_pid_namespace }

#define CONFIG_APPROVAL_OPTIONS(s) \
	{ "ask-for-approval", 'a', .value = &(s)->approval }, \
	{ "approve-for-me", 0, .flag = &(s)->approve_for_me }, \
	{ "not-so-yolo", 0, .flag = &(s)->approve_for_me }, \
	{ "yolo", 0, .flag = &(s)->yolo }, \
	{ "dangerously-bypass-approvals-and-sandbox", 0, .flag = &(s)->yolo }, \
	{ "search", 0, .flag = &(s)->search }
/* clang-format on */

/* key=value as a node of toml.h. As in Codex, a value that is not TOML is a string. */
MUST_CHECK json_t *config_parse_setting(const char *setting, struct error *err);
void config_source_release(struct config_source *source);
/*
 * Appends arguments, of CONFIG_OPTIONS alone, with which another process in any folder loads a
 * configuration of the same hash.
 */
void config_source_add_args(const struct config_source *source, struct strlist *args);

/*
 * Errors name the file and line, or the flag. A tenant's file is loaded with a source that has
 * only `file` set.
 */
MUST_CHECK int config_load(struct config **result, const struct config_source *source,
			   struct error *err);
void config_free(struct config *config);
/* --yolo: no sandbox, and no approvals. */
bool config_is_unchecked(const struct config *config);
/* Fails if a path in config->found is gone: loading again would take that for an empty policy. */
MUST_CHECK int config_check_files(const struct strlist *found, struct error *err);

/* NULL when the file defines no such provider. */
const struct config_provider *config_provider(const struct config *config, const char *name);
/* Whether the nearest [projects."PATH"] at or above folder has trust_level = "untrusted". */
bool config_distrusts(const struct config *config, const char *folder);

/*
 * policy_files.c: adds the path of each *.rules file, in the order of their names. Rules that were
 * probably meant to be read and would not be are an error, since a forbidden command would then be
 * allowed: those under another name, in a subfolder, behind a dangling link or in a renamed folder.
 */
MUST_CHECK int rules_folder_list(const char *folder, struct strlist *paths, struct error *err);
/* To notice a change unread: adds the path, and its file's identity, size and change time. */
void stamp_file(struct hash *hash, const char *path);
/* Stamps a configuration file, the rules beside it, and the administrator's files. */
void stamp_config(struct hash *hash, const char *file);
