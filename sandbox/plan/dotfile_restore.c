/*
 * Puts the real values back into an edited copy. A value comes back only with its whole line, and
 * only if all that may say where it is sent is as it was.
 */
#include "sandbox/plan/dotfile.h"

/* A line of the file as it was. */
struct line {
	size_t start, len; /* without its end, or a last comma */
	size_t secret;     /* where in it the first one starts, or SIZE_MAX */
	bool names_host;   /* before that */
	bool kept;
};

struct restoring {
	const struct buf *real;
	struct buf shown;
	enum settings_style style;
	struct line *lines;
	size_t count, capacity;
	struct map known;     /* the outline() of each line that has no secret */
	struct strlist added; /* that of each new line */
	struct strlist decoys;
	struct buf *restored;
	struct buf expected; /* the same with decoys */
	struct buf places;   /* of the edited text: add_place() */
	bool checks_places;
};

static size_t measure(const char *line, const char *end, const char **next)
{
	const char *last = memchr(line, '\n', (size_t)(end - line));

	*next = last ? last + 1 : end;
	for (last = *next; last > line && last[-1] && strchr("\r\n,", last[-1]);)
		last--;
	return (size_t)(last - line);
}

/* What is left of a line when a program writes it anew: its indentation, and its words. */
static char *outline(const char *line, size_t len)
{
	struct buf text = BUF_INIT;
	bool indents = true;

	for (size_t i = 0; i < len; i++) {
		indents &= line[i] == ' ' || line[i] == '\t';
		if (indents || !strchr(" \t\"'", line[i]))
			buf_add_char(&text, line[i]);
	}
	return buf_take(&text);
}

static void read_lines(struct restoring *edit)
{
	const char *text = buf_text(&edit->shown), *end = text + edit->shown.len, *next;
	bool *secret = settings_scan(buf_text(edit->real), edit->real->len, edit->style);

	edit->lines = mem_grow(NULL, 0, &edit->capacity, sizeof(*edit->lines));
	for (const char *at = text; at < end; at = next) {
		struct line line = { (size_t)(at - text), measure(at, end, &next),
				     .secret = SIZE_MAX };
		const bool *flags = secret + line.start;

		for (size_t i = 0, len; at + i < next; i += len + 1) {
			for (len = 0; flags[i + len] && at[i + len] != '\n';)
				len++;
			if (len)
				strlist_take(&edit->decoys, mem_strndup(at + i, len));
			line.secret = len && line.secret == SIZE_MAX ? i : line.secret;
		}
		line.names_host = line.secret != SIZE_MAX && memmem(at, line.secret, "//", 2);
		edit->lines = mem_grow(edit->lines, edit->count, &edit->capacity, sizeof(line));
		edit->lines[edit->count++] = line;
	}
	free(secret);
}

/* Adds the line if it is a heading or may name a server. In a file of logins, so may a bare word.
 */
static void add_place(const struct restoring *edit, struct buf *places, const char *at, size_t len)
{
	static const char *const words[] = { "//", "host", "url", "server", "registry", "machine" };
	char *line = mem_strndup(at, len);
	const char first = line[strspn(line, " \t")];
	bool counts = first == '[' || text_ends(line, ":") || text_ends(line, "{") ||
		      (edit->style == SETTINGS_LOGINS && !strchr(line, '=') && !strstr(line, ": "));

	for (size_t i = 0; i < COUNT_OF(words); i++)
		counts |= strcasestr(line, words[i]) != NULL;
	if (counts && first && first != '#' && first != ';')
		buf_printf(places, "%s\n", line);
	free(line);
}

static struct line *find_unkept(const struct restoring *edit, const char *wanted)
{
	for (struct line *line = edit->lines; line < edit->lines + edit->count; line++) {
		if (line->secret == SIZE_MAX || line->kept)
			continue;
		char *own = outline(edit->shown.data + line->start, line->len);
		const bool same = text_is(own, wanted);

		free(own);
		if (same)
			return line;
	}
	return NULL;
}

