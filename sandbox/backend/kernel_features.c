#include "sandbox/backend/kernel_features.h"

#include "policy/base/landlock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"

const char *const feature_names[FEATURE_COUNT] = {
	[FEATURE_LANDLOCK] = "landlock",
	[FEATURE_LANDLOCK_SCOPES] = "landlock-scopes",
	[FEATURE_LANDLOCK_SOCKETS] = "landlock-sockets",
	[FEATURE_LISTENER] = "listener",
	[FEATURE_OVERLAY] = "overlay",
};

static int force_lacking(struct kernel_features *kernel, const char *list, struct error *err)
{
	char *names = mem_strdup(list), *rest = NULL;
	int rc = 0;

	for (char *name = strtok_r(names, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
		int feature = text_index(name, feature_names, FEATURE_COUNT);

		if (feature < 0)
			rc = error_set(err,
				       "APPROVD_WITHOUT: \"%s\" is none of landlock, "
				       "landlock-scopes, landlock-sockets, listener, overlay",
				       name);
		else
			kernel->lacks[feature] = true;
	}
	free(names);
	return rc;
}

int kernel_features_init(struct kernel_features *kernel, struct error *err)
{
	const char *forced = getenv("APPROVD_WITHOUT");
	bool *lacks = kernel->lacks;

	*kernel = (struct kernel_features){ .landlock_abi = landlock_abi() };
	if (forced && force_lacking(kernel, forced, err) < 0)
		return -1;
	lacks[FEATURE_LANDLOCK] |= kernel->landlock_abi < LANDLOCK_ABI_REFER;
	lacks[FEATURE_LANDLOCK_SCOPES] |=
		lacks[FEATURE_LANDLOCK] || kernel->landlock_abi < LANDLOCK_ABI_SCOPES;
	lacks[FEATURE_LANDLOCK_SOCKETS] |=
		lacks[FEATURE_LANDLOCK_SCOPES] || kernel->landlock_abi < LANDLOCK_ABI_SOCKETS;
	return 0;
}
