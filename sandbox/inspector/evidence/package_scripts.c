/* The scripts of a package.json that npm, pnpm, yarn or bun would run. */
#include "sandbox/inspector/evidence/script_list.h"

#include "policy/shell/flags.h"

enum { PACKAGE_MAX_BYTES = 1 << 20, WORKSPACES_MAX_COUNT = 1000 };

/* OPT_EFFECT chooses every package of a workspace, and OPT_INCLUDE some of them. */
// clang-format off
static const char *const options[OPT_KINDS] = {
	[OPT_SWITCH] = "-DEfgOPqsSy --audit --color --dev --dry-run --exact --force --frozen-lockfile "
	"--fund --global --if-present --ignore-scripts --immutable --json --legacy-peer-deps "
	"--no-audit --no-color --no-fund --no-progress --no-save --offline --package-lock-only "
	"--prefer-offline --production --provenance --quiet --save --save-dev --save-exact "
	"--silent --verbose --version --yes",
	[OPT_WORD] = "-ws", [OPT_EFFECT] = "-r --recursive --workspaces",
	[OPT_VALUE] = "--access --cache --depth --include --loglevel --omit --otp --registry --tag",
	[OPT_FOLDER] = "-C --prefix --dir --cwd", [OPT_INCLUDE] = "-wF --workspace --filter",
};

/* Each of the scripts also has its pre and post. Any other verb runs the script of its name. */
static const struct package_verb {
	const char *names;
	const char *scripts[5];
} verbs[] = {
	{ "install i in ci clean-install add update up rebuild link",
	  { "install", "prepublish", "prepare", "dependencies" } },
	{ "install-test it install-ci-test cit", { "install", "prepublish", "prepare", "test" } },
	{ "test t tst", { "test" } },
	{ "restart", { "restart", "stop", "start" } },
	{ "publish", { "prepublishOnly", "pack", "prepare", "publish" } },
	{ "pack", { "pack", "prepare" } },
};
// clang-format on

/* npm also takes many misspellings and short forms of its verbs. */
#define OTHER_NPM_VERBS                                                                            \
	"start stop version audit cache config dedupe deprecate dist-tag exec explain fund get "   \
	"help info init list login logout ls outdated owner ping pkg prefix prune remove rm root " \
	"search set show token uninstall unpublish view whoami why"

struct package_call {
	struct script_list *list;
	bool is_npm;
	char *folder; /* where the search for package.json starts */
	bool runs;    /* name follows "run" */
	const char *name;
	struct strlist workspaces; /* as they are named */
	bool all_workspaces;
	const char *lost; /* why the package is not known, or NULL */
};

/* Like npm, and unlike jsonx_parse(), this takes the last of two equal keys. */
static json_t *read_package(struct script_list *list, const char *folder, bool *exists)
{
	char *path = path_resolve(folder, "package.json");
	struct buf text = BUF_INIT;
	json_t *package = NULL;

	script_list_check(list, path, ASPECT_CONTENT);
	*exists = disk_has(list->view, path);
	if (disk_read(list->view, NULL, path, PACKAGE_MAX_BYTES, &text) == 0)
		package = json_loads(buf_text(&text) +
					     (text_starts(buf_text(&text), "\xef\xbb\xbf") ? 3 : 0),
				     0, NULL);
	buf_release(&text);
	free(path);
	return package;
}

/* A line of .npmrc can choose a workspace, or another program than the shell. */
static void check_settings(struct script_list *list, const char *folder)
{
	struct buf text = BUF_INIT;
	char *path = path_resolve(folder, ".npmrc");

	script_list_check(list, path, ASPECT_CONTENT);
	if (disk_read(list->view, NULL, path, PACKAGE_MAX_BYTES, &text) == 0)
		for (const char *line = buf_text(&text); *(line += strspn(line, " \t\r\n\"'"));
		     line += strcspn(line, "\n"))
			if (text_starts(line, "workspace") || text_starts(line, "script-shell") ||
			    text_starts(line, "include-workspace-root"))
				script_list_doubt(list, "its .npmrc changes what runs");
	buf_release(&text);
	free(path);
}

