#include "sandbox/inspector/evidence/git_evidence.h"

#include "policy/shell/flags.h"

enum { NAME_MAX_BYTES = 512 };

#define DISCARDERS                                                                       \
	"reset checkout switch restore clean stash rm rebase filter-branch filter-repo " \
	"read-tree checkout-index sparse-checkout"

static bool is_same(struct repository *one, struct repository *other)
{
	return one == other ||
	       (!one->unknown && !other->unknown && text_is(one->git_dir, other->git_dir) &&
		text_is(one->top ? one->top : "", other->top ? other->top : "") &&
		!repository_get(one, "GIT_INDEX_FILE") &&
		!repository_get(other, "GIT_INDEX_FILE") &&
		json_equal(repository_remotes(one), repository_remotes(other)));
}

/* NULL outside a repository, and past the limit. */
static struct git_stake *stake_of(struct git_evidence *git, struct repository *repository)
{
	if (!repository->git_dir && !repository->unknown)
		return NULL;
	for (size_t i = 0; i < git->count; i++)
		if (is_same(git->stakes[i].repository, repository))
			return &git->stakes[i];
	if (git->count == COUNT_OF(git->stakes)) {
		git->unknown = "there are more repositories than are listed";
		return NULL;
	}
	git->stakes[git->count].repository = repository;
	return &git->stakes[git->count++];
}

static struct git_stake *stake_at(struct git_evidence *git, const char *folder)
{
	return stake_of(git, repository_find(git->view, folder, NULL, NULL, REPOSITORY_SETTINGS));
}

static void remove_path(struct git_stake *stake, const char *path)
{
	const char *top = stake->repository->top;

	strlist_add_once(&stake->removed,
			 top && stake->removed.count >= GIT_EVIDENCE_MAX_PATHS ? top : path);
}

/* A bare repository has no .git, and is known by its HEAD and its objects. */
static bool note_repository(const char *path, const struct stat *status, void *arg)
{
	struct git_evidence *git = arg;
	bool is_marker = text_is(path_name(path), ".git");

	if (!status || (!is_marker && !text_is(path_name(path), "HEAD")))
		return !git->unknown;
	char *folder = path_resolve(path, ".."), *objects = path_resolve(folder, "objects");
	bool counts = (is_marker || disk_has(git->view, objects)) && !text_is(folder, git->spared);
	struct git_stake *stake = counts ? stake_at(git, folder) : NULL;

	if (stake) {
		remove_path(stake, folder);
		stake->history |= S_ISDIR(status->st_mode) || !is_marker;
	}
	free(objects);
	free(folder);
	return false;
}

static void add_held(struct git_evidence *git, const char *path)
{
	size_t budget = DISK_MAX_ENTRIES - git->walked;

	if (!disk_walk(git->view, path, &budget, note_repository, git))
		git->unknown = "what is removed is too large to search for more repositories";
	git->walked = DISK_MAX_ENTRIES - budget;
}

/* The nearest folder above path that has a .git, or NULL: git is not run where none can be. */
static char *find_holder(const struct evidence_view *view, const char *path)
{
	char *folder = mem_strdup(path);

	while (path_go_up(folder)) {
		char *marker = path_resolve(folder, ".git");
		bool found = disk_has(view, marker);

		free(marker);
		if (found)
			return folder;
	}
	free(folder);
	return NULL;
}

void git_evidence_add_removed(struct git_evidence *git, const char *path)
{
	char *folder = disk_real_folder(git->view, path);
	char *target = path_resolve(folder, path_name(path));
	const char *inner = strstr(target, "/.git/");
	bool is_lock = inner && text_ends(inner, ".lock");
	char *holder = is_lock ? NULL : find_holder(git->view, target);

	if (!inner)
		add_held(git, target);
	struct git_stake *stake = holder ? stake_at(git, holder) : NULL;
	if (stake && inner)
		stake->whole = stake->history = true;
	else if (stake)
		remove_path(stake, target);
	free(holder);
	free(target);
	free(folder);
}

