/* What commands print, and what they write to files, in case the script then runs that text. */
#include "policy/shell/walker.h"

static char *path_of(struct walker *walker, const struct word *file)
{
	char *path = part_path(&(struct part){ .cwd = scope_folder(walker, NULL) }, file);

	/* As in `cat > "$tmp"; sh "$tmp"`. */
	return path ? path : mem_strdup(file->text + (text_starts(file->text, "./") ? 2 : 0));
}

/* Which write comes last can depend on a branch, so nothing is overwritten: the text is likely. */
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

/* Shells differ over backslashes, so the text is then only likely. */
static void write_escaped(struct sink *sink, const char *text, size_t len)
{
	for (const char *end = text + len; text < end;) {
		if (*text++ != '\\') {
			buf_add_char(&sink->text, text[-1]);
			continue;
		}
		sink->flags |= WORD_UNKNOWN;
		text += text_unescape(&sink->text, text, (size_t)(end - text));
	}
}

static void write_word(struct sink *sink, const struct word *word, bool escaped)
{
	if (escaped)
		write_escaped(sink, word->text, strlen(word->text));
	else
		buf_add_text(&sink->text, word->text);
	sink->flags |= word->flags;
}

static void write_echo(struct sink *sink, const struct words *words)
{
	size_t first = 1;

	for (; first < words->count && *words->items[first].text == '-'; first++) {
		const char *letters = words->items[first].text + 1;

		sink->flags |= WORD_UNKNOWN;
		if (!*letters || letters[strspn(letters, "neE")])
			break;
	}
	for (size_t i = first; i < words->count; i++) {
		buf_add_text(&sink->text, i > first ? " " : "");
		write_word(sink, &words->items[i], true);
	}
	buf_add_char(&sink->text, '\n');
}

/* One pass over the format. Returns the index of the next argument. */
static size_t write_format(struct sink *sink, const struct words *words, size_t format, size_t next)
{
	for (const char *at = words->items[format].text;; at += 2) {
		size_t len = strcspn(at, "%");

		write_escaped(sink, at, len);
		at += len;
		sink->flags |= *at && at[1] != 's' ? WORD_UNKNOWN : 0;
		if (!*at || !at[1])
			return next;
		if (at[1] == '%')
			buf_add_char(&sink->text, '%');
		else if (next < words->count)
			write_word(sink, &words->items[next++], at[1] == 'b');
	}
}

static void write_printf(struct walker *walker, const struct words *words)
{
	struct sink *sink = walker->now.sink;
	size_t format = words->count > 2 && text_is(words->items[1].text, "--") ? 2 : 1;
	size_t next = format + 1, before;

	sink->flags |=
		words->items[format].flags | (*words->items[format].text == '-' ? WORD_UNKNOWN : 0);
	do {
		before = next;
		next = write_format(sink, words, format, next);
	} while (next > before && next < words->count &&
		 walk_spend(walker, strlen(words->items[format].text)));
}

static void write_cat(struct walker *walker, const struct part *part)
{
	struct sink *sink = walker->now.sink;

	if (part->words.count == 1 && walker->now.input.text)
		write_word(sink, &walker->now.input, false);
	else
		sink->flags |= WORD_UNKNOWN;
	for (size_t i = 1; i < part->words.count && walk_spend(walker, 1); i++) {
		struct word text = text_is(part_word(part, i), "-")
					   ? walker->now.input
					   : written_text(walker, &part->words.items[i]);

		if (text.text && walk_spend(walker, strlen(text.text)))
			write_word(sink, &text, false);
	}
}

static void write_tee(struct walker *walker, const struct part *part)
{
	const struct word *input = &walker->now.input;

	for (size_t i = 0;
	     input->text && i < part->words.count && walk_spend(walker, strlen(input->text)); i++) {
		struct sink *sink =
			i ? written_sink(walker, &part->words.items[i]) : walker->now.sink;

		if (sink)
			write_word(sink, input, false);
	}
}

void output_write(struct walker *walker, const struct part *part)
{
	struct sink *sink = walker->now.sink;
	const char *program = part_program(part), *first = part_word(part, 1);

	if (text_is(program, "tee"))
		write_tee(walker, part);
	if (!sink)
		return;
	size_t before = sink->text.len;
	sink->flags |= part->redirects || part->assignments.count ? WORD_UNKNOWN : 0;
	sink->flags |= part->words.items->flags |
		       (programs_is_system(part_word(part, 0)) ? 0 : WORD_UNKNOWN);
	if (text_is(program, "echo"))
		write_echo(sink, &part->words);
	else if (text_is(program, "printf") && first)
		write_printf(walker, &part->words);
	else if (text_is(program, "cat"))
		write_cat(walker, part);
	else if (text_is(part_word(part, 0), "pwd") && !first && part->cwd && !part->cwd_unsure)
		buf_printf(&sink->text, "%s\n", part->cwd);
	else if (first && text_list_has("which command type", program))
		write_word(sink,
			   &(struct word){ part_word(part, part->words.count - 1), WORD_UNKNOWN },
			   false);
	else
		sink->flags |= WORD_UNKNOWN;
	walk_spend(walker, sink->text.len - before);
}
