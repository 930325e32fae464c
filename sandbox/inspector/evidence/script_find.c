#include "sandbox/inspector/evidence/script_find.h"

#include "policy/base/path.h"
#include "policy/base/program.h"
#include "policy/base/text.h"
#include "policy/shell/flags.h"
#include "policy/shell/script.h"
#include "sandbox/inspector/evidence/disk.h"
#include "sandbox/inspector/evidence/repository.h"

#include <unistd.h>

enum { PACKAGE_MAX_BYTES = 1 << 20 };

#define COMMIT_HOOKS "pre-commit prepare-commit-msg commit-msg post-commit"

static const struct {
	const char *subcommands, *hooks;
} git_hooks[] = {
	{ "commit", COMMIT_HOOKS " post-rewrite" },
	{ "push", "pre-push" },
	{ "merge pull", "pre-merge-commit prepare-commit-msg commit-msg post-merge" },
	{ "rebase pull", "pre-rebase post-checkout post-rewrite prepare-commit-msg post-commit" },
	{ "cherry-pick revert", COMMIT_HOOKS },
	{ "checkout switch restore worktree", "post-checkout" },
	{ "am", "applypatch-msg pre-applypatch post-applypatch" },
	{ "commit push merge pull rebase cherry-pick revert checkout switch fetch reset branch tag "
	  "stash",
	  "reference-transaction" },
	{ "add commit checkout switch reset restore rm mv stash", "post-index-change" },
};

/* With an option of kind OPT_CODE there is no file. */
// clang-format off
static const struct tool {
	const char *names;
	const char *options[OPT_KINDS];
	const char *recipes; /* the files it looks for; NULL if the first operand is the script */
} tools[] = {
	{ "python python2 python3 pypy3", .options = { [OPT_VALUE] = "-WX", [OPT_CODE] = "-cm" } },
	{ "node tsx ts-node",
	  .options = { [OPT_VALUE] = "-r --require --import --loader",
	  [OPT_CODE] = "-ep --eval --print" } },
	{ "ruby perl", .options = { [OPT_VALUE] = "-Ir", [OPT_CODE] = "-eE" } },
	{ "php lua Rscript", .options = { [OPT_VALUE] = "-dc", [OPT_CODE] = "-re" } },
	{ "make gmake", .recipes = "GNUmakefile makefile Makefile",
	  .options = { [OPT_VALUE] = "-IoW", [OPT_FOLDER] = "-C --directory",
	  [OPT_FILE] = "-f --file --makefile" } },
	{ "just", .recipes = "justfile Justfile .justfile",
	  .options = { [OPT_FILE] = "-f --justfile" } },
	{ "task", .recipes = "Taskfile.yml Taskfile.yaml",
	  .options = { [OPT_FOLDER] = "-d --dir", [OPT_FILE] = "-t --taskfile" } },
	{ "mise", .recipes = "mise.toml .mise.toml", .options = { [OPT_FOLDER] = "-C --cd" } },
	{ "rake", .recipes = "Rakefile", .options = { [OPT_FILE] = "-f --rakefile" } },
};
// clang-format on

struct search {
	const struct part *part;
	const struct evidence_view *view;
	void (*visit)(const struct start *start, void *arg);
	void *arg;
};

static void visit_file(const struct search *search, const char *folder, const struct word *name,
		       struct start start)
{
	char *path = disk_path(folder, name);

	start.path = path;
	if (path)
		search->visit(&start, search->arg);
	free(path);
}

static void split(const char *list, struct strlist *names)
{
	for (const char *at = list; *at; at += strspn(at, " ")) {
		strlist_take(names, mem_strndup(at, strcspn(at, " ")));
		at += strcspn(at, " ");
	}
}

static void visit_hook(const struct search *search, const struct repository *repository,
		       const char *folder, const char *name)
{
	struct start start = { "git hook", .cwd = repository->top, .reading = READ_BY_FIRST_LINE };
	char *path = path_resolve(folder, name), *real = mem_printf("../%s", name);

	if (access(path, X_OK) == 0) {
		visit_file(search, folder, &(struct word){ name, 0 }, start);
		/* husky's hooks are stubs that run their namesakes one folder up. */
		if (text_ends(folder, "/.husky/_"))
			visit_file(search, folder, &(struct word){ real, 0 }, start);
	}
	free(real);
	free(path);
}

