#include "sandbox/agents/address.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"

#include <strings.h>

bool address_parse(struct address *address, const char *url)
{
	bool secure = url && strncasecmp(url, "https://", 8) == 0, valid;
	int64_t port = secure ? 443 : 80;
	char *authority, *host, *colon;
	struct error ignored;

	if (!secure && !(url && strncasecmp(url, "http://", 7) == 0))
		return false;
	url += 7 + secure;
	authority = mem_strndup(url, strcspn(url, "/\\?#"));
	host = strrchr(authority, '@') ? strrchr(authority, '@') + 1 : authority;
	colon = text_ends(host, "]") ? NULL : strrchr(host, ':');
	if (colon)
		*colon = '\0';
	valid = (!colon || text_to_int(colon + 1, 1, UINT16_MAX, &port, &ignored) == 0) &&
		domain_normalize(host, address->host, &ignored) == 0;
	address->port = (int)port;
	free(authority);
	return valid;
}

bool address_is_loopback(const struct address *address)
{
	static const char *const names[] = { "localhost", "127.0.0.1", "::1" };

	return text_index(address->host, names, COUNT_OF(names)) >= 0;
}
