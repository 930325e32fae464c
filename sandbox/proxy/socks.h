/* The messages of SOCKS5 (RFC 1928 and 1929), for either side. No I/O. */
#pragma once

#include "sandbox/proxy/proxy_protocol.h"

enum { SOCKS_VERSION = 5, SOCKS_CONNECT = 1, SOCKS_LOGIN_VERSION = 1 };
enum socks_method { SOCKS_NO_LOGIN = 0, SOCKS_LOGIN = 2, SOCKS_NO_METHOD = 255 };
enum socks_reply {
	SOCKS_GRANTED = 0,
	SOCKS_FAILED = 1,
	SOCKS_NOT_ALLOWED = 2,
	SOCKS_UNREACHABLE = 4,
	SOCKS_UNSUPPORTED = 7
};

/* A request, whose code is its command, or a reply. */
struct socks_message {
	uint8_t code;
	struct host_port destination;
};

/* Stream parsers. The greeting gives the uint8_t method to answer with; a pair, its second byte. */
MUST_CHECK ssize_t socks_parse_greeting(void *method, const char *bytes, size_t len,
					struct error *err);
MUST_CHECK ssize_t socks_parse_pair(void *second, const char *bytes, size_t len, struct error *err);
MUST_CHECK ssize_t socks_parse_message(void *message, const char *bytes, size_t len,
				       struct error *err);
void socks_add_message(struct buf *out, const struct socks_message *message);
