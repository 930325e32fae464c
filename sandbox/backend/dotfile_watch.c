#include "sandbox/backend/dotfile_watch.h"

#include "policy/base/real_path.h"
#include "sandbox/backend/backend.h"
#include "sandbox/backend/dotfile_draft.h"
#include "sandbox/plan/dotfiles.h"

enum { DRAFT_POLL_MS = 5, MOUNT_MAX_TRIES = 20 };

/* A path that has a mount of ours. It keeps one until the run ends. */
struct covered {
	char *path;
	char *copy;                  /* NULL if it is closed */
	struct dotfile_draft *draft; /* shown in the copy's place, or NULL */
};

struct dotfile_watch {
	const struct sandbox *sandbox;
	const struct plan *plan;
	struct dotfile_index *index;
	struct dotfile_scanner scanner;
	struct covered *files;
	size_t count, capacity;
	void (*say)(void *arg, const char *line);
	void *say_arg;
	/* An edit's address goes in at the first end, and its result comes back. */
	int ends[2];
	pthread_mutex_t edit_lock;
	pthread_mutex_t made_lock;
	struct map made;
	struct strlist drafts; /* removing one would take the mounts on it away, so they wait */
};

void dotfile_watch_refuse(const struct sandbox *sandbox, const char *path, const char *why)
{
	const struct dotfile_watch *watch = sandbox->state->dotfiles;
	char *line = mem_printf("%s is shown with decoys, and was left as it was: %s. Change it "
				"with approvd escalate, or pass it with --read",
				path, why);

	watch->say(watch->say_arg, line);
	free(line);
}

int dotfile_watch_edit(const struct sandbox *sandbox, const struct dotfile_edit *edit)
{
	struct dotfile_watch *watch = sandbox->state->dotfiles;
	const void *address = edit;
	int result;

	pthread_mutex_lock(&watch->edit_lock);
	if (send(watch->ends[0], (const void *)&address, sizeof(address), MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(read(watch->ends[0], &result, sizeof(result))) != sizeof(result))
		result = -1;
	pthread_mutex_unlock(&watch->edit_lock);
	return result;
}

void dotfile_watch_note_made(const struct sandbox *sandbox, const char *path)
{
	struct dotfile_watch *watch = sandbox->state->dotfiles;

	if (!watch)
		return;
	pthread_mutex_lock(&watch->made_lock);
	map_put(&watch->made, path, watch);
	pthread_mutex_unlock(&watch->made_lock);
}

static struct covered *find(const struct dotfile_watch *watch, const char *path)
{
	for (size_t i = 0; i < watch->count; i++)
		if (text_is(watch->files[i].path, path))
			return &watch->files[i];
	return NULL;
}

static void add(struct dotfile_watch *watch, const char *path, const char *copy)
{
	watch->files =
		mem_grow(watch->files, watch->count, &watch->capacity, sizeof(*watch->files));
	watch->files[watch->count++] =
		(struct covered){ mem_strdup(path), .copy = copy ? mem_strdup(copy) : NULL };
}

struct dotfile_watch *dotfile_watch_new(const struct sandbox *sandbox, const struct launch *launch,
					struct error *err)
{
	struct dotfile_watch *watch = mem_alloc(sizeof(*watch));
	const struct plan *plan = sandbox->state->plan;

	*watch = (struct dotfile_watch){ sandbox,
					 plan,
					 &plan->dotfiles->index,
					 launch->scanner,
					 .say = launch->say,
					 .say_arg = launch->say_arg,
					 .edit_lock = PTHREAD_MUTEX_INITIALIZER,
					 .made_lock = PTHREAD_MUTEX_INITIALIZER };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, watch->ends) < 0) {
		free(watch);
		(void)error_errno(err, "cannot watch the dotfiles");
		return NULL;
	}
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].dotfile && plan->entries[i].source)
			add(watch, plan->entries[i].path, plan->entries[i].source);
	return watch;
}

void dotfile_watch_free(struct dotfile_watch *watch)
{
	if (!watch)
		return;
	for (size_t i = 0; i < watch->count; i++) {
		dotfile_draft_free(watch->files[i].draft);
		free(watch->files[i].path);
		free(watch->files[i].copy);
	}
	for (size_t i = 0; i < watch->drafts.count; i++)
		unlink(watch->drafts.items[i]);
	strlist_release(&watch->drafts);
	map_release(&watch->made, NULL);
	close(watch->ends[0]);
	close(watch->ends[1]);
	free(watch->files);
	free(watch);
}

