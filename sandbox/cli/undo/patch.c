#include "sandbox/cli/undo/patch.h"

#include "policy/base/program.h"

enum { SCRATCH_KEPT_SECONDS = 3600 };

static const char *const branches[] = { "refs/heads/old", "refs/heads/new" };

static int start_git(pid_t *pid, const struct patch *patch, char *const *argv, int in, int out,
		     struct error *err)
{
	char *env[] = { "GIT_DIR=.",
			"GIT_CONFIG_NOSYSTEM=1",
			"GIT_ATTR_NOSYSTEM=1",
			"GIT_CONFIG_GLOBAL=/dev/null",
			"LC_ALL=C",
			NULL };

	if (program_spawn(pid, argv, env, (int[]){ in, out, STDERR_FILENO }, patch->folder, err) <
	    0)
		return error_wrap(err, "approvd diff needs git");
	return 0;
}

static int await_git(pid_t pid, struct error *err)
{
	int status = -1;

	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return status == 0 ? 0 : error_set(err, "git could not make the patch");
}

/* It holds the files' contents, so it is made where the journal is. */
static int make_repository(struct patch *patch, struct error *err)
{
	char *state = path_state("");
	char *argv[] = { "git", "init", "--quiet", "--bare", "--template=", "-b", "old", NULL };
	pid_t pid;

	path_remove_old(state, "diff-", SCRATCH_KEPT_SECONDS);
	free(state);
	patch->folder = path_state("diff-XXXXXX");
	if (!mkdtemp(patch->folder))
		return error_errno(err, "cannot make %s", patch->folder);
	return start_git(&pid, patch, argv, -1, -1, err) < 0 ? -1 : await_git(pid, err);
}

int patch_init(struct patch *patch, struct error *err)
{
	char *argv[] = { "git",
			 "-c",
			 "core.compression=0",
			 "-c",
			 "fastimport.unpackLimit=0",
			 "fast-import",
			 "--quiet",
			 "--depth=0",
			 "--done",
			 NULL };
	int ends[2];

	*patch = (struct patch){ 0 };
	if (make_repository(patch, err) < 0)
		return -1;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a pipe");
	patch->stream = mem_checked(fdopen(ends[1], "w"));
	const int rc = start_git(&patch->importer, patch, argv, ends[0], -1, err);
	close(ends[0]);
	return rc;
}

static int end_import(struct patch *patch, struct error *err)
{
	const pid_t pid = patch->importer;

	if (patch->stream) {
		fputs("done\n", patch->stream);
		fclose(patch->stream);
	}
	patch->stream = NULL;
	patch->importer = 0;
	return pid ? await_git(pid, err) : 0;
}

void patch_release(struct patch *patch)
{
	end_import(patch, ERROR_IGNORED);
	if (patch->folder)
		path_remove_tree(patch->folder);
	free(patch->folder);
	buf_release(&patch->trees[PATCH_OLD]);
	buf_release(&patch->trees[PATCH_NEW]);
}

int patch_add(struct patch *patch, enum patch_side side, const char *name, uint32_t mode,
	      const char *link, int fd, uint64_t size, struct error *err)
{
	struct buf *tree = &patch->trees[side];
	char bytes[65536];
	bool whole = true;

	fprintf(patch->stream, "blob\nmark :%zu\ndata %" PRIu64 "\n%s", ++patch->marks,
		link ? strlen(link) : size, link ? link : "");
	for (uint64_t at = 0; !link && at < size; at += sizeof(bytes)) {
		const size_t len = size - at < sizeof(bytes) ? size - at : sizeof(bytes);

		whole = whole && pread(fd, bytes, len, (off_t)at) == (ssize_t)len;
		fwrite(bytes, 1, len, patch->stream);
	}
	buf_printf(tree, "M %s :%zu \"",
		   link             ? "120000"
		   : mode & S_IXUSR ? "100755"
				    : "100644",
		   patch->marks);
	for (const char *c = name; *c; c++)
		if (*c == '"' || *c == '\\' || (unsigned char)*c < ' ')
			buf_printf(tree, "\\%03o", (unsigned char)*c);
		else
			buf_add_char(tree, *c);
	buf_add_text(tree, "\"\n");
	return whole ? 0 : error_set(err, "%s changed while it was read", name);
}

int patch_write(struct patch *patch, const char *format, int out, struct error *err)
{
	char *argv[] = { "git",
			 "diff-tree",
			 "-r",
			 "-M",
			 (char *)format,
			 (char *)branches[PATCH_OLD],
			 (char *)branches[PATCH_NEW],
			 NULL };
	pid_t pid;

	for (size_t i = 0; i < COUNT_OF(branches); i++)
		fprintf(patch->stream, "commit %s\ncommitter <> 0 +0000\ndata 0\n%s\n", branches[i],
			buf_text(&patch->trees[i]));
	if (end_import(patch, err) < 0 || start_git(&pid, patch, argv, -1, out, err) < 0)
		return -1;
	return await_git(pid, err);
}
