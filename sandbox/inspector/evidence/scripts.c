#include "sandbox/inspector/evidence/scripts.h"

#include "policy/base/hash.h"
#include "policy/base/path.h"
#include "policy/base/real_path.h"
#include "policy/base/text.h"
#include "policy/known/secret_files.h"
#include "sandbox/inspector/evidence/disk.h"
#include "sandbox/inspector/evidence/script_find.h"

#include <unistd.h>

enum { PARTS_MAX_COUNT = 4000, READ_MAX_BYTES = 32 << 20 };

struct gathering {
	const struct evidence_view *view;
	json_t *list;
	struct strlist seen;
	struct hash rest; /* of those that are not listed */
	size_t shown;     /* bytes of bodies */
	size_t parts;
	size_t read;     /* bytes */
	bool overflowed; /* something that the command itself starts was not looked at */
	int depth;
	bool indirect; /* what is at hand was started by a hook or a package script */
};

static void follow_script(struct gathering *gathering, const struct script *script);

/* What scripts start in turn gets half of each limit, so it cannot crowd out the command's own. */
static bool has_room(struct gathering *gathering, size_t used, size_t limit)
{
	gathering->overflowed |= used >= limit && !gathering->depth;
	return used < (gathering->depth ? limit / 2 : limit);
}

/* Whether path has not been met before, and there is room for it. */
static bool admit(struct gathering *gathering, const char *path)
{
	if (strlist_has(&gathering->seen, path) ||
	    !has_room(gathering, gathering->seen.count, SCRIPTS_MAX_COUNT))
		return false;
	strlist_add(&gathering->seen, path);
	return true;
}

static void add_item(struct gathering *gathering, const char *kind, const char *path,
		     const struct buf *text, bool shows)
{
	size_t room = SCRIPTS_MAX_BODIES - gathering->shown;
	size_t len = text_cut(buf_text(text), text->len,
			      room < SCRIPTS_MAX_BODY ? room : SCRIPTS_MAX_BODY);
	char hex[HASH_HEX_SIZE];
	json_t *item;

	hash_bytes(buf_text(text), text->len, hex);
	if (json_array_size(gathering->list) == SCRIPTS_MAX_LISTED) {
		hash_add_field(&gathering->rest, hex);
		return;
	}
	item = json_pack("{s:s,s:o,s:s}", "kind", kind, "path", doc_text(path), "sha256", hex);
	if (shows) {
		json_object_set_new(item, "body", doc_bytes(buf_text(text), len));
		gathering->shown += len;
	}
	if (shows && len < text->len)
		json_object_set_new(item, "cut", json_true());
	json_array_append_new(gathering->list, item);
}

static void follow_text(struct gathering *gathering, const char *text, const char *cwd,
			bool indirect)
{
	bool was_indirect = gathering->indirect;
	struct script script;

	if (gathering->depth == SCRIPTS_MAX_DEPTH)
		return;
	script_init(&script, text, cwd, gathering->view->wrappers);
	gathering->depth++;
	gathering->indirect |= indirect;
	follow_script(gathering, &script);
	gathering->indirect = was_indirect;
	gathering->depth--;
	script_release(&script);
}

/* Reads a file, or else what stands for its content. Returns whether that is text to show. */
static bool read_content(struct gathering *gathering, int fd, const char *path,
			 const struct stat *status, struct buf *text)
{
	struct error err;

	if (status->st_size <= SCRIPTS_MAX_BYTES && gathering->read < READ_MAX_BYTES &&
	    buf_read_fd(text, fd, path, SCRIPTS_MAX_BYTES, &err) == 0) {
		gathering->read += text->len;
		return !memchr(buf_text(text), '\0', text->len);
	}
	buf_set_len(text, 0);
	buf_printf(text, "%ju %jd %jd.%ld", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
		   (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
	return false;
}

static void add_content(struct gathering *gathering, const struct start *start, const char *path,
			int fd, const struct stat *status)
{
	struct buf text = BUF_INIT;
	char *real = real_path_of(NULL, path);
	bool is_text = read_content(gathering, fd, path, status, &text);
	bool shows = is_text && !secret_files_match_path(path_name(path)) &&
		     !secret_files_match_path(path_name(real));
	bool shell = is_text &&
		     (start->reading == READ_AS_SHELL || (start->reading == READ_BY_FIRST_LINE &&
							  script_is_for_shell(buf_text(&text))));
	const char *kind = start->kind                     ? start->kind
			   : !is_text                      ? "program"
			   : shell && !gathering->indirect ? "shell script"
							   : "script";

	add_item(gathering, kind, path, &text, shows);
	if (shell && shows)
		follow_text(gathering, buf_text(&text), start->cwd, start->kind);
	buf_release(&text);
	free(real);
}

static void add_start(const struct start *start, void *arg)
{
	struct gathering *gathering = arg;
	struct stat status;
	int fd = start->text ? -1 : disk_open(gathering->view, start->path, &status);
	char *path = path_resolve(NULL, start->path);

	if (start->text && admit(gathering, start->path)) {
		add_item(gathering, start->kind, start->path,
			 &(struct buf){ .data = (char *)start->text, .len = strlen(start->text) },
			 true);
		follow_text(gathering, start->text, start->cwd, true);
	} else if (fd >= 0 && admit(gathering, start->path)) {
		add_content(gathering, start, path, fd, &status);
	}
	if (fd >= 0)
		close(fd);
	free(path);
}

static void follow_script(struct gathering *gathering, const struct script *script)
{
	for (const struct part *part = script->parts; part; part = part->next)
		if (part->words.count && has_room(gathering, gathering->parts, PARTS_MAX_COUNT)) {
			gathering->parts++;
			script_find_each(part, gathering->view, add_start, gathering);
		}
}

json_t *scripts_gather(const struct script *script, const struct evidence_view *view)
{
	struct gathering gathering = { .view = view, .list = json_array() };
	char hex[HASH_HEX_SIZE];

	hash_init(&gathering.rest);
	follow_script(&gathering, script);
	hash_finish(&gathering.rest, hex);
	/* What was not looked at may change unseen, so no two looks may agree. */
	if (gathering.overflowed)
		hash_random(hex, sizeof(hex));
	if (gathering.seen.count > SCRIPTS_MAX_LISTED || gathering.overflowed)
		json_array_append_new(gathering.list,
				      json_pack("{s:s,s:s,s:s}", "kind", "more scripts", "path",
						"(not listed)", "sha256", hex));
	strlist_release(&gathering.seen);
	return gathering.list;
}
