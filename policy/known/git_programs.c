/* What makes git run other programs: its hooks, its settings and its variables. */
#include "policy/known/git.h"
#include "policy/known/variables.h"

#define COMMIT_HOOKS "pre-commit prepare-commit-msg commit-msg post-commit"

/* Any other subcommand may be an alias, and gets every hook. */
static const struct {
	const char *subcommands, *hooks; /* with NULL, not even those that nearly all can run */
} hook_rows[] = {
	{ "commit", COMMIT_HOOKS " post-rewrite" },
	{ "push", "pre-push" },
	{ "merge pull", "pre-merge-commit prepare-commit-msg commit-msg post-merge" },
	{ "rebase pull", "pre-rebase post-checkout post-rewrite prepare-commit-msg post-commit" },
	{ "cherry-pick revert", COMMIT_HOOKS },
	{ "checkout switch restore worktree", "post-checkout" },
	{ "am", "applypatch-msg pre-applypatch post-applypatch" },
	{ "add branch clean diff fetch mv remote reset rm stash status tag", "" },
	{ "blame clone config describe grep init log ls-files ls-remote rev-parse show", NULL },
};

static void add_names(struct strlist *names, const char *list)
{
	for (const char *at = list; *at; at += strspn(at, " ")) {
		char *name = mem_strndup(at, strcspn(at, " "));

		strlist_add_once(names, name);
		at += strlen(name);
		free(name);
	}
}

bool git_is_everyday_command(const char *subcommand)
{
	for (size_t i = 0; i < COUNT_OF(hook_rows); i++)
		if (text_list_has(hook_rows[i].subcommands, subcommand))
			return true;
	return false;
}

void git_add_hook_names(struct strlist *names, const char *subcommand)
{
	bool is_listed = git_is_everyday_command(subcommand);

	for (size_t i = 0; i < COUNT_OF(hook_rows); i++) {
		if (!hook_rows[i].hooks ||
		    (is_listed && !text_list_has(hook_rows[i].subcommands, subcommand)))
			continue;
		add_names(names, hook_rows[i].hooks);
		/* Nearly anything may change a ref or refresh the index. */
		add_names(names, "reference-transaction post-index-change pre-auto-gc");
	}
}

enum value_form {
	VALUE_SHELL,
	VALUE_PATH,       /* of one program */
	VALUE_AFTER_BANG, /* shell, if it starts with "!" */
	VALUE_HELPER,     /* the same, or a path, or the end of git-credential-NAME */
	VALUE_URL,        /* ext::COMMAND, or NAME::ADDRESS for git-remote-NAME */
	VALUE_TRANSPORT,  /* that NAME alone */
	VALUE_TEMPLATE,   /* a folder whose hooks a new repository gets */
};

#define PROGRAM_VARIABLES                                                               \
	"GIT_SSH_COMMAND GIT_EDITOR GIT_SEQUENCE_EDITOR VISUAL EDITOR GIT_PAGER PAGER " \
	"GIT_EXTERNAL_DIFF"
#define PATH_VARIABLES "GIT_SSH GIT_ASKPASS SSH_ASKPASS GIT_PROXY_COMMAND"

/*
 * From git-config(1) and git(1). Most count for every subcommand: a partial clone fetches, and so
 * logs in, even for `git log`. Those for a tool count unless the subcommand is an everyday one.
 */
