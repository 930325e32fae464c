#include "sandbox/plan/dotfile_index.h"

#include "policy/base/real_path.h"
#include "policy/known/secret_files.h"

#include <sys/mman.h>
#include <sys/single_threaded.h>

enum {
	INDEX_MAX_BYTES = 64 << 20,
	CHECK_AHEAD_MIN_ROWS = 1000, /* fewer are checked in the time that the mounts take */
	COPY_KEEP_SECONDS = 7 * 24 * 3600,
	/* A second change this soon may leave the time of change as it is. */
	TICK_MS = 20,
	COARSE_TICK_MS = 2000,
	REST_OF_HOME = DOTFILE_CONFIG_MAX_DEPTH + 1, /* the home folder's own levels */
};

/* Programs, caches and documents, of which there are many, and none is a setting. */
static const char other_folders[] =
	"*cache *caches *Cache Cached* node_modules site-packages objects toolchains versions "
	"extensions lib include registry repository icons fonts doc docs Trash";
static const char other_files[] = "*.md *.rst *.html *.log *.jsonl *.po *.map *.svg *.css";
/* These hold settings, wherever they are. */
static const char *const folder_variables[] = { "XDG_CONFIG_HOME", "ZDOTDIR" };

uint64_t dotfile_stamp(const struct stat *status)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t ns =
		(uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;

	return ((ns * odd + status->st_ino) * odd + (uint64_t)status->st_size) << 1 | 1;
}

static bool is_settled(const struct stat *status)
{
	return clock_wall_ms() - status->st_ctim.tv_sec * 1000 - status->st_ctim.tv_nsec / 1000000 >
	       (status->st_ctim.tv_nsec ? TICK_MS : COARSE_TICK_MS);
}

static void add_row(struct dotfile_index *index, struct dotfile_row row)
{
	index->rows = mem_grow(index->rows, index->count, &index->capacity, sizeof(row));
	index->rows[index->count++] = row;
}

static void add_root(struct dotfile_index *index, const char *path, uint8_t levels)
{
	add_row(index, (struct dotfile_row){
			       arena_strndup(&index->texts, path, strlen(path)), "",
			       .facts = { .levels = levels, .in_config = true, .is_root = true } });
}

static void add_roots(struct dotfile_index *index)
{
	add_root(index, ".", REST_OF_HOME);
	for (size_t i = 0; i < COUNT_OF(folder_variables); i++) {
		const char *named = getenv(folder_variables[i]);
		char *folder = named && *named == '/' ? real_path_of(NULL, named) : NULL;
		char *usual = real_path_of(index->home, ".config");

		if (folder && !path_within(folder, usual) && !path_within(index->home, folder))
			add_root(index, named, DOTFILE_CONFIG_MAX_DEPTH - 1);
		free(folder);
		free(usual);
	}
	for (const struct secret_file *file = secret_files; file->path; file++) {
		char *moved = file->has_settings ? secret_file_find_moved(file) : NULL;

		if (file->has_settings)
			add_root(index, file->path, 0);
		if (moved)
			add_root(index, moved, 0);
		free(moved);
	}
}

/* Another scanner, key or choice of files makes all that is known worthless. */
static void name_circumstances(const struct dotfile_index *index, char hex[HASH_HEX_SIZE])
{
	char *key = path_state("decoy.key");
	const char *files[] = { "/proc/self/exe", key };
	struct hash hash;

	hash_init(&hash);
	hash_add_field(&hash, index->home);
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		struct stat status;
		uint64_t stamp = stat(files[i], &status) == 0 ? dotfile_stamp(&status) : 0;

		hash_add(&hash, &stamp, sizeof(stamp));
	}
	for (size_t i = 0; i < COUNT_OF(folder_variables); i++)
		hash_add_field(&hash, getenv(folder_variables[i]));
	for (const struct secret_file *file = secret_files; file->path; file++)
		if (file->has_settings && file->moved_by)
			hash_add_field(&hash, getenv(file->moved_by));
	hash_finish(&hash, hex);
	free(key);
}