/* What the part has git do, or NULL. gh pushes a branch, or pulls one, by running git. */
static const char *git_subcommand(const struct part *part)
{
	const char *verb = part_word(part, 2);

	if (text_is(part_program(part), "git"))
		return part_word(part, 1);
	if (verb && text_list_has("checkout merge sync", verb))
		return "pull";
	return text_is(verb, "create") && !text_is(part_word(part, 1), "issue") ? "push" : NULL;
}

static void find_hooks(const struct search *search)
{
	const char *subcommand = git_subcommand(search->part);
	struct strlist names = STRLIST_INIT;
	struct repository repository;
	char *folder;

	for (size_t i = 0; subcommand && i < COUNT_OF(git_hooks); i++)
		if (text_list_has(git_hooks[i].subcommands, subcommand))
			split(git_hooks[i].hooks, &names);
	if (!names.count)
		return;
	repository_init(&repository, search->part->cwd, search->view);
	folder = repository_hooks(&repository);
	for (size_t i = 0; folder && i < names.count; i++)
		visit_hook(search, &repository, folder, names.items[i]);
	/* A hook can be put there after this look. */
	if (folder && disk_access(search->view, folder) == EVIDENCE_WRITABLE &&
	    !path_within(folder, repository.common_dir))
		search->visit(&(struct start){ "git hook", folder, .text = "" }, search->arg);
	free(folder);
	repository_release(&repository);
	strlist_release(&names);
}

/* The nearest package.json at or above *folder, which is cut back to where it is. */
static json_t *read_package(const struct search *search, char *folder)
{
	struct buf text = BUF_INIT;
	json_t *package;

	for (bool found = false; *folder && !found;) {
		char *path = path_resolve(folder, "package.json");

		found = disk_read(search->view, path, PACKAGE_MAX_BYTES, &text) == 0;
		if (!found)
			*strrchr(folder, '/') = '\0';
		free(path);
	}
	/* Like npm, and unlike doc_parse(), this takes the last of two equal keys. */
	package = json_loads(
		buf_text(&text) + (text_starts(buf_text(&text), "\xef\xbb\xbf") ? 3 : 0), 0, NULL);
	if (!package && text.len)
		visit_file(search, folder, &(struct word){ "package.json", 0 },
			   (struct start){ .kind = "recipes" });
	buf_release(&text);
	return package;
}

static void visit_package_script(const struct search *search, const char *folder,
				 const json_t *scripts, const char *name)
{
	static const char *const stages[] = { "pre", "", "post" };

	for (size_t i = 0; i < COUNT_OF(stages); i++) {
		char *key = mem_printf("%s%s", stages[i], name),
		     *path = mem_printf("%s/package.json#%s", folder, key);
		struct start start = { "package script", path, doc_get_text(scripts, key), folder,
				       READ_AS_SHELL };

		if (start.text)
			search->visit(&start, search->arg);
		free(path);
		free(key);
	}
}

static void move_to(char **folder, const struct word *word)
{
	char *moved = word->flags ? NULL : path_resolve(*folder, word->text);

	if (moved) {
		free(*folder);
		*folder = moved;
	}
}

