/* Pointing a loaded object's calls to libc at the wrappers after all. */
#pragma once

#include <link.h>

/* The value of an entry in the object's dynamic section, or 0. */
uintptr_t dynamic_entry(const struct link_map *object, long tag);

/* The object that holds `address`, or NULL. */
struct link_map *object_at(const void *address);

/*
 * `handle` keeps `object` loaded, and was opened with RTLD_DEEPBIND. What its
 * scope defines for itself stays as it is. This may leave a dlerror().
 */
void rebind_to_wrappers(void *handle, const struct link_map *object);
