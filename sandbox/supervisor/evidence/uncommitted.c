#include "sandbox/supervisor/evidence/uncommitted.h"

#include "policy/base/map.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/supervisor/evidence/disk.h"

#include <limits.h>

enum { INDEX_MAX_BYTES = 32 << 20, INDEX_MAX_ENTRIES = 20000, NAMES_SHOWN = 10 };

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

struct survey {
	const struct repository *repository;
	json_t *out;
	const unsigned char *at, *end;
	uint32_t version;
	size_t hash_bytes;
	struct buf name;
	struct map tracked; /* absolute paths: files, and the folders that hold them */
};

static uint32_t read_number(const unsigned char *at)
{
	return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static void note(json_t *out, const char *key, const char *name)
{
	json_t *group = json_object_get(out, key);

	if (!group) {
		group = json_pack("{s:i,s:[]}", "count", 0, "names");
		json_object_set_new(out, key, group);
	}
	if (doc_get_int(group, "count") < NAMES_SHOWN)
		json_array_append_new(json_object_get(group, "names"), doc_text(name));
	doc_set_int(group, "count", doc_get_int(group, "count") + 1);
}

/* In version 4 a name drops some bytes from the end of the one before, and adds its own. */
static bool read_name(struct survey *survey, const unsigned char *entry)
{
	size_t dropped = survey->name.len, len;

	if (survey->version == 4) {
		dropped = *survey->at & 0x7fU;
		if (*survey->at++ & 0x80)
			dropped = (dropped + 1) << 7 | *survey->at++;
	}
	len = strnlen((const char *)survey->at, (size_t)(survey->end - survey->at));
	if (dropped > survey->name.len || survey->name.len - dropped + len > PATH_MAX)
		return false;
	buf_set_len(&survey->name, survey->name.len - dropped);
	buf_add(&survey->name, survey->at, len);
	survey->at += len + 1;
	if (survey->version != 4)
		survey->at = entry + (survey->at - entry + 7) / 8 * 8;
	return survey->at <= survey->end;
}

static void compare(struct survey *survey, const unsigned char *entry, bool on_disk)
{
	char *path = path_resolve(survey->repository->top, buf_text(&survey->name));
	bool is_file = on_disk && read_number(entry + ENTRY_MODE) != MODE_SUBMODULE &&
		       path_within(path, survey->repository->top) &&
		       disk_access(survey->repository->view, path) != EVIDENCE_CLOSED;
	struct stat status;

	if (is_file && lstat(path, &status) < 0)
		note(survey->out, "deleted", buf_text(&survey->name));
	else if (is_file && ((uint32_t)status.st_size != read_number(entry + ENTRY_SIZE) ||
			     (uint32_t)status.st_mtim.tv_sec != read_number(entry + ENTRY_MTIME) ||
			     (read_number(entry + ENTRY_MTIME + 4) &&
			      status.st_mtim.tv_nsec != read_number(entry + ENTRY_MTIME + 4))))
		note(survey->out, "modified", buf_text(&survey->name));
	for (void *mark = &survey->name; *path && !map_put(&survey->tracked, path, mark);
	     mark = survey)
		*strrchr(path, '/') = '\0';
	free(path);
}

static bool read_entry(struct survey *survey)
{
	const unsigned char *entry = survey->at, *flags;
	bool extended;

	if ((size_t)(survey->end - entry) < ENTRY_HASH + survey->hash_bytes + 6)
		return false;
	flags = entry + ENTRY_HASH + survey->hash_bytes;
	extended = *flags & FLAG_EXTENDED;
	survey->at = flags + (extended ? 4 : 2);
	if (!read_name(survey, entry))
		return false;
	compare(survey, entry, !extended || !(flags[2] & FLAG_SKIP_WORKTREE));
	return true;
}

/* Staging a file voids the root of the cached tree, whose entry count becomes -1. */
static bool is_staged(const struct survey *survey)
{
	for (const unsigned char *at = survey->at; survey->end - at > 10;
	     at += 8 + read_number(at + 4)) {
		if (memcmp(at, "TREE", 4) == 0)
			return at[9] == '-';
		if (read_number(at + 4) > (size_t)(survey->end - at) - 8)
			break;
	}
	return survey->tracked.count > 0;
}

static bool read_index(struct survey *survey, const struct buf *index)
{
	uint32_t count;

	if (index->len < HEADER_BYTES || memcmp(index->data, "DIRC", 4) != 0)
		return false;
	survey->at = (const unsigned char *)index->data;
	survey->end = survey->at + index->len;
	survey->version = read_number(survey->at + 4);
	count = read_number(survey->at + 8);
	survey->at += HEADER_BYTES;
	if (survey->version < 2 || survey->version > 4 || count > INDEX_MAX_ENTRIES)
		return false;
	while (count && read_entry(survey))
		count--;
	return count == 0;
}

static bool visit(const char *path, const struct stat *status, void *arg)
{
	struct survey *survey = arg;
	const char *top = survey->repository->top;
	const void *mark = text_is(path, top) ? survey : map_get(&survey->tracked, path);

	if (!mark && status && !text_is(path_name(path), ".git"))
		note(survey->out, "untracked_or_ignored", path + strlen(top) + 1);
	return mark == survey;
}

void uncommitted_describe(const struct repository *repository, json_t *out)
{
	bool sha256 = text_is(repository_setting(repository, "extensions.objectformat"), "sha256");
	struct survey survey = { .repository = repository,
				 .out = out,
				 .hash_bytes = sha256 ? 32 : 20 };
	char *path = path_resolve(repository->git_dir, "index");
	size_t budget = 2 * INDEX_MAX_ENTRIES;
	struct buf index = BUF_INIT;
	bool whole = disk_read(repository->view, path, INDEX_MAX_BYTES, &index) == 0 &&
		     read_index(&survey, &index);

	if (whole && is_staged(&survey))
		json_object_set_new(out, "staged", json_true());
	if (!whole || !disk_walk(repository->view, repository->top, &budget, visit, &survey))
		json_object_set_new(out, "incomplete", json_true());
	map_release(&survey.tracked, NULL);
	buf_release(&survey.name);
	buf_release(&index);
	free(path);
}
