#include "policy/known/editor_files.h"
#include "policy/known/git.h"
#include "sandbox/plan/entries.h"

enum { POINTER_MAX_BYTES = 1 << 20, NESTED_MAX_NAMES = 64 };

/* Appends a small file; nothing if it cannot be read whole. */
static void read_small(struct buf *text, const char *folder, const char *name)
{
	char *path = path_resolve(folder, name);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd >= 0 && buf_read_fd(text, fd, path, POINTER_MAX_BYTES, ERROR_IGNORED) < 0)
		buf_set_len(text, 0);
	fd_close(fd);
	free(path);
}

static void add_submodules(struct strlist *names, const char *root)
{
	struct buf text = BUF_INIT;

	read_small(&text, root, ".gitmodules");
	for (char *rest = text.data, *line; (line = strsep(&rest, "\r\n"));) {
		line += strspn(line, " \t");
		if (!text_starts(line, "path ="))
			continue;
		line += strlen("path =");
		strlist_add(names, line + strspn(line, " \t"));
	}
	buf_release(&text);
}

static void protect(struct plan *plan, const char *base, const char *name, bool repository)
{
	struct real_path real;

	real_path_init(&real, base, name);
	struct plan_entry *entry = entries_find(plan, real.path);
	/* A gitdir: line can name any folder, another control folder too. */
	if (entry && entry->access == PLAN_PROTECTED)
		repository &= entry->repository;
	entries_restrict_real(plan, &real, PLAN_PROTECTED, ORIGIN_CONTROL);
	entry = entries_find(plan, real.path);
	if (entry && entry->access == PLAN_PROTECTED)
		entry->repository = repository;
	real_path_release(&real);
}

/* Protects what the file `name` in folder points to, and returns that path, or NULL. */
static char *protect_target(struct plan *plan, const char *folder, const char *name)
{
	struct buf text = BUF_INIT;
	char *named, *target = NULL;

	read_small(&text, folder, name);
	named = git_pointer_target(name, buf_text(&text));
	if (named) {
		protect(plan, folder, named, true);
		target = real_path_of(folder, named);
	}
	buf_release(&text);
	free(named);
	return target;
}

static void protect_repository(struct plan *plan, const char *folder)
{
	char *git = protect_target(plan, folder, ".git");

	protect(plan, folder, ".git", true);
	if (!git)
		git = real_path_of(folder, ".git");
	free(protect_target(plan, git, "commondir"));
	free(git);
}

static void protect_if_repository(struct plan *plan, const char *base, const char *name)
{
	char *git = mem_printf("%s/%s/.git", base, name), *head = mem_printf("%s/HEAD", git);
	struct stat status;

	/* An empty .git is no repository. */
	if (lstat(git, &status) == 0 &&
	    (!S_ISDIR(status.st_mode) || access(head, F_OK) == 0 || errno != ENOENT)) {
		char *folder = real_path_of(base, name);

		if (plan_access(plan, folder) == PLAN_WRITE)
			protect_repository(plan, folder);
		free(folder);
	}
	free(git);
	free(head);
}

/* Mounts for those that are quick to find. The broker finds the others as they are touched. */
static void protect_nested(struct plan *plan, const char *root)
{
	struct strlist names = STRLIST_INIT;
	DIR *folder = opendir(root);
	const struct dirent *item;

	for (int seen = 0; folder && seen < NESTED_MAX_NAMES && (item = readdir(folder)); seen++)
		if ((item->d_type == DT_DIR || item->d_type == DT_UNKNOWN) &&
		    item->d_name[0] != '.')
			strlist_add(&names, item->d_name);
	add_submodules(&names, root);
	for (size_t i = 0; i < names.count; i++)
		protect_if_repository(plan, root, names.items[i]);
	if (folder)
		closedir(folder);
	strlist_release(&names);
}

static void protect_agent_files(struct plan *plan, const char *root,
				const struct plan_protections *agents)
{
	for (size_t i = 0; i < agents->control_names.count; i++)
		protect(plan, root, agents->control_names.items[i], false);
	for (const char *const *name = editor_files; *name; name++)
		protect(plan, root, *name, false);
}

static void protect_root(struct plan *plan, const char *root, const struct plan_protections *agents)
{
	char *above = mem_strdup(root);

	protect_repository(plan, root);
	protect_agent_files(plan, root, agents);
	protect_nested(plan, root);
	while (path_go_up(above))
		if (plan_access(plan, above) == PLAN_WRITE)
			protect_if_repository(plan, above, ".");
	free(above);
}

/* Not a root that is itself a control folder, or lies in one: the user opened that by name. */
static bool needs_protection(const struct plan *plan, const char *root)
{
	const struct plan_entry *entry = entries_find(plan, root);

	return entry && entry->type == S_IFDIR && entry->access == PLAN_WRITE &&
	       !text_ends(root, "/.git") && !strstr(root, "/.git/");
}

void control_files_protect(struct plan *plan, const struct config_paths *paths,
			   const struct plan_protections *agents, const struct plan_preset *preset)
{
	for (size_t i = 0; i < paths->count; i++) {
		const struct path_rule *rule = &paths->rules[i];

		if (rule->access != PATH_WRITE)
			continue;
		char *root = real_path_of(NULL, rule->path);
		if (rule->temporary && !strlist_has(&plan->workspace, root))
			protect_if_repository(plan, root, ".");
		else if (needs_protection(plan, root))
			protect_root(plan, root, agents);
		free(root);
	}
	for (size_t i = 0; i < preset->controls.count; i++) {
		char *path = real_path_of(NULL, preset->controls.items[i]);

		entries_restrict(plan, NULL, preset->controls.items[i], PLAN_PROTECTED,
				 ORIGIN_AGENT);
		struct plan_entry *entry = entries_find(plan, path);
		if (entry && entry->origin == ORIGIN_CONTROL) {
			entry->origin = ORIGIN_AGENT;
			entry->repository = false;
		}
		free(path);
	}
}
