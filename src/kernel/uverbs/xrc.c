/* XRC domains, and the further handles of their target QPs. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "kernel/uverbs/handlers.h"

struct opened_qp {
	struct object object;
	/* NULL once the context that made the target has been closed. */
	struct user_qp *target;
	struct list_node opener_node;
};

/* An opening of the same file on the same adapter, or NULL. */
static const struct user_xrcd *find_domain(const struct context *context,
					   const struct stat *file)
{
	list_for_each(struct context, other, &engine.hcas, hca.node)
		list_for_each(struct user_xrcd, xrcd,
			      &other->objects[OBJECT_XRCD], object.node)
			if (other->node == context->node &&
			    xrcd->inode == file->st_ino &&
			    xrcd->device == file->st_dev)
				return xrcd;
	return NULL;
}

static void destroy_xrcd(struct object *object, uint32_t *events_read)
{
	hidden_fd_close(&container_of(object, struct user_xrcd, object)->file);
}

/*
 * Unlike a copy of `fd`, this is closed without dropping the program's locks.
 */
static void hold_file(struct user_xrcd *xrcd, int fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
	if (fd >= 0)
		hidden_fd_adopt(&xrcd->file, fd);
}

int command_open_xrcd(struct call *call)
{
	static uint32_t domains_made;
	const struct ib_uverbs_open_xrcd *request = call->request;
	struct ib_uverbs_open_xrcd_resp *response = call->response;
	const struct user_xrcd *known = NULL;
	int fd = (int)request->fd;
	struct stat file = { 0 };
	struct user_xrcd *xrcd;

	if (fd != -1) {
		if (syscall(SYS_fstat, fd, &file))
			return refuse(-EBADF, "descriptor %d is not open", fd);
		known = find_domain(call->context, &file);
		if (!known && !(request->oflags & O_CREAT))
			return refuse(-EAGAIN,
				      "this process has no XRC domain for that "
				      "file, and O_CREAT is not given");
		if (known && (request->oflags & O_EXCL))
			return refuse(-EINVAL, "that file has an XRC domain "
					       "already, and O_EXCL is given");
	}
	xrcd = object_create(call->context, OBJECT_XRCD, sizeof(*xrcd));
	if (!xrcd)
		return -ENOMEM;
	xrcd->domain = known ? known->domain : ++domains_made;
	xrcd->device = file.st_dev;
	xrcd->inode = file.st_ino;
	xrcd->object.destroy = destroy_xrcd;
	if (fd != -1)
		hold_file(xrcd, fd);
	response->xrcd_handle = xrcd->object.handle;
	return 0;
}

int command_close_xrcd(struct call *call)
{
	const struct ib_uverbs_close_xrcd *request = call->request;

	return object_destroy_handle(call->context, OBJECT_XRCD,
				     request->xrcd_handle, NULL);
}

static void destroy_opened(struct object *object, uint32_t *events_read)
{
	struct opened_qp *opened =
		container_of(object, struct opened_qp, object);
	struct user_qp *target = opened->target;

	if (!target)
		return;
	list_remove(&target->openers, &opened->opener_node);
	if (target->closed && list_is_empty(&target->openers))
		object_destroy(&target->object, NULL);
}

int command_open_qp(struct call *call)
{
	const struct ib_uverbs_open_qp *request = call->request;
	struct ib_uverbs_create_qp_resp *response = call->response;
	struct user_xrcd *xrcd =
		object_find(call->context, OBJECT_XRCD, request->pd_handle);
	struct qp *qp = qp_find(request->qpn & QPN_MASK);
	struct opened_qp *opened;

	if (!xrcd || request->qp_type != IB_UVERBS_QPT_XRC_TGT)
		return -EINVAL;
	if (!qp || qp->xrc != XRC_TARGET || qp->xrc_domain != xrcd->domain)
		return refuse(
			-EINVAL,
			"this process has no XRC_RECV QP %#x in that domain",
			request->qpn);
	opened =
		object_create(call->context, OBJECT_OPENED_QP, sizeof(*opened));
	if (!opened)
		return -ENOMEM;
	opened->target = container_of(qp, struct user_qp, qp);
	opened->object.destroy = destroy_opened;
	list_append(&opened->target->openers, &opened->opener_node);
	object_use(&opened->object, 0, xrcd);
	response->qp_handle = opened->object.handle;
	response->qpn = qp->number;
	return 0;
}

struct object *xrc_target_handle(const struct context *context, uint32_t handle)
{
	struct object *object = slots_get(&object_handles, handle);

	if (!object || object->context != context)
		return NULL;
	return object->type == OBJECT_OPENED_QP ||
			       (object->type == OBJECT_QP &&
				((struct user_qp *)object)->qp.xrc ==
					XRC_TARGET)
		       ? object
		       : NULL;
}

struct user_qp *qp_object_find(const struct context *context, uint32_t handle)
{
	struct object *object = xrc_target_handle(context, handle);

	if (object && object->type == OBJECT_OPENED_QP)
		return container_of(object, struct opened_qp, object)->target;
	return object_find(context, OBJECT_QP, handle);
}

void xrc_target_forget(struct user_qp *target)
{
	list_for_each(struct opened_qp, opened, &target->openers, opener_node)
		opened->target = NULL;
}

int xrc_target_close(struct object *handle, uint32_t *events_read)
{
	struct user_qp *target = container_of(handle, struct user_qp, object);

	if (handle->type == OBJECT_OPENED_QP ||
	    list_is_empty(&target->openers)) {
		object_destroy(handle, events_read);
		return 0;
	}
	*events_read = event_source_close(&target->qp.events);
	target->qp.events = (struct event_source){ 0 };
	target->closed = true;
	object_use(handle, 0, NULL);
	return 0;
}
