#include "sandbox/backend/dotfile_draft.h"

#include "policy/base/real_path.h"

/* In place, since a new file would shed the mount that covers this one. */
static int overwrite(int fd, const struct buf *text, const char *path, struct error *err)
{
	const off_t size = lseek(fd, 0, SEEK_END);

	if ((text->len && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)text->len) < 0 &&
	     errno != EOPNOTSUPP) ||
	    lseek(fd, 0, SEEK_SET) < 0)
		return error_errno(err, "cannot write %s", path);
	if (buf_write_fd(text, fd, path, err) < 0)
		return -1;
	return size > (off_t)text->len && ftruncate(fd, (off_t)text->len) < 0
		       ? error_errno(err, "cannot write %s", path)
		       : 0;
}

static bool is_same(const struct buf *one, const struct buf *other)
{
	return one->len == other->len && memcmp(buf_text(one), buf_text(other), one->len) == 0;
}

struct dotfile_draft *dotfile_draft_new(const struct dotfile_scanner *scanner,
					struct dotfile_reader *reader, const char *path,
					struct error *err)
{
	struct dotfile_draft *draft = mem_alloc(sizeof(*draft));
	char *named = path_state(DOTFILE_FOLDER "/draft-XXXXXX");
	struct stat status;

	*draft = (struct dotfile_draft){ mem_strdup(path), real_path_of(NULL, named), scanner,
					 reader, .real = -1 };
	const struct dotfile_scan scan = { reader, path, &draft->first, NULL };
	free(named);
	int fd = mkostemp(draft->file, O_CLOEXEC);
	if (fd < 0 || stat(path, &status) < 0 ||
	    fchmod(fd, (status.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR) < 0) {
		(void)error_errno(err, "cannot make a draft");
	} else if (buf_read_file(&draft->first, path, DOTFILE_MAX_BYTES, err) == 0 &&
		   scanner->run(scanner->arg, &scan, &draft->shown, err) >= 0 &&
		   buf_write_fd(&draft->shown, fd, draft->file, err) == 0) {
		buf_add(&draft->saved, buf_text(&draft->first), draft->first.len);
		close(fd);
		return draft;
	}
	unlink(draft->file);
	fd_close(fd);
	dotfile_draft_free(draft);
	return NULL;
}

void dotfile_draft_free(struct dotfile_draft *draft)
{
	if (!draft)
		return;
	fd_close(draft->real);
	buf_release(&draft->first);
	buf_release(&draft->saved);
	buf_release(&draft->shown);
	free(draft->path);
	free(draft->file);
	free(draft);
}

bool dotfile_draft_is_current(const struct dotfile_draft *draft)
{
	struct buf text = BUF_INIT;
	struct stat held, named;
	const bool current =
		lstat(draft->path, &named) == 0 && S_ISREG(named.st_mode) &&
		(draft->real < 0 ||
		 (fstat(draft->real, &held) == 0 && held.st_ino == named.st_ino)) &&
		buf_read_file(&text, draft->path, DOTFILE_MAX_BYTES, ERROR_IGNORED) == 0 &&
		is_same(&text, &draft->saved);

	buf_release(&text);
	return current;
}

/* The kernel gives no read lease on a file with a writer. The signal for a broken one is ignored.
 */
bool dotfile_draft_is_open(const struct dotfile_draft *draft)
{
	int fd = open(draft->file, O_RDONLY | O_CLOEXEC);
	const bool quiet = fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;

	fd_close(fd);
	return !quiet;
}

static int write_real(struct dotfile_draft *draft, const struct buf *edited, struct error *err)
{
	const struct dotfile_scan scan = { draft->reader, draft->path, &draft->first, edited };
	struct buf restored = BUF_INIT;
	int rc = dotfile_draft_is_current(draft)
			 ? draft->scanner->run(draft->scanner->arg, &scan, &restored, err)
			 : error_set(err, "it was changed outside meanwhile");

	if (rc == 0 && (rc = overwrite(draft->real, &restored, draft->path, err)) == 0) {
		buf_set_len(&draft->saved, 0);
		buf_add(&draft->saved, buf_text(&restored), restored.len);
		buf_set_len(&draft->shown, 0);
		buf_add(&draft->shown, buf_text(edited), edited->len);
	}
	buf_release(&restored);
	return rc;
}

int dotfile_draft_save(struct dotfile_draft *draft, int from, struct error *err)
{
	struct buf edited = BUF_INIT;
	int fd = open(draft->file, O_RDWR | O_CLOEXEC);
	int rc = buf_read_fd(&edited, from < 0 ? fd : from, "the new text", DOTFILE_MAX_BYTES, err);

	if (rc == 0 && !is_same(&edited, &draft->shown))
		rc = write_real(draft, &edited, err);
	if (rc < 0 || from >= 0)
		(void)!overwrite(fd, &draft->shown, draft->file, ERROR_IGNORED);
	fd_close(fd);
	fd_close(draft->real);
	draft->real = -1;
	buf_release(&edited);
	return rc;
}
