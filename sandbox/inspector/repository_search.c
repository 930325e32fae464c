#include "sandbox/inspector/repository_search.h"

#include "policy/base/real_path.h"
#include "policy/known/git.h"
#include "sandbox/inspector/inspector.h"
#include "sandbox/plan/found_controls.h"

enum {
	/* For one answer. The run's first write waits for the first. */
	ANSWER_MAX_FOLDERS = 256,
	ANSWER_MAX_NAMES = 4096,
	ANSWER_MAX_REPOSITORIES = 8,
	SEARCH_MAX_FOLDERS = 1000000,
	PLAIN_MAX_BYTES = 1 << 20,
};

static mode_t type_of(const char *folder, const char *name)
{
	char *path = path_resolve(folder, name);
	struct stat status;
	const mode_t type = lstat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;

	free(path);
	return type;
}

static bool read_regular(struct buf *text, const char *folder, const char *name)
{
	char *path = path_resolve(folder, name);
	const bool whole = S_ISREG(type_of(folder, name)) &&
			   buf_read_file(text, path, PLAIN_MAX_BYTES, ERROR_IGNORED) == 0 &&
			   strlen(buf_text(text)) == text->len;

	free(path);
	return whole;
}

/* Only what `git clone` and `git submodule` write, as they write it. git reads all else. */
static bool is_plain_line(char *line)
{
	char *equals = strstr(line, " = "), *bracket = strchr(line, ']');

	if (strchr(line, '\\') || strstr(line, "::"))
		return false;
	if (*line == '[' && bracket && !bracket[1]) {
		line[strcspn(line, " ]")] = '\0';
		return text_list_has("core user remote branch submodule", line + 1);
	}
	if (*line != '\t' || !equals)
		return !*line;
	*equals = '\0';
	return text_list_has("repositoryformatversion filemode bare logallrefupdates worktree "
			     "url fetch remote merge active name email",
			     line + 1);
}

static bool has_plain_config(const char *git)
{
	struct buf text = BUF_INIT;
	bool plain = read_regular(&text, git, "config");

	for (char *rest = text.data, *line; plain && (line = strsep(&rest, "\n"));)
		plain = is_plain_line(line);
	buf_release(&text);
	return plain;
}

static bool has_linked_hook(const char *git)
{
	char *hooks = path_resolve(git, "hooks");
	DIR *listing = opendir(hooks);
	bool found = S_ISLNK(type_of(git, "hooks"));

	for (const struct dirent *item; listing && !found && (item = readdir(listing));)
		found = item->d_type == DT_LNK ||
			(item->d_type == DT_UNKNOWN && S_ISLNK(type_of(hooks, item->d_name)));
	if (listing)
		closedir(listing);
	free(hooks);
	return found;
}

/* Whether its own files name nothing. To ask git about each of hundreds would take seconds. */
static bool is_plain(const char *top, mode_t marker)
{
	struct buf text = BUF_INIT;
	char *named = read_regular(&text, top, ".git") ? git_pointer_target(".git", buf_text(&text))
						       : NULL;
	struct real_path git;

	real_path_init(&git, top, named ? named : marker ? ".git" : ".");
	const bool plain = !git.links.count && !type_of(git.path, "commondir") &&
			   has_plain_config(git.path) && !has_linked_hook(git.path);
	real_path_release(&git);
	buf_release(&text);
	free(named);
	return plain;
}

static bool needs_asking(struct inspector *inspector, const char *top, mode_t marker)
{
	struct repository_search *search = &inspector->search;

	/* A root's own is asked about at the first write there anyway. */
	if (search->next < inspector->plan.workspace.count || !is_plain(top, marker))
		return true;
	if (!search->has_sample) {
		search->has_sample = true;
		search->plain_is_safe = !control_paths_names_writable(inspector, top);
	}
	return !search->plain_is_safe;
}

/* One that is no clone was unpacked by a package manager, and nobody runs git inside it. */
static bool is_installed_package(const char *folder)
{
	char *above = path_resolve(folder, "..");

	if (*path_name(above) == '@')
		path_go_up(above);
	const bool is = *path_name(folder) != '@' && text_is(path_name(above), "node_modules");
	free(above);
	return is;
}

