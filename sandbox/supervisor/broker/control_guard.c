#include "sandbox/supervisor/broker/control_guard.h"

#include "sandbox/plan/found_controls.h"
#include "sandbox/supervisor/inspector_client.h"

/* The user may clone or configure a repository during the run. A new process also looks anew. */
enum { SEEN_MAX_MS = 1000, RACE_MAX_MS = 1000 };

struct known_repository {
	struct strlist sources;
	uint64_t stamp;
};

static uint64_t stamp_of(const struct strlist *files)
{
	uint64_t stamp = 0;
	struct stat status;

	for (size_t i = 0; i < files->count; i++)
		if (stat(files->items[i], &status) == 0)
			stamp = stamp * 31 + status.st_ino + (uint64_t)status.st_size +
				(uint64_t)(status.st_ctim.tv_sec * 1000000000 +
					   status.st_ctim.tv_nsec);
	return stamp;
}

static void free_known(void *known)
{
	if (known)
		strlist_release(&((struct known_repository *)known)->sources);
	free(known);
}

struct control_guard *control_guard_new(const struct plan *plan, int root,
					struct inspector_client *inspector)
{
	struct control_guard *guard = plan->trap_controls ? mem_alloc(sizeof(*guard)) : NULL;

	if (guard)
		*guard = (struct control_guard){ plan, root, inspector,
						 .search_lock = PTHREAD_MUTEX_INITIALIZER,
						 .lock = PTHREAD_MUTEX_INITIALIZER };
	return guard;
}

void control_guard_free(struct control_guard *guard)
{
	if (!guard)
		return;
	worker_stop(&guard->searcher);
	map_release(&guard->seen, NULL);
	map_release(&guard->early, NULL);
	map_release(&guard->known, free_known);
	map_release(&guard->attempts, free);
	strlist_release(&guard->made);
	strlist_release(&guard->notes);
	free(guard);
}

/* The answer can only take away from what is writable. */
int control_guard_ask(struct control_guard *guard, const char *top, int question)
{
	struct known_repository *known = mem_alloc(sizeof(*known));
	struct message message = { .kind = INSPECT_CONTROLS };

	message_add_text(&message, top);
	message_add_int(&message, question);
	int rc = helper_exchange(guard->inspector->helper, &message, ERROR_IGNORED);
	struct plan_entry entry = { .disposable = message_take_flag(&message) };
	const char *note = message_take_text(&message);
	for (int list = 0; rc == 0 && list < 2; list++)
		for (entry.repository = list == 0;
		     (entry.path = (char *)message_take_text(&message));)
			found_controls_add(guard->plan, &entry, top);
	message_take_texts(&message, &known->sources);
	known->stamp = stamp_of(&known->sources);
	pthread_mutex_lock(&guard->lock);
	if (rc == 0 && note)
		strlist_add_once(&guard->notes, note);
	if (rc == 0 && question == CONTROLS_OF_EXISTING) {
		known = map_put(&guard->known, top, known);
		map_put(&guard->seen, top, guard);
	}
	pthread_mutex_unlock(&guard->lock);
	free_known(known);
	message_release(&message);
	return rc;
}

/* Asks with the lock let go, if it may wait. */
static bool learn(struct control_guard *guard, const char *top, int question, bool may_wait)
{
	pthread_mutex_unlock(&guard->lock);
	const bool learnt = may_wait && control_guard_ask(guard, top, question) == 0;
	pthread_mutex_lock(&guard->lock);
	return learnt;
}

static bool is_top(const char *folder)
{
	char *git = mem_printf("%s/.git", folder);
	struct stat status;
	const bool found = lstat(git, &status) == 0 || found_controls_is_git_folder(folder, NULL);

	free(git);
	return found;
}

/* Has git asked about each repository at or above a folder, outermost first. */
static bool survey(struct control_guard *guard, const char *folder, bool may_wait)
{
	if (map_get(&guard->seen, folder))
		return true;
	char *above = mem_strdup(folder);
	bool done = !path_go_up(above) || survey(guard, above, may_wait);
	const struct known_repository *known = map_get(&guard->known, folder);

	if (done && is_top(folder) && !strlist_has(&guard->made, folder) &&
	    !(known && known->stamp == stamp_of(&known->sources)))
		done = learn(guard, folder, CONTROLS_OF_EXISTING, may_wait);
	if (done)
		map_put(&guard->seen, folder, guard);
	free(above);
	return done;
}

int control_guard_search(struct control_guard *guard)
{
	struct message message = { .kind = INSPECT_REPOSITORIES };

	pthread_mutex_lock(&guard->search_lock);
	bool done = helper_exchange(guard->inspector->helper, &message, ERROR_IGNORED) == 0;
	const int64_t state = message_take_int(&message, 0, SEARCH_DONE);
	pthread_mutex_lock(&guard->lock);
	for (const char *top; done && (top = message_take_text(&message));)
		done = survey(guard, top, true);
	guard->search = done ? (enum search_state)state : guard->search;
	pthread_mutex_unlock(&guard->lock);
	pthread_mutex_unlock(&guard->search_lock);
	message_release(&message);
	return done ? 0 : -1;
}

