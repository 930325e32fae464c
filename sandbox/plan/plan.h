/*
 * The plan: everything that a sandbox enforces, resolved from the configuration, the flags and an
 * agent's preset. It names no kernel mechanism. sandbox_launch() fits it to the host; from then on
 * it changes only by found_controls.h, and is safe to read from any thread.
 */
#pragma once

struct config;
struct lifted_needs;
struct path_rule;

enum { PLAN_MAX_ENTRIES = 8192, PLAN_MAX_PORTS = 64 };

enum plan_access {
	PLAN_CLOSED,    /* neither read nor written, and no verdict opens it */
	PLAN_PROTECTED, /* a control file: read-only even where all around it is writable */
	PLAN_READ,      /* a write needs a verdict */
	PLAN_WRITE,
};

enum plan_origin {
	ORIGIN_APPROVD,    /* approvd's own files */
	ORIGIN_PROFILE,    /* the mode or permission profile */
	ORIGIN_GLOB,       /* matched a deny pattern at launch */
	ORIGIN_FLAG,       /* the user named this very path */
	ORIGIN_AGENT,      /* the preset */
	ORIGIN_CREDENTIAL, /* a built-in credential store */
	ORIGIN_CONTROL,    /* a control file, such as .git */
	ORIGIN_CACHE,      /* writes go to a private layer, which only the sandbox's mounts show */
	ORIGIN_SYSTEM,     /* /dev, /proc and what programs need to start */
};

/* Covers path and all below it, up to the next entry. */
struct plan_entry {
	char *path; /* absolute; only its last part can be a link, which is then held in place */
	enum plan_access access;
	enum plan_origin origin;
	uint32_t type;   /* S_IFMT bits at launch; 0 if it did not exist */
	bool repository; /* protected as a git repository's own folder, and for no other reason */
	bool guarded; /* lies in what is writable, so that where no mount holds it the broker must
		       */
	bool disposable;     /* of a repository that may be deleted unasked */
	bool own_file;       /* protected, but the broker writes it for the agent's own process */
	bool passes_secrets; /* a credential store that the user opened by name */
	uint8_t dotfile;     /* if dotfiles.h made it, its enum dotfile_state */
	char *source; /* a cache's layer, what is shown in its place, or a found one's repository */
};

/* Whether a copy with decoys is shown in its place: of a dotfile, or of an agent's key. */
static inline bool plan_entry_has_decoys(const struct plan_entry *entry)
{
	return entry->source && (entry->dotfile || entry->origin == ORIGIN_CREDENTIAL);
}

enum plan_network {
	PLAN_NETWORK_PROXY, /* its own loopback, with the supervisor's proxy on it */
	PLAN_NETWORK_HOST,
};

struct plan_ports {
	uint16_t numbers[PLAN_MAX_PORTS];
	size_t count;
};

bool plan_ports_has(const struct plan_ports *ports, int number);
/* Adds a port, unless it is there. Fails past PLAN_MAX_PORTS. */
int plan_ports_add(struct plan_ports *ports, int number, struct error *err);

/* What an agent needs. Paths are absolute and need not exist. */
struct plan_preset {
	const char *name;         /* NULL means "generic" */
	bool detected;            /* chosen by the command's name */
	struct strlist writable;  /* missing ones are left out: make them first */
	struct strlist layered;   /* folders that are written to a private layer, as caches are */
	struct strlist readable;  /* its own credential, its program: open even where closed */
	struct strlist controls;  /* read-only within what is writable */
	struct strlist own_files; /* the same for all but the agent's own process, if they exist */
	struct strlist worktrees; /* each a folder, then "/" and "*" for each level down to them */
	struct strlist logins;    /* each place where its credential may be, then its settings */
	size_t login_count;       /* of those, before the settings */
	struct strlist closed;    /* those of its credentials that not even it may read */
	struct strlist env;       /* names of variables that it keeps though they are secret */
	struct strlist sockets;   /* host sockets that it may connect to */
	struct plan_ports ports;  /* on the host's loopback, as with --allow-port */
};

