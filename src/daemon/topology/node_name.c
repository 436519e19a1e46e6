#include "daemon/topology/node_name.h"

#include <ctype.h>
#include <stdlib.h>

static bool spells_guid(const char *name, uint64_t guid)
{
	char *end;

	if (strncasecmp(name, "0x", 2) != 0 &&
	    !(*name && strchr("SHR", *name) && name[1] == '-'))
		return false;
	return isxdigit((unsigned char)name[2]) &&
	       strtoull(name + 2, &end, 16) == guid && !*end;
}

bool node_goes_by(const struct node *node, const char *name)
{
	return node->type != NODE_PORT_DEVICE &&
	       (!strncmp(node->description, name, sizeof(node->description)) ||
		spells_guid(name, node->guid));
}
