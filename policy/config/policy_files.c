#include "policy/config/config.h"

#include "policy/base/real_path.h"

#include <fnmatch.h>

enum { SUBFOLDERS_MAX_DEPTH = 16 };

/* What people, editors, package managers and Windows put after a name, for a file beside it. */
static const char *const backup_suffixes[] = { "*~",     "#",       ".bak*", ".old", ".orig",
					       ".save*", ".dpkg-*", ".rpm*", ":*" };

static bool is_rules_name(const char *name)
{
	return name[0] != '.' && text_ends(name, ".rules");
}

static bool is_backup(const char *folder, const char *name)
{
	const char *start = name + (name[0] == '#'), *end = strstr(start, ".rules");
	bool found = false;

	if (!end)
		return false;
	end += strlen(".rules");
	char *original = mem_printf("%s/%.*s", folder, (int)(end - start), start);
	for (size_t i = 0; i < COUNT_OF(backup_suffixes); i++)
		found |= fnmatch(backup_suffixes[i], end, 0) == 0 && access(original, F_OK) == 0;
	free(original);
	return found;
}

/* Adds the path of each entry, in the order of their names. Fails with errno. */
static int list_entries(const char *folder, struct strlist *paths)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort);

	if (count < 0)
		return -1;
	for (int i = 0; i < count; i++) {
		if (!text_is(entries[i]->d_name, ".") && !text_is(entries[i]->d_name, ".."))
			strlist_take(paths, path_resolve(folder, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return 0;
}

/* read has the real paths of the rules, which may be links into a subfolder. */
static bool has_unread_rules(const char *path, const struct strlist *read, int depth)
{
	struct strlist entries = STRLIST_INIT;
	char *real = real_path_of(NULL, path);
	bool found = depth > SUBFOLDERS_MAX_DEPTH;

	if (!text_is(path_name(path), ".git") && list_entries(path, &entries) < 0)
		found = errno == EACCES ||
			(!fnmatch("[!.]*.rules", path_name(path), FNM_CASEFOLD) &&
			 !strlist_has(read, real));
	for (size_t i = 0; !found && i < entries.count; i++)
		found = has_unread_rules(entries.items[i], read, depth + 1);
	strlist_release(&entries);
	free(real);
	return found;
}

/* For an entry that is not read. One that cannot be examined counts as holding rules. */
static bool may_hold_rules(const char *folder, const char *path, const struct strlist *read)
{
	const char *name = path_name(path);
	struct buf text = BUF_INIT;
	struct error unread;
	struct stat status;

	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return has_unread_rules(path, read, 1);
	if (name[0] == '.') /* ".#NAME" is the lock file of Emacs, and "._NAME" macOS's metadata */
		return name[1] != '#' && name[1] != '_' && text_ends(name, ".rules");
	if (strcasestr(name, ".rule"))
		return !is_backup(folder, name);
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return true;
	bool holds = !text_ends(name, ".md") && !text_starts(name, "README") &&
		     (buf_read_file(&text, path, CONFIG_MAX_BYTES, &unread) < 0 ||
		      strstr(buf_text(&text), "_rule"));
	buf_release(&text);
	return holds;
}

static bool has_rules_file(const char *folder)
{
	struct strlist paths = STRLIST_INIT;
	bool found = false;

	list_entries(folder, &paths);
	for (size_t i = 0; i < paths.count; i++)
		found |= is_rules_name(path_name(paths.items[i]));
	strlist_release(&paths);
	return found;
}

/* Outside approvd's own folder, a neighbour is suspected only if its name has "rule" in it. */
static int check_not_renamed(const char *folder, struct error *err)
{
	char *parent = path_resolve(folder, ".."), *own = path_config("rules");
	bool is_own = text_is(folder, own);
	struct strlist beside = STRLIST_INIT;
	int rc = 0;

	list_entries(parent, &beside);
	for (size_t i = 0; rc == 0 && i < beside.count; i++) {
		const char *path = beside.items[i], *name = path_name(path);

		if (is_own ? is_rules_name(name) || has_rules_file(path)
			   : strcasestr(name, "rule") && has_rules_file(path))
			rc = error_set(err,
				       "%s is missing, and the rules in %s are not read; move them "
				       "there, or make it an empty folder",
				       folder, path);
	}
	strlist_release(&beside);
	free(parent);
	free(own);
	return rc;
}

int rules_folder_list(const char *folder, struct strlist *paths, struct error *err)
{
	struct strlist entries = STRLIST_INIT, read = STRLIST_INIT;
	int rc = list_entries(folder, &entries);

	if (rc < 0 && errno != ENOENT)
		return error_errno(err, "cannot list the rules in %s", folder);
	if (rc < 0)
		return path_check_absent(folder, err) < 0 ? -1 : check_not_renamed(folder, err);
	for (size_t i = 0; i < entries.count; i++)
		if (is_rules_name(path_name(entries.items[i])))
			strlist_take(&read, real_path_of(NULL, entries.items[i]));
	for (size_t i = 0; rc == 0 && i < entries.count; i++) {
		const char *path = entries.items[i];

		if (is_rules_name(path_name(path)))
			strlist_add(paths, path);
		else if (may_hold_rules(folder, path, &read))
			rc = error_set(err,
				       "%s is not read, as only files named NAME.rules are; rename "
				       "it, or move it out of that folder",
				       path);
	}
	strlist_release(&entries);
	strlist_release(&read);
	return rc;
}

void stamp_file(struct hash *hash, const char *path)
{
	struct stat status;

	hash_add_field(hash, path);
	if (stat(path, &status) == 0) {
		const int64_t facts[] = { (int64_t)status.st_ino, status.st_size,
					  status.st_ctim.tv_sec, status.st_ctim.tv_nsec };

		hash_add(hash, facts, sizeof(facts));
	}
}

static void stamp_rules(struct hash *hash, const char *folder)
{
	struct strlist paths = STRLIST_INIT;
	struct error err;

	if (rules_folder_list(folder, &paths, &err) < 0)
		hash_add_field(hash, err.text);
	for (size_t i = 0; i < paths.count; i++)
		stamp_file(hash, paths.items[i]);
	strlist_release(&paths);
}

void stamp_config(struct hash *hash, const char *file)
{
	char *rules = path_resolve(file, "../rules");

	stamp_file(hash, file);
	stamp_rules(hash, rules);
	stamp_file(hash, CONFIG_REQUIREMENTS_FILE);
	free(rules);
}
