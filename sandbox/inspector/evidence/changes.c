#include "sandbox/inspector/evidence/changes.h"

#include "policy/base/real_path.h"
#include "policy/mask.h"
#include "policy/rules/file_use.h"

#include <fnmatch.h>

enum { BLAMED_MAX_BYTES = 60, COPIED_MAX_ENTRIES = 2000 };

/* These decide which file a name stands for, or give a program more to run. */
#define STEERING_VARIABLES                                                             \
	"PATH=* CDPATH=* GLOBIGNORE=* HOME=* BASH_ENV=* ENV=* BASHOPTS=* SHELLOPTS=* " \
	"LD_PRELOAD=* MAKEFILES=* MAKEFLAGS=* npm_config_* NPM_CONFIG_* GIT_DIR=* "    \
	"GIT_WORK_TREE=* GIT_CONFIG_COUNT=* POSIXLY_CORRECT=*"

enum change_kind {
	CHANGE_ANYTHING,
	CHANGE_WORKTREE, /* anything that is not in a .git */
	CHANGE_WRITE,
	CHANGE_LINK, /* a write, after which the path may lead elsewhere */
	CHANGE_REMOVAL,
	CHANGE_MODE,
};

struct change {
	const struct part *part;
	enum change_kind kind;
	const char *path;  /* with its links resolved; the change covers all below it */
	bool comes_first;  /* the part itself sees it, as it does a redirection */
	const char *blame; /* made at first need */
};

/* What is asked about: the links on the way to it, then itself. */
struct target {
	struct strlist way;
	char *real;
	const char *pattern; /* or NULL; only the names in real that match it count */
	enum aspect aspect;
};

void changes_init(struct changes *changes, const struct script *script,
		  const struct evidence_view *view)
{
	*changes = (struct changes){ .script = script, .view = view, .unread = script->parts };
}

void changes_release(struct changes *changes)
{
	arena_release(&changes->arena);
}

/* Masks before it shortens: half of a secret would not be recognised. */
const char *changes_blame(struct changes *changes, const struct part *part, const char *what)
{
	struct buf text = BUF_INIT;
	char start[BLAMED_MAX_BYTES];

	part_describe(part, &text);
	mask_copy(start, sizeof(start), buf_text(&text));
	buf_release(&text);
	return arena_take(&changes->arena, mem_printf("`%s` %s", start, what));
}

static void add(struct changes *changes, struct change change)
{
	const struct change *last = changes->count ? &changes->items[changes->count - 1] : NULL;

	/* A link that a loop makes could redirect the writes that are listed already. */
	if (changes->count >= CHANGES_MAX_COUNT ||
	    (change.kind == CHANGE_LINK && change.part->repeats))
		change.kind = CHANGE_ANYTHING;
	if (last && last->part == change.part && last->kind == CHANGE_ANYTHING &&
	    last->comes_first >= change.comes_first)
		return;
	changes->items =
		arena_grow(&changes->arena, changes->items, changes->count, sizeof(change));
	changes->items[changes->count++] = change;
}

void changes_add_code(struct changes *changes, const struct part *part)
{
	add(changes, (struct change){ .part = part, .kind = CHANGE_ANYTHING });
}

/* git changes the working tree before its hooks run, but after it has found what to discard. */
static bool may_precede(const struct change *change, const struct part *part, enum aspect aspect)
{
	if (change->part == part)
		return change->comes_first || part->repeats ||
		       (change->kind == CHANGE_WORKTREE && aspect != ASPECT_AT_MOST &&
			aspect != ASPECT_FOLDER);
	return change->part->index < part->index || change->part->index < part->overlaps_until;
}

/*
 * Each name that the kernel looks up on the way counts, also one that ".." or a link leads away
 * from. Only names are learnt, and none is shown, so closed paths need no care.
 */
static void target_init(struct target *target, const char *path, enum aspect aspect)
{
	bool follows = aspect != ASPECT_AT_MOST || text_list_has(". ..", path_name(path)) ||
		       !*path_name(path);
	char *folder = mem_strndup(path, follows ? strlen(path) : (size_t)(path_name(path) - path));
	struct real_path real;

	*target = (struct target){ .aspect = aspect };
	for (const char *at = path; (at = strstr(at, "/..")); at++) {
		char *start = mem_strndup(path, (size_t)(at - path) + 1);

		strlist_take(&target->way, real_path_of(NULL, start));
		free(start);
	}
	real_path_init(&real, NULL, folder);
	strlist_add_all(&target->way, real.links.items);
	target->real = path_resolve(real.path, follows ? "." : path_name(path));
	real_path_release(&real);
	free(folder);
}

static void target_release(struct target *target)
{
	strlist_release(&target->way);
	free(target->real);
}