/* Each folder in a folder adds a link, but some file systems give every folder two. */
static bool may_hold_folders(struct repository_search *search, const char *folder)
{
	struct stat status;

	if (lstat(folder, &status) < 0 || !S_ISDIR(status.st_mode))
		return false;
	if (status.st_nlink > 2)
		search->counts_links = status.st_dev;
	return status.st_nlink != 2 || status.st_dev != search->counts_links;
}

/* Looks at the next folder, and opens it unless it is known to hold no other. */
static void enter(struct inspector *inspector, struct strlist *tops)
{
	struct repository_search *search = &inspector->search;
	const char *folder = search->folders.items[search->next];
	const mode_t marker = type_of(folder, ".git");
	const bool is_git_folder = !marker && found_controls_is_git_folder(folder, NULL);
	const bool is_left_out =
		!marker && search->next >= search->first_count && is_installed_package(folder);

	if ((marker || is_git_folder) && needs_asking(inspector, folder, marker))
		strlist_add(tops, folder);
	if (!is_git_folder && !is_left_out && may_hold_folders(search, folder))
		search->listing = opendir(folder);
}

static void read_name(struct inspector *inspector)
{
	struct repository_search *search = &inspector->search;
	const char *folder = search->folders.items[search->next];
	const struct dirent *item = readdir(search->listing);

	if (!item) {
		closedir(search->listing);
		search->listing = NULL;
	} else if (!text_list_has(". .. .git", item->d_name) &&
		   (item->d_type == DT_DIR ||
		    (item->d_type == DT_UNKNOWN && S_ISDIR(type_of(folder, item->d_name))))) {
		strlist_take(&search->folders, path_resolve(folder, item->d_name));
	}
}

/* The launch has found the submodules, however deep they lie. */
static void begin(struct repository_search *search, const struct plan *plan)
{
	strlist_add_all(&search->folders, plan->workspace.items);
	for (size_t i = 0; i < plan->entry_count; i++) {
		if (!text_ends(plan->entries[i].path, "/.git"))
			continue;
		char *top = path_resolve(plan->entries[i].path, "..");
		for (size_t j = 0; j < plan->workspace.count; j++)
			if (path_within(top, plan->workspace.items[j]))
				strlist_add_once(&search->folders, top);
		free(top);
	}
	search->first_count = search->folders.count;
}

/* One of those that it began with is searched once. */
static bool is_repeated(const struct repository_search *search)
{
	for (size_t i = 0; search->next >= search->first_count && i < search->first_count; i++)
		if (text_is(search->folders.items[i], search->folders.items[search->next]))
			return true;
	return false;
}

int repository_search_answer(struct inspector *inspector, int supervisor, struct error *err)
{
	struct repository_search *search = &inspector->search;
	struct message answer = { .kind = INSPECT_REPOSITORIES };
	struct strlist tops = STRLIST_INIT;

	pthread_mutex_lock(&search->lock);
	if (!search->folders.count)
		begin(search, &inspector->plan);
	const size_t end = search->next + ANSWER_MAX_FOLDERS;
	for (size_t names = 0; search->next < search->folders.count && search->next < end &&
			       names < ANSWER_MAX_NAMES && tops.count < ANSWER_MAX_REPOSITORIES;
	     names++) {
		if (search->listing)
			read_name(inspector);
		else if (!is_repeated(search))
			enter(inspector, &tops);
		search->next += !search->listing;
	}
	message_add_int(&answer, search->folders.count > SEARCH_MAX_FOLDERS ? SEARCH_GIVEN_UP
				 : search->next < search->folders.count     ? SEARCH_UNDER_WAY
									    : SEARCH_DONE);
	pthread_mutex_unlock(&search->lock);
	message_add_texts(&answer, tops.items);
	const int rc = message_send(supervisor, &answer, err);
	message_release(&answer);
	strlist_release(&tops);
	return rc;
}
