#include "sandbox/proxy/socks.h"

#include <arpa/inet.h>

enum { ADDRESS_FOUR = 1, ADDRESS_NAME = 3, ADDRESS_SIX = 4, ADDRESS_AT = 4, PORT_BYTES = 2 };

ssize_t socks_parse_greeting(void *method, const char *bytes, size_t len, struct error *err)
{
	size_t count = len > 1 ? (uint8_t)bytes[1] : 0;

	if (bytes[0] != SOCKS_VERSION)
		return error_set(err, "the greeting is not SOCKS5");
	if (len < 2 + count)
		return 0;
	*(uint8_t *)method =
		memchr(bytes + 2, SOCKS_NO_LOGIN, count) ? SOCKS_NO_LOGIN : SOCKS_NO_METHOD;
	return (ssize_t)(2 + count);
}

ssize_t socks_parse_pair(void *second, const char *bytes, size_t len, struct error *err)
{
	(void)err;
	if (len < 2)
		return 0;
	*(uint8_t *)second = (uint8_t)bytes[1];
	return 2;
}

ssize_t socks_parse_message(void *result, const char *bytes, size_t len, struct error *err)
{
	struct socks_message *message = result;
	const char *address = bytes + ADDRESS_AT;
	char host[UINT8_MAX + 1] = "";

	if (len <= ADDRESS_AT)
		return 0;
	int type = (uint8_t)bytes[ADDRESS_AT - 1];
	if (bytes[0] != SOCKS_VERSION ||
	    (type != ADDRESS_FOUR && type != ADDRESS_NAME && type != ADDRESS_SIX))
		return error_set(err, "the message is not SOCKS5");
	size_t size = type == ADDRESS_FOUR  ? sizeof(struct in_addr)
		      : type == ADDRESS_SIX ? sizeof(struct in6_addr)
					    : 1U + (uint8_t)address[0];
	if (len < ADDRESS_AT + size + PORT_BYTES)
		return 0;
	if (type != ADDRESS_NAME)
		inet_ntop(type == ADDRESS_FOUR ? AF_INET : AF_INET6, address, host, sizeof(host));
	else if (!memchr(address + 1, '\0', size - 1))
		memcpy(host, address + 1, size - 1);
	message->code = (uint8_t)bytes[1];
	message->destination.port = (uint8_t)address[size] << 8 | (uint8_t)address[size + 1];
	if (domain_normalize(host, message->destination.host, err) < 0)
		return -1;
	return (ssize_t)(ADDRESS_AT + size + PORT_BYTES);
}

void socks_add_message(struct buf *out, const struct socks_message *message)
{
	const struct host_port *destination = &message->destination;
	uint16_t port = htons((uint16_t)destination->port);
	struct in6_addr address;

	buf_add(out, (uint8_t[]){ SOCKS_VERSION, message->code, 0 }, 3);
	if (inet_pton(AF_INET, destination->host, &address) == 1) {
		buf_add_char(out, ADDRESS_FOUR);
		buf_add(out, &address, sizeof(struct in_addr));
	} else if (inet_pton(AF_INET6, destination->host, &address) == 1) {
		buf_add_char(out, ADDRESS_SIX);
		buf_add(out, &address, sizeof(address));
	} else {
		buf_printf(out, "%c%c%s", ADDRESS_NAME, (int)strlen(destination->host),
			   destination->host);
	}
	buf_add(out, &port, sizeof(port));
}