static const struct {
	const char *names;
	enum value_form form;
	bool for_tools;
} setting_rows[] = {
	{ "core.fsmonitor core.pager pager.* core.editor sequence.editor core.sshcommand "
	  "core.alternaterefscommand diff.external diff.*.command diff.*.textconv filter.*.clean "
	  "filter.*.smudge filter.*.process merge.*.driver interactive.difffilter "
	  "gpg.ssh.defaultkeycommand remote.*.uploadpack remote.*.receivepack trailer.*.cmd "
	  "trailer.*.command hook.*.command gc.recentobjectshook uploadpack.packobjectshook "
	  "core.gitproxy lfs.extension.*.clean lfs.extension.*.smudge " PROGRAM_VARIABLES,
	  .form = VALUE_SHELL },
	{ "core.askpass gpg*.program lfs.customtransfer.*.path " PATH_VARIABLES,
	  .form = VALUE_PATH },
	{ "submodule.*.update", .form = VALUE_AFTER_BANG },
	{ "credential*.helper", .form = VALUE_HELPER },
	{ "remote.*.url remote.*.pushurl submodule.*.url", .form = VALUE_URL },
	{ "remote.*.vcs", .form = VALUE_TRANSPORT },
	{ "init.templatedir GIT_TEMPLATE_DIR", .form = VALUE_TEMPLATE },
	{ "alias.*", VALUE_AFTER_BANG, .for_tools = true },
	{ "difftool.*.cmd mergetool.*.cmd guitool.*.cmd browser.*.cmd man.*.cmd tar.*.command "
	  "sendemail*cmd imap.tunnel instaweb.httpd",
	  VALUE_SHELL, .for_tools = true },
	{ "difftool.*.path mergetool.*.path browser.*.path man.*.path sendemail*.smtpserver",
	  VALUE_PATH, .for_tools = true },
};

static char *quote_path(const char *path, const char *suffix)
{
	struct buf text = BUF_INIT;
	size_t home = text_starts(path, "~/") ? 2 : 0;

	buf_add(&text, path, home);
	text_quote_shell(&text, path + home);
	buf_add_text(&text, suffix);
	return buf_take(&text);
}

static char *url_command(const char *url)
{
	size_t len = strcspn(url, ":/");

	if (text_starts(url, "ext::"))
		return mem_strdup(url + strlen("ext::"));
	if (!text_starts(url + len, "::") && !text_starts(url + len, "://"))
		return NULL;
	return mem_printf("git-remote-%.*s", (int)len, url);
}

static char *command_of(enum value_form form, const char *value, const char *subcommand)
{
	switch (form) {
	case VALUE_SHELL:
		return mem_strdup(value);
	case VALUE_PATH:
		return quote_path(value, "");
	case VALUE_AFTER_BANG:
		return *value == '!' ? mem_strdup(value + 1) : NULL;
	case VALUE_HELPER:
		return *value == '!' || *value == '/' ? mem_strdup(value + (*value == '!'))
						      : mem_printf("git-credential-%s", value);
	case VALUE_URL:
		return url_command(value);
	case VALUE_TRANSPORT:
		return mem_printf("git-remote-%s", value);
	case VALUE_TEMPLATE:
		return text_list_has("clone submodule", subcommand)
			       ? quote_path(value, "/hooks/post-checkout")
			       : NULL;
	}
	return NULL;
}

char *git_setting_command(const char *name, const char *value, const char *subcommand)
{
	bool runs_tools = subcommand && !git_is_everyday_command(subcommand);

	/* What an alias starts in turn is found by following it. */
	if (!*value || (text_starts(name, "alias.") &&
			(!subcommand || strcasecmp(name + strlen("alias."), subcommand) != 0)))
		return NULL;
	/* The start of a URL is rewritten to the subsection. */
	if (text_list_matches("url.*insteadof", name)) {
		char *url = mem_strndup(name + 4, (size_t)(strrchr(name, '.') - name - 3));
		char *command;

		url[strlen(url) - 1] = '\0';
		command = url_command(url);
		free(url);
		return command;
	}
	for (size_t i = 0; i < COUNT_OF(setting_rows); i++)
		if ((runs_tools || !setting_rows[i].for_tools) &&
		    text_list_matches(setting_rows[i].names, name))
			return command_of(setting_rows[i].form, value, subcommand);
	return NULL;
}

bool git_variable_matters(const char *variable)
{
	char *name = mem_strndup(variable, strcspn(variable, "="));
	bool matters = text_list_matches(
		"HOME XDG_CONFIG_HOME GIT_CONFIG_* GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR "
		"GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES "
		"GIT_NAMESPACE "
		"GIT_CEILING_DIRECTORIES GIT_DISCOVERY_ACROSS_FILESYSTEM GIT_EXEC_PATH "
		"GIT_TEMPLATE_DIR " PROGRAM_VARIABLES " " PATH_VARIABLES,
		name);

	free(name);
	return matters;
}

bool git_variable_is_idle(const char *variable)
{
	size_t len = strcspn(variable, "=");

	return variable_kind(variable, len) == VARIABLE_VIEWER &&
	       !variable_changes_what_runs(variable);
}
