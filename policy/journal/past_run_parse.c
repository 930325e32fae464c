/* Turns a log's bytes into steps, verdicts and notes, and links the notes to each other. */
#include "policy/journal/past_run.h"

enum { HEAD_MAX_NUMBERS = 9 };

struct parser {
	struct past_run *run;
	size_t step_capacity, verdict_capacity, note_capacity;
	/* The record at hand. */
	int64_t numbers[HEAD_MAX_NUMBERS];
	const char *first, *second;
};

/* Undo acts on these paths, so it takes none that could lead elsewhere than it reads. */
static bool is_resolved(const char *path)
{
	for (const char *part = path; *part == '/'; part = strchrnul(part + 1, '/')) {
		const size_t len = strcspn(part + 1, "/");

		if (len <= 2 && strspn(part + 1, ".") >= len)
			return false;
	}
	return path[0] == '/';
}

static bool parse_run(struct parser *parser)
{
	struct past_run *run = parser->run;

	free(run->folder);
	json_decref(run->description);
	run->started_ms = parser->numbers[0];
	run->max_bytes = parser->numbers[1];
	run->folder = mem_strdup(parser->first);
	run->description = jsonx_parse_strict(parser->second, strlen(parser->second));
	run->undoes = jsonx_get_text(run->description, "undoes");
	run->expired = jsonx_get_text(run->description, "expired");
	return json_is_object(run->description) && run->started_ms >= 0 &&
	       run->started_ms < INT64_MAX / 2000000 &&
	       (text_is(run->folder, "/") || is_resolved(run->folder));
}

/* A step whose record could not be written begins where the next one does. */
static bool parse_step(struct parser *parser)
{
	struct past_run *run = parser->run;
	const uint64_t number = (uint64_t)parser->numbers[0];

	if (number <= run->step_count || number > run->log.len || parser->numbers[1] < 0 ||
	    parser->numbers[1] >= INT64_MAX / 2000000)
		return false;
	while (run->step_count < number) {
		run->steps = mem_grow(run->steps, run->step_count, &parser->step_capacity,
				      sizeof(*run->steps));
		run->steps[run->step_count++] =
			(struct past_step){ parser->numbers[1], "", NULL, run->note_count };
	}
	run->steps[number - 1].label = parser->first;
	return true;
}

static struct past_step *find_step(const struct parser *parser)
{
	const uint64_t index = (uint64_t)parser->numbers[0] - 1;

	return index < parser->run->step_count ? &parser->run->steps[index] : NULL;
}

static bool parse_label(struct parser *parser)
{
	struct past_step *step = find_step(parser);

	if (step)
		step->label = parser->first;
	return true;
}

static bool parse_prompt(struct parser *parser)
{
	struct past_step *step = find_step(parser);

	if (step)
		step->prompt = parser->first;
	return true;
}

static bool parse_verdict(struct parser *parser)
{
	struct past_run *run = parser->run;
	json_t *fields = jsonx_parse_strict(parser->first, strlen(parser->first));

	run->verdicts = mem_grow(run->verdicts, run->verdict_count, &parser->verdict_capacity,
				 sizeof(*run->verdicts));
	run->verdicts[run->verdict_count++] =
		(struct past_verdict){ find_step(parser) ? (size_t)parser->numbers[0] : 0, fields };
	return json_is_object(fields);
}

static bool parse_closed(struct parser *parser)
{
	map_put(&parser->run->closed, parser->first, parser->run);
	map_put(&parser->run->closed, parser->second, parser->run);
	return true;
}

static bool parse_digest(struct parser *parser)
{
	map_put(&parser->run->digests, parser->first, (char *)parser->second);
	return true;
}

static bool parse_stopped(struct parser *parser)
{
	if (parser->run->state != PAST_RUN_ENDED)
		parser->run->state = PAST_RUN_STOPPED;
	return true;
}

static bool parse_end(struct parser *parser)
{
	struct past_run *run = parser->run;

	if (parser->numbers[0] < 0 || parser->numbers[0] >= INT64_MAX / 2000000)
		return false;
	run->state = PAST_RUN_ENDED;
	run->ended_ns = parser->numbers[0] * 1000000 + 999999;
	run->status = (int)parser->numbers[1];
	run->has_gaps = parser->numbers[2] != 0;
	return true;
}

static bool parse_note(struct parser *parser, enum note_kind kind)
{
	struct past_run *run = parser->run;
	const int64_t *n = parser->numbers;
	struct path_note note = { .kind = kind, .path = parser->first, .text = parser->second };

	if (kind == NOTE_LOST && !n[0] && !n[1]) {
		strlist_add(&run->unnamed, note.path);
		return true;
	}
	if (kind == NOTE_KEPT || kind == NOTE_LOST) {
		note.state =
			(struct file_state){ .device = (uint64_t)n[0], .inode = (uint64_t)n[1] };
		note.number = n[2];
	} else {
		note.state = (struct file_state){ (uint32_t)n[1], (uint32_t)n[2],
						  (uint32_t)n[3], (uint64_t)n[4],
						  (uint64_t)n[5], (uint64_t)n[6],
						  n[7],           n[8] };
		note.number = n[0];
	}
	if (text_is(note.path, "/"))
		return true;
	run->notes =
		mem_grow(run->notes, run->note_count, &parser->note_capacity, sizeof(*run->notes));
	run->notes[run->note_count++] = note;
	return is_resolved(note.path);
}

