#include "sandbox/supervisor/exec/exec.h"

#include "policy/base/real_path.h"
#include "policy/known/git.h"
#include "policy/known/programs.h"
#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/process.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

/* No page is smaller, so a piece is either all mapped or not at all. */
enum { PIECE_BYTES = 4096 };

/* The last piece of the caller's memory that was read. Arguments mostly lie side by side. */
struct piece {
	pid_t thread;
	uint64_t address;
	bool loaded;
	char bytes[PIECE_BYTES];
};

/* The bytes from address to the end of its piece, or NULL. */
static const char *look(struct piece *piece, uint64_t address, size_t *len)
{
	const uint64_t start = address - address % PIECE_BYTES;

	if (!piece->loaded || piece->address != start)
		piece->loaded = process_copy(piece->thread, start, piece->bytes, PIECE_BYTES) == 0;
	piece->address = start;
	*len = PIECE_BYTES - address % PIECE_BYTES;
	return piece->loaded ? piece->bytes + address % PIECE_BYTES : NULL;
}

static int read_argument(struct exec *exec, struct piece *piece, uint64_t address, size_t room)
{
	struct buf text = BUF_INIT;
	const char *bytes;
	size_t len;

	while (text.len < room && (bytes = look(piece, address + text.len, &len))) {
		size_t taken = strnlen(bytes, len);

		buf_add(&text, bytes, taken);
		if (taken < len) {
			exec->bytes += text.len + 1;
			strlist_take(&exec->argv, buf_take(&text));
			return 0;
		}
	}
	int rc = text.len < room ? -EFAULT : -E2BIG;
	buf_release(&text);
	return rc;
}

static int read_arguments(struct exec *exec, pid_t thread, uint64_t address)
{
	struct piece pointers = { .thread = thread }, texts = { .thread = thread };
	uint64_t pointer;
	size_t len;
	int rc = 0;

	for (; address && rc == 0; address += sizeof(pointer)) {
		const size_t used = exec->bytes + exec->argv.count * sizeof(pointer);
		const char *bytes = look(&pointers, address, &len);

		if (!bytes || len < sizeof(pointer))
			return -EFAULT;
		memcpy(&pointer, bytes, sizeof(pointer));
		if (!pointer)
			break;
		rc = read_argument(exec, &texts, pointer,
				   used < EXEC_MAX_BYTES ? EXEC_MAX_BYTES - used : 0);
	}
	return rc;
}

char *exec_resolve(const struct exec *exec, const char *path, int root)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	char *whole = mem_printf("%s/%s", path[0] == '/' || !exec->cwd ? "" : exec->cwd, path);
	int fd = (int)syscall(SYS_openat2, root, whole, &how, sizeof(how)), code = errno;
	char link[PROCESS_FD_PATH_SIZE];
	char *file = fd < 0 ? NULL : path_read_link(process_fd_path(fd, link));

	fd_close(fd);
	free(whole);
	errno = code;
	return file;
}

/* The links in /proc and /dev lead elsewhere when the supervisor follows them. */
static char *through_own_link(const struct trapped_call *call, int root)
{
	const char *text = call->paths[0].text;

	if (text_starts(text, "/dev/") || text_starts(text, "/proc/"))
		return real_path_for_thread(root, call->thread, text, true);
	return call->paths[0].folder == AT_FDCWD ? NULL : call_absolute_path(call, &call->paths[0]);
}

int exec_read(struct exec *exec, const struct trapped_call *call, int root)
{
	const char *text = call->paths[0].text;
	char *linked = call->unreadable ? NULL : through_own_link(call, root);

	*exec = (struct exec){ .path = linked ? linked : mem_strdup(call->unreadable ? "" : text),
			       .cwd = process_link(call->thread, "cwd") };
	int rc = call->unreadable ? -EFAULT : read_arguments(exec, call->thread, call->numbers[0]);
	exec->whole = rc == 0;
	if (!exec->argv.count)
		strlist_add(&exec->argv, exec->path);
	if (!exec->whole)
		return rc == -E2BIG ? rc : 0;
	exec->file = exec_resolve(exec, exec->path, root);
	/* Most often one of the tries of a search of the PATH. */
	return !exec->file && errno == ENOENT && exec->path[0] == '/' && !linked ? -ENOENT : 0;
}

void exec_init(struct exec *exec, const char *path, char *const *argv, const char *cwd, int root)
{
	*exec = (struct exec){ .path = mem_strdup(path), .cwd = mem_strdup(cwd), .whole = true };
	strlist_add_all(&exec->argv, argv);
	for (; *argv; argv++)
		exec->bytes += strlen(*argv) + 1;
	exec->file = exec_resolve(exec, path, root);
}

void exec_release(struct exec *exec)
{
	free(exec->path);
	free(exec->file);
	free(exec->cwd);
	strlist_release(&exec->argv);
	*exec = (struct exec){ 0 };
}

bool exec_is_git(const struct exec *exec)
{
	return git_is_program(path_name(exec->path));
}

/* Returns its index, which is past the end if there is none. */
static size_t find_operand(const struct exec *exec, bool *after_c)
{
	const bool shell = programs_is_shell(path_name(exec->path)), git = exec_is_git(exec);
	size_t at = 1;

	for (*after_c = false; at < exec->argv.count; at++) {
		const char *word = exec->argv.items[at];

		if (word[0] != '-' && !(shell && word[0] == '+'))
			break;
		*after_c |= shell && word[1] != '-' && strchr(word, 'c');
		at += (shell && programs_shell_option_takes_next(word)) ||
		      (git && git_option_takes_next(word));
	}
	return at;
}

const char *exec_operand(const struct exec *exec)
{
	size_t at = find_operand(exec, &(bool){ false });

	return at < exec->argv.count ? exec->argv.items[at] : "";
}

const char *exec_shell_line(const struct exec *exec)
{
	bool after_c;
	size_t at = find_operand(exec, &after_c);

	return after_c && at < exec->argv.count ? exec->argv.items[at] : NULL;
}

bool exec_is_shell_session(const struct exec *exec)
{
	return programs_is_shell(path_name(exec->path)) && !*exec_operand(exec);
}
