/*
 * An agent's preset is presets/NAME.json, which the build finds by itself. It holds no raw sandbox
 * rule. These keys apply to every run, whichever command it starts:
 *
 *   programs               patterns for the real path of its program, in which "*" matches "/" too
 *   credentials            its login, at each place where it may be; closed to all others
 *   project_files          names in a project that steer it; read-only in each writable root
 *
 * These apply to its own runs:
 *
 *   folder      where the agent keeps its settings
 *   locked_project_files  replace project_files if the first exists, as it makes a lock beside that
 *   writable    its state; made if it is missing
 *   layered     state that holds code, which its sessions outside the sandbox would run
 *   needs       other folders without which it does not start
 *   controls    what steers it or its later runs, and so stays read-only
 *   own_files   state that can steer its sessions outside, which only its own process writes
 *   worktrees   a pattern for its git worktrees, in one of those or of the project files
 *   closed      those of its credentials that not even it may read
 *   settings    the user's and the administrator's files, which can add to the keys below
 *   backups     where it keeps copies of those
 *   api_settings      the files that say where its model is, each outranking the one before
 *   project_settings  a project's files that could say so too
 *   default_settings  the administrator's files that the user's outrank
 *   mcp_settings      the files, a project's too, that name its MCP servers
 *   managed     the administrator's files, which outrank the command line
 *   ask_rules   the files, in any layer, whose rules may want a person asked
 *   hook_bans   keys by which those switch approvd's hook off
 *   hook_feature      the key under "features" that switches it off when false
 *   configs     each folder that OpenCode reads settings from
 *   plugins     the user's plugin files
 *   env         its variables that would be withheld as secrets, and keep their real values
 *   keys        those that hold an API key, each with its vendor's hosts; they get a decoy
 *   key_settings      settings that name a variable with the key for the model URL beside them
 *   key_files   the user's files that can hold a key itself; they are shown with decoys
 *   key_values  the settings that hold one there, besides those named as its variables are
 *   key_endings       settings under which it remembers a key by its last 20 characters
 *   clouds      by name: the variables "when" and "unless" it is used, and its login's
 *               "variables", as patterns, and "files"
 *   env_keys    settings whose values name more such variables
 *   variable_mark     what starts a variable's name within a setting; "}" ends it
 *   tmpdir_variables  those besides TMPDIR that name its temporary folder
 *   review_vendor     "anthropic" or "openai", if reviews are to go where its requests go
 *   hosts       its API and login hosts
 *   own_shells  patterns for the shell lines that it runs for its own ends, and are no commands
 *   model_urls  settings and variables that hold another URL for its model
 *
 * An agent with an adapter has these too, by which its version is checked and its hook is proved:
 *
 *   majors      the major versions whose hooks approvd knows
 *   packages    its names on npm; a program in one has its version read without being started
 *   version_mark      the text before its version, in the last MiB of its program
 *   proof_args  arguments with which it calls its hook, and soon ends if it has no network
 *   proof_env   NAME=value for that start, such as a dummy key
 *   hook_ban_variables  those that switch its hooks off, to name when a proof fails
 *
 * A path starts with "/", "~", "." (the workspace), "@" (the folder) or a variable, and may end in
 * a pattern. Of several joined by "|", the first that is absolute counts.
 */
#pragma once

#include "sandbox/agents/agent.h"

struct preset_file {
	const char *name;
	const char *json;
};

/* Sorted by name. Ends with a zeroed row. */
extern const struct preset_file preset_files[];

/* NULL when no agent has that name. */
const struct preset_file *preset_find(const char *name);
/* Adds the patterns of its "programs". */
void preset_add_programs(const struct preset_file *file, struct strlist *patterns);
/* plan_new(), with the protections of all presets added to the request. */
MUST_CHECK int preset_make_plan(struct plan **result, const struct plan_request *request,
				struct error *err);
/*
 * A plan from which no sandbox is made: it says what is closed to evidence, and what `run` would
 * let pass. name is a preset's, or NULL. Returns 1 if cwd can be a workspace, and 0 if it cannot,
 * as a home folder or one on another machine cannot; only the closed paths count then.
 */
MUST_CHECK int preset_make_evidence_plan(struct plan **result, const struct config *config,
					 const char *name, const char *cwd, struct error *err);

struct preset {
	json_t *json;
	char *folder;
	const char *cwd;
	json_t *handlers; /* the objects with a "command" that the user's settings hold */
};

/* name is one of preset_files. Borrows cwd, which may be NULL if only the folder is wanted. */
void preset_init(struct preset *preset, const char *name, const char *cwd);
void preset_release(struct preset *preset);
/* One path, for the caller to free; NULL if none of its choices is absolute. */
MUST_CHECK char *preset_expand_path(const struct preset *preset, const char *choices);
/* Adds the paths at one key. */
void preset_add_paths(const struct preset *preset, const char *key, struct strlist *paths);
/* Lays the settings in the files at one key over these. */
void preset_merge_settings(const struct preset *preset, const char *key, json_t *settings);
/* Fails if one of the files at this key, such as "managed", rules out hooks such as approvd's. */
MUST_CHECK int preset_check_bans(const struct preset *preset, const char *files_key,
				 struct error *err);
/* Gives the agent what the preset and the user's settings name. */
void preset_apply(struct preset *preset, struct agent *agent);
/* The same for settings that came from the command line or the environment. */
void preset_apply_settings(struct preset *preset, struct agent *agent, json_t *settings);
/* Adds the hooks in a project's settings to the agent's. Call it after the user's. */
void preset_add_project_hooks(const struct preset *preset, struct agent *agent);
/* settings_hooks.c does so for one object of settings, which may be NULL. */
void settings_hooks_add(struct agent *agent, const struct preset *preset, json_t *settings,
			bool of_user);
/*
 * Then makes the other hooks in those settings work inside. Fails only when the request requires a
 * tool that is missing or cannot work there.
 */
MUST_CHECK int other_hooks_apply(const struct preset *preset, struct agent *agent,
				 const struct agent_request *request, struct error *err);