static void *search_on(void *arg)
{
	struct control_guard *guard = arg;

	while (guard->search == SEARCH_UNDER_WAY && !guard->ending &&
	       control_guard_search(guard) == 0)
		continue;
	return NULL;
}

/* A call that could hide a repository, or change where its names lead, waits for the whole. */
static bool await_search(struct control_guard *guard, const struct trapped_call *call,
			 uint32_t type, bool may_wait)
{
	const bool needs_whole = call->kind == CALL_SYMLINK ||
				 ((call->path_count == 2 || call->kind == CALL_CHMOD) &&
				  (S_ISDIR(type) || S_ISLNK(type)));
	bool done = true;

	while (done && guard->search == SEARCH_UNDER_WAY &&
	       (needs_whole || !guard->searcher.started)) {
		pthread_mutex_unlock(&guard->lock);
		done = may_wait && control_guard_search(guard) == 0;
		pthread_mutex_lock(&guard->lock);
		if (done && !guard->searcher.started)
			done = worker_start(&guard->searcher, search_on, guard, ERROR_IGNORED) == 0;
	}
	return done;
}

/* Where the index of a repository above has a submodule, git would run the new one's programs. */
static bool admit(struct control_guard *guard, const char *top, bool may_wait)
{
	char *above = mem_strdup(top);
	bool enclosed = false;

	while (!enclosed && path_go_up(above))
		enclosed = map_get(&guard->known, above);
	free(above);
	if (enclosed && !learn(guard, top, CONTROLS_OF_NEW, may_wait))
		return false;
	found_controls_forget(guard->plan, top);
	strlist_add_once(&guard->made, top);
	return true;
}

/* The run's own repositories stay so under their folder's new name. */
static bool follow_move(struct control_guard *guard, const char *from, const char *to,
			bool may_wait)
{
	bool done = true;

	/* Whatever comes to the place of one that is gone is not the run's for that. */
	for (size_t i = 0; i < guard->made.count; i++)
		if (path_within(guard->made.items[i], to) && !is_top(guard->made.items[i]))
			guard->made.items[i][0] = '\0';
	for (size_t i = 0, count = guard->made.count; done && i < count; i++) {
		if (!path_within(guard->made.items[i], from))
			continue;
		char *top = mem_printf("%s%s", to, guard->made.items[i] + strlen(from));
		done = is_top(top) ||
		       admit(guard, top, may_wait); /* onto a repository, the move fails */
		free(top);
	}
	guard->seen_since_ms = 0;
	return done;
}

static bool makes_name(const struct trapped_call *call, size_t index)
{
	return index == 1 || call->kind == CALL_MKDIR || call->kind == CALL_MKNOD ||
	       call->kind == CALL_SYMLINK || (call->kind == CALL_OPEN && call->flags & O_CREAT);
}

/* Brings what is known up to date for one path. Caches and an agent's folders hold no project. */
static bool prepare(struct control_guard *guard, const struct trapped_call *call,
		    const struct call_target *targets, size_t index, bool may_wait)
{
	const struct call_target *target = &targets[index];
	const struct plan_entry *entry = plan_entry_for(guard->plan, target->path);

	if (!guard->plan->found || entry->origin == ORIGIN_CACHE || entry->origin == ORIGIN_AGENT ||
	    entry->origin == ORIGIN_SYSTEM || (entry->access != PLAN_WRITE && !entry->disposable))
		return true;
	char *folder = path_resolve(target->path, "..");
	const bool moves =
		call->kind == CALL_RENAME && S_ISDIR(target->type) && targets[!index].path;
	bool done = await_search(guard, call, target->type, may_wait) &&
		    survey(guard, moves ? target->path : folder, may_wait);

	if (done && !target->type && makes_name(call, index) &&
	    (text_ends(target->path, "/.git") ||
	     found_controls_is_git_folder(folder, path_name(target->path))) &&
	    !is_top(folder))
		done = admit(guard, folder, may_wait);
	if (done && moves && (index == 0 || call->flags & RENAME_EXCHANGE))
		done = follow_move(guard, target->path, targets[!index].path, may_wait);
	free(folder);
	return done;
}

/* Whether one of the guarded paths below a folder has a file, or a link on its way, in source. */
static bool carries(const struct control_guard *guard, const char *folder, const char *source)
{
	struct strlist below = STRLIST_INIT;
	bool found = false;

	found_controls_list_below(guard->plan, folder, false, &below);
	for (size_t i = 0; i < below.count && !found; i++) {
		char *path =
			mem_printf("%s%s", source ? source : "", below.items[i] + strlen(folder));
		int fd = source ? path_open(guard->root, path) : -1;

		found = !source || fd >= 0 || (errno != ENOENT && errno != ENOTDIR);
		fd_close(fd);
		free(path);
	}
	strlist_release(&below);
	return found;
}

/* A link or a folder, above a guarded path, chooses what that holds. On EXDEV mv goes file by file.
 */
