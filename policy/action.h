/* What a record asks to do. A parsed action borrows its strings from its JSON and never changes. */
#pragma once

enum action_kind {
	ACTION_COMMAND,
	ACTION_FILE,
	ACTION_NETWORK,
	ACTION_PATCH,
	ACTION_TOOL,
	ACTION_TERMINAL_INPUT,
	ACTION_PERMISSIONS,
};

enum file_op { FILE_READ, FILE_WRITE, FILE_CREATE, FILE_DELETE, FILE_RENAME, FILE_METADATA };

/* A field that the kind does not have, or that is optional and absent, is NULL or zero. */
struct action {
	json_t *json;
	enum action_kind kind;

	/* The command itself, or the one behind the action. At most one of the two is set. */
	const char *shell;
	const json_t *argv; /* strings, at least one */
	const char *cwd;    /* absolute */

	enum file_op op;
	const char *path; /* absolute */
	const char *to;   /* where a rename leads, if that is known */
	bool subtree;

	const char *host;
	int port;
	/* Of one HTTP request, on a connection that the proxy has opened. */
	const char *method;
	const char *request_path;
	const char *credential; /* its name */
	bool only_reads;
	const json_t *push; /* its "url", and its "refs" or "lfs_objects" */

	const char *patch;
	const char *name; /* of a tool */
	const json_t *arguments;
	const char *input;
	const json_t *paths; /* what a permissions request asks for: arrays of strings */
	const json_t *hosts;
};

/* The error names the field. A field that the kind does not have is an error. */
MUST_CHECK int action_parse(struct action *action, json_t *json, struct error *err);
/* Makes a parsed action borrow from a copy of its JSON that differs only within its texts. */
void action_point_at(struct action *action, json_t *json);

/* Whether it is a request that no allow for its host covers: it changes something as the user. */
bool action_writes_as_user(const struct action *action);

/* The names that JSON uses, by value. */
extern const char *const action_kind_names[7];
extern const char *const action_op_names[6];
/* Appends a phrase such as "write /etc/hosts (sed -i ...)". Not masked, escaped or shortened. */
void action_describe(const struct action *action, struct buf *out);
/* Adds the paths in a patch of Codex's apply_patch, or in a unified diff without a/ and b/. */
void action_add_patch_paths(const char *patch, struct strlist *paths);
