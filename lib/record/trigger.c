// SPDX-License-Identifier: MIT
#include "trigger.h"

__u32 ktrace_request_pid(const struct analysis_request *request)
{
	__u32 i;

	if (request->name->pid)
		return request->name->pid;
	for (i = 0; i < request->nr_stages; i++) {
		const struct analysis_who *thread = &request->stages[i].thread;

		if (thread->pid && !thread->in_guest)
			return thread->pid;
	}
	return 0;
}

bool ktrace_request_matches(const struct analysis_request *request,
			    const struct ktrace_where *where)
{
	const struct analysis_who *thread = &request->stages[0].thread;
	const struct ktrace_read_type type = { .fields = request->args.fields,
					       .nr_fields = request->args.count };
	const struct ktrace_read_event begin = {
		.type = &type,
		.values = request->args.values,
		.comm = thread->comm ?: "",
		.pid = thread->pid,
		.tid = thread->tid,
		.cpu = -1,
		.vcpu = thread->comm ? thread->vcpu : -1,
	};

	return ktrace_where_matches(where, &begin);
}
