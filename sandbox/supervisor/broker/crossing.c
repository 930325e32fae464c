#include "sandbox/supervisor/broker/crossing.h"

#include "policy/base/path.h"
#include "sandbox/plan/plan.h"

#include <errno.h>
#include <fcntl.h>

static int need(struct crossing *crossing, struct need need)
{
	if (need.place->side == PLACE_OUTSIDE)
		crossing->needs[crossing->need_count++] = need;
	return 0;
}

static int need_existing(struct crossing *crossing, enum file_op op, const struct place *place)
{
	if (!place_exists(place))
		return -ENOENT;
	return need(crossing, (struct need){ .op = op, .place = place });
}

static int need_new(struct crossing *crossing, struct need new)
{
	new.op = FILE_CREATE;
	return place_exists(new.place) ? -EEXIST : need(crossing, new);
}

static int settle_open(struct crossing *crossing, const struct place *place, int flags)
{
	/* Programs fall back to a named file, which a record can speak of. */
	if ((flags & O_TMPFILE) == O_TMPFILE)
		return -EOPNOTSUPP;
	if (flags & O_DIRECTORY)
		return CALL_CONTINUE;
	if ((flags & O_CREAT) && (!place_exists(place) || place->placeholder))
		return need(crossing, (struct need){ .op = FILE_CREATE, .place = place });
	if (place_exists(place) && !(~flags & (O_CREAT | O_EXCL)))
		return -EEXIST;
	/* Only regular files are handed over: a folder's descriptor would open all below it. */
	if (place_exists(place) && (!place_is(place, S_IFREG) || !(flags & (O_ACCMODE | O_TRUNC))))
		return CALL_CONTINUE;
	return need_existing(crossing, FILE_WRITE, place);
}

static int settle_unlink(struct crossing *crossing, const struct place *place, int flags)
{
	if (place_exists(place) && place_is(place, S_IFDIR) != !!(flags & AT_REMOVEDIR))
		return flags & AT_REMOVEDIR ? -ENOTDIR : -EISDIR;
	return need_existing(crossing, FILE_DELETE, place);
}

/* A second name is a lasting way to write the file, so none leads across the boundary. */
static int settle_link(struct crossing *crossing, const struct place *from, const struct place *to)
{
	if (!place_exists(from))
		return -ENOENT;
	if (place_exists(to))
		return -EEXIST;
	if (from->side != to->side || !place_shares_mount(from, to))
		return -EXDEV;
	if (place_is(from, S_IFDIR))
		return -EPERM;
	need_existing(crossing, FILE_WRITE, from);
	return need_new(crossing,
			(struct need){ .place = to, .redirects = !place_is(from, S_IFREG) });
}

static int settle_rename(struct crossing *crossing, const struct place *from,
			 const struct place *to, const struct plan *plan)
{
	const bool folder = place_is(from, S_IFDIR), regular = place_is(from, S_IFREG);
	const bool replaces = place_exists(to) && !to->placeholder;
	const int flags = crossing->call->flags;

	if (flags & ~RENAME_NOREPLACE)
		return -EINVAL;
	if (!place_exists(from))
		return -ENOENT;
	if (place_exists(to) && flags)
		return -EEXIST;
	if (path_within(to->path, from->path) != path_within(from->path, to->path))
		return path_within(to->path, from->path) ? -EINVAL : -ENOTEMPTY;
	if (replaces && folder != place_is(to, S_IFDIR))
		return folder ? -ENOTDIR : -EISDIR;
	/* On this error mv goes on file by file, and each file is judged where it lies. */
	if (from->side == to->side ? !place_shares_mount(from, to) : !regular)
		return -EXDEV;
	if (folder &&
	    (plan_has_entries_below(plan, from->path) || plan_has_entries_below(plan, to->path)))
		return -EXDEV;
	need(crossing, (struct need){ FILE_DELETE, from, folder, folder, NULL });
	return need(crossing, (struct need){ replaces ? FILE_WRITE : FILE_CREATE, to, folder,
					     !regular, NULL });
}

static int settle(struct crossing *crossing, const struct plan *plan)
{
	const struct call *call = crossing->call;
	const struct place *place = &crossing->places[0];

	switch (call->kind) {
	case CALL_OPEN:
		return settle_open(crossing, place, call->flags);
	case CALL_MKDIR:
		return need_new(crossing, (struct need){ .place = place, .whole = true });
	case CALL_MKNOD:
		return S_ISFIFO(call->mode) ? need_new(crossing, (struct need){ .place = place })
					    : CALL_CONTINUE;
	case CALL_SYMLINK:
		return need_new(
			crossing,
			(struct need){ .place = place, .redirects = true, .link = call->text });
	case CALL_LINK:
		return settle_link(crossing, place, place + 1);
	case CALL_RENAME:
		return settle_rename(crossing, place, place + 1, plan);
	case CALL_UNLINK:
		return settle_unlink(crossing, place, call->flags);
	case CALL_TRUNCATE:
		return need_existing(crossing, FILE_WRITE, place);
	case CALL_CHMOD:
	case CALL_CHOWN:
	case CALL_UTIMES:
	case CALL_SETXATTR:
	case CALL_REMOVEXATTR:
		return need_existing(crossing, FILE_METADATA, place);
	case CALL_ACCESS:
		return place_exists(place) ? 0 : -ENOENT;
	case CALL_CONNECT:
		break;
	}
	return -ENOSYS;
}

/* Resolving drops a final "/", "." or "..", on which the kernel would have failed these calls. */
static bool is_misspelt(const struct crossing *crossing, size_t index)
{
	const struct call *call = crossing->call;
	const struct place *place = &crossing->places[index];
	const char *text = call->paths[index].text;
	bool moves = call->kind == CALL_UNLINK || call->kind == CALL_RENAME;
	size_t end = strlen(text), start;

	while (end > 0 && text[end - 1] == '/')
		end--;
	for (start = end; start > 0 && text[start - 1] == '.';)
		start--;
	if (moves && end - start <= 2 && (start == 0 || text[start - 1] == '/'))
		return true;
	if (!text[end] || call->kind == CALL_MKDIR || place_is(place, S_IFDIR))
		return false;
	return place_exists(place) || call->kind != CALL_RENAME ||
	       !place_is(&crossing->places[0], S_IFDIR);
}

int crossing_init(struct crossing *crossing, const struct call *call, char *const *paths,
		  const struct view *view, const struct plan *plan)
{
	bool crosses = false, foreign = false;
	int rc;

	*crossing = (struct crossing){ .call = call };
	for (size_t i = 0; i < call->path_count; i++) {
		struct place *place = &crossing->places[i];

		place_init(place, paths[i], view, plan);
		if (place->side == PLACE_CLOSED)
			crossing->closed = place->path;
		crosses |= place->side == PLACE_OUTSIDE;
		foreign |= place->side == PLACE_FOREIGN || is_misspelt(crossing, i);
	}
	if (crossing->closed || foreign || !crosses)
		return CALL_CONTINUE;
	rc = settle(crossing, plan);
	/* A link put where a guarded path's folder belongs would choose what that path holds. */
	for (size_t i = 0; i < crossing->need_count; i++) {
		const struct need *need = &crossing->needs[i];

		if (need->redirects && plan_has_entries_below(plan, need->place->path)) {
			crossing->closed = need->place->path;
			return -EROFS;
		}
	}
	return rc;
}

void crossing_release(struct crossing *crossing)
{
	for (size_t i = 0; i < crossing->call->path_count; i++)
		place_release(&crossing->places[i]);
}
