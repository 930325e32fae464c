#include "sandbox/supervisor/broker/dotfile_call.h"

#include "policy/base/real_path.h"
#include "sandbox/backend/dotfile_watch.h"
#include "sandbox/supervisor/process.h"

/* In the place of such a link, a file with decoys would be taken for the real one. */
static bool links_to_copy(const struct pinned_path *link, int root, const struct plan *plan)
{
	char *path =
		pinned_path_is(link, S_IFLNK) ? real_path_in_root(root, link->path, true) : NULL;
	struct pinned_path target = { .folder = -1, .file = -1 };

	if (path)
		pinned_path_init(&target, path, root, plan);
	pinned_path_release(&target);
	free(path);
	return target.is_copy;
}

bool dotfile_call_refuses(const struct crossing *crossing, const struct sandbox *sandbox,
			  const struct plan *plan)
{
	const struct pinned_path *paths = crossing->paths;
	const enum call_kind kind = crossing->call->kind;
	const bool moves = kind == CALL_RENAME || kind == CALL_UNLINK;

	for (size_t i = 0; i < crossing->call->path_count; i++) {
		const bool edits = i == 1 && pinned_path_is(&paths[0], S_IFREG);
		const char *why = NULL;

		if (paths[i].is_copy && !edits &&
		    (moves || kind == CALL_LINK || kind == CALL_TRUNCATE))
			why = "it can be written, but not moved, linked, truncated by name or "
			      "deleted";
		else if (moves && links_to_copy(&paths[i], sandbox->root, plan))
			why = "it is a link, so write to the file that it leads to";
		if (why) {
			dotfile_watch_refuse(sandbox, paths[i].path, why);
			return true;
		}
	}
	return false;
}

int dotfile_call_perform(const struct crossing *crossing, const struct sandbox *sandbox,
			 struct grants *grants)
{
	const struct trapped_call *call = crossing->call;
	const struct pinned_path *from = &crossing->paths[0], *to = from + call->path_count - 1;
	const bool renames = call->kind == CALL_RENAME;
	char name[PROCESS_FD_PATH_SIZE];

	if (call->kind == CALL_OPEN && !pinned_path_exists(to))
		dotfile_watch_note_made(sandbox, to->path);
	if (!to->is_copy || (call->kind != CALL_OPEN && !renames))
		return crossing_perform(crossing, grants);
	struct dotfile_edit edit = { to->path, .replacement = -1,
				     .flags = call->flags & (O_ACCMODE | O_APPEND | O_TRUNC) };
	int rc, fd = -1;

	if ((edit.real = open(process_fd_path(to->file, name), O_RDWR | O_CLOEXEC)) < 0 ||
	    (renames && (edit.replacement = open(process_fd_path(from->file, name),
						 O_RDONLY | O_CLOEXEC)) < 0))
		rc = -errno;
	else if (!call_is_waiting(call) || (fd = dotfile_watch_edit(sandbox, &edit)) < 0)
		rc = -EROFS;
	else if (renames)
		rc = unlinkat(from->folder, from->name, 0) < 0 ? -errno : 0;
	else
		rc = call_answer_fd(call, fd);
	fd_close(renames ? edit.replacement : fd);
	fd_close(edit.real);
	return rc;
}
