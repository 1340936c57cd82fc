// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "ctltest.h"

char *output;

int sh(const char *format, ...)
{
	char command[4096] = "exec 2>&1; ";
	size_t len = strlen(command), size = 0;
	va_list args;
	FILE *pipe;
	int status;

	va_start(args, format);
	vsnprintf(command + len, sizeof(command) - len, format, args);
	va_end(args);
	pipe = popen(command, "r");
	if (!pipe)
		return -1;
	free(output);
	output = NULL;
	if (getdelim(&output, &size, '\0', pipe) < 0) {
		free(output);
		output = strdup("");
	}
	status = pclose(pipe);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

json_t *find(const json_t *array, const char *key, const char *value)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (!strcmp(str(json_array_get(array, i), key), value))
			return json_array_get(array, i);
	return NULL;
}
