#include "sandbox/asker/keys.h"

#include <sys/ttydefaults.h>

enum { BELL = 0x07, ESCAPE = 0x1b, RUBOUT = 0x7f };
/* A sequence gives one more than the sum of these. */
enum { WITH_SHIFT = 1, WITH_ALT = 2, WITH_CONTROL = 4 };

static const enum key_kind controls[' '] = {
	[CTRL('a')] = KEY_HOME,      [CTRL('b')] = KEY_LEFT,        [CTRL('c')] = KEY_CANCEL,
	[CTRL('d')] = KEY_DELETE,    [CTRL('e')] = KEY_END,         [CTRL('f')] = KEY_RIGHT,
	[CTRL('h')] = KEY_BACKSPACE, [CTRL('j')] = KEY_NEWLINE,     [CTRL('k')] = KEY_KILL_AFTER,
	[CTRL('m')] = KEY_ENTER,     [CTRL('n')] = KEY_RECALL,      [CTRL('p')] = KEY_RECALL,
	[CTRL('r')] = KEY_RECALL,    [CTRL('u')] = KEY_KILL_BEFORE, [CTRL('w')] = KEY_KILL_WORD,
	[CTRL('y')] = KEY_RECALL,
};

/* By a sequence's last byte, and by the number before a "~". */
static const enum key_kind lettered[RUBOUT] = {
	['A'] = KEY_RECALL, ['B'] = KEY_RECALL, ['C'] = KEY_RIGHT,
	['D'] = KEY_LEFT,   ['F'] = KEY_END,    ['H'] = KEY_HOME,
};
static const enum key_kind numbered[] = {
	[1] = KEY_HOME, [3] = KEY_DELETE, [4] = KEY_END, [7] = KEY_HOME, [8] = KEY_END,
};

static struct keystroke key_of(enum key_kind kind)
{
	return (struct keystroke){ .kind = kind };
}

static struct keystroke plain(unsigned char byte)
{
	if (byte < ' ')
		return key_of(controls[byte]);
	return byte == RUBOUT ? key_of(KEY_BACKSPACE) : (struct keystroke){ KEY_TEXT, (char)byte };
}

static struct keystroke modified(unsigned long code, unsigned long with)
{
	if (code > RUBOUT)
		return key_of(KEY_NONE);
	if (code == '\r' && with)
		return key_of(KEY_NEWLINE);
	if (code == RUBOUT && (with & (WITH_ALT | WITH_CONTROL)))
		return key_of(KEY_KILL_WORD);
	if (with & WITH_ALT)
		return key_of(code == 'b' || code == 'f' || code == 'd' ? KEY_RECALL : KEY_NONE);
	if (with & WITH_CONTROL)
		return plain(CTRL(code));
	return plain((unsigned char)(with & WITH_SHIFT ? toupper((int)code) : (int)code));
}

/* The number at a position among those that ";" parts, or after the first ":" within it. */
static unsigned long parameter(const char *text, int position, bool inner)
{
	for (; position > 0; position--) {
		text += strcspn(text, ";");
		text += *text == ';';
	}
	if (inner) {
		text += strcspn(text, ";:");
		text += *text == ':';
	}
	return strtoul(text, NULL, 10);
}

static struct keystroke end_sequence(struct keys *keys, unsigned char last)
{
	enum { OTHER_KEY = 27, PASTE_START = 200, PASTE_END = 201, RELEASED = 3 };
	const char *text = keys->parameters;
	unsigned long first = parameter(text, 0, false), second = parameter(text, 1, false);
	unsigned long with = second ? (second - 1) & (WITH_SHIFT | WITH_ALT | WITH_CONTROL) : 0;

	if (last == '~' && (first == PASTE_START || first == PASTE_END))
		keys->pasting = first == PASTE_START;
	if (keys->pasting || (*text && !isdigit((unsigned char)*text)) ||
	    parameter(text, 1, true) == RELEASED)
		return key_of(KEY_NONE);
	if (last == 'u')
		return modified(first, with);
	if (last == '~' && first == OTHER_KEY)
		return modified(parameter(text, 2, false), with);
	if (last == '~')
		return key_of(first < COUNT_OF(numbered) ? numbered[first] : KEY_NONE);
	return key_of(with && lettered[last] ? KEY_RECALL : lettered[last]);
}

static struct keystroke in_sequence(struct keys *keys, unsigned char byte)
{
	keys->parameters[keys->len] = '\0';
	if (byte >= ' ' && byte < '@') {
		if (keys->len < sizeof(keys->parameters) - 1)
			keys->parameters[keys->len++] = (char)byte;
		return key_of(KEY_NONE);
	}
	keys->state = KEYS_PLAIN;
	return byte < RUBOUT ? end_sequence(keys, byte) : key_of(KEY_NONE);
}

static struct keystroke after_escape(struct keys *keys, unsigned char byte)
{
	keys->len = 0;
	if (byte == '[' || byte == 'O')
		keys->state = KEYS_SEQUENCE;
	else if (byte && strchr("]PX^_", byte))
		keys->state = KEYS_STRING;
	else
		keys->state = KEYS_PLAIN;
	return keys->pasting ? key_of(KEY_NONE) : modified(byte, WITH_ALT);
}

struct keystroke keys_decode(struct keys *keys, char byte)
{
	if (byte == ESCAPE) {
		keys->state = KEYS_ESCAPE;
		return key_of(KEY_NONE);
	}
	switch (keys->state) {
	case KEYS_ESCAPE:
		return after_escape(keys, (unsigned char)byte);
	case KEYS_SEQUENCE:
		return in_sequence(keys, (unsigned char)byte);
	case KEYS_STRING:
		keys->len = 1;
		if (byte == BELL)
			keys->state = KEYS_PLAIN;
		return key_of(KEY_NONE);
	case KEYS_PLAIN:
		break;
	}
	return keys->pasting ? (struct keystroke){ KEY_TEXT, byte } : plain((unsigned char)byte);
}

void keys_settle(struct keys *keys)
{
	/* A string that has content is a terminal's reply; one without was a key with Alt. */
	bool in_reply = keys->state == KEYS_STRING && keys->len;

	if (!keys->pasting && keys->state != KEYS_SEQUENCE && !in_reply)
		keys->state = KEYS_PLAIN;
}