static void add_stages(struct script_list *list, const char *folder, const json_t *package,
		       const char *name)
{
	static const char *const stages[] = { "pre", "", "post" };

	for (size_t i = 0; i < COUNT_OF(stages); i++) {
		char *key = mem_printf("%s%s", stages[i], name),
		     *path = mem_printf("%s/package.json#%s", folder, key);
		const char *text = jsonx_get_text(json_object_get(package, "scripts"), key);

		if (text)
			script_list_add_commands(list, "package script", path, text, folder);
		free(path);
		free(key);
	}
}

static const struct package_verb *find_verb(const struct package_call *call)
{
	for (size_t i = 0; i < COUNT_OF(verbs) && !call->runs; i++)
		if (text_list_has(verbs[i].names, call->name))
			return &verbs[i];
	return NULL;
}

static void add_package(const struct package_call *call, const char *folder, const json_t *package)
{
	const struct package_verb *verb = find_verb(call);

	if (!verb)
		add_stages(call->list, folder, package, call->name);
	for (size_t i = 0; verb && verb->scripts[i]; i++)
		add_stages(call->list, folder, package, verb->scripts[i]);
	if (verb || json_object_get(json_object_get(package, "scripts"), call->name))
		return;
	if (call->runs || text_is(call->name, "start"))
		script_list_doubt(call->list, "package.json has no script of that name");
	else if (call->is_npm && !text_list_has(OTHER_NPM_VERBS, call->name))
		script_list_doubt(call->list, "its subcommand is not modelled");
}

static const json_t *workspace_patterns(const json_t *package)
{
	const json_t *patterns = json_object_get(package, "workspaces");

	return json_is_object(patterns) ? json_object_get(patterns, "packages") : patterns;
}

/* npm takes a package's name, its folder, or a folder above several. */
static bool is_chosen(const struct package_call *call, const char *folder, const json_t *package)
{
	bool chosen = !call->workspaces.count;

	for (size_t i = 0; i < call->workspaces.count && !chosen; i++) {
		char *named = path_resolve(call->folder, call->workspaces.items[i]);

		chosen = text_is(jsonx_get_text(package, "name"), call->workspaces.items[i]) ||
			 path_within(folder, named);
		free(named);
	}
	return chosen;
}

static void find_members(struct package_call *call, const char *root, const json_t *patterns,
			 struct strlist *folders)
{
	for (size_t i = 0; i < json_array_size(patterns) && !call->lost; i++) {
		const char *text = json_string_value(json_array_get(patterns, i));
		char *start =
			text ? mem_printf("%s/%.*s", root, (int)strcspn(text, "*?["), text) : NULL;

		if (!text || strpbrk(text, "!{(\\") || strstr(text, "**") ||
		    !disk_expand(call->list->view, root, &(struct word){ text, WORD_GLOB },
				 folders) ||
		    folders->count > WORKSPACES_MAX_COUNT) {
			call->lost = "the patterns of its workspaces are not modelled";
		} else if (strpbrk(text, "*?[")) {
			*strrchr(start, '/') = '\0';
			script_list_check(call->list, start, ASPECT_CONTENT);
		}
		free(start);
	}
}

static void add_workspaces(struct package_call *call, const char *root, const json_t *patterns)
{
	struct strlist folders = STRLIST_INIT;
	bool found = false, exists;

	find_members(call, root, patterns, &folders);
	for (size_t i = 0; i < folders.count && !call->lost; i++) {
		char *folder = path_resolve(NULL, folders.items[i]);
		json_t *package = read_package(call->list, folder, &exists);

		if (package && is_chosen(call, folder, package)) {
			add_package(call, folder, package);
			found = true;
		}
		json_decref(package);
		free(folder);
	}
	if (!found && !call->lost)
		call->lost = "the workspace that it names is not found";
	strlist_release(&folders);
}

