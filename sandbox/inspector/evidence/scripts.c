#include "sandbox/inspector/evidence/script_list.h"

#include "policy/known/secret_files.h"
#include "sandbox/inspector/evidence/git_programs.h"

enum { PARTS_MAX_COUNT = 4000, READ_MAX_BYTES = 32 << 20 };

static void follow_script(struct script_list *list, struct changes *changes);

/* What scripts start in turn gets half of each limit, so it cannot crowd out the command's own. */
static bool has_room(struct script_list *list, size_t used, size_t limit)
{
	list->overflowed |= used >= limit && !list->depth;
	return used < (list->depth ? limit / 2 : limit);
}

static void note_unknown(struct script_list *list, const char *why)
{
	char *what = mem_printf("what %s", changes_blame(list->at.changes, list->at.part, "runs"));

	facts_add_unknown(list->details, what, why);
	free(what);
}

void script_list_doubt(struct script_list *list, const char *why)
{
	if (!list->at.doubt)
		list->at.doubt = list->at.folder_doubt ? list->at.folder_doubt : why;
}

void script_list_check(struct script_list *list, const char *path, enum aspect aspect)
{
	if (!list->at.doubt)
		script_list_doubt(list,
				  changes_check(list->at.changes, list->at.part, path, aspect));
}

bool script_list_move(struct script_list *list, char **folder, const struct word *word)
{
	char *moved = word->flags & WORD_GLOB ? NULL : disk_path(*folder, word);

	if (!moved) {
		script_list_doubt(list, "the folder that it names is not known");
		return false;
	}
	free(*folder);
	*folder = moved;
	return true;
}

/* Marks the item of this path, if it is listed, with the doubt at hand. */
static void mark(struct script_list *list, const char *path)
{
	for (size_t i = 0; i < json_array_size(list->items); i++) {
		json_t *item = json_array_get(list->items, i);

		if (!text_is(jsonx_get_text(item, "path"), path))
			continue;
		if (!json_object_get(item, "unknown"))
			jsonx_set_text(item, "unknown", list->at.doubt);
		list->at.is_marked |= list->at.doubt != NULL;
	}
}

/* Whether path has not been met before, and there is room for it. */
static bool admit(struct script_list *list, const char *path)
{
	if (strlist_has(&list->seen, path)) {
		mark(list, path);
		list->at.has_code = true;
		return false;
	}
	if (!has_room(list, list->seen.count, SCRIPTS_MAX_COUNT)) {
		script_list_doubt(list, "there are too many scripts to follow");
		return false;
	}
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
	mark(list, path);
}

void script_list_add_unseen(struct script_list *list, const char *kind, const char *path,
			    const char *why)
{
	const char *before = list->at.doubt;

	list->at.doubt = why;
	if (admit(list, path) && json_array_size(list->items) < SCRIPTS_MAX_LISTED)
		json_array_append_new(list->items, json_pack("{s:s,s:o}", "kind", kind, "path",
							     jsonx_text(path)));
	mark(list, path);
	list->at.doubt = before;
	list->at.has_code = true;
}

static void follow_text(struct script_list *list, const char *text, const char *cwd, bool indirect)
{
	struct script_cursor outer = list->at;
	bool was_indirect = list->indirect;
	struct changes changes;
	struct script script;

	if (list->depth == SCRIPTS_MAX_DEPTH) {
		note_unknown(list, "scripts nest too deeply to follow");
		return;
	}
	script_init(&script, text, cwd, list->view->wrappers);
	if (script.error)
		note_unknown(list, "a script cannot be read to its end");
	changes_init(&changes, &script, list->view);
	changes.outer = outer.changes;
	changes.outer_part = outer.part;
	changes.inherited = outer.doubt;
	if (outer.has_code && !outer.doubt)
		changes.inherited = "another script runs before, and may change it first";
	list->depth++;
	list->indirect |= indirect;
	follow_script(list, &changes);
	list->indirect = was_indirect;
	list->depth--;
	list->at = outer;
	changes_release(&changes);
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
	disk_describe_version(status, text);
	return false;
}

static void add_content(struct script_list *list, const struct script_source *source,
			const char *path, const char *named, int fd, const struct stat *status)
{
	struct buf text = BUF_INIT;
	char *real = disk_real_path(list->view, named);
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
	list->at.has_code = true;
	buf_release(&text);
	free(real);
}

void script_list_add_commands(struct script_list *list, const char *kind, const char *path,
			      const char *text, const char *cwd)
{
	script_list_doubt(list, NULL);
	if (!admit(list, path))
		return;
	add_item(list, kind, path, &(struct buf){ .data = (char *)text, .len = strlen(text) },
		 true);
	follow_text(list, text, cwd, true);
	list->at.has_code = true;
}

/* After a link, ".." leads elsewhere than the text says, so such a path is listed resolved. */
bool script_list_add_file(struct script_list *list, const char *named, struct script_source source)
{
	char *path = strstr(named, "/../") ? disk_real_path(list->view, named)
					   : path_resolve(NULL, named);
	struct stat status;
	int fd = disk_open(list->view, named, &status);

	script_list_check(list, named, source.aspect);
	if (fd >= 0 && admit(list, path))
		add_content(list, &source, path, named, fd, &status);
	fd_close(fd);
	free(path);
	return fd >= 0;
}

void script_list_add_word(struct script_list *list, const char *folder, const struct word *word,
			  struct script_source source)
{
	struct strlist paths = STRLIST_INIT;