/* The rows, each as its facts and two texts, and then the circumstances, which mark the end. */
static bool load(struct dotfile_index *index)
{
	char *path = path_state(DOTFILE_FOLDER "/.index"), hex[HASH_HEX_SIZE];
	int rc = buf_read_file(&index->stored, path, INDEX_MAX_BYTES, ERROR_IGNORED);
	const char *at = index->stored.data, *end;

	free(path);
	if (rc < 0 || index->stored.len <= sizeof(hex))
		return false;
	end = at + index->stored.len - sizeof(hex);
	name_circumstances(index, hex);
	if (memcmp(end, hex, sizeof(hex)) != 0)
		return false;
	while (end - at > (ptrdiff_t)sizeof(struct dotfile_facts)) {
		struct dotfile_row row = { .path = at + sizeof(row.facts) };

		memcpy(&row.facts, at, sizeof(row.facts));
		row.copy = row.path + strlen(row.path) + 1;
		if (row.copy >= end || !*row.path || row.facts.state > DOTFILE_NO_COPY)
			return false;
		at = row.copy + strlen(row.copy) + 1;
		add_row(index, row);
	}
	return at == end;
}

void dotfile_index_init(struct dotfile_index *index, const char *home)
{
	*index = (struct dotfile_index){ .home = mem_strdup(home),
					 .home_fd = open(home, O_PATH | O_DIRECTORY | O_CLOEXEC) };
	dotfile_reader_name_logins(&index->reader);
	if (load(index))
		return;
	index->count = 0;
	add_roots(index);
}

static bool is_unchanged(const struct dotfile_row *row, const struct stat *status)
{
	return row->facts.stamp == dotfile_stamp(status) &&
	       (!*row->copy || access(row->copy, R_OK) == 0);
}