/* The paths that a part's operands cover, or more; without operands, the fallback. */
static void find_operands(const struct evidence_view *view, const struct part *part,
			  const struct repository *repository, const char *fallback,
			  struct strlist *paths)
{
	static const char *const options[OPT_KINDS] = { [OPT_VALUE] = "-em --exclude --message" };
	bool has_verb = !text_is(part_word(part, 1), "clean") && part_word(part, 2) &&
			*part_word(part, 2) != '-';
	struct flags flags = { .words = &part->words, .options = options, .at = 2 + has_verb };

	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;) {
		const struct word *word = &flags.value;
		char *path = NULL;

		if (found != FLAG_OPERAND)
			continue;
		if (*word->text != ':' && !strpbrk(word->text, "*?[\\"))
			path = disk_path(repository->folder, word);
		strlist_take(paths,
			     path ? disk_real_path(view, path) : mem_strdup(repository->top));
		free(path);
	}
	if (!paths->count)
		strlist_add(paths, fallback);
}

/* `git clean -x` and `git stash -a` take ignored files, and `git clean -ff` other repositories. */
static void add_swept(struct git_evidence *git, struct git_stake *stake, const struct part *part,
		      const struct repository *repository)
{
	bool cleans = text_is(part_word(part, 1), "clean");
	bool inside = path_within(repository->folder, repository->top);
	bool ignored = cleans ? part_has_option(part, 'x', NULL) || part_has_option(part, 'X', NULL)
			      : part_has_option(part, 'a', "all");
	struct strlist paths = STRLIST_INIT;
	size_t forces = 0;

	for (size_t i = 2; cleans && i < part->words.count; i++)
		for (const char *at = part_word(part, i); *part_word(part, i) == '-' && *at; at++)
			forces += *at == 'f';
	if (inside && !text_is(part_word(part, 2), "save"))
		find_operands(git->view, part, repository,
			      cleans ? repository->folder : repository->top, &paths);
	else
		strlist_add(&paths, repository->top);
	for (size_t i = 0; i < paths.count; i++) {
		if (ignored || part_has_unknown_word(part))
			remove_path(stake, paths.items[i]);
		git->spared = repository->top;
		if (forces > 1)
			add_held(git, paths.items[i]);
		git->spared = NULL;
	}
	strlist_release(&paths);
}

/* A worktree may also be named by the end of its path. */
static void add_worktree(struct git_evidence *git, const struct part *part,
			 const struct repository *repository)
{
	for (size_t i = 3; i < part->words.count; i++) {
		if (*part_word(part, i) == '-')
			continue;
		char *path = disk_path(repository->folder, &part->words.items[i]);
		char *marker = path ? mem_printf("%s/.git", path) : NULL;

		if (marker && disk_has(git->view, marker))
			git_evidence_add_removed(git, marker);
		else
			git->unknown = "the worktree that is removed is not named by its path";
		free(marker);
		free(path);
	}
}

static void add_submodules(struct git_evidence *git, struct repository *repository, bool removes)
{
	const struct strlist *folders = repository_submodules(repository);

	for (size_t i = 0; i < folders->count && !git->unknown; i++) {
		struct git_stake *stake = stake_at(git, folders->items[i]);

		if (!stake || stake->whole)
			continue;
		stake->whole = true;
		if (removes)
			remove_path(stake, folders->items[i]);
		add_submodules(git, stake->repository, removes);
	}
}

static bool discards(const struct part *part)
{
	const char *subcommand = part_word(part, 1);

	if (text_is(subcommand, "restore") && part_has_option(part, 'S', "staged"))
		return part_has_option(part, 'W', "worktree");
	return text_list_has(DISCARDERS, subcommand) || part->words.items[1].flags ||
	       part_has_argument(part, "--abort --skip") ||
	       part_is_among(part, "git", "submodule", "deinit update foreach") ||
	       (text_is(subcommand, "apply") && part_has_option(part, 'R', "reverse"));
}

