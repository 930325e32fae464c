/* git's index, read from its file, and compared with the working tree. */
#include "sandbox/inspector/evidence/repository.h"

enum { INDEX_MAX_BYTES = 32 << 20, TRACKED_MAX_COUNT = 20000, NAMES_SHOWN = 10 };

/* Offsets and flags of gitformat-index(5). */
enum {
	HEADER_BYTES = 12,
	ENTRY_MTIME = 8,
	ENTRY_MODE = 24,
	ENTRY_SIZE = 36,
	ENTRY_HASH = 40,
	FLAG_EXTENDED = 0x40,      /* in the first byte of the flags */
	FLAG_SKIP_WORKTREE = 0x40, /* in the first byte of the extended flags */
	MODE_SUBMODULE = 0160000,
};

struct index_cursor {
	const unsigned char *at, *end;
	uint32_t version, count;
	size_t hash_bytes;
	struct buf name;
};

static uint32_t read_number(const unsigned char *at)
{
	return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

/* In version 4 a name drops some bytes from the end of the one before, and adds its own. */
static bool read_name(struct index_cursor *cursor, const unsigned char *entry)
{
	size_t dropped = cursor->name.len, len;

	if (cursor->version == 4) {
		dropped = *cursor->at & 0x7fU;
		if (*cursor->at++ & 0x80)
			dropped = (dropped + 1) << 7 | *cursor->at++;
	}
	len = strnlen((const char *)cursor->at, (size_t)(cursor->end - cursor->at));
	if (dropped > cursor->name.len || cursor->name.len - dropped + len > PATH_MAX)
		return false;
	buf_set_len(&cursor->name, cursor->name.len - dropped);
	buf_add(&cursor->name, cursor->at, len);
	cursor->at += len + 1;
	if (cursor->version != 4)
		cursor->at = entry + (cursor->at - entry + 7) / 8 * 8;
	return cursor->at <= cursor->end;
}

static bool read_entry(struct index_cursor *cursor, struct index_entry *found)
{
	const unsigned char *entry = cursor->at;

	if ((size_t)(cursor->end - entry) < ENTRY_HASH + cursor->hash_bytes + 6)
		return false;
	const unsigned char *flags = entry + ENTRY_HASH + cursor->hash_bytes;
	bool extended = *flags & FLAG_EXTENDED;
	cursor->at = flags + (extended ? 4 : 2);
	if (!read_name(cursor, entry))
		return false;
	*found = (struct index_entry){ .name = buf_text(&cursor->name),
				       .is_submodule =
					       read_number(entry + ENTRY_MODE) == MODE_SUBMODULE,
				       .on_disk = !extended || !(flags[2] & FLAG_SKIP_WORKTREE),
				       .size = read_number(entry + ENTRY_SIZE),
				       .seconds = read_number(entry + ENTRY_MTIME),
				       .nanoseconds = read_number(entry + ENTRY_MTIME + 4) };
	return true;
}

/* Staging a file voids the root of the cached tree, whose entry count becomes -1. */
static bool is_staged(const struct index_cursor *cursor)
{
	for (const unsigned char *at = cursor->at; cursor->end - at > 10;
	     at += 8 + read_number(at + 4)) {
		if (memcmp(at, "TREE", 4) == 0)
			return at[9] == '-';
		if (read_number(at + 4) > (size_t)(cursor->end - at) - 8)
			break;
	}
	return cursor->count > 0;
}

static bool read_header(struct index_cursor *cursor, const struct buf *index)
{
	if (index->len < HEADER_BYTES || memcmp(index->data, "DIRC", 4) != 0)
		return false;
	cursor->at = (const unsigned char *)index->data;
	cursor->end = cursor->at + index->len;
	cursor->version = read_number(cursor->at + 4);
	cursor->count = read_number(cursor->at + 8);
	cursor->at += HEADER_BYTES;
	return cursor->version >= 2 && cursor->version <= 4;
}

int index_each(const struct repository *repository, size_t max_entries,
	       void (*visit)(const struct index_entry *entry, void *arg), void *arg)
{
	bool sha256 =
		text_is(jsonx_get_text(repository->settings, "extensions.objectformat"), "sha256");
	struct index_cursor cursor = { .hash_bytes = sha256 ? 32 : 20 };
	struct buf index = BUF_INIT;
	struct index_entry entry;
	int rc = -1;

	if (disk_read(repository->view, repository->git_dir, "index", INDEX_MAX_BYTES, &index) <
		    0 ||
	    !read_header(&cursor, &index) || cursor.count > max_entries)
		goto out;
	for (uint32_t i = 0; i < cursor.count; i++) {
		if (!read_entry(&cursor, &entry))
			goto out;
		visit(&entry, arg);
	}
	rc = is_staged(&cursor);
out:
	buf_release(&cursor.name);
	buf_release(&index);
	return rc;
}

struct comparison {
	const struct repository *repository;
	json_t *out;
	/* By absolute path: a file maps to out, and a folder that holds one to this struct. */
	struct map tracked;
};

static void note(json_t *out, const char *key, const char *name)
{
	json_t *group = json_object_get(out, key);

	if (!group) {
		group = json_pack("{s:i,s:[]}", "count", 0, "names");
		json_object_set_new(out, key, group);
	}
	if (jsonx_get_int(group, "count") < NAMES_SHOWN)
		json_array_append_new(json_object_get(group, "names"), jsonx_text(name));
	jsonx_set_int(group, "count", jsonx_get_int(group, "count") + 1);
}

static void compare(const struct index_entry *entry, void *arg)
{
	struct comparison *comparison = arg;
	char *path = path_resolve(comparison->repository->top, entry->name);
	bool is_file = entry->on_disk && !entry->is_submodule &&
		       path_within(path, comparison->repository->top) &&
		       disk_access(comparison->repository->view, path) != PLAN_CLOSED;
	struct stat status;

	if (is_file && lstat(path, &status) < 0)
		note(comparison->out, "deleted", entry->name);
	else if (is_file && ((uint32_t)status.st_size != entry->size ||
			     (uint32_t)status.st_mtim.tv_sec != entry->seconds ||
			     (entry->nanoseconds && status.st_mtim.tv_nsec != entry->nanoseconds)))
		note(comparison->out, "modified", entry->name);
	for (void *mark = comparison->out; *path && !map_put(&comparison->tracked, path, mark);
	     mark = comparison)
		*strrchr(path, '/') = '\0';
	free(path);
}

static bool note_untracked(const char *path, const struct stat *status, void *arg)
{
	struct comparison *comparison = arg;
	const char *top = comparison->repository->top;
	const void *mark = text_is(path, top) ? comparison : map_get(&comparison->tracked, path);

	if (!mark && status && !text_is(path_name(path), ".git"))
		note(comparison->out, "untracked_or_ignored", path + strlen(top) + 1);
	return mark == comparison;
}

json_t *index_describe_uncommitted(const struct repository *repository)
{
	json_t *out = json_object();
	struct comparison comparison = { .repository = repository, .out = out };
	size_t budget = 2 * (size_t)TRACKED_MAX_COUNT;
	int staged = index_each(repository, TRACKED_MAX_COUNT, compare, &comparison);

	if (staged > 0)
		json_object_set_new(out, "staged", json_true());
	if (staged < 0 ||
	    !disk_walk(repository->view, repository->top, &budget, note_untracked, &comparison))
		json_object_set_new(out, "incomplete", json_true());
	map_release(&comparison.tracked, NULL);
	return out;
}