/* From the real folder upward, as the program's own working folder has no link in it. */
static void add_nearest(struct package_call *call)
{
	bool in_workspaces = call->all_workspaces || call->workspaces.count, exists = false;
	char *folder = mem_strdup(call->folder);
	json_t *package = NULL;

	do {
		package = read_package(call->list, folder, &exists);
	} while (!exists && path_go_up(folder));
	check_settings(call->list, folder);
	if (exists && !package) {
		char *path = path_resolve(folder, "package.json");

		script_list_doubt(call->list, "its package.json cannot be read");
		script_list_add_file(call->list, path, (struct script_source){ .kind = "recipes" });
		free(path);
	} else if (in_workspaces && !text_is(folder, call->folder)) {
		call->lost = "it names a workspace from below the top";
	} else if (in_workspaces) {
		add_workspaces(call, folder, workspace_patterns(package));
	} else {
		add_package(call, folder, package);
	}
	json_decref(package);
	free(folder);
}

static void read_operand(struct package_call *call, const struct word *word)
{
	if (word->flags & WORD_UNKNOWN || (word->flags && !call->name))
		script_list_doubt(call->list, "one of its words is not known");
	if (call->name)
		return;
	if (!call->runs && text_list_has("run run-script rum urn", word->text))
		call->runs = true;
	else if (!call->runs && text_list_has("workspace workspaces recursive", word->text))
		call->lost = "its choice of packages is not modelled";
	else
		call->name = word->text;
}

static void read_option(struct package_call *call, const struct flags *flags, const char *start)
{
	bool chooses =
		flags->kind == OPT_INCLUDE || flags->kind == OPT_EFFECT || flags->kind == OPT_WORD;

	if (chooses && (!call->is_npm || flags->value.flags || *flags->entry != 'w' ||
			(flags->kind != OPT_INCLUDE && flags->value.text))) {
		call->lost = "its choice of packages is not modelled";
	} else if (flags->kind == OPT_INCLUDE) {
		strlist_add(&call->workspaces, flags->value.text);
	} else if (chooses) {
		call->all_workspaces = true;
	} else if (flags->kind == OPT_FOLDER) {
		free(call->folder);
		call->folder = mem_strdup(start);
		if (!script_list_move(call->list, &call->folder, &flags->value))
			call->lost = "the folder that it names is not known";
	}
}

/* npm reads its own options up to "--". The others pass on all that follows a script's name. */
static void read_words(struct package_call *call, const char *start)
{
	struct flags flags = { .words = &call->list->at.part->words, .options = options, .at = 1 };

	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;) {
		if (call->name && (flags.only_operands || (call->runs && !call->is_npm)))
			break;
		if (found == FLAG_OPERAND)
			read_operand(call, &flags.value);
		else if (found == FLAG_OPTION)
			read_option(call, &flags, start);
		else
			script_list_doubt(call->list, "it has an option that is not modelled");
	}
}

static void add_lost(const struct package_call *call)
{
	const struct package_verb *verb = find_verb(call);
	char *path = mem_printf("package.json#%s", verb ? verb->scripts[0] : call->name);

	script_list_add_unseen(call->list, "package script", path, call->lost);
	free(path);
}

void package_scripts_find(struct script_list *list, const char *folder)
{
	const char *program = part_program(list->at.part);

	if (!text_list_has("npm pnpm yarn bun", program))
		return;
	script_list_doubt(list, NULL);
	if (!folder)
		return;
	struct package_call call = { list, text_is(program, "npm"), .folder = mem_strdup(folder) };
	read_words(&call, folder);
	char *given = call.folder;
	call.folder = disk_real_path(list->view, given);
	script_list_check(list, given, ASPECT_FOLDER);
	if (!call.name && !call.runs && (call.lost || text_is(program, "yarn")))
		call.name = "install";
	if (call.name && !call.lost && text_is(program, "bun") && strchr(call.name, '.'))
		script_list_add_word(list, call.folder, &(struct word){ call.name, 0 },
				     (struct script_source){ 0 });
	if (call.name && !call.lost)
		add_nearest(&call);
	if (call.name && call.lost)
		add_lost(&call);
	strlist_release(&call.workspaces);
	free(call.folder);
	free(given);
}
