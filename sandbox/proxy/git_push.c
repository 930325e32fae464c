#include "sandbox/proxy/git_push.h"

#include <arpa/inet.h>
#define ZLIB_CONST
#include <zlib.h>

#define HEX_DIGITS "0123456789abcdef"

enum { LENGTH_BYTES = 4, PACK_HEADER_BYTES = 12, SHA1_DIGITS = 40, SHA256_DIGITS = 64 };

/* What the next line may be. */
enum part {
	PART_FIRST, /* shallow lines come before it */
	PART_COMMANDS,
	PART_CERTIFICATE_HEAD,
	PART_CERTIFICATE_COMMANDS,
	PART_SIGNATURE,
	PART_CERTIFIED, /* only a flush */
	PART_OPTIONS,
	PART_PACK,
};

struct reading {
	enum part part;
	json_t *json, *refs;
	size_t digits; /* of an id, once one has been seen */
	bool has_options, has_pack;
};

static bool take_id(struct reading *reading, const char *text, char end)
{
	const size_t digits = strspn(text, HEX_DIGITS);

	if (!reading->digits && (digits == SHA1_DIGITS || digits == SHA256_DIGITS))
		reading->digits = digits;
	return digits && digits == reading->digits && text[digits] == end;
}

static int read_command(struct reading *reading, const char *line, struct error *err)
{
	if (!take_id(reading, line, ' ') || !take_id(reading, line + reading->digits + 1, ' '))
		return error_set(err, "a line does not start with two object ids");
	const size_t digits = reading->digits;
	const char *new = line + digits + 1, *ref = new + digits + 1;
	if (!text_starts(ref, "refs/") || strpbrk(ref, " \\") || strstr(ref, "..") ||
	    strstr(ref, "//") || strstr(ref, "/."))
		return error_set(err, "a ref's name is not one that git allows");
	if (json_array_size(reading->refs) == GIT_PUSH_MAX_REFS)
		return error_set(err, "it has more than %d refs", GIT_PUSH_MAX_REFS);
	reading->has_pack |= strspn(new, "0") < digits;
	json_array_append_new(reading->refs, json_pack("{so ss% ss%}", "ref", jsonx_text(ref),
						       "old", line, digits, "new", new, digits));
	return 0;
}

/* A server takes all up to the last signature for commands, so none may hide in one. */
static int read_certificate(struct reading *reading, const char *line, struct error *err)
{
	const bool begins = text_starts(line, "-----BEGIN ");

	if (text_is(line, "push-cert-end")) {
		if (reading->part != PART_SIGNATURE)
			return error_set(err, "its certificate has no signature");
		reading->part = PART_CERTIFIED;
	} else if (reading->part == PART_SIGNATURE) {
		if (begins || strspn(line, HEX_DIGITS "ABCDEF") >= SHA1_DIGITS)
			return error_set(err, "its certificate goes on after the signature");
	} else if (reading->part == PART_CERTIFICATE_COMMANDS) {
		if (!begins)
			return read_command(reading, line, err);
		reading->part = PART_SIGNATURE;
	} else if (!*line) {
		reading->part = PART_CERTIFICATE_COMMANDS;
	} else if (!text_list_matches("certificate* pusher* pushee* nonce* push-option*", line)) {
		return error_set(err, "its certificate has an unknown header");
	}
	return 0;
}

static int read_first(struct reading *reading, const char *line, const char *capabilities,
		      struct error *err)
{
	if (text_starts(line, "shallow ") && !*capabilities)
		return take_id(reading, line + strlen("shallow "), '\0')
			       ? 0
			       : error_set(err, "a shallow line has no object id");
	reading->has_options = text_list_has(capabilities, "push-options");
	reading->part = text_is(line, "push-cert") ? PART_CERTIFICATE_HEAD : PART_COMMANDS;
	if (reading->part == PART_COMMANDS)
		return read_command(reading, line, err);
	json_object_set_new(reading->json, "signed", json_true());
	return 0;
}

static int read_option(struct reading *reading, const char *line, struct error *err)
{
	json_t *options = json_object_get(reading->json, "options");

	if (json_array_size(options) == GIT_PUSH_MAX_OPTIONS)
		return error_set(err, "it has more than %d options", GIT_PUSH_MAX_OPTIONS);
	if (!options)
		json_object_set_new(reading->json, "options", options = json_array());
	return json_array_append_new(options, jsonx_text(line));
}

static int read_line(struct reading *reading, const char *bytes, size_t len, struct error *err)
{
	char line[GIT_PUSH_LINE_MAX_BYTES + 2] = "";
	const bool has_end = len && bytes[len - 1] == '\n';
	size_t nuls = 0;

	for (size_t i = 0; i < len - has_end; i++) {
		line[i] = bytes[i];
		if (line[i] ? iscntrl((unsigned char)line[i])
			    : reading->part != PART_FIRST || nuls++)
			return error_set(err, "a line has a control character");
	}
	switch (reading->part) {
	case PART_FIRST:
		return read_first(reading, line, line + strlen(line) + 1, err);
	case PART_COMMANDS:
		return read_command(reading, line, err);
	case PART_CERTIFICATE_HEAD:
	case PART_CERTIFICATE_COMMANDS:
	case PART_SIGNATURE:
		/* A server joins these lines before it reads them. */
		return has_end ? read_certificate(reading, line, err)
			       : error_set(err, "a line of its certificate has no end");
	case PART_OPTIONS:
		return read_option(reading, line, err);
	case PART_CERTIFIED:
	case PART_PACK:
		break;
	}
	return error_set(err, "a line follows its certificate");
}

