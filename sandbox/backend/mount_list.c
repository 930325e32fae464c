#include "sandbox/backend/mount_list.h"

#include "sandbox/plan/entries.h"

/* A folder that does not exist has no mount, so what is around it is what counts. */
static const struct plan_entry *mounted_around(const struct plan *plan, const char *path)
{
	const struct plan_entry *around = entries_around(plan, path);

	while (around->type == 0)
		around = entries_around(plan, around->path);
	return around;
}

static bool is_private_dev(const struct plan_entry *entry)
{
	return entry->origin == ORIGIN_SYSTEM && text_is(entry->path, "/dev");
}

bool mount_list_restricts(const struct plan *plan, const struct plan_entry *entry)
{
	const struct plan_entry *around = mounted_around(plan, entry->path);

	if (around == entry || is_private_dev(around))
		return false;
	if (entry->access == PLAN_CLOSED)
		return around->access != PLAN_CLOSED;
	return entry->access != PLAN_WRITE && around->access == PLAN_WRITE;
}

static struct mount_step *add(struct mount_list *mounts, enum mount_kind kind, const char *path,
			      const char *source, uint32_t type)
{
	struct mount_step *step;

	mounts->steps = mem_grow(mounts->steps, mounts->count, &mounts->capacity, sizeof(*step));
	step = &mounts->steps[mounts->count++];
	step->kind = kind;
	step->path = mem_strdup(path);
	step->source = mem_strdup(source ? source : path);
	step->type = type;
	return step;
}

static enum mount_kind writable_kind(const struct plan *plan, const struct plan_entry *entry)
{
	if (is_private_dev(entry))
		return MOUNT_DEV;
	if (entry->origin == ORIGIN_SYSTEM && text_is(entry->path, "/proc"))
		return plan->inherit_pids ? MOUNT_WRITE : MOUNT_PROC;
	if (entry->source && entry->origin == ORIGIN_CACHE)
		return MOUNT_OVERLAY;
	return plan->escalated || path_within(entry->path, "/dev") ? MOUNT_DEVICES : MOUNT_WRITE;
}

/* A mount point cannot be renamed; else a command could move the folder above a protection away. */
static void pin_folders(struct mount_list *mounts, struct map *pinned, const char *path,
			const char *top)
{
	char *above = mem_strdup(path);

	while (path_go_up(above) && strcmp(above, top) != 0 && !map_put(pinned, above, mounts))
		add(mounts, MOUNT_WRITE, above, NULL, S_IFDIR);
	free(above);
}

/* A pattern for a bare name still matches if a folder above is renamed, so none is pinned. */
static bool is_found_anywhere(const struct plan *plan, const struct plan_entry *entry,
			      const char *root)
{
	if (entry->origin != ORIGIN_GLOB || entry->type == S_IFLNK || plan->glob_max_depth > 0)
		return false;
	for (const struct path_rule *rule = plan->globs; rule < plan->globs + plan->glob_count;
	     rule++)
		if (text_starts(rule->glob, "**/") && !strchr(rule->glob + strlen("**/"), '/') &&
		    path_within(root, rule->path) && path_rule_covers(rule, entry->path))
			return true;
	return false;
}

static void add_entry(struct mount_list *mounts, struct map *pinned, const struct plan *plan,
		      const struct plan_entry *entry)
{
	const struct plan_entry *around = mounted_around(plan, entry->path);
	bool root = around == entry, restricts = mount_list_restricts(plan, entry);
	bool in_tmpfs = !root && (around->access == PLAN_CLOSED || is_private_dev(around));
	enum mount_kind kind = entry->access == PLAN_CLOSED ? MOUNT_HIDE : MOUNT_READ;
	char *text = in_tmpfs && entry->type == S_IFLNK ? path_read_link(entry->path) : NULL;
	bool writable_around = !root && !in_tmpfs && around->access == PLAN_WRITE;

	if (entry->access == PLAN_WRITE)
		kind = writable_kind(plan, entry);
	/* An agent replaces its own files by renaming, which a mount would prevent. */
	if (kind == MOUNT_WRITE && writable_around && entry->type != S_IFDIR)
		return;
	if (root || restricts || entry->access == PLAN_WRITE || entry->source ||
	    (in_tmpfs && entry->access != PLAN_CLOSED)) {
		if (writable_around && around->origin != ORIGIN_CACHE &&
		    !is_found_anywhere(plan, entry, around->path))
			pin_folders(mounts, pinned, entry->path, around->path);
		add(mounts, text ? MOUNT_LINK : kind, entry->path, text ? text : entry->source,
		    entry->type)
			->in_tmpfs = in_tmpfs;
	}
	free(text);
}

static int compare_steps(const void *one, const void *other)
{
	return strcmp(((const struct mount_step *)one)->path,
		      ((const struct mount_step *)other)->path);
}

static void mark_inner(struct mount_list *mounts)
{
	for (size_t i = 0; i < mounts->count; i++)
		for (size_t j = 0; mounts->steps[i].in_tmpfs && j < i; j++)
			mounts->steps[j].has_inner |=
				path_within(mounts->steps[i].path, mounts->steps[j].path);
}

void mount_list_init(struct mount_list *mounts, const struct plan *plan, const char *terminal)
{
	struct map pinned = { 0 };

	*mounts = (struct mount_list){ 0 };
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].type != 0)
			add_entry(mounts, &pinned, plan, &plan->entries[i]);
	for (size_t i = 0; plan->escalated && i < mounts->count; i++)
		if (mounts->steps[i].kind == MOUNT_WRITE)
			mounts->steps[i].kind = MOUNT_DEVICES;
	if (terminal && !plan->escalated)
		add(mounts, MOUNT_DEVICES, "/dev/console", terminal, S_IFCHR)->in_tmpfs = true;
	qsort(mounts->steps, mounts->count, sizeof(*mounts->steps), compare_steps);
	mark_inner(mounts);
	map_release(&pinned, NULL);
}

void mount_list_release(struct mount_list *mounts)
{
	for (size_t i = 0; i < mounts->count; i++) {
		free(mounts->steps[i].path);
		free(mounts->steps[i].source);
	}
	free(mounts->steps);
	*mounts = (struct mount_list){ 0 };
}

void mount_list_pack(const struct mount_list *mounts, struct message *message)
{
	for (size_t i = 0; i < mounts->count; i++) {
		message_add_text(message, mounts->steps[i].path);
		message_add_text(message, mounts->steps[i].source);
		message_add_int(message, mounts->steps[i].kind);
		message_add_int(message, mounts->steps[i].type);
		message_add_int(message, mounts->steps[i].in_tmpfs);
	}
	message_add_text(message, NULL);
}

void mount_list_unpack(struct mount_list *mounts, struct message *message)
{
	for (const char *path; (path = message_take_text(message));) {
		struct mount_step *step =
			add(mounts, MOUNT_HIDE, path, message_take_text(message), 0);

		step->kind = (enum mount_kind)message_take_int(message, 0, MOUNT_PROC);
		step->type = (uint32_t)message_take_int(message, 0, S_IFMT);
		step->in_tmpfs = message_take_flag(message);
	}
	mark_inner(mounts);
}