/* What the sandbox writes by itself keeps a folder busy, and is no secret from it. */
void dotfile_watch_list(const struct dotfile_watch *watch, struct strlist *folders,
			struct strlist *files)
{
	const struct dotfile_index *index = watch->index;

	strlist_add(folders, index->home);
	for (const struct dotfile_row *row = index->rows + 1; row < index->rows + index->count;
	     row++) {
		const bool is_folder = row->facts.state == DOTFILE_LISTED;
		const bool elsewhere = row->facts.is_link || row->facts.is_root;

		if (!is_folder && !elsewhere)
			continue;
		char *path = elsewhere ? real_path_of(index->home, row->path)
				       : path_resolve(index->home, row->path);
		if (!dotfiles_skips(watch->plan, path) &&
		    (!is_folder || plan_access(watch->plan, path) != PLAN_WRITE))
			strlist_add(is_folder ? folders : files, path);
		free(path);
	}
}

/* NULL if it has the right mount, or needs none; else the mount job's action. */
static const char *find_action(const struct dotfile_watch *watch, const char *path,
			       const char *source)
{
	int fd = path_open(watch->sandbox->root, path);
	struct statx shown = { 0 };
	struct stat wanted;

	statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO, &shown);
	fd_close(fd);
	const bool mounted = shown.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	/* What a new link leads to has a cover of its own. */
	if (fd < 0 || S_ISLNK(shown.stx_mode))
		return NULL;
	if (S_ISDIR(shown.stx_mode))
		return source || (mounted && !(shown.stx_mode & S_IRUSR)) ? NULL : "hide-folder";
	if (!source || stat(source, &wanted) < 0)
		return S_ISREG(shown.stx_mode) ? "hide-file" : NULL;
	return mounted && shown.stx_ino == wanted.st_ino ? NULL : "copy";
}

static int mount_cover(const struct dotfile_watch *watch, const struct covered *file,
		       struct error *err)
{
	const char *source = file->draft ? file->draft->file : file->copy, *action;

	for (int tries = 0; (action = find_action(watch, file->path, source)); tries++) {
		if (tries == MOUNT_MAX_TRIES)
			return error_set(err, "cannot protect %s: it keeps changing", file->path);
		if (mount_watch_mount(watch->sandbox, action, file->path, source) < 0 &&
		    errno != ENOENT && errno != ENOTDIR)
			return error_errno(err, "cannot protect %s", file->path);
	}
	return 0;
}

/* For a file that no longer holds a secret. NULL closes it. */
static char *copy_afresh(struct dotfile_watch *watch, const char *path)
{
	struct buf text = BUF_INIT, shown = BUF_INIT;
	const struct dotfile_scan scan = { &watch->index->reader, path, &text, NULL };
	struct stat status;
	char *copy = NULL;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    buf_read_file(&text, path, DOTFILE_MAX_BYTES, ERROR_IGNORED) == 0 &&
	    watch->scanner.run(watch->scanner.arg, &scan, &shown, ERROR_IGNORED) >= 0)
		copy = dotfile_keep_copy(&shown, status.st_mode, ERROR_IGNORED);
	buf_release(&text);
	buf_release(&shown);
	return copy;
}

/* A program's temporary file has the decoys of what it is to replace, and must stay movable. */
static void add_new(const char *path, void *value, void *arg)
{
	const struct dotfile_cover *cover = value;
	struct dotfile_watch *watch = arg;
	const enum plan_access access = plan_access(watch->plan, path);

	pthread_mutex_lock(&watch->made_lock);
	const bool is_own = access == PLAN_WRITE || map_get(&watch->made, path);
	pthread_mutex_unlock(&watch->made_lock);
	if (access == PLAN_CLOSED || (is_own && !cover->has_logins) || find(watch, path))
		return;
	add(watch, path, cover->copy);
	if (!cover->copy && dotfiles_explain(cover->state)) {
		char *line = mem_printf("closed %s (%s)", path, dotfiles_explain(cover->state));

		watch->say(watch->say_arg, line);
		free(line);
	}
}

