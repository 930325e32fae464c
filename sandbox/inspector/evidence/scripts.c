#include "sandbox/inspector/evidence/git_programs.h"

#include "policy/known/secret_files.h"
#include "policy/shell/flags.h"

enum { PARTS_MAX_COUNT = 4000, READ_MAX_BYTES = 32 << 20, PACKAGE_MAX_BYTES = 1 << 20 };

/* With an option of kind OPT_CODE there is no file. */
// clang-format off
static const struct script_runner {
	const char *names;
	const char *options[OPT_KINDS];
	const char *recipes; /* the files it looks for; NULL if the first operand is the script */
} runners[] = {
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

/* How a file comes to be run. */
struct script_source {
	const char *kind; /* NULL for a file that the command itself names */
	const char *cwd;  /* where it runs, or NULL */
	enum { READ_AS_OTHER, READ_AS_SHELL, READ_BY_FIRST_LINE } reading;
};

struct script_list {
	const struct evidence_view *view;
	json_t *items;
	struct strlist seen;
	struct hash rest; /* of those that are not listed */
	size_t shown;     /* bytes of bodies */
	size_t parts;
	size_t read;     /* bytes */
	bool overflowed; /* something that the command itself starts was not looked at */
	int depth;
	bool indirect; /* what is at hand was started by a hook or a package script */
};

static void follow_script(struct script_list *list, const struct script *script);

/* What scripts start in turn gets half of each limit, so it cannot crowd out the command's own. */
static bool has_room(struct script_list *list, size_t used, size_t limit)
{
	list->overflowed |= used >= limit && !list->depth;
	return used < (list->depth ? limit / 2 : limit);
}

/* Whether path has not been met before, and there is room for it. */
static bool admit(struct script_list *list, const char *path)
{
	if (strlist_has(&list->seen, path) || !has_room(list, list->seen.count, SCRIPTS_MAX_COUNT))
		return false;
	strlist_add(&list->seen, path);
	return true;
}

static void add_item(struct script_list *list, const char *kind, const char *path,
		     const struct buf *text, bool shows)
{
	size_t room = SCRIPTS_MAX_BODIES - list->shown;
	size_t len = text_cut(buf_text(text), text->len,
			      room < SCRIPTS_MAX_BODY ? room : SCRIPTS_MAX_BODY);
	char hex[HASH_HEX_SIZE];

	hash_bytes(buf_text(text), text->len, hex);
	if (json_array_size(list->items) == SCRIPTS_MAX_LISTED) {
		hash_add_field(&list->rest, hex);
		return;
	}
	json_t *item =
		json_pack("{s:s,s:o,s:s}", "kind", kind, "path", jsonx_text(path), "sha256", hex);
	if (shows) {
		json_object_set_new(item, "body", jsonx_bytes(buf_text(text), len));
		list->shown += len;
	}
	if (shows && len < text->len)
		json_object_set_new(item, "cut", json_true());
	json_array_append_new(list->items, item);
}

static void follow_text(struct script_list *list, const char *text, const char *cwd, bool indirect)
{
	bool was_indirect = list->indirect;
	struct script script;

	if (list->depth == SCRIPTS_MAX_DEPTH)
		return;
	script_init(&script, text, cwd, list->view->wrappers);
	list->depth++;
	list->indirect |= indirect;
	follow_script(list, &script);
	list->indirect = was_indirect;
	list->depth--;
	script_release(&script);
}

/* Reads a file, or else what stands for its content. Returns whether that is text to show. */
static bool read_content(struct script_list *list, int fd, const char *path,
			 const struct stat *status, struct buf *text)
{
	if (status->st_size <= SCRIPTS_MAX_BYTES && list->read < READ_MAX_BYTES &&
	    buf_read_fd(text, fd, path, SCRIPTS_MAX_BYTES, ERROR_IGNORED) == 0) {
		list->read += text->len;
		return !memchr(buf_text(text), '\0', text->len);
	}
	buf_set_len(text, 0);
	buf_printf(text, "%ju %jd %jd.%ld", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
		   (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
	return false;
}

static void add_content(struct script_list *list, const struct script_source *source,
			const char *named, int fd, const struct stat *status)
{
	struct buf text = BUF_INIT;
	char *path = path_resolve(NULL, named);
	char *real = disk_real_path(list->view, path);
	bool is_text = read_content(list, fd, path, status, &text);
	bool shows = is_text && !secret_files_match_path(path_name(path)) &&
		     !secret_files_match_path(path_name(real));
	bool shell = is_text &&
		     (source->reading == READ_AS_SHELL || (source->reading == READ_BY_FIRST_LINE &&
							   script_is_for_shell(buf_text(&text))));
	const char *kind = source->kind               ? source->kind
			   : !is_text                 ? "program"
			   : shell && !list->indirect ? "shell script"
						      : "script";

	add_item(list, kind, path, &text, shows);
	if (shell && shows)
		follow_text(list, buf_text(&text), source->cwd, source->kind);
	buf_release(&text);
	free(real);
	free(path);
}

/* For commands that are not a whole file. path names their place, and need not exist. */
static void add_commands(struct script_list *list, const char *kind, const char *path,
			 const char *text, const char *cwd)
{
	if (!admit(list, path))
		return;
	add_item(list, kind, path, &(struct buf){ .data = (char *)text, .len = strlen(text) },
		 true);
	follow_text(list, text, cwd, true);
}

static void add_file(struct script_list *list, const char *folder, const struct word *name,
		     struct script_source source)
{
	char *path = disk_path(folder, name);
	struct stat status;
	int fd = path ? disk_open(list->view, path, &status) : -1;

	if (fd >= 0 && admit(list, path))
		add_content(list, &source, path, fd, &status);
	fd_close(fd);
	free(path);
}

static void split(const char *list, struct strlist *names)
{
	for (const char *at = list; *at; at += strspn(at, " ")) {
		strlist_take(names, mem_strndup(at, strcspn(at, " ")));
		at += strcspn(at, " ");
	}
}

static void add_git_program(const struct git_program *program, void *arg)
{
	struct script_list *list = arg;

	if (program->unknown)
		add_commands(list, program->kind, program->path, "", NULL);
	else if (program->text)
		add_commands(list, program->kind, program->path, program->text, program->cwd);
	else
		add_file(list, NULL, &(struct word){ program->path, 0 },
			 (struct script_source){ program->kind, program->cwd, READ_BY_FIRST_LINE });
}

/* The nearest package.json at or above *folder, which is cut back to where it is. */
static json_t *read_package(struct script_list *list, char *folder)
{
	struct buf text = BUF_INIT;

	while (*folder &&
	       disk_read(list->view, folder, "package.json", PACKAGE_MAX_BYTES, &text) < 0)
		*strrchr(folder, '/') = '\0';
	/* Like npm, and unlike jsonx_parse(), this takes the last of two equal keys. */
	json_t *package = json_loads(
		buf_text(&text) + (text_starts(buf_text(&text), "\xef\xbb\xbf") ? 3 : 0), 0, NULL);
	if (!package && text.len)
		add_file(list, folder, &(struct word){ "package.json", 0 },
			 (struct script_source){ .kind = "recipes" });
	buf_release(&text);
	return package;
}

static void add_package_script(struct script_list *list, const char *folder, const json_t *package,
			       const char *name)
{
	static const char *const stages[] = { "pre", "", "post" };

	for (size_t i = 0; i < COUNT_OF(stages); i++) {
		char *key = mem_printf("%s%s", stages[i], name),
		     *path = mem_printf("%s/package.json#%s", folder, key);
		const char *text = jsonx_get_text(json_object_get(package, "scripts"), key);

		if (text)
			add_commands(list, "package script", path, text, folder);
		free(path);
		free(key);
	}
}

static void move_to(char **folder, const struct word *word)
{
	if (word->flags)
		return;
	char *moved = path_resolve(*folder, word->text);
	free(*folder);
	*folder = moved;
}

static void find_package_scripts(struct script_list *list, const struct part *part)
{
	static const char *const options[OPT_KINDS] = {
		[OPT_VALUE] = "-wF --workspace --filter", [OPT_FOLDER] = "-C --prefix --dir --cwd"
	};
	struct flags flags = { .words = &part->words, .options = options, .at = 1 };
	char *folder = mem_strdup(part->cwd);
	const char *name = NULL;

	for (enum flag_found found;
	     (found = flags_next(&flags)) != FLAG_END && !flags.only_operands;) {
		if (found == FLAG_OPTION && flags.kind == OPT_FOLDER)
			move_to(&folder, &flags.value);
		else if (found == FLAG_OPERAND && (!name || text_list_has("run run-script", name)))
			name = flags.value.text;
	}
	json_t *package = read_package(list, folder);
	if (!name || text_list_has("install i ci add", name))
		name = "install";
	add_package_script(list, folder, package, text_is(name, "t") ? "test" : name);
	if (text_list_has("install publish pack", name))
		add_package_script(list, folder, package, "prepare");
	if (text_is(name, "publish"))
		add_package_script(list, folder, package, "prepublishOnly");
	if (text_is(part_program(part), "bun") && strchr(name, '.'))
		add_file(list, part->cwd, &(struct word){ name, 0 }, (struct script_source){ 0 });
	json_decref(package);
	free(folder);
}

static void find_runner_files(struct script_list *list, const struct part *part,
			      const struct script_runner *runner)
{
	struct flags flags = { .words = &part->words, .options = runner->options, .at = 1 };
	struct script_source source = { .kind = runner->recipes ? "recipes" : NULL };
	char *folder = mem_strdup(part->cwd);
	struct strlist names = STRLIST_INIT;
	struct word file = { 0 };

	for (enum flag_found found;
	     (found = flags_next(&flags)) != FLAG_END && flags.kind != OPT_CODE;) {
		if (found == FLAG_OPTION && flags.kind == OPT_FOLDER)
			move_to(&folder, &flags.value);
		else if (flags.kind == OPT_FILE || (found == FLAG_OPERAND && !runner->recipes))
			file = flags.value;
		if (file.text && !runner->recipes)
			break;
	}
	if (file.text)
		add_file(list, folder, &file, source);
	else if (runner->recipes)
		split(runner->recipes, &names);
	for (size_t i = 0; i < names.count; i++)
		add_file(list, folder, &(struct word){ names.items[i], 0 }, source);
	strlist_release(&names);
	free(folder);
}

/* A program that is named by its path, or that the sandbox can rewrite. */
static void find_program(struct script_list *list, const struct part *part)
{
	char *real = disk_find_program(list->view, part);

	if (real && (!programs_is_system(part_word(part, 0)) ||
		     disk_access(list->view, real) == PLAN_WRITE))
		add_file(list, NULL, &(struct word){ real, 0 },
			 (struct script_source){ .cwd = part->cwd, .reading = READ_BY_FIRST_LINE });
	free(real);
}

/* Adds what one command starts that the workspace could have changed. The part has words. */
static void follow_part(struct script_list *list, const struct part *part)
{
	const char *program = part_program(part);
	struct script_source by_shell = { .cwd = part->cwd, .reading = READ_AS_SHELL };

	find_program(list, part);
	if (part->file && part->file != part->words.items)
		add_file(list, part->cwd, part->file, by_shell);
	for (const struct redirect *each = part->redirects; each; each = each->next)
		if (!each->writes && !part->file && programs_is_shell(program))
			add_file(list, part->cwd, &each->path, by_shell);
	if (!part->cwd)
		return;
	if (text_list_has("npm pnpm yarn bun", program))
		find_package_scripts(list, part);
	char *unversioned = mem_strndup(program, strcspn(program, ".")); /* python3.12 */
	for (size_t i = 0; i < COUNT_OF(runners); i++)
		if (text_list_has(runners[i].names, unversioned))
			find_runner_files(list, part, &runners[i]);
	free(unversioned);
}

static void follow_script(struct script_list *list, const struct script *script)
{
	for (const struct part *part = script->parts; part; part = part->next)
		if (part->words.count && has_room(list, list->parts, PARTS_MAX_COUNT)) {
			list->parts++;
			follow_part(list, part);
			if (git_command_is(part))
				git_programs_each(list->view, script, part, part->cwd,
						  add_git_program, list);
		}
}

json_t *scripts_gather(const struct script *script, const struct evidence_view *view)
{
	struct script_list list = { .view = view, .items = json_array() };
	char hex[HASH_HEX_SIZE];

	hash_init(&list.rest);
	follow_script(&list, script);
	hash_finish(&list.rest, hex);
	/* What was not looked at may change unseen, so no two looks may agree. */
	if (list.overflowed)
		hash_random(hex, sizeof(hex));
	if (list.seen.count > SCRIPTS_MAX_LISTED || list.overflowed)
		json_array_append_new(list.items, json_pack("{s:s,s:s,s:s}", "kind", "more scripts",
							    "path", "(not listed)", "sha256", hex));
	strlist_release(&list.seen);
	return list.items;
}