static int restore_line(struct restoring *edit, const char *at, size_t len, struct error *err)
{
	char *own = outline(at, len);
	const bool is_known = map_get(&edit->known, own);
	bool has_decoy = false;

	for (size_t i = 0; i < edit->decoys.count && !is_known; i++)
		has_decoy |= memmem(at, len, edit->decoys.items[i],
				    strlen(edit->decoys.items[i])) != NULL;
	struct line *old = has_decoy ? find_unkept(edit, own) : NULL;
	if (!is_known && !old)
		strlist_add(&edit->added, own);
	free(own);
	if (has_decoy && !old)
		return error_set(err, "it changes or repeats a line that holds a secret");
	buf_add(edit->restored, old ? edit->real->data + old->start : at, old ? old->len : len);
	buf_add(&edit->expected, old ? edit->shown.data + old->start : at, old ? old->len : len);
	if (!old) {
		add_place(edit, &edit->places, at, len);
		return 0;
	}
	old->kept = true;
	if (!old->names_host)
		buf_printf(&edit->places, "%zu\n", old->start);
	edit->checks_places |= !old->names_host && edit->style != SETTINGS_SHELL;
	return 0;
}

/* The new value may be a decoy that was mangled, or is from before the secret was renewed. */
static bool replaces_secret(const struct restoring *edit, const char *added)
{
	bool found = false;

	for (const struct line *line = edit->lines; !found && line < edit->lines + edit->count;
	     line++) {
		if (line->secret == SIZE_MAX || line->kept)
			continue;
		char *start = outline(edit->shown.data + line->start, line->secret);

		found = text_starts(added, start) && added[strlen(start)];
		free(start);
	}
	return found;
}

/* Only a new section may follow. */
static bool keeps_places(const struct restoring *edit)
{
	struct buf places = BUF_INIT;

	for (const struct line *line = edit->lines; line < edit->lines + edit->count; line++)
		if (line->secret == SIZE_MAX)
			add_place(edit, &places, edit->shown.data + line->start, line->len);
		else if (line->kept && !line->names_host)
			buf_printf(&places, "%zu\n", line->start);
	const char *rest = text_starts(buf_text(&edit->places), buf_text(&places))
				   ? buf_text(&edit->places) + places.len
				   : NULL;

	buf_release(&places);
	return rest && (!*rest || *rest == '[' || text_starts(rest, "machine "));
}

/* Whether the next run's copy has a decoy wherever a real value was put back. */
static bool stays_hidden(const struct restoring *edit, struct dotfile_reader *reader,
			 const char *path)
{
	struct buf shown = BUF_INIT;
	bool hidden = dotfile_is_text(edit->restored) &&
		      dotfile_show(reader, path, edit->restored, &shown, ERROR_IGNORED) >= 0;

	for (size_t i = 0; hidden && i < shown.len; i++)
		hidden = edit->restored->data[i] == edit->expected.data[i] ||
			 shown.data[i] == edit->expected.data[i];
	buf_release(&shown);
	return hidden;
}

static int restore_lines(struct restoring *edit, const struct buf *edited, struct error *err)
{
	const char *text = buf_text(edited), *end = text + edited->len, *next;

	for (const struct line *line = edit->lines; line < edit->lines + edit->count; line++) {
		char *own = outline(edit->shown.data + line->start, line->len);

		if (line->secret == SIZE_MAX)
			map_put(&edit->known, own, edit);
		free(own);
	}
	for (const char *at = text; at < end; at = next) {
		size_t len = measure(at, end, &next);

		if (restore_line(edit, at, len, err) < 0)
			return -1;
		buf_add(edit->restored, at + len, (size_t)(next - at) - len);
		buf_add(&edit->expected, at + len, (size_t)(next - at) - len);
	}
	for (size_t i = 0; i < edit->added.count; i++)
		if (replaces_secret(edit, edit->added.items[i]))
			return error_set(err, "it puts another value in a secret's place");
	if (edit->checks_places && !keeps_places(edit))
		return error_set(err,
				 "it changes a heading or a server that a secret may belong to");
	return 0;
}

int dotfile_restore(struct dotfile_reader *reader, const char *path, const struct buf *real,
		    const struct buf *edited, struct buf *restored, struct error *err)
{
	struct restoring edit = { .real = real,
				  .style = dotfile_style(reader, path, buf_text(real)),
				  .restored = restored };
	int rc = dotfile_show(reader, path, real, &edit.shown, err);

	if (rc >= 0) {
		read_lines(&edit);
		rc = restore_lines(&edit, edited, err);
	}
	if (rc == 0 && !stays_hidden(&edit, reader, path))
		rc = error_set(err, "a secret in it could not be found again");
	buf_release(&edit.shown);
	buf_release(&edit.expected);
	buf_release(&edit.places);
	strlist_release(&edit.decoys);
	strlist_release(&edit.added);
	map_release(&edit.known, NULL);
	free(edit.lines);
	return rc;
}
