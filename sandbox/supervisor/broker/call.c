#include "sandbox/supervisor/broker/call.h"

#include "sandbox/supervisor/process.h"

#include <linux/openat2.h>
#include <linux/seccomp.h>

/* From Linux 6.6, which is newer than some distributions' headers. */
#define IOCTL_SET_FLAGS SECCOMP_IOW(4, __u64)
#define FLAG_SYNC_WAKE_UP 1UL

/* A string is read in pieces that never span two pages, as the second may not be mapped. */
enum { PIECE_BYTES = 1024 };

void call_tune_listener(int listener)
{
	ioctl(listener, IOCTL_SET_FLAGS, FLAG_SYNC_WAKE_UP);
}

static int copy_text(const struct trapped_call *call, uint64_t address, char text[PATH_MAX])
{
	for (size_t at = 0, len; at < PATH_MAX; at += len) {
		len = PIECE_BYTES - (address + at) % PIECE_BYTES;
		if (len > PATH_MAX - at)
			len = PATH_MAX - at;
		if (process_copy(call->thread, address + at, text + at, len) < 0)
			return -1;
		if (memchr(text + at, '\0', len))
			return 0;
	}
	return -1;
}

/* The broker does not imitate the caller's own limits on the look-up, so it leaves those alone. */
static int copy_how(struct trapped_call *call, uint64_t address)
{
	struct open_how how;

	if (process_copy(call->thread, address, &how, sizeof(how)) < 0 || how.flags > INT_MAX)
		return -1;
	call->flags = (int)how.flags;
	call->mode = (mode_t)how.mode;
	return how.resolve ? -1 : 0;
}

static int copy_bytes(struct trapped_call *call, uint64_t address, uint64_t len)
{
	if (len > XATTR_SIZE_MAX)
		return -1;
	call->bytes = mem_alloc(len + 1);
	call->byte_count = len;
	return process_copy(call->thread, address, call->bytes, len);
}

static int copy_argument(struct trapped_call *call, enum trap_argument argument, const __u64 *value)
{
	switch (argument) {
	case ARG_FOLDER:
		call->paths[call->path_count].folder = (int)*value;
		return 0;
	case ARG_FD:
		call->flags |= AT_EMPTY_PATH;
		call->paths[call->path_count++].folder = (int)*value;
		return (int)*value < 0 ? -1 : 0;
	case ARG_PATH:
		return copy_text(call, *value, call->paths[call->path_count++].text);
	case ARG_TEXT:
		return copy_text(call, *value, call->text);
	case ARG_FLAGS:
		call->flags |= (int)*value;
		return 0;
	case ARG_MODE:
		call->mode = (mode_t)*value;
		return 0;
	case ARG_NUMBER:
		call->numbers[call->number_count++] = *value;
		return 0;
	case ARG_BYTES:
		return copy_bytes(call, value[0], (uint32_t)value[1]);
	case ARG_TIMES:
		return *value ? process_copy(call->thread, *value, call->times, sizeof(call->times))
			      : 0;
	case ARG_HOW:
		return copy_how(call, *value);
	case ARG_LENGTH:
	case ARG_NONE:
		break;
	}
	return 0;
}

/* The C library reaches a file by its descriptor as /proc/self/fd/N, and "self" is the caller. */
static void unwrap_descriptor(struct call_path *path, bool follows)
{
	static const char prefix[] = "/proc/self/fd/";
	const char *digits = path->text + strlen(prefix);
	char *rest;

	if (!text_starts(path->text, prefix))
		return;
	long fd = strtol(digits, &rest, 10);
	if (rest == digits || fd < 0 || fd > INT_MAX || (*rest && *rest != '/'))
		return;
	rest += strspn(rest, "/");
	if (!*rest && !follows)
		return;
	path->folder = (int)fd;
	memmove(path->text, rest, strlen(rest) + 1);
}

static int decode(struct trapped_call *call, const struct trap_format *form, const __u64 *values)
{
	for (size_t i = 0; form->arguments[i]; i++)
		if (copy_argument(call, form->arguments[i], &values[i]) < 0)
			return -1;
	for (size_t i = 0; i < call->path_count; i++) {
		struct call_path *path = &call->paths[i];

		if (!path->text[0] && (i > 0 || !(call->flags & AT_EMPTY_PATH)))
			return -1;
		unwrap_descriptor(path, i == 0 && call_follows(call));
	}
	return 0;
}