static bool is_on_way(const struct change *change, const struct target *target)
{
	for (size_t i = 0; i < target->way.count; i++)
		if (path_within(target->way.items[i], change->path))
			return true;
	return false;
}

static bool lies_within(const struct change *change, const struct target *target)
{
	const char *rest = change->path + strlen(target->real);

	return path_within(change->path, target->real) &&
	       (!target->pattern || fnmatch(target->pattern, rest + (*rest == '/'),
					    FNM_PATHNAME | FNM_LEADING_DIR | FNM_NOESCAPE) == 0);
}

static bool reaches(const struct change *change, const struct target *target)
{
	switch (change->kind) {
	case CHANGE_ANYTHING:
		return true;
	case CHANGE_WORKTREE:
		return !strstr(target->real, "/.git/");
	case CHANGE_MODE:
		if (target->aspect != ASPECT_HOOK && target->aspect != ASPECT_FOLDER)
			return false;
		break;
	case CHANGE_REMOVAL:
		if (target->aspect == ASPECT_AT_MOST || target->aspect == ASPECT_PLACE)
			return is_on_way(change, target);
		break;
	case CHANGE_WRITE:
		if (target->aspect == ASPECT_PLACE)
			return false;
		break;
	case CHANGE_LINK:
		break;
	}
	return is_on_way(change, target) || path_within(target->real, change->path) ||
	       (target->aspect != ASPECT_FOLDER && lies_within(change, target));
}

static const char *check_target(struct changes *changes, const struct part *part,
				const struct target *target)
{
	if (changes->inherited)
		return changes->inherited;
	if (++changes->looks > CHANGES_MAX_LOOKS)
		return "the command names too many files to follow";
	for (size_t i = 0; i < changes->count; i++) {
		struct change *change = &changes->items[i];

		if (!may_precede(change, part, target->aspect) || !reaches(change, target))
			continue;
		if (!change->blame)
			change->blame = changes_blame(changes, change->part, "may change it first");
		return change->blame;
	}
	return changes->outer ? check_target(changes->outer, changes->outer_part, target) : NULL;
}

static bool visit_written(const char *path, const struct stat *status, void *leads_on)
{
	(void)path;
	*(bool *)leads_on |= !status || S_ISLNK(status->st_mode) ||
			     (S_ISREG(status->st_mode) && status->st_nlink > 1);
	return !*(bool *)leads_on;
}

/* Whether writing at or below a path could change a file that has another name. */
static bool leads_on(const struct changes *changes, const char *real)
{
	struct evidence_view view = { .plan = changes->view->plan };
	size_t budget = COPIED_MAX_ENTRIES;
	bool found = false;

	return !disk_walk(&view, real, &budget, visit_written, &found) || found;
}

/* A write may go through a last link, or replace it. */
static void add_path(struct changes *changes, struct change change, const char *path, bool writes)
{
	struct target named, followed;

	target_init(&named, path, ASPECT_AT_MOST);
	target_init(&followed, path, ASPECT_CONTENT);
	change.path = arena_take(&changes->arena, mem_strdup(named.real));
	add(changes, change);
	change.path = arena_take(&changes->arena, mem_strdup(followed.real));
	if (writes && leads_on(changes, followed.real))
		change.kind = CHANGE_ANYTHING;
	if (change.kind == CHANGE_ANYTHING ||
	    (change.kind != CHANGE_REMOVAL && !text_is(named.real, followed.real)))
		add(changes, change);
	target_release(&named);
	target_release(&followed);
}

static void add_words(struct changes *changes, struct change change, struct words words,
		      bool writes)
{
	for (size_t i = 0; i < words.count && changes->count <= CHANGES_MAX_COUNT; i++) {
		struct strlist paths = STRLIST_INIT;
		struct change unknown = { .part = change.part, .comes_first = change.comes_first };

		if (changes_find_paths(changes, change.part, &words.items[i], ASPECT_PLACE, &paths))
			add(changes, unknown);
		for (size_t j = 0; j < paths.count && changes->count <= CHANGES_MAX_COUNT; j++)
			add_path(changes, change, paths.items[j], writes);
		strlist_release(&paths);
	}
}

/* Whether each source gets its own name in the destination, which is a folder by then. */
static bool goes_into_folder(struct changes *changes, const struct part *part,
			     const struct file_use *use)
{
	struct strlist paths = STRLIST_INIT;
	struct stat status;
	bool does = !(use->destination.flags & WORD_GLOB) &&
		    !part_has_option(part, 'T', "no-target-directory") &&
		    !part_has_option(part, 'n', NULL) && !use->deleted.count &&
		    !changes_find_paths(changes, part, &use->destination, ASPECT_FOLDER, &paths) &&
		    stat(paths.items[0], &status) == 0 && S_ISDIR(status.st_mode);

	for (size_t i = 0; i < use->sources.count; i++) {
		const struct word *source = &use->sources.items[i];

		does &= !(source->flags & ~(unsigned)WORD_HOME) && !strchr(source->text, ':') &&
			*path_name(source->text) &&
			!text_list_has(". .. ~", path_name(source->text));
	}
	strlist_release(&paths);
	return does;
}

