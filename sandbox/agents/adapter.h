/*
 * What is particular to one agent with hooks. The build finds adapters/NAME.c, which defines
 * NAME_adapter, and may have more files in adapters/NAME/.
 */
#pragma once

#include "embedded/agents.h"
#include "policy/config/model_choice.h"
#include "sandbox/agents/agent_version.h"
#include "sandbox/inspector/hook/conversation.h"

/* What an adapter works with while it sets up one launch. */
struct agent_setup {
	struct agent *agent; /* its argv holds the words up to the agent's program */
	struct preset preset;
	char *const *args;   /* the words after that, which the adapter passes on */
	struct strlist hook; /* the argv of approvd's hook */
	int64_t timeout_s;   /* this and the next two are as in struct agent_options */
	enum web_search web_search;
	const char *file_folder;
	struct agent_version version; /* if it can be told without starting the program */
	bool inside; /* the sandbox, where the plan is settled and only argv and env count */
};

struct adapter {
	struct hook_format format;
	/*
	 * Sets up one launch with the hook on, and the agent's own prompts and sandbox off. It may
	 * find the variables that it set for an outer launch.
	 */
	int (*start)(struct agent_setup *setup, struct error *err);
	/* Plans the edits that put this hook command in the user's settings; NULL takes it out. */
	int (*install)(struct file_edits *edits, const char *folder, const struct strlist *hook,
		       struct error *err);

	/* The rest may be NULL. */
	/*
	 * For an agent whose hook speaks another JSON than event.h. The first rewrites its input
	 * into the shared event, and the second the shared reply into its own. Both work in place.
	 */
	void (*read_event)(json_t *event);
	void (*write_reply)(json_t *reply);
	/* Fills in api for agent_api_find(). settings holds the preset's api_settings, merged. */
	void (*find_api)(json_t *api, json_t *settings, const struct preset *preset,
			 char *const *argv);
	/* In a hook, undoes what a project's settings did to the environment. */
	void (*restore_environment)(const struct preset *preset, const struct strlist *original);
};

/* NULL when no agent of that name has one. */
const struct adapter *adapter_find(const char *name);
const struct hook_format *adapter_find_format(const char *name);

/* Whether args[i] is the end of the options: "--", or the end of args. */
bool adapter_options_end(char *const *args, size_t i);
/*
 * The value of the option at args[*i], if it has this name or letter (which may be 0); *i is then
 * moved to the option's last word. Otherwise NULL.
 */
const char *adapter_option_value(char *const *args, size_t *i, const char *name, char letter);
/* The first option that is in names, a list split by spaces; or NULL. */
const char *adapter_find_option(const struct agent_setup *setup, const char *names);
/* Fails if there is one. */
MUST_CHECK int adapter_refuse_options(const struct agent_setup *setup, const char *names,
				      struct error *err);
/* Adds the words that are neither an option nor the value of one in valued, a list as above. */
void adapter_add_operands(const struct agent_setup *setup, const char *valued,
			  struct strlist *operands);
/*
 * Plans a file that the agent can read and not write, named by its content so that runs at once
 * agree on it. Takes text. Returns its path, which the agent owns, or NULL.
 */
const char *adapter_add_file(struct agent_setup *setup, const char *ending, char *text,
			     struct error *err);
/* Takes an array as in ask_rules.h, which the hook then adds to its events. Changes setup->hook. */
MUST_CHECK int adapter_add_ask_rules(struct agent_setup *setup, json_t *rules, struct error *err);

/* Sets the agent's prompt from -p, --prompt, -i or this long form of -i; or else to otherwise. */
void adapter_read_prompt(struct agent_setup *setup, const char *interactive, const char *otherwise);
/* For an agent with no sandbox of its own. */
bool adapter_always_stands_alone(const struct event *event);
/* Plans a symlink, in place of whatever is at path. */
void adapter_add_link(struct agent_setup *setup, const char *path, const char *target);
/* For a format that lacks_call_ids: makes an id that the events before and after a call share. */
void adapter_set_call_id(json_t *event, const struct hook_format *format);

enum {
	HOOK_INSTALL_TIMEOUT_S = 900, /* of a hook that is installed for good */
	HOOK_INSTALL_GRACE_S = 60,
};

/* approvd's hook as a part of the "hooks" in settings such as Claude Code's and Codex's. */
struct hook_install {
	const struct strlist *argv; /* NULL takes the hook out */
	int64_t timeout_s;
	bool as_shell_line;              /* otherwise as "command" and "args" */
	const char *missing_event;       /* one that the agent does not have, or NULL */
	const struct event_type *events; /* under the agent's own names; NULL for event_types */
	/* Makes the handler for one event, if that is not like Claude Code's. */
	json_t *(*make_handler)(const struct hook_install *entry, enum event_kind kind);
	struct strlist *lines; /* is given each shell line that is made; or NULL */
};

/*
 * The hook as a shell line, for an agent that takes a crash or a time-out for an allow. The line
 * ends the hook after timeout_s, and then prints a denial and exits with 2. Give the agent
 * HOOK_INSTALL_GRACE_S longer, so that its own time-out never comes first.
 */
MUST_CHECK char *hook_install_guarded_line(const struct hook_install *entry, enum event_kind kind,
					   const struct adapter *adapter);

/*
 * Makes approvd's hook a group of its own under "hooks" for each event, in the place that it had,
 * or takes it out. The positions of other groups never change, since Codex trusts hooks by them.
 */
MUST_CHECK int hook_install_set(json_t *settings, const struct hook_install *entry,
				struct error *err);
/* The position of approvd's group for an event, or -1. */
int hook_install_find(const json_t *settings, const struct event_type *type);
/* Plans the same for a JSON file. Its settings go to *before and *after, for the caller. */
MUST_CHECK int hook_install_plan(struct file_edits *edits, const char *path,
				 const struct hook_install *entry, json_t **before, json_t **after,
				 struct error *err);

/* source, a plugin that imports adapters/hook_client.js, as one file that calls this hook. */
MUST_CHECK char *plugin_make_text(const char *source, const struct strlist *hook,
				  int64_t timeout_s);
/*
 * Makes one source of modules that import each other, and end in NULL. The first imports the hook's
 * client. Each import and list of exports is on one line, and their top-level names must differ.
 */
MUST_CHECK char *plugin_join(const char *const *sources);
/* Plans that file at name below folder, or with a NULL hook its removal. */
MUST_CHECK int plugin_plan_install(struct file_edits *edits, const char *folder, const char *name,
				   const char *source, const struct strlist *hook,
				   struct error *err);

/*
 * Finds where the agent, about to be started as argv, sends its own model requests, so that a
 * review which borrows its key goes there too. Only the user and the administrator count: a sandbox
 * can write a project's settings. The result is config->agent_api; see model_choice.h.
 */
MUST_CHECK json_t *agent_api_find(const char *name, char *const *argv, const char *cwd);
/* For the agent that runs this hook. It changes the environment, so call it before any thread. */
MUST_CHECK json_t *agent_api_find_from_hook(const char *name, const char *cwd);
