#include "sandbox/supervisor/terminal/draft.h"

#include <ctype.h>

void draft_release(struct draft *draft)
{
	buf_release(&draft->before);
	buf_release(&draft->after);
	*draft = (struct draft){ 0 };
}

/* The byte next to the cursor on one side, or -1. */
static int nearest(const struct buf *side)
{
	return side->len ? (unsigned char)side->data[side->len - 1] : -1;
}

static bool continues_character(int byte)
{
	return byte >= 0x80 && byte < 0xc0;
}

/* Takes the nearest byte from one side, and gives it to the other unless that is NULL. */
static int move_byte(struct buf *from, struct buf *to)
{
	int byte = nearest(from);

	if (byte >= 0)
		buf_set_len(from, from->len - 1);
	if (byte >= 0 && to)
		buf_add_char(to, (char)byte);
	return byte;
}

static void move_previous(struct buf *before, struct buf *to)
{
	while (continues_character(move_byte(before, to)))
		;
}

static void move_next(struct buf *after, struct buf *to)
{
	do
		move_byte(after, to);
	while (continues_character(nearest(after)));
}

static void move_line(struct buf *from, struct buf *to)
{
	while (from->len && nearest(from) != '\n')
		move_byte(from, to);
}

static void kill_word(struct buf *before)
{
	while (isspace(nearest(before)))
		move_byte(before, NULL);
	while (before->len && !isspace(nearest(before)))
		move_byte(before, NULL);
}

static void insert(struct draft *draft, char byte)
{
	if (!byte || draft->before.len + draft->after.len >= DRAFT_MAX_BYTES)
		draft->lost = true;
	else
		buf_add_char(&draft->before, byte);
}

void draft_edit(struct draft *draft, struct key key)
{
	struct buf *before = &draft->before, *after = &draft->after;

	switch (key.kind) {
	case KEY_NONE:
		break;
	case KEY_TEXT:
		insert(draft, key.byte);
		break;
	case KEY_ENTER:
	case KEY_NEWLINE:
		insert(draft, '\n');
		break;
	case KEY_BACKSPACE:
	case KEY_LEFT:
		move_previous(before, key.kind == KEY_LEFT ? after : NULL);
		break;
	case KEY_DELETE:
	case KEY_RIGHT:
		move_next(after, key.kind == KEY_RIGHT ? before : NULL);
		break;
	case KEY_KILL_BEFORE:
	case KEY_HOME:
		move_line(before, key.kind == KEY_HOME ? after : NULL);
		break;
	case KEY_KILL_AFTER:
	case KEY_END:
		move_line(after, key.kind == KEY_END ? before : NULL);
		break;
	case KEY_KILL_WORD:
		kill_word(before);
		break;
	case KEY_CANCEL:
		draft_release(draft);
		break;
	case KEY_RECALL:
		draft->lost = true;
		break;
	}
}

char *draft_take(struct draft *draft)
{
	char *text;

	if (draft->lost)
		draft_release(draft);
	while (draft->after.len)
		move_byte(&draft->after, &draft->before);
	text = buf_take(&draft->before);
	draft_release(draft);
	return text;
}