static void find_package_scripts(const struct search *search)
{
	static const char *const options[OPT_KINDS] = {
		[OPT_VALUE] = "-wF --workspace --filter", [OPT_FOLDER] = "-C --prefix --dir --cwd"
	};
	struct flags flags = { .words = &search->part->words, .options = options, .at = 1 };
	char *folder = mem_strdup(search->part->cwd);
	const char *name = NULL;
	json_t *package;

	for (enum flag_found found;
	     (found = flags_next(&flags)) != FLAG_END && !flags.only_operands;) {
		if (found == FLAG_OPTION && flags.kind == OPT_FOLDER)
			move_to(&folder, &flags.value);
		else if (found == FLAG_OPERAND && (!name || text_list_has("run run-script", name)))
			name = flags.value.text;
	}
	package = read_package(search, folder);
	if (!name || text_list_has("install i ci add", name))
		name = "install";
	visit_package_script(search, folder, json_object_get(package, "scripts"),
			     text_is(name, "t") ? "test" : name);
	if (text_list_has("install publish pack", name))
		visit_package_script(search, folder, json_object_get(package, "scripts"),
				     "prepare");
	if (text_is(name, "publish"))
		visit_package_script(search, folder, json_object_get(package, "scripts"),
				     "prepublishOnly");
	if (text_is(part_program(search->part), "bun") && strchr(name, '.'))
		visit_file(search, search->part->cwd, &(struct word){ name, 0 },
			   (struct start){ 0 });
	json_decref(package);
	free(folder);
}

static void find_tool_files(const struct search *search, const struct tool *tool)
{
	struct flags flags = { .words = &search->part->words, .options = tool->options, .at = 1 };
	struct start start = { .kind = tool->recipes ? "recipes" : NULL };
	char *folder = mem_strdup(search->part->cwd);
	struct strlist names = STRLIST_INIT;
	struct word file = { 0 };

	for (enum flag_found found;
	     (found = flags_next(&flags)) != FLAG_END && flags.kind != OPT_CODE;) {
		if (found == FLAG_OPTION && flags.kind == OPT_FOLDER)
			move_to(&folder, &flags.value);
		else if (flags.kind == OPT_FILE || (found == FLAG_OPERAND && !tool->recipes))
			file = flags.value;
		if (file.text && !tool->recipes)
			break;
	}
	if (file.text)
		visit_file(search, folder, &file, start);
	else if (tool->recipes)
		split(tool->recipes, &names);
	for (size_t i = 0; i < names.count; i++)
		visit_file(search, folder, &(struct word){ names.items[i], 0 }, start);
	strlist_release(&names);
	free(folder);
}

char *script_find_program(const struct part *part, const struct evidence_view *view)
{
	const struct word *name = part->words.items;
	char *found = strchr(name->text, '/') ? disk_path(part->cwd, name)
		      : name->flags           ? NULL
					      : program_find(name->text, view->search_path,
                                                   part->cwd ? part->cwd : "/");
	char *real = found ? realpath(found, NULL) : NULL;

	free(found);
	return real;
}

/* A program that is named by its path, or that the sandbox can rewrite. */
static void find_program(const struct search *search)
{
	const struct part *part = search->part;
	char *real = script_find_program(part, search->view);

	if (real && (!programs_is_system(part_word(part, 0)) ||
		     disk_access(search->view, real) == EVIDENCE_WRITABLE))
		search->visit(&(struct start){ .path = real,
					       .cwd = part->cwd,
					       .reading = READ_BY_FIRST_LINE },
			      search->arg);
	free(real);
}

static bool is_named(const char *names, const char *program)
{
	char *bare = mem_strndup(program, strcspn(program, ".")); /* python3.12 */
	bool named = text_list_has(names, bare);

	free(bare);
	return named;
}

void script_find_each(const struct part *part, const struct evidence_view *view,
		      void (*visit)(const struct start *start, void *arg), void *arg)
{
	const struct search search = { part, view, visit, arg };
	const char *program = part_program(part);
	struct start by_shell = { .cwd = part->cwd, .reading = READ_AS_SHELL };

	find_program(&search);
	if (part->file && part->file != part->words.items)
		visit_file(&search, part->cwd, part->file, by_shell);
	for (const struct redirect *each = part->redirects; each; each = each->next)
		if (!each->writes && !part->file && programs_is_shell(program))
			visit_file(&search, part->cwd, &each->path, by_shell);
	if (!part->cwd)
		return;
	if (text_list_has("git gh glab", program))
		find_hooks(&search);
	else if (text_list_has("npm pnpm yarn bun", program))
		find_package_scripts(&search);
	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if (is_named(tools[i].names, program))
			find_tool_files(&search, &tools[i]);
}
