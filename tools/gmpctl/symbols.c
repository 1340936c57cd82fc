// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols.h"

char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

struct place {
	uint64_t address;
	json_t *description;
};

/* Opens nothing but a regular file: the process may have mapped a device. */
static int open_regular(int directory, const char *path)
{
	int handle = openat(directory, path, O_PATH | O_CLOEXEC), fd = -1;
	struct stat st;
	char self[32];

	if (handle < 0)
		return -1;
	snprintf(self, sizeof(self), "/proc/self/fd/%d", handle);
	if (!fstat(handle, &st) && S_ISREG(st.st_mode))
		fd = open(self, O_RDONLY | O_CLOEXEC);
	close(handle);
	return fd;
}

/* The program's own file, if it was called @path. */
static int open_program(pid_t pid, const char *path)
{
	char link[32], name[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	if (readlink(link, name, sizeof(name) - 1) < 0 || strcmp(name, path))
		return -1;
	return open_regular(AT_FDCWD, link);
}

static int find_elf(Dwfl_Module *module, void **symbols, const char *path, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	const struct symbols *s = *symbols;
	int fd = *path == '/' ? open_regular(s->root, path + 1) : -1;

	if (fd >= 0) {
		*file_name = strdup(path);
		return fd;
	}
	/* An upgrade may have deleted it. libdw reads such a library from memory. */
	fd = open_program(s->pid, path);
	return fd >= 0 ? fd : dwfl_linux_proc_find_elf(module, symbols, path, base, file_name, elf);
}

static int adopt(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base, void *symbols)
{
	*user = symbols;
	return DWARF_CB_OK;
}

struct symbols *symbols_open(pid_t pid)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = find_elf,
		.find_debuginfo = dwfl_standard_find_debuginfo,
	};
	struct symbols *s = must(calloc(1, sizeof(*s)));
	char path[32];
	int error;

	unsetenv("DEBUGINFOD_URLS"); /* a download would keep a thread stopped */
	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	s->pid = pid;
	s->root = open(path, O_PATH | O_CLOEXEC);
	error = s->root < 0 ? errno : 0;
	s->dwfl = must(dwfl_begin(&callbacks));
	error = error ?: dwfl_linux_proc_report(s->dwfl, pid);
	if (!error && !dwfl_report_end(s->dwfl, NULL, NULL)) {
		dwfl_getmodules(s->dwfl, adopt, s, 0);
		return s;
	}
	dwfl_end(s->dwfl);
	if (s->root >= 0)
		close(s->root);
	free(s);
	errno = error > 0 ? error : EIO;
	return NULL;
}

static void set_text(json_t *object, const char *key, const char *text)
{
	if (text)
		json_object_set_new(object, key, text_json(text, SIZE_MAX));
}

static void describe_in(json_t *place, Dwfl_Module *module, uint64_t address)
{
	const char *object = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
	const char *function = dwfl_module_addrname(module, address);
	Dwfl_Line *source = dwfl_module_getsrc(module, address);
	char *text = NULL;
	Dwarf_Addr bias = 0;
	int line;

	if (function && !strncmp(function, "_Z", 2))
		text = __cxa_demangle(function, NULL, NULL, NULL);
	else if (function)
		text = strndup(function, strcspn(function, "@")); /* less the symbol's version */
	set_text(place, "function", text ?: function);
	free(text);

	if (source) {
		set_text(place, "file", dwfl_lineinfo(source, NULL, &line, NULL, NULL, NULL));
		json_object_set_new(place, "line", json_integer(line));
	}
	dwfl_module_getelf(module, &bias);
	if (asprintf(&text, "%s+%#" PRIx64, object, address - bias) > 0) {
		set_text(place, "object", text);
		free(text);
	}
}

static int by_address(const void *a, const void *b)
{
	const struct place *x = a, *y = b;

	return (x->address > y->address) - (x->address < y->address);
}

/* libdw goes through a whole symbol table for each address, so the answers are kept. */
json_t *symbols_find(struct symbols *s, uint64_t address)
{
	struct place **known = tfind(&(struct place){ .address = address }, &s->places, by_address);
	Dwfl_Module *module;
	struct place *place;

	if (known)
		return (*known)->description;
	place = must(malloc(sizeof(*place)));
	place->address = address;
	place->description = json_pack("{so}", "address", json_sprintf("%#" PRIx64, address));
	module = dwfl_addrmodule(s->dwfl, address);
	if (module)
		describe_in(place->description, module, address);
	must(tsearch(place, &s->places, by_address));
	return place->description;
}

const char *place_name(const json_t *place)
{
	return str(place, *str(place, "function") ? "function" :
			  *str(place, "object")	  ? "object" :
						    "address");
}