/* What all agents, taken together, need kept from any run. */
struct plan_protections {
	struct strlist credentials;   /* absolute paths, to close */
	struct strlist control_names; /* read-only in each writable root */
};

struct plan_request {
	const struct plan_protections *protections; /* required */
	const struct config *config;                /* with the flags in it */
	const struct plan_preset *preset;           /* or NULL */
	const char *cwd;                            /* the workspace; NULL for the current folder */
	bool trap_writes; /* someone can be asked, or denials are to be logged */
	bool trap_reads;  /* denials are to be logged */
	bool trap_execs;
	/* Also with no sandbox, where the trap keeps sudo and its like from gaining privileges. */
	bool needs_execs;
	bool trap_changes;
	bool trap_controls; /* a broker will be there to guard missing and derived control files */
	bool wraps_agent;
	/* The plan takes these over. With none, the settings files that may hold a login are
	 * closed. */
	struct dotfiles **dotfiles;
};

/* What plan.confined will be. */
bool plan_confines(const struct config *config);

struct plan {
	bool confined; /* false under danger-full-access, and if external */
	bool external; /* a container is the boundary */
	bool escalated;
	const struct lifted_needs *lifted; /* what it opens to a lifted program, or NULL */
	const struct plan *parent;         /* of either of those: the run's, which outlives it */
	const char *backend;               /* as asked for, or NULL for the first that works */
	char *backend_program;             /* such as bwrap, once a launch has found it */
	char *agent;
	bool agent_detected;
	bool wraps_agent; /* the command starts it, so it has no hook unless execs are trapped */
	char *cwd;
	struct strlist cache_paths; /* of each of tool_caches; empty if none is to be writable */
	char *own_cache;            /* the launch puts caches here that the host does not have */
	struct strlist workspace;   /* cwd, then the added roots; without the temporary folders */
	struct strlist worktrees;   /* as in the preset */
	struct strlist logins;      /* the same */
	size_t login_count;         /* the same */
	struct plan_entry *entries; /* sorted, so that a folder comes before what is in it */
	size_t entry_count;
	size_t entry_capacity;
	struct map entry_index;
	struct found_controls *found; /* or NULL */
	struct dotfiles *dotfiles;    /* or NULL */
	struct path_rule *globs;      /* the deny patterns */
	size_t glob_count;
	int glob_max_depth;

	enum plan_network network;
	int git_proxy_port;          /* on the host's loopback, with PLAN_NETWORK_HOST; or 0 */
	bool blocks_hosts;           /* the proxy refuses without asking */
	struct strlist unix_sockets; /* the host's that may be reached, unless escalated */
	struct plan_ports allow_ports;
	struct plan_ports publish_ports;
	bool inherit_pids;
	pid_t supervisor; /* in the inspector's copy, the run's own process; otherwise 0 */
	bool withholds_secrets;
	struct strlist kept_variables;
	struct strlist dropped_variables;
	struct strlist set_variables;   /* NAME=value */
	struct strlist decoy_variables; /* NAME=decoy, for a value that the proxy puts back */

	/* The launch turns these off if the host has no seccomp listener to give. */
	bool trap_execs;
	bool trap_changes; /* for the journal; only with trap_execs */
	bool trap_controls;
	bool trap_writes;
	bool trap_reads;
	/* Set by the launch where Landlock cannot keep host sockets out: the broker must. */
	bool trap_connect;
};

/* Looks at the disk and the environment, and changes neither. Borrows nothing. */
MUST_CHECK int plan_new(struct plan **result, const struct plan_request *request,
			struct error *err);
/*
 * The plan for one escalated command, run in cwd: all is writable, with the host's network,
 * sockets and environment, but what the profile denies and approvd's own files stay closed.
 */
