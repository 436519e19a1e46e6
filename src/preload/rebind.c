#include "preload/rebind.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"

struct rebinding {
	void *handle;
	const struct link_map *object;
	/* This library. */
	const struct link_map *self;
	void *own_handle;
	/* The pages that the loader has made read-only. */
	uintptr_t sealed_start;
	uintptr_t sealed_end;
};

uintptr_t dynamic_entry(const struct link_map *object, long tag)
{
	for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag;
	     entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* On most architectures the loader has relocated these already. */
static const void *dynamic_table(const struct link_map *object, long tag)
{
	uintptr_t at = dynamic_entry(object, tag);

	return to_pointer(at < object->l_addr ? at + object->l_addr : at);
}

struct link_map *object_at(const void *address)
{
	void *object = NULL;
	Dl_info info;

	return dladdr1(address, &info, &object, RTLD_DL_LINKMAP) ? object
								 : NULL;
}

static int find_sealed_pages(struct dl_phdr_info *info, size_t size, void *data)
{
	struct rebinding *rebinding = data;
	uintptr_t page_mask = -(uintptr_t)getpagesize();

	if (info->dlpi_addr != rebinding->object->l_addr)
		return 0;
	for (unsigned int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_GNU_RELRO)
			continue;
		rebinding->sealed_start = start & page_mask;
		rebinding->sealed_end = (start + segment->p_memsz) & page_mask;
	}
	return 1;
}

static void store(const struct rebinding *rebinding, uintptr_t at, void *value)
{
	/* Another thread must not seal the page between these steps. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	bool sealed =
		at >= rebinding->sealed_start && at < rebinding->sealed_end;
	void *page = to_pointer(at - at % getpagesize());

	pthread_mutex_lock(&lock);
	if (!sealed || !mprotect(page, 1, PROT_READ | PROT_WRITE))
		store_relaxed((void **)to_pointer(at), value);
	if (sealed)
		mprotect(page, 1, PROT_READ);
	pthread_mutex_unlock(&lock);
}

static void *wrapper_for(const struct rebinding *rebinding, const char *name)
{
	void *wrapper = dlsym(rebinding->own_handle, name);
	const struct link_map *deep;

	if (!wrapper || object_at(wrapper) != rebinding->self)
		return NULL;
	/*
	 * Its malloc() is libc's, and these two may lead to the program's own.
	 */
	if (!strcmp(name, "free") || !strcmp(name, "realloc"))
		return NULL;
	deep = object_at(dlsym(rebinding->handle, name));
	return deep && !strcmp(basename(deep->l_name), LIBC_SO) ? wrapper
								: NULL;
}

static void rebind_table(const struct rebinding *rebinding, long table_tag,
			 long size_tag)
{
	const struct link_map *object = rebinding->object;
	const ElfW(Rela) *table = dynamic_table(object, table_tag);
	const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
	const char *names = dynamic_table(object, DT_STRTAB);
	size_t count = dynamic_entry(object, size_tag) / sizeof(*table);

	for (const ElfW(Rela) *entry = table; entry < table + count; entry++) {
		const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(entry->r_info)];
		void *wrapper;

		if (!symbol->st_name || symbol->st_shndx != SHN_UNDEF ||
		    entry->r_addend)
			continue;
		wrapper = wrapper_for(rebinding, names + symbol->st_name);
		if (wrapper)
			store(rebinding, object->l_addr + entry->r_offset,
			      wrapper);
	}
}

void rebind_to_wrappers(void *handle, const struct link_map *object)
{
	struct rebinding rebinding = { handle, object, object_at(object_at) };

	if (!rebinding.self)
		return;
	/* The library is never unloaded, so this needs no dlclose(). */
	rebinding.own_handle =
		dlopen(rebinding.self->l_name, RTLD_LAZY | RTLD_NOLOAD);
	if (!rebinding.own_handle ||
	    !dl_iterate_phdr(find_sealed_pages, &rebinding))
		return;
	rebind_table(&rebinding, DT_JMPREL, DT_PLTRELSZ);
	/* Code with relocations of its own cannot be written to. */
	if (!(dynamic_entry(object, DT_FLAGS) & DF_TEXTREL))
		rebind_table(&rebinding, DT_RELA, DT_RELASZ);
}
