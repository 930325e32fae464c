#include "sandbox/asker/keys.h"

void typed_text_release(struct typed_text *typing)
{
	buf_release(&typing->before);
	buf_release(&typing->after);
	*typing = (struct typed_text){ 0 };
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

static void insert(struct typed_text *typing, char byte)
{
	if (!byte || typing->before.len + typing->after.len >= TYPED_TEXT_MAX_BYTES)
		typing->lost = true;
	else
		buf_add_char(&typing->before, byte);
}

void typed_text_edit(struct typed_text *typing, struct keystroke key)
{
	struct buf *before = &typing->before, *after = &typing->after;

	switch (key.kind) {
	case KEY_NONE:
		break;
	case KEY_TEXT:
		insert(typing, key.byte);
		break;
	case KEY_ENTER:
	case KEY_NEWLINE:
		insert(typing, '\n');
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
		typed_text_release(typing);
		break;
	case KEY_RECALL:
		typing->lost = true;
		break;
	}
}

char *typed_text_take(struct typed_text *typing)
{
	if (typing->lost)
		typed_text_release(typing);
	while (typing->after.len)
		move_byte(&typing->after, &typing->before);
	char *text = buf_take(&typing->before);
	typed_text_release(typing);
	return text;
}
