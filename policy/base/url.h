/* Splits a URL into its parts, and percent-encodes them. No I/O; safe from any thread. */
#pragma once

/* Borrowed from the URL's text, and still encoded. text is NULL if the URL has no such part. */
struct url_part {
	const char *text;
	size_t len;
};

/* [SCHEME://][USER[:PASSWORD]@]HOST[:PORT][REST] */
struct url {
	struct url_part scheme, user, password;
	struct url_part host; /* with its brackets; host_port_from_url() checks its spelling */
	int port;             /* 0 if there is none */
	struct url_part rest; /* from the first "/", "\", "?" or "#", as a browser reads it */
};

/* Fails on a NUL, or on a port that is not 1 to 65535. The error quotes nothing of the text. */
MUST_CHECK int url_parse(struct url *url, const char *text, size_t len, struct error *err);
/* In any case. */
bool url_has_scheme(const struct url *url, const char *scheme);
/* A heap copy to show, without the login: also one that holds a "?" or "#" that is not encoded. */
MUST_CHECK char *url_without_login(const char *text);

/* Appends text with all but letters, digits, "-" and "_" encoded, so ".." stays a name. */
void url_encode(struct buf *out, const char *text);
/* Appends the bytes, decoded. False if an escape is ill-formed; it is then appended as it is. */
bool url_add_decoded(struct buf *out, const char *bytes, size_t len);
/* A heap string; NULL if an escape is ill-formed, or the result holds a NUL or is not UTF-8. */
MUST_CHECK char *url_decode(const char *bytes, size_t len);