static void add_destination(struct changes *changes, const struct part *part,
			    const struct file_use *use)
{
	struct change change = { .part = part, .kind = CHANGE_LINK };
	bool goes_into = goes_into_folder(changes, part, use);

	for (size_t i = 0; i < (goes_into ? use->sources.count : 1); i++) {
		char *text = goes_into ? mem_printf("%s/%s", use->destination.text,
						    path_name(use->sources.items[i].text))
				       : mem_strdup(use->destination.text);

		add_words(changes, change,
			  (struct words){ &(struct word){ text, use->destination.flags }, 1 },
			  true);
		free(text);
	}
}

/* git's objects stand for all that it keeps beside its hooks and settings. */
static void add_repository(struct changes *changes, const struct part *part)
{
	struct strlist folders = STRLIST_INIT;
	bool found = false;

	if (changes_find_folders(changes, part, &folders))
		add(changes, (struct change){ .part = part, .kind = CHANGE_WORKTREE });
	for (bool more = folders.count; more && !found; more = path_go_up(folders.items[0])) {
		char *objects = path_resolve(folders.items[0], ".git/objects");

		found = access(objects, F_OK) == 0;
		if (found)
			add_path(changes, (struct change){ .part = part, .kind = CHANGE_WRITE },
				 objects, false);
		free(objects);
	}
	strlist_release(&folders);
}

/* What the shell does for a part before its program starts. */
static void read_preparation(struct changes *changes, const struct part *part)
{
	struct change change = { .part = part, .kind = CHANGE_ANYTHING, .comes_first = true };

	for (size_t i = 0; i < part->assignments.count; i++)
		if (text_list_matches(STEERING_VARIABLES, part->assignments.items[i].text))
			add(changes, change);
	change.kind = CHANGE_WRITE;
	for (struct redirect *each = part->redirects; each; each = each->next)
		if (each->writes && !(each->path.flags & WORD_PIPE) &&
		    !text_list_has("/dev/null /dev/stdout /dev/stderr /dev/tty", each->path.text))
			add_words(changes, change, (struct words){ &each->path, 1 }, true);
}

static void read_part(struct changes *changes, const struct part *part)
{
	struct change change = { .part = part };
	struct file_use use;

	read_preparation(changes, part);
	file_use_init(&use, part);
	switch (use.reach) {
	case REACH_ANYTHING:
		add(changes, change);
		break;
	case REACH_WORKTREE:
		add(changes, (struct change){ .part = part, .kind = CHANGE_WORKTREE });
		break;
	case REACH_REPOSITORY:
		add_repository(changes, part);
		break;
	case REACH_NAMED:
		if (use.destination.text)
			add_destination(changes, part, &use);
		/* What is moved takes along any process that works in it. */
		change.kind = use.makes_links ? CHANGE_LINK : CHANGE_REMOVAL;
		add_words(changes, change, use.removed, false);
		change.kind = CHANGE_WRITE;
		add_words(changes, change, use.written, !text_is(part_program(part), "mkdir"));
		change.kind = CHANGE_MODE;
		add_words(changes, change, use.chmodded, false);
		break;
	}
	file_use_release(&use);
}

/* Lists the changes that may come before a part. Listing them asks about paths in turn. */
static void read_parts(struct changes *changes, const struct part *until)
{
	if (changes->reading)
		return;
	changes->reading = true;
	for (; changes->unread && (changes->unread->index <= until->index ||
				   changes->unread->index < until->overlaps_until);
	     changes->unread = changes->unread->next)
		if (changes->count > CHANGES_MAX_COUNT)
			changes->inherited = "the command changes too many files to follow";
		else
			read_part(changes, changes->unread);
	changes->reading = false;
}

const char *changes_check_names(struct changes *changes, const struct part *part, const char *path,
				const char *pattern, enum aspect aspect)
{
	struct target target;

	for (struct changes *each = changes; each->outer; each = each->outer)
		read_parts(each->outer, each->outer_part);
	read_parts(changes, part);
	target_init(&target, path, aspect);
	target.pattern = pattern;
	const char *why = check_target(changes, part, &target);
	target_release(&target);
	return why;
}

const char *changes_check(struct changes *changes, const struct part *part, const char *path,
			  enum aspect aspect)
{
	return changes_check_names(changes, part, path, NULL, aspect);
}
