#include "sandbox/cli/runs/change_list.h"

static const char *const change_names[] = {
	[CHANGE_NONE] = "changed", /* of several files, in several ways */
	[CHANGE_MADE] = "made",
	[CHANGE_DELETED] = "deleted",
	[CHANGE_MODIFIED] = "modified",
};

struct listed_file {
	const char *path;
	enum change_kind kind;
	bool is_ref;
};

/* Files, in order, whose paths share their first `shared` bytes. */
struct file_range {
	const struct listed_file *files;
	size_t count, shared;
};

/* The first file, or all that are in the same folder as it, one level down. */
static struct file_range first_entry(struct file_range range)
{
	const char *path = range.files[0].path, *slash = strchr(path + range.shared, '/');
	struct file_range entry = { range.files, 1, slash ? (size_t)(slash + 1 - path) : 0 };

	while (slash && entry.count < range.count &&
	       strncmp(range.files[entry.count].path, path, entry.shared) == 0)
		entry.count++;
	return entry;
}

static struct file_range skip(struct file_range range, size_t count)
{
	return (struct file_range){ range.files + count, range.count - count, range.shared };
}

static void add_line(json_t *list, struct file_range range, bool has_path)
{
	enum change_kind kind = range.files[0].kind;
	const char *path = range.files[0].path;
	json_t *line = json_object();

	for (size_t i = 1; i < range.count; i++)
		kind = range.files[i].kind == kind ? kind : CHANGE_NONE;
	if (has_path)
		json_object_set_new(
			line, "path",
			jsonx_bytes(path, range.count == 1 ? strlen(path) : range.shared));
	jsonx_set_text(line, "change", change_names[kind]);
	if (range.count > 1 || !has_path)
		jsonx_set_int(line, "files", (int64_t)range.count);
	json_array_append_new(list, line);
}

/* Each entry of a folder gets a line, and its folders share the lines that are left. */
static void add_range(json_t *list, struct file_range range, size_t lines)
{
	size_t entries = 0, folders = 0;
	struct file_range entry;

	if (range.count <= lines) {
		for (size_t i = 0; i < range.count; i++)
			add_line(list, (struct file_range){ range.files + i, 1, 0 }, true);
		return;
	}
	for (struct file_range rest = range; rest.count; rest = skip(rest, entry.count)) {
		entry = first_entry(rest);
		entries++;
		folders += entry.count > 1;
	}
	if (entries > lines && range.shared) {
		add_line(list, range, true);
		return;
	}
	const size_t share = entries > lines || !folders ? 1 : 1 + (lines - entries) / folders;
	for (size_t i = 0; range.count && (entries <= lines || i + 1 < lines); i++) {
		entry = first_entry(range);
		add_range(list, entry, share);
		range = skip(range, entry.count);
	}
	if (range.count)
		add_line(list, range, false);
}

/* Git's refs come first, and then those in the run's folder. */
static int by_path(const void *one, const void *other)
{
	const char *a = ((const struct listed_file *)one)->path,
		   *b = ((const struct listed_file *)other)->path;
	const int by_ref = ((const struct listed_file *)other)->is_ref -
			   ((const struct listed_file *)one)->is_ref;

	if (by_ref)
		return by_ref;
	return (*a == '/') != (*b == '/') ? (*a == '/') - (*b == '/') : strcmp(a, b);
}

json_t *change_list_describe(const struct run_summary *summary, const struct run_changes *changes,
			     bool own, size_t limit, size_t *count)
{
	struct listed_file *files = mem_resize(NULL, changes->count + 1, sizeof(*files));
	json_t *list = json_array();

	*count = 0;
	for (size_t i = 0; i < changes->count; i++) {
		const struct path_change *change = &changes->items[i];

		if (path_change_is_of_file(change) &&
		    (run_summary_place(summary, change->path) == PLACE_OWN) == own)
			files[(*count)++] =
				(struct listed_file){ run_summary_shorten(summary, change->path),
						      change->kind,
						      !own && run_summary_is_ref(change->path) };
	}
	qsort(files, *count, sizeof(*files), by_path);
	size_t refs = 0;
	while (refs < *count && files[refs].is_ref)
		refs++;
	add_range(list, (struct file_range){ files, refs, 0 }, limit);
	add_range(list, (struct file_range){ files + refs, *count - refs, 0 }, limit);
	free(files);
	return list;
}