MUST_CHECK int plan_new_escalated(struct plan **result, const struct plan *parent, const char *cwd,
				  struct error *err);
/* The same for a lifted program. Fails if the sandbox can choose what is in one of its places. */
MUST_CHECK int plan_new_lifted(struct plan **result, const struct plan *run,
			       const struct lifted_needs *needs, const char *cwd,
			       struct error *err);
/*
 * Fills empty lists. env, for that plan's launch, is the launcher's less what names the run's
 * files. decoys are those that the sandbox may have for the values of the row's own variables.
 */
void lifted_env_build(struct strlist *env, struct strlist *decoys, struct plan *plan);
/* Whether such a program can work under this plan as it is. */
bool plan_has_opened(const struct plan *plan, const struct lifted_needs *needs);
void plan_free(struct plan *plan);

/* In these, path is absolute and its links are resolved. It need not exist. They do no I/O. */
enum plan_access plan_access(const struct plan *plan, const char *path);
/* The most specific entry that covers path; never NULL. It ignores patterns and worktrees. */
const struct plan_entry *plan_entry_for(const struct plan *plan, const char *path);
/* Whether the journal keeps what is there. It leaves out a cache, which can be had again. */
bool plan_is_journaled(const struct plan *plan, const char *path);
/* Whether an entry lies below path, or a deny pattern could match there. */
bool plan_has_entries_below(const struct plan *plan, const char *path);
/*
 * Whether path is in a control folder where the agent keeps worktrees. *inner is then its rest
 * below the top of one, which starts with a slash or is empty; or NULL if it lies above them.
 */
bool plan_find_worktree(const struct plan *plan, const char *path, const char **inner);
bool plan_allows_socket(const struct plan *plan, const char *path);

/* What --dry-run prints. The caller owns it. */
MUST_CHECK json_t *plan_describe(const struct plan *plan, char *const *argv);

/* Names the control socket inside: "@" and an abstract name, which nothing inside can replace. */
#define CONTROL_SOCKET_VARIABLE "APPROVD_SOCKET"

/* Above the range that Linux hands out, so that no server inside is likely to want it. */
enum { COMMAND_ENV_PROXY_PORT = 61080 };

/* The password that git's one helper inside gives, for any host. */
#define COMMAND_ENV_GIT_DECOY "approvd-decoy-for-the-login-of-git"

/* What a variable holds inside in place of its value, or NULL. */
const char *command_env_decoy(const struct plan *plan, const char *name);
/* Whether NAME=value is missing inside, with no decoy in its place. */
bool command_env_withholds(const struct plan *plan, const char *variable);
/* The same, unless it only names a service of the host's. */
bool command_env_withholds_secret(const struct plan *plan, const char *variable);
/* Names what was withheld or replaced, for the caller to free; NULL if there is nothing to say. */
MUST_CHECK char *withheld_line_make(const struct plan *plan, char *const *env);
/* Fills an empty list: inherited, less secrets, plus what the sandbox adds. control_name may be "".
 */
void command_env_build(struct strlist *env, const struct plan *plan, char *const *inherited,
		       const char *control_name);

/* Whether the sandbox could write this absolute path, or a link on the way to it. */
bool search_path_leads_to_writable(const struct plan *plan, const char *path);
/* Whether the sandbox could leave a program in this folder, or make its name lead elsewhere. */
bool search_path_is_exposed(const struct plan *plan, const char *folder);
/*
 * A path with that name, in a folder of the launcher's PATH or the system's, that leads to file,
 * where the sandbox can change neither. For the caller to free; or NULL.
 */
MUST_CHECK char *search_path_find_trusted(const struct plan *plan, const char *name,
					  const char *file);
/* Whether NAME=value is a list of folders with programs, libraries or modules. */
bool search_path_is_variable(const char *variable);
/* Adds NAME=value to an environment. If it is such a list, exposed folders are left out. */
void search_path_add_guarded(struct strlist *env, const struct plan *plan, const char *variable);