static int read_flush(struct reading *reading, struct error *err)
{
	if (reading->part >= PART_CERTIFICATE_HEAD && reading->part <= PART_SIGNATURE)
		return error_set(err, "its certificate has no end");
	if (reading->part == PART_CERTIFIED && !json_array_size(reading->refs))
		return error_set(err, "its certificate names no ref");
	reading->part =
		reading->has_options && reading->part != PART_OPTIONS ? PART_OPTIONS : PART_PACK;
	return 0;
}

static ssize_t read_all(struct reading *reading, const char *bytes, size_t len, struct error *err)
{
	size_t at = 0;
	uint32_t header[PACK_HEADER_BYTES / sizeof(uint32_t)];

	while (reading->part != PART_PACK) {
		char digits[LENGTH_BYTES + 1] = "";

		if (len - at < LENGTH_BYTES)
			return 0;
		memcpy(digits, bytes + at, LENGTH_BYTES);
		const size_t size = strtoul(digits, NULL, 16);
		if (strspn(digits, HEX_DIGITS "ABCDEF") != LENGTH_BYTES ||
		    (size && size <= LENGTH_BYTES))
			return error_set(err, "it is not made of pkt-lines");
		if (size > LENGTH_BYTES + GIT_PUSH_LINE_MAX_BYTES)
			return error_set(err, "a line is longer than %d bytes",
					 GIT_PUSH_LINE_MAX_BYTES);
		if (len - at < size)
			return 0;
		if ((size ? read_line(reading, bytes + at + LENGTH_BYTES, size - LENGTH_BYTES, err)
			  : read_flush(reading, err)) < 0)
			return -1;
		at += size ? size : LENGTH_BYTES;
	}
	if (!reading->has_pack)
		return (ssize_t)at;
	if (len - at < sizeof(header))
		return 0;
	memcpy(header, bytes + at, sizeof(header));
	if (memcmp(header, "PACK", sizeof(*header)) != 0)
		return error_set(err, "no pack follows its refs");
	jsonx_set_int(reading->json, "objects", ntohl(header[2]));
	return (ssize_t)(at + sizeof(header));
}

static ssize_t parse_plain(struct git_push *push, const char *bytes, size_t len, struct error *err)
{
	struct reading reading = { .json = json_pack("{s[]}", "refs") };

	reading.refs = json_object_get(reading.json, "refs");
	const ssize_t used = read_all(&reading, bytes, len, err);
	if (used > 0) {
		push->json = json_incref(reading.json);
		push->has_pack = reading.has_pack;
	}
	json_decref(reading.json);
	return used;
}

static ssize_t parse_gzipped(struct git_push *push, const char *bytes, size_t len,
			     struct error *err)
{
	enum { ONLY_GZIP = 16 };
	char *plain = mem_alloc(GIT_PUSH_MAX_BYTES);
	z_stream stream = { .next_in = (const Bytef *)bytes,
			    .avail_in = (uInt)len,
			    .next_out = (Bytef *)plain,
			    .avail_out = GIT_PUSH_MAX_BYTES };
	int status = inflateInit2(&stream, MAX_WBITS + ONLY_GZIP);

	if (status == Z_OK)
		status = inflate(&stream, Z_SYNC_FLUSH);
	ssize_t used = status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR
			       ? parse_plain(push, plain, stream.total_out, err)
			       : error_set(err, "it is not gzipped as it says");
	if (used == 0 && (status == Z_STREAM_END || !stream.avail_out))
		used = error_set(err, "its refs do not end within %d bytes", GIT_PUSH_MAX_BYTES);
	if (used > 0 && !push->has_pack) {
		if ((size_t)used < stream.total_out)
			used = error_set(err, "something follows its refs");
		else if (status != Z_STREAM_END)
			used = 0;
	}
	if (used <= 0) {
		json_decref(push->json);
		push->json = NULL;
	}
	inflateEnd(&stream);
	free(plain);
	return used > 0 ? (ssize_t)stream.total_in : used;
}

ssize_t git_push_parse(void *push, const char *bytes, size_t len, struct error *err)
{
	const size_t most = len < GIT_PUSH_MAX_BYTES ? len : GIT_PUSH_MAX_BYTES;
	ssize_t used = (((struct git_push *)push)->gzipped ? parse_gzipped
							   : parse_plain)(push, bytes, most, err);

	if (used == 0 && most == GIT_PUSH_MAX_BYTES)
		used = error_set(err, "its refs do not end within %d bytes", GIT_PUSH_MAX_BYTES);
	return used < 0 ? error_wrap(err, "the push cannot be read") : used;
}