static void save(struct dotfile_watch *watch, struct covered *file)
{
	struct error err;

	if (file->draft && file->draft->real >= 0 && dotfile_draft_save(file->draft, -1, &err) < 0)
		dotfile_watch_refuse(watch->sandbox, file->path, err.text);
}

/* A draft whose file was changed outside gives way. */
static int update(struct dotfile_watch *watch, struct covered *file,
		  const struct dotfile_cover *cover, struct error *err)
{
	if (file->draft && !dotfile_draft_is_current(file->draft)) {
		save(watch, file);
		dotfile_draft_free(file->draft);
		file->draft = NULL;
	}
	if (!file->draft && (cover || access(file->path, F_OK) == 0)) {
		free(file->copy);
		file->copy = !cover        ? copy_afresh(watch, file->path)
			     : cover->copy ? mem_strdup(cover->copy)
					   : NULL;
	}
	return mount_cover(watch, file, err);
}

int dotfile_watch_refresh(struct dotfile_watch *watch, struct error *err)
{
	struct map covers = { 0 };
	int rc = 0;

	/* A file that was replaced lies open, so it gets its old copy first. */
	for (size_t i = 0; rc == 0 && i < watch->count; i++)
		rc = mount_cover(watch, &watch->files[i], err);
	watch->index->changed = false;
	dotfile_index_refresh(watch->index, true, &watch->scanner);
	dotfiles_list_covers(watch->plan, &covers);
	map_each(&covers, add_new, watch);
	for (size_t i = 0; rc == 0 && i < watch->count; i++)
		rc = update(watch, &watch->files[i], map_get(&covers, watch->files[i].path), err);
	map_release(&covers, free);
	return rc < 0 ? -1 : watch->index->changed;
}

int dotfile_watch_prepare_wait(const struct dotfile_watch *watch, int *ms)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->files[i].draft && watch->files[i].draft->real >= 0 &&
		    (*ms < 0 || *ms > DRAFT_POLL_MS))
			*ms = DRAFT_POLL_MS;
	return watch->ends[1];
}

static int begin_edit(struct dotfile_watch *watch, struct covered *file, int real,
		      struct error *err)
{
	if (!file || !file->copy)
		return error_set(err, "it cannot be edited inside");
	if (file->draft && !dotfile_draft_is_current(file->draft) &&
	    update(watch, file, NULL, err) < 0)
		return -1;
	if (!file->draft && !(file->draft = dotfile_draft_new(
				      &watch->scanner, &watch->index->reader, file->path, err)))
		return -1;
	strlist_add_once(&watch->drafts, file->draft->file);
	if (mount_cover(watch, file, err) < 0)
		return -1;
	fd_close(file->draft->real);
	file->draft->real = fcntl(real, F_DUPFD_CLOEXEC, 0);
	return file->draft->real < 0 ? error_errno(err, "cannot hold it open") : 0;
}

static int take_edit(struct dotfile_watch *watch, const struct dotfile_edit *edit)
{
	struct covered *file = find(watch, edit->path);
	struct error err;
	int rc = begin_edit(watch, file, edit->real, &err);

	if (rc == 0 && edit->replacement >= 0)
		rc = dotfile_draft_save(file->draft, edit->replacement, &err);
	else if (rc == 0 && (rc = open(file->draft->file, edit->flags | O_CLOEXEC)) < 0)
		(void)error_errno(&err, "cannot open its draft");
	if (rc < 0)
		dotfile_watch_refuse(watch->sandbox, edit->path, err.text);
	return rc;
}

void dotfile_watch_serve(struct dotfile_watch *watch, bool edit_waits)
{
	const void *edit;

	for (size_t i = 0; i < watch->count; i++) {
		struct covered *file = &watch->files[i];

		if (file->draft && file->draft->real >= 0 && !dotfile_draft_is_open(file->draft))
			save(watch, file);
	}
	if (edit_waits && read(watch->ends[1], (void *)&edit, sizeof(edit)) == sizeof(edit)) {
		int result = take_edit(watch, edit);

		send(watch->ends[1], &result, sizeof(result), MSG_NOSIGNAL);
	}
}

void dotfile_watch_finish(struct dotfile_watch *watch)
{
	shutdown(watch->ends[1], SHUT_RDWR);
	for (size_t i = 0; i < watch->count; i++)
		save(watch, &watch->files[i]);
}
