/*
 * RTLD_DEEPBIND binds a plug-in, and the rdma-core that it brings, straight to
 * libc. Clearing the flag would change all its other bindings too. So it is
 * loaded as asked, and only its calls to wrapped functions are then redirected.
 */
#include <dlfcn.h>
#include <string.h>

#include "preload/interpose.h"
#include "preload/rebind.h"

/*
 * dlopen() searches on behalf of the object that it returns to, so the wrapper
 * has to end in a jump. An unoptimized build cannot promise one.
 */
#if __has_attribute(musttail)
#define MAKES_TAIL_CALLS
#define TAIL_CALL __attribute__((musttail))
#elif defined(__OPTIMIZE__) && !defined(__clang__)
#define MAKES_TAIL_CALLS                                                       \
	__attribute__((optimize("optimize-sibling-calls"), no_sanitize_address))
#define TAIL_CALL
#endif

#ifdef TAIL_CALL

/* One of each library that opens devices or RDMA netlink for rdma-core. */
static const char *const landmarks[] = {
	"ibv_get_device_list",	     "mlx5dv_open_device", "nl_socket_alloc",
	"rdma_create_event_channel", "umad_open_port",
};

static Dl_serinfo search_path_of(struct link_map *object)
{
	Dl_serinfo info = { 0 };

	dlinfo(object, RTLD_DI_SERINFOSIZE, &info);
	return info;
}

/* Whether the loader finds the same files for this library as for `caller`. */
static APART bool can_open_for(const void *caller, const char *name)
{
	struct link_map *object = object_at(caller);

	if (!object || !name || strchr(name, '$'))
		return false;
	/* Unlike an RPATH, it is not used for what the plug-in needs. */
	if (dynamic_entry(object, DT_RUNPATH))
		return strchr(name, '/');
	/* Without one, the caller's path is ours and perhaps more. */
	return search_path_of(object).dls_size ==
	       search_path_of(object_at(can_open_for)).dls_size;
}

static APART void *rebind_rdma_core(void *handle)
{
	struct link_map *object;
	bool found = false;

	if (!handle)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++) {
		object = object_at(dlsym(handle, landmarks[i]));
		if (object)
			rebind_to_wrappers(handle, object);
		found |= object != NULL;
	}
	if (found && !dlinfo(handle, RTLD_DI_LINKMAP, &object))
		rebind_to_wrappers(handle, object);
	dlerror();
	return handle;
}

MAKES_TAIL_CALLS void *wrap_dlopen(const char *name, int flags);

WRAP(void *, dlopen, const char *name, int flags)
{
	if (unlikely(flags & RTLD_DEEPBIND) &&
	    can_open_for(__builtin_return_address(0), name))
		return rebind_rdma_core(NEXT(dlopen)(name, flags));
	TAIL_CALL return NEXT(dlopen)(name, flags);
}

#endif
