#include "sandbox/supervisor/broker/resolve.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "sandbox/supervisor/process.h"

#include <fcntl.h>

char *view_spell(const struct call *call, const struct call_path *path)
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

const char *view_fd_path(int fd, char path[VIEW_FD_PATH_SIZE])
{
	snprintf(path, VIEW_FD_PATH_SIZE, "/proc/self/fd/%d", fd);
	return path;
}