int call_receive(struct trapped_call *call, int listener, int *result)
{
	struct seccomp_notif notice = { 0 };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0)
		return -1;
	/* The long texts are not cleared: this runs for every write in the workspace. */
	memset(call, 0, offsetof(struct trapped_call, paths));
	call->listener = listener;
	call->id = notice.id;
	call->thread = (pid_t)notice.pid;
	call->times[0].tv_nsec = call->times[1].tv_nsec = UTIME_NOW;
	call->paths[0].folder = call->paths[1].folder = AT_FDCWD;
	call->paths[0].text[0] = call->paths[1].text[0] = call->text[0] = '\0';
	*result = -ENOSYS;
	const struct trap_format *form = trap_find(notice.data.nr);
	if (!form)
		return 0;
	call->kind = form->kind;
	call->flags = form->implied_flags;
	*result = 0;
	if (decode(call, form, notice.data.args) == 0)
		return 0;
	/* No mount stands behind these, so they must not continue unseen. */
	if (call->kind == CALL_EXEC)
		call->unreadable = true;
	else if (form->arguments[2] == ARG_HOW)
		*result =
			call_opens_to_read(call) ? CALL_CONTINUE : -ENOSYS; /* callers fall back */
	else
		*result = call->kind == CALL_CONNECT ? -EFAULT : CALL_CONTINUE;
	return 0;
}

bool call_is_waiting(const struct trapped_call *call)
{
	return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0;
}

bool call_follows(const struct trapped_call *call)
{
	switch (call->kind) {
	case CALL_OPEN:
		return !(call->flags & O_NOFOLLOW) && (~call->flags & (O_CREAT | O_EXCL));
	case CALL_LINK:
		return call->flags & AT_SYMLINK_FOLLOW;
	case CALL_MKDIR:
	case CALL_MKNOD:
	case CALL_SYMLINK:
	case CALL_RENAME:
	case CALL_UNLINK:
		return false;
	case CALL_TRUNCATE:
	case CALL_CHMOD:
	case CALL_CHOWN:
	case CALL_UTIMES:
	case CALL_SETXATTR:
	case CALL_REMOVEXATTR:
	case CALL_ACCESS:
	case CALL_CONNECT:
	case CALL_EXEC:
		break;
	}
	return !(call->flags & AT_SYMLINK_NOFOLLOW);
}

bool call_opens_to_read(const struct trapped_call *call)
{
	return call->kind == CALL_OPEN &&
	       ((call->flags & O_PATH) || !(call->flags & (O_ACCMODE | O_CREAT | O_TRUNC)));
}

void call_answer(struct trapped_call *call, int result)
{
	struct seccomp_notif_resp response = { .id = call->id };

	free(call->bytes);
	if (result == CALL_ANSWERED)
		return;
	if (result == CALL_CONTINUE)
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else
		response.error = result;
	/* It fails only when the caller no longer waits. */
	TEMP_FAILURE_RETRY(ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

int call_answer_fd(const struct trapped_call *call, int fd)
{
	struct seccomp_notif_addfd add = {
		.id = call->id,
		.flags = SECCOMP_ADDFD_FLAG_SEND,
		.srcfd = (uint32_t)fd,
		.newfd_flags = (uint32_t)call->flags & O_CLOEXEC,
	};

	return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &add) < 0 ? -errno : CALL_ANSWERED;
}

char *call_absolute_path(const struct trapped_call *call, const struct call_path *path)
{
	char name[32], *base, *text = NULL;

	if (path->text[0] == '/')
		return mem_strdup(path->text);
	snprintf(name, sizeof(name), "fd/%d", path->folder);
	base = process_link(call->thread, path->folder == AT_FDCWD ? "cwd" : name);
	if (base && base[0] == '/' && !text_ends(base, " (deleted)"))
		text = mem_printf("%s%s%s", base, path->text[0] ? "/" : "", path->text);
	free(base);
	return text;
}