static int check_parents(const struct control_guard *guard, const struct trapped_call *call,
			 const struct call_target *targets)
{
	if (!targets[0].path || !targets[call->path_count - 1].path)
		return CALL_CONTINUE;
	if (call->kind == CALL_SYMLINK && !targets[0].type && carries(guard, targets[0].path, NULL))
		return -EROFS;
	for (size_t i = 0; call->path_count == 2 && i < 2; i++) {
		if ((!S_ISDIR(targets[i].type) && !S_ISLNK(targets[i].type)) ||
		    (i == 1 && !(call->flags & RENAME_EXCHANGE)))
			continue;
		if (carries(guard, targets[!i].path, targets[i].path))
			return -EXDEV;
		if (call->kind == CALL_RENAME &&
		    plan_access(guard->plan, targets[i].path) == PLAN_WRITE &&
		    carries(guard, targets[i].path, targets[i].path))
			return -EBUSY;
	}
	return CALL_CONTINUE;
}

static void note_passing(struct control_guard *guard, const struct trapped_call *call)
{
	struct control_attempt *attempt = guard->last_refused;

	if (attempt && attempt->thread == call->thread && makes_name(call, call->path_count - 1) &&
	    clock_wall_ms() - attempt->refused_ms < RACE_MAX_MS && access(attempt->path, F_OK) < 0)
		attempt->passed_ms = clock_wall_ms();
}

static int judge(struct control_guard *guard, const struct trapped_call *call,
		 const struct call_target *targets, bool may_wait,
		 const struct plan_entry **guarded)
{
	const int64_t now_ms = clock_steady_ms();
	bool prepared = true;

	/* ftruncate() needs a descriptor that may write already. */
	if (call->kind == CALL_ACCESS || (call->kind == CALL_TRUNCATE && !call->paths[0].text[0]))
		return CALL_CONTINUE;
	pthread_mutex_lock(&guard->lock);
	if (call->thread > guard->newest_thread || now_ms - guard->seen_since_ms > SEEN_MAX_MS) {
		map_release(&guard->seen, NULL);
		guard->seen = (struct map){ 0 };
		guard->newest_thread = call->thread;
		guard->seen_since_ms = now_ms;
	}
	for (size_t i = 0; prepared && i < call->path_count; i++)
		prepared = !targets[i].path || prepare(guard, call, targets, i, may_wait);
	for (size_t i = 0; i < call->path_count; i++) {
		const struct plan_entry *entry =
			targets[i].path ? plan_entry_for(guard->plan, targets[i].path) : NULL;

		if (entry && entry->guarded && !(entry->disposable && call->kind == CALL_UNLINK))
			*guarded = entry;
		if (prepared && entry && entry->access == PLAN_WRITE && guard->searcher.started &&
		    guard->search == SEARCH_UNDER_WAY)
			map_put(&guard->early, targets[i].path, guard);
	}
	if (!*guarded)
		note_passing(guard, call);
	pthread_mutex_unlock(&guard->lock);
	return prepared ? check_parents(guard, call, targets) : -EROFS;
}

bool control_guard_passes(struct control_guard *guard, const struct trapped_call *call,
			  const struct call_target *targets)
{
	const struct plan_entry *guarded = NULL;

	return !guard ||
	       (judge(guard, call, targets, false, &guarded) == CALL_CONTINUE && !guarded);
}

int control_guard_examine(struct control_guard *guard, const struct trapped_call *call,
			  const struct plan_entry **guarded)
{
	struct call_target targets[2] = { CALL_TARGET_INIT, CALL_TARGET_INIT };
	bool hidden = false;

	for (size_t i = 0; guard && i < call->path_count; i++)
		hidden |= call_target_init_as_caller(&targets[i], guard->root, call, i) < 0;
	const int rc = hidden  ? -EROFS
		       : guard ? judge(guard, call, targets, true, guarded)
			       : CALL_CONTINUE;
	call_target_release(&targets[0]);
	call_target_release(&targets[1]);
	return rc;
}

/* The folder has a link for each thread, besides its own two. */
static bool has_other_threads(pid_t thread)
{
	char path[32];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/%d/task", thread);
	return stat(path, &status) == 0 && status.st_nlink > 3;
}

int control_guard_conclude(struct control_guard *guard, const struct trapped_call *call,
			   const struct plan_entry *guarded, int answer)
{
	if (answer == CALL_CONTINUE)
		answer = guarded->access == PLAN_CLOSED ? -EACCES : -EROFS;
	const bool refused = answer == -EROFS || answer == -EACCES;
	const bool could_race = refused && has_other_threads(call->thread);

	pthread_mutex_lock(&guard->lock);
	struct control_attempt *attempt =
		map_get_or_add(&guard->attempts, guarded->path, sizeof(*attempt));
	attempt->path = guarded->path;
	attempt->granted |= answer >= 0;
	if (could_race) {
		attempt->thread = call->thread;
		attempt->refused_ms = clock_wall_ms();
		guard->last_refused = attempt;
	}
	/* It may have changed a repository's configuration. */
	guard->seen_since_ms = 0;
	pthread_mutex_unlock(&guard->lock);
	return answer;
}
