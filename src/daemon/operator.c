#include "daemon/operator.h"

#include <errno.h>

int operator_perform(struct server *server,
		     const struct operation_request *request)
{
	return -EOPNOTSUPP;
}