void dotfile_index_check_ahead(struct dotfile_index *index)
{
	struct stat status;

	if (index->count < CHECK_AHEAD_MIN_ROWS || !__libc_single_threaded)
		return;
	atomic_bool *checks = mmap(NULL, index->count * sizeof(*checks), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (checks == MAP_FAILED)
		return;
	index->checks = checks;
	index->check_count = index->count;
	for (size_t i = 0; i < index->count; i++)
		index->rows[i].checked = &checks[i];
	if ((index->checker = fork()) != 0)
		return;
	for (size_t i = index->count; i-- && !checks[i];)
		if (fstatat(index->home_fd, index->rows[i].path, &status, 0) == 0 &&
		    is_unchanged(&index->rows[i], &status))
			checks[i] = true;
	_exit(0);
}

void dotfile_index_release(struct dotfile_index *index)
{
	if (index->checker > 0)
		waitpid(index->checker, NULL, 0);
	if (index->checks)
		munmap(index->checks, index->check_count * sizeof(*index->checks));
	fd_close(index->home_fd);
	dotfile_reader_release(&index->reader);
	buf_release(&index->stored);
	arena_release(&index->texts);
	free(index->rows);
	free(index->home);
}

/* A copy lasts while an index names it, and a week longer, for the runs that show it. */
void dotfile_index_save(struct dotfile_index *index)
{
	struct buf text = BUF_INIT;
	char hex[HASH_HEX_SIZE];

	if (!index->changed)
		return;
	index->changed = false;
	for (const struct dotfile_row *row = index->rows; row < index->rows + index->count; row++) {
		buf_add(&text, &row->facts, sizeof(row->facts));
		buf_add(&text, row->path, strlen(row->path) + 1);
		buf_add(&text, row->copy, strlen(row->copy) + 1);
		if (*row->copy)
			utimensat(AT_FDCWD, row->copy, NULL, 0);
	}
	name_circumstances(index, hex);
	buf_add(&text, hex, sizeof(hex));
	char *folder = path_state(DOTFILE_FOLDER), *draft = path_resolve(folder, "draft-XXXXXX");
	char *path = path_resolve(folder, ".index");
	int fd = path_make_folders(folder, ERROR_IGNORED) < 0 ? -1 : mkostemp(draft, O_CLOEXEC);
	if (fd >= 0 &&
	    (buf_write_fd(&text, fd, draft, ERROR_IGNORED) < 0 || rename(draft, path) < 0))
		unlink(draft);
	path_remove_old(folder, "", COPY_KEEP_SECONDS);
	fd_close(fd);
	buf_release(&text);
	free(folder);
	free(draft);
	free(path);
}

/* What the user cannot read and could not make readable, the sandbox cannot read either. */
static enum dotfile_state fail_to_read(const char *path, const struct stat *status)
{
	if (errno == ENOENT)
		return DOTFILE_UNKNOWN;
	return errno == EACCES && status->st_uid != geteuid() &&
			       (!S_ISDIR(status->st_mode) || access(path, X_OK) < 0)
		       ? DOTFILE_PLAIN
		       : DOTFILE_UNREADABLE;
}

static enum dotfile_state copy_text(struct dotfile_index *index, struct dotfile_row *row,
				    const char *path, const struct buf *text, mode_t mode)
{
	struct buf shown = BUF_INIT;
	const struct dotfile_scan scan = { &index->reader, path, text, NULL };
	int count = index->scanner->run(index->scanner->arg, &scan, &shown, ERROR_IGNORED);
	char *copy = count > 0 ? dotfile_keep_copy(&shown, mode, ERROR_IGNORED) : NULL;

	buf_release(&shown);
	if (!copy)
		return count ? DOTFILE_NO_COPY : DOTFILE_PLAIN;
	row->copy = arena_take(&index->texts, copy);
	return DOTFILE_COPIED;
}

static enum dotfile_state read_file(struct dotfile_index *index, struct dotfile_row *row,
				    const char *path, const struct stat *status)
{
	const bool logins = row->facts.has_logins = dotfile_has_logins(&index->reader, path);
	struct buf text = BUF_INIT;
	enum dotfile_state state;
	struct error err;

	if (secret_files_is_history(path_name(row->path)) && !(status->st_mode & S_IXUSR))
		return DOTFILE_HISTORY;
	if (!status->st_size || (status->st_size > DOTFILE_MAX_BYTES && !row->facts.in_config &&
				 strchr(row->path, '/')))
		return DOTFILE_PLAIN;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return fail_to_read(path, status);
	ssize_t len = read(fd, buf_reserve(&text, BUFSIZ), BUFSIZ);
	buf_set_len(&text, len < 0 ? 0 : (size_t)len);
	if (!logins && !dotfile_is_text(&text))
		state = DOTFILE_PLAIN;
	else if (len < 0 || !dotfile_is_text(&text))
		state = DOTFILE_UNREADABLE;
	else if (buf_read_fd(&text, fd, path, DOTFILE_MAX_BYTES - text.len, &err) < 0)
		state = err.code == EFBIG ? DOTFILE_TOO_LARGE : DOTFILE_UNREADABLE;
	else
		state = copy_text(index, row, path, &text, status->st_mode);
	close(fd);
	buf_release(&text);
	return state;
}

static void add_entry(struct dotfile_index *index, const struct dotfile_row *folder,
		      const char *name)
{
	struct dotfile_facts facts = { .levels = (uint8_t)(folder->facts.levels - 1),
				       .in_config = folder->facts.in_config };
	const bool in_home = folder->facts.levels == REST_OF_HOME;

	if (in_home) {
		facts.in_config = text_is(name, ".config");
		facts.levels = (facts.in_config ? DOTFILE_CONFIG_MAX_DEPTH : DOTFILE_MAX_DEPTH) - 1;
	}
	char *path = in_home ? mem_strdup(name) : mem_printf("%s/%s", folder->path, name);
	add_row(index, (struct dotfile_row){ arena_take(&index->texts, path), "", .facts = facts });
}

/* Adds a row for each entry that has none. */
static enum dotfile_state list_folder(struct dotfile_index *index, const struct dotfile_row *row,
				      const char *path, const struct stat *status, bool is_new)
{
	const bool in_home = row->facts.levels == REST_OF_HOME;
	const size_t count = index->count, len = in_home ? 0 : strlen(row->path) + 1;
	struct map known = { 0 };
	const struct dirent *entry;

	if (!row->facts.is_root && text_list_matches(other_folders, path_name(row->path)))
		return DOTFILE_PLAIN;
	if (!row->facts.levels)
		return row->facts.in_config ? DOTFILE_TOO_DEEP : DOTFILE_PLAIN;
	DIR *folder = opendir(path);
	if (!folder)
		return fail_to_read(path, status);
	for (const struct dotfile_row *old = index->rows; !is_new && old < index->rows + count;
	     old++)
		if (old->path && !old->facts.is_root &&
		    (in_home || (text_starts(old->path, row->path) && old->path[len - 1] == '/')) &&
		    !strchr(old->path + len, '/'))
			map_put(&known, old->path + len, index);
	while (index->count <= DOTFILE_MAX_COUNT && (errno = 0, entry = readdir(folder))) {
		const char *name = entry->d_name;

		if (!text_is(name, ".") && !text_is(name, "..") && (!in_home || *name == '.') &&
		    !map_get(&known, name) && !text_list_matches(other_files, name))
			add_entry(index, row, name);
	}
	enum dotfile_state state = index->count > DOTFILE_MAX_COUNT ? DOTFILE_TOO_MANY
				   : errno                          ? DOTFILE_UNREADABLE
								    : DOTFILE_LISTED;
	if (state != DOTFILE_LISTED)
		index->count = count;
	closedir(folder);
	map_release(&known, NULL);
	return state;
}

/* The stamp is from before the reading, so a change meanwhile is seen next time. */
static void examine(struct dotfile_index *index, struct dotfile_row *row, const struct stat *status,
		    bool is_new)
{
	const bool settled = is_settled(status);
	enum dotfile_state state = DOTFILE_PLAIN;
	struct real_path real;

	real_path_init(&real, index->home, row->path);
	row->facts.is_link = real.links.count;
	if (row->facts.levels != REST_OF_HOME && index->skips(index->arg, real.path))
		state = DOTFILE_UNKNOWN;
	else if (S_ISDIR(status->st_mode))
		state = list_folder(index, row, real.path, status, is_new);
	else if (S_ISREG(status->st_mode))
		state = read_file(index, row, real.path, status);
	row->facts.state = (uint8_t)state;
	if (settled && state != DOTFILE_UNKNOWN && state != DOTFILE_TOO_MANY &&
	    state < DOTFILE_UNREADABLE)
		row->facts.stamp = dotfile_stamp(status);
	real_path_release(&real);
}

/* A row that is gone is left with no path. A link that leads nowhere may yet lead somewhere. */
static void refresh_row(struct dotfile_index *index, size_t position, bool is_new)
{
	const struct dotfile_row old = index->rows[position];
	struct dotfile_row row = { old.path, "", .facts = old.facts };
	struct stat status;
	const bool exists = fstatat(index->home_fd, old.path, &status, 0) == 0;

	if (exists && is_unchanged(&old, &status))
		return;
	row.facts.stamp = 0;
	row.facts.state = DOTFILE_UNKNOWN;
	if (exists)
		examine(index, &row, &status, is_new);
	else if (errno != ENOENT && errno != ENOTDIR && errno != EACCES && errno != ELOOP)
		row.facts.state = DOTFILE_UNREADABLE;
	else if (!row.facts.is_root &&
		 fstatat(index->home_fd, old.path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		row.path = NULL;
	else
		row.facts.is_link = true;
	index->changed |= !row.path || row.facts.stamp != old.facts.stamp ||
			  row.facts.state != old.facts.state;
	if (*old.copy)
		utimensat(AT_FDCWD, old.copy, NULL, 0);
	index->rows[position] = row;
}

void dotfile_index_refresh(struct dotfile_index *index, bool all,
			   const struct dotfile_scanner *scanner)
{
	const size_t known = index->count;
	size_t kept = 0;

	index->scanner = scanner;
	/* A link may lead elsewhere than before. */
	strlist_release(&index->reader.login_files);
	if (index->checker > 0 && waitpid(index->checker, NULL, WNOHANG) != 0)
		index->checker = 0;
	for (size_t i = 0; i < index->count; i++) {
		atomic_bool *checked = index->rows[i].checked;

		if (all)
			index->rows[i].checked = NULL;
		if (all ? !checked || !atomic_exchange(checked, true)
			: index->rows[i].facts.state >= DOTFILE_COPIED)
			refresh_row(index, i, i >= known);
	}
	for (size_t i = 0; i < index->count; i++)
		if (index->rows[i].path)
			index->rows[kept++] = index->rows[i];
	index->count = kept;
	index->scanner = NULL;
}