static const struct record_kind {
	const char *name;
	const char *numbers;            /* a letter for each: d is decimal, and o is octal */
	bool (*parse)(struct parser *); /* NULL for a note */
	enum note_kind note;
} kinds[] = {
	{ "before", "doddddddd", .note = NOTE_BEFORE },
	{ "after", "doddddddd", .note = NOTE_AFTER },
	{ "kept", "ddd", .note = NOTE_KEPT },
	{ "lost", "dd", .note = NOTE_LOST },
	{ "restores", "doddddddd", .note = NOTE_RESTORES },
	{ "run", "dd", .parse = parse_run },
	{ "step", "dd", .parse = parse_step },
	{ "label", "d", .parse = parse_label },
	{ "prompt", "d", .parse = parse_prompt },
	{ "verdict", "d", .parse = parse_verdict },
	{ "closed", "", .parse = parse_closed },
	{ "digest", "", .parse = parse_digest },
	{ "stopped", "", .parse = parse_stopped },
	{ "end", "ddd", .parse = parse_end },
};

static bool parse_record(struct parser *parser, const char *head)
{
	const size_t len = strcspn(head, " ");

	for (const struct record_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		if (strncmp(head, kind->name, len) != 0 || kind->name[len])
			continue;
		memset(parser->numbers, 0, sizeof(parser->numbers));
		head += len;
		for (size_t i = 0; kind->numbers[i]; i++) {
			char *end;

			parser->numbers[i] =
				(int64_t)strtoull(head, &end, kind->numbers[i] == 'o' ? 8 : 10);
			if (end == head)
				return false;
			head = end;
		}
		return kind->parse ? kind->parse(parser) : parse_note(parser, kind->note);
	}
	return true;
}

static const char *inode_key(char key[40], const struct file_state *state)
{
	snprintf(key, 40, "%" PRIx64 ":%" PRIx64, state->device, state->inode);
	return key;
}

/* The run may have changed the file since through another name. */
static void find_latest(struct path_note *after, const struct map *inodes)
{
	char key[40];

	after->latest =
		S_ISREG(after->state.mode) ? map_get(inodes, inode_key(key, &after->state)) : after;
}

static bool shows_another(const struct path_note *before, const struct path_note *of_inode)
{
	const struct path_note *left = before->previous;

	if (left && left->kind == NOTE_AFTER)
		left = left->latest;
	else if (of_inode && before->state.links > 1 && of_inode->state.links > 1)
		left = of_inode;
	if (!left || left == before->previous)
		return left && left->kind == NOTE_AFTER &&
		       !file_state_is_same(&left->state, &before->state);
	return left->kind == NOTE_AFTER ? !file_state_is_same(&left->state, &before->state)
					: left->state.inode != before->state.inode;
}

static void link_paths(struct past_run *run)
{
	struct map paths = { 0 }, inodes = { 0 };
	char key[40];

	for (size_t i = 0; i < run->note_count; i++) {
		struct path_note *note = &run->notes[i];
		const struct path_note *of_inode = NULL;

		if (note->kind == NOTE_KEPT &&
		    (of_inode = map_get(&inodes, inode_key(key, &note->state))))
			note->foreign = of_inode->foreign;
		if (note->kind != NOTE_BEFORE && note->kind != NOTE_AFTER)
			continue;
		note->previous = map_put(&paths, note->path, note);
		if (note->previous)
			note->previous->next = note;
		if (note->previous && note->previous->kind == NOTE_AFTER)
			find_latest(note->previous, &inodes);
		if (S_ISREG(note->state.mode))
			of_inode = map_put(&inodes, inode_key(key, &note->state), note);
		if (note->kind == NOTE_BEFORE && shows_another(note, of_inode))
			note->foreign = note;
		else if (of_inode)
			note->foreign = of_inode->foreign;
	}
	for (size_t i = 0; i < run->note_count; i++)
		if (run->notes[i].kind == NOTE_AFTER && !run->notes[i].next)
			find_latest(&run->notes[i], &inodes);
	map_release(&paths, NULL);
	map_release(&inodes, NULL);
}

static void link_contents(struct past_run *run)
{
	struct map contents = { 0 };
	char key[40];

	for (size_t i = run->note_count; i-- > 0;) {
		struct path_note *note = &run->notes[i];

		if (note->kind == NOTE_KEPT || note->kind == NOTE_LOST)
			map_put(&contents, inode_key(key, &note->state), note);
		else if (S_ISREG(note->state.mode) && contents.count)
			note->content = map_get(&contents, inode_key(key, &note->state));
	}
	map_release(&contents, NULL);
}

static int check_version(const char *head, struct error *err)
{
	static const char start[] = "approvd-journal ";
	int64_t version;

	if (!text_starts(head, start) ||
	    text_to_int(head + strlen(start), 1, INT_MAX, &version, err) < 0)
		return error_set(err, "it is not a journal");
	if (version <= JOURNAL_VERSION)
		return 0;
	error_fill(err, 0,
		   "this journal has version %" PRId64
		   ", and this approvd reads up to %d; upgrade it",
		   version, JOURNAL_VERSION);
	err->code = ENOTSUP;
	return -1;
}

int past_run_parse(struct past_run *run, struct error *err)
{
	struct parser parser = { .run = run };
	const char *log = buf_text(&run->log);

	if (check_version(log, err) < 0)
		return -1;
	for (size_t start = 0, end; start < run->log.len; start = end + 1) {
		const char *texts[3] = { NULL };

		end = start;
		for (size_t i = 0; i < 3 && end < run->log.len; i++)
			end += strlen(texts[i] = log + end) + 1;
		if (end >= run->log.len)
			break;
		parser.first = texts[1];
		parser.second = texts[2];
		if (log[end] != '\n' || !parse_record(&parser, texts[0]))
			return error_set(err, "the record at byte %zu is damaged", start);
	}
	if (!run->folder)
		return error_set(err, "it has no `run` record");
	link_paths(run);
	link_contents(run);
	return 0;
}
