/*
 * What a script writes to files, in case it then runs them. Which write comes last can depend on a
 * branch, so nothing is ever overwritten, and the text is never more than likely.
 */
#include "policy/base/text.h"
#include "policy/shell/part.h"
#include "policy/shell/walker.h"

static char *path_of(struct walker *walker, const struct word *file)
{
	bool unsure;
	char *path = part_path(&(struct part){ .cwd = scope_folder(walker, &unsure) }, file);

	/* As in `cat > "$tmp"; sh "$tmp"`. */
	return path ? path : mem_strdup(file->text + (text_starts(file->text, "./") ? 2 : 0));
}

struct sink *written_sink(struct walker *walker, const struct word *file)
{
	char *path = text_starts(file->text, "/dev/") ? NULL : path_of(walker, file);
	struct sink *sink = path ? map_get(&walker->files, path) : NULL;

	if (path && !sink && walk_spend(walker, strlen(path)))
		map_put(&walker->files, path, sink = arena_alloc(walker->arena, sizeof(*sink)));
	free(path);
	return sink;
}

struct word written_text(struct walker *walker, const struct word *file)
{
	char *path = walker->files.count ? path_of(walker, file) : NULL;
	const struct sink *sink = path ? map_get(&walker->files, path) : NULL;

	free(path);
	if (!sink || !sink->text.len || !walk_spend(walker, sink->text.len))
		return (struct word){ 0 };
	return (struct word){ arena_strndup(walker->arena, sink->text.data, sink->text.len),
			      WORD_UNKNOWN };
}

static void release_sink(void *sink)
{
	buf_release(&((struct sink *)sink)->text);
}

void written_release(struct walker *walker)
{
	map_release(&walker->files, release_sink);
}