	if (word->flags & WORD_GLOB)
		script_list_doubt(list, "the file is named by a pattern");
	if (!(word->flags & WORD_GLOB) ||
	    (list->at.changes->looks += CHANGES_PATTERN_LOOKS) <= CHANGES_MAX_LOOKS)
		disk_expand(list->view, folder, word, &paths);
	if (!paths.count)
		script_list_doubt(list, "the name of the file is not known");
	for (size_t i = 0; i < paths.count && i < SCRIPTS_MAX_LISTED; i++)
		if (!script_list_add_file(list, paths.items[i], source))
			script_list_doubt(list, "the file is missing, or cannot be read");
	strlist_release(&paths);
}

static void add_git_program(const struct git_program *program, void *arg)
{
	struct script_list *list = arg;
	struct script_source source = { program->kind, program->cwd, READ_BY_FIRST_LINE,
					ASPECT_HOOK };

	if (program->unknown)
		script_list_add_unseen(list, program->kind, program->path, program->unknown);
	else if (program->text)
		script_list_add_commands(list, program->kind, program->path, program->text,
					 program->cwd);
	else
		script_list_add_file(list, program->path, source);
}

/* An earlier part may also add a hook where there is none. */
static void find_git_programs(struct script_list *list, const char *folder)
{
	const struct script *script = list->at.changes->script;
	const struct repository *repository = git_command_repository(
		list->view, script, list->at.part, folder, REPOSITORY_SETTINGS);

	script_list_doubt(list, NULL);
	if (repository->hooks)
		script_list_check(list, repository->hooks, ASPECT_HOOK);
	git_programs_each(list->view, script, list->at.part, folder, add_git_program, list);
}

/* A program that is named by its path, or that the sandbox can rewrite. */
static void find_program(struct script_list *list, const char *folder)
{
	struct script_source source = { .cwd = folder, .reading = READ_BY_FIRST_LINE };
	struct part moved = *list->at.part;

	moved.cwd = folder;
	char *real = disk_find_program(list->view, &moved);
	if (moved.words.items->flags & WORD_UNKNOWN)
		script_list_doubt(list, "its program is not known");
	else if (!programs_is_system(part_word(&moved, 0)))
		script_list_add_word(list, folder, moved.words.items, source);
	else if (real && disk_access(list->view, real) == PLAN_WRITE)
		script_list_add_file(list, real, source);
	free(real);
}

/* Adds what the part starts in a folder, which may be NULL, that the workspace could change. */
static void find_in_folder(struct script_list *list, const char *folder)
{
	const struct part *part = list->at.part;
	const char *program = part_program(part);
	struct script_source by_shell = { .cwd = folder, .reading = READ_AS_SHELL };

	find_program(list, folder);
	if (part->file && part->file != part->words.items)
		script_list_add_word(list, folder, part->file, by_shell);
	for (const struct redirect *each = part->redirects; each; each = each->next)
		if (!each->writes && !part->file && programs_is_shell(program) &&
		    !text_is(each->path.text, "/dev/null"))
			script_list_add_word(list, folder, &each->path, by_shell);
	if (git_command_is(part))
		find_git_programs(list, folder);
	package_scripts_find(list, folder);
	runner_scripts_find(list, folder);
}

/* A doubt about the folder is told only of a part that runs a script, or was searched for one. */
static void follow_part(struct script_list *list, struct changes *changes, const struct part *part)
{
	struct strlist folders = STRLIST_INIT;

	list->at = (struct script_cursor){ .changes = changes, .part = part };
	list->at.folder_doubt = changes_find_folders(changes, part, &folders);
	if (!folders.count)
		find_in_folder(list, NULL);
	for (size_t i = 0; i < folders.count; i++)
		find_in_folder(list, folders.items[i]);
	if (list->at.doubt && !list->at.is_marked)
		note_unknown(list, list->at.doubt);
	if (list->at.has_code)
		changes_add_code(changes, part);
	strlist_release(&folders);
}

static void follow_script(struct script_list *list, struct changes *changes)
{
	for (const struct part *part = changes->script->parts; part; part = part->next) {
		if (!part->words.count)
			continue;
		if (!has_room(list, list->parts, PARTS_MAX_COUNT)) {
			facts_add_unknown(list->details, "what the later commands run",
					  "there are too many to follow");
			return;
		}
		list->parts++;
		follow_part(list, changes, part);
	}
}

void scripts_add(json_t *details, struct changes *changes)
{
	struct script_list list = { changes->view, details, .items = json_array() };
	char hex[HASH_HEX_SIZE];

	hash_init(&list.rest);
	follow_script(&list, changes);
	hash_finish(&list.rest, hex);
	/* What was not looked at may change unseen, so no two looks may agree. */
	if (list.overflowed)
		hash_random(hex, sizeof(hex));
	if (list.seen.count > SCRIPTS_MAX_LISTED || list.overflowed)
		json_array_append_new(list.items, json_pack("{s:s,s:s,s:s}", "kind", "more scripts",
							    "path", "(not listed)", "sha256", hex));
	if (json_array_size(list.items))
		json_object_set(details, "scripts", list.items);
	json_decref(list.items);
	strlist_release(&list.seen);
}

json_t *scripts_gather(const struct script *script, const struct evidence_view *view)
{
	json_t *details = json_object(), *scripts = json_array();
	struct changes changes;

	changes_init(&changes, script, view);
	scripts_add(details, &changes);
	json_array_extend(scripts, json_object_get(details, "scripts"));
	changes_release(&changes);
	json_decref(details);
	return scripts;
}