/* An alias, or a command that a submodule runs, may do anything to the tree. */
static void add_stakes(struct git_evidence *git, struct git_stake *stake, const struct part *part,
		       struct repository *repository)
{
	const char *alias = git_command_alias(part, repository);

	if (part_is_among(part, "git", "worktree", "remove"))
		add_worktree(git, part, repository);
	if (!alias && !discards(part))
		return;
	stake->whole = true;
	if (repository->unknown || !repository->top)
		return;
	if (alias)
		remove_path(stake, repository->top);
	else if (part_is_among(part, "git", "clean stash", NULL))
		add_swept(git, stake, part, repository);
	if (alias || text_is(part_word(part, 1), "rm") || git_command_recurses(part, repository))
		add_submodules(git, repository,
			       part_is_among(part, "git", "submodule", "deinit foreach") ||
				       text_is(part_word(part, 1), "rm"));
}

void git_evidence_add_part(struct git_evidence *git, const struct script *script,
			   const struct part *part, const char *folder)
{
	if (!git_command_is(part))
		return;
	struct repository *repository =
		git_command_repository(git->view, script, part, folder, REPOSITORY_SETTINGS);
	struct git_stake *stake = stake_of(git, repository);
	if (!stake)
		return;
	if (!stake->changed_by)
		stake->changed_by = git_command_changed_by(script, part);
	if (text_is(part_program(part), "git"))
		add_stakes(git, stake, part, repository);
}

static bool is_at_stake(const struct git_stake *stake)
{
	return stake->whole || stake->removed.count;
}

static json_t *describe(const struct git_stake *stake)
{
	struct repository *repository = stake->repository;
	json_t *out = json_object(), *remotes = repository_remotes(repository);
	const char *branch = repository_branch(repository);
	char *key = mem_printf("branch.%s.merge", branch ? branch : "");
	const char *upstream = repository_get(repository, key);

	if (repository->unknown) {
		jsonx_set_text(out, "folder", repository->folder);
		jsonx_set_text(out, "unknown", repository->unknown);
	} else {
		jsonx_set_text(out, "repository",
			       repository->top ? repository->top : repository->git_dir);
		jsonx_set_text(out, "branch", branch ? branch : "(detached)");
		if (upstream && strlen(upstream) < NAME_MAX_BYTES)
			jsonx_set_text(out, "upstream", upstream);
		json_object_set(out, "remotes", remotes);
	}
	if (stake->changed_by && !repository->unknown)
		json_object_set_new(out, "unknown",
				    json_sprintf("`%s %s` runs first, and may change the branch or "
						 "the remotes",
						 part_program(stake->changed_by),
						 part_word(stake->changed_by, 1)));
	if (is_at_stake(stake))
		json_object_set_new(out, "uncommitted", git_status_describe(stake));
	free(key);
	return out;
}

/* A doubt about the whole action is told with each repository, so that none reads as certain. */
static void add_doubt(json_t *out, const char *why)
{
	json_t *uncommitted = json_object_get(out, "uncommitted");

	if (!json_object_get(out, "unknown"))
		jsonx_set_text(out, "unknown", why);
	if (uncommitted)
		json_object_set_new(uncommitted, "incomplete", json_true());
}

/* Those with work at stake come first, since a reader may take the first for the only one. */
void git_evidence_finish(struct git_evidence *git, json_t *evidence)
{
	json_t *list = json_array();

	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < git->count; i++)
			if (is_at_stake(&git->stakes[i]) == !pass)
				json_array_append_new(list, describe(&git->stakes[i]));
	if (git->unknown && !git->count)
		json_array_append_new(list, json_object());
	for (size_t i = 0; git->unknown && i < json_array_size(list); i++)
		add_doubt(json_array_get(list, i), git->unknown);
	if (json_array_size(list)) {
		json_object_set(evidence, "git", json_array_get(list, 0));
		json_array_remove(list, 0);
	}
	if (json_array_size(list))
		json_object_set(json_object_get(evidence, "git"), "others", list);
	for (size_t i = 0; i < git->count; i++)
		strlist_release(&git->stakes[i].removed);
	json_decref(list);
}
