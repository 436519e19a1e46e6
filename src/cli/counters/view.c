#include "cli/counters/view.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "cli/port_name.h"
#include "cli/target.h"

uint32_t view_open_port(const struct arguments *arguments, const char *name,
			struct fabric **fabric)
{
	struct target target;
	uint32_t host;

	if (target_connect(&target, arguments) ||
	    target_attach_current(&target, fabric, &host))
		return FABRIC_NONE;
	return port_name_resolve(*fabric, host, name);
}

int view_print(json_t *values, const struct arguments *arguments)
{
	if (!values)
		return refuse(EXIT_FAILURE, "memory has run out");
	if (arguments->option[OPTION_JSON]) {
		print_json(values, JSON_INDENT(2));
	} else {
		for (void *at = json_object_iter(values); at;
		     at = json_object_iter_next(values, at))
			printf("%-36s %lld\n", json_object_iter_key(at),
			       json_integer_value(json_object_iter_value(at)));
	}
	json_decref(values);
	return EXIT_SUCCESS;
}
