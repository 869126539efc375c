// SPDX-License-Identifier: MIT
/* Moves vCPUs between layers, by KVM's events. */
#include <strings.h>

#include "analysis.h"

#define KVM_EXIT_HLT 5

static void become_vcpu(struct analysis_threads *threads, struct analysis_thread *thread, __u64 ts)
{
	analysis_threads_advance(threads, thread, ts);
	thread->vcpu = analysis_new(struct analysis_vcpu);
	*thread->vcpu = (struct analysis_vcpu){ .index = -1,
						.layer = ANALYSIS_NO_LAYER,
						.before_fpu = ANALYSIS_NO_LAYER,
						.period.layer = ANALYSIS_NO_LAYER,
						.first = ts };
	analysis_array_add(&threads->vcpus, thread);
}

bool analysis_is_halt(const char *reason)
{
	return !strcasecmp(reason, "hlt") || !strcasecmp(reason, "idle-halt") ||
	       !strcasecmp(reason, "WFx");
}

/*
 * Loading the guest's FPU state is the first sign of a new KVM_RUN. Other ioctls load it too, such
 * as KVM_GET_MP_STATE, and show themselves by unloading it before anything else happens.
 */
static void see_fpu(struct analysis_vcpu *vcpu, bool loads)
{
	if (loads && vcpu->has_left_run) {
		vcpu->before_fpu = vcpu->layer;
		vcpu->layer = ANALYSIS_KVM;
		vcpu->has_left_run = false;
	} else if (!loads && vcpu->before_fpu != ANALYSIS_NO_LAYER) {
		vcpu->layer = vcpu->before_fpu;
		vcpu->before_fpu = ANALYSIS_NO_LAYER;
		vcpu->has_left_run = true;
	}
}

static enum analysis_layer next_layer(const struct analysis_vcpu *vcpu,
				      const struct analysis_kernel_event *decoded)
{
	switch (decoded->role) {
	case ANALYSIS_ENTRY:
		return ANALYSIS_GUEST;
	case ANALYSIS_EXIT:
		return analysis_is_halt(vcpu->reason) ? ANALYSIS_HALTED : ANALYSIS_KVM;
	case ANALYSIS_USER_EXIT:
		if (decoded->values[0] == KVM_EXIT_HLT && !decoded->values[1])
			return ANALYSIS_HALTED;
		return ANALYSIS_VMM;
	default:
		return ANALYSIS_KVM;
	}
}

void analysis_vcpu_event(struct analysis_threads *threads, struct analysis_kernel *kernel,
			 const struct ktrace_read_event *event,
			 const struct analysis_kernel_event *decoded)
{
	struct analysis_thread *thread = threads->recent;
	struct analysis_vcpu *vcpu;

	if (!thread->vcpu && decoded->role == ANALYSIS_FPU)
		return;
	if (!thread->vcpu)
		become_vcpu(threads, thread, event->ts);
	vcpu = thread->vcpu;
	vcpu->is_chosen |= !analysis_is_background(event);
	/* Only an exit leaves the guest, and it leaves nothing else: otherwise events are missing. */
	if ((decoded->role == ANALYSIS_EXIT) != (vcpu->layer == ANALYSIS_GUEST))
		vcpu->layer = ANALYSIS_NO_LAYER;
	analysis_threads_advance(threads, thread, event->ts);
	if (event->vcpu >= 0)
		vcpu->index = event->vcpu;
	if (decoded->role == ANALYSIS_FPU) {
		see_fpu(vcpu, decoded->values[0]);
		return;
	}
	if (decoded->role == ANALYSIS_EXIT)
		analysis_kernel_reason(kernel, event, vcpu->reason);
	vcpu->layer = next_layer(vcpu, decoded);
	vcpu->has_left_run = decoded->role == ANALYSIS_USER_EXIT;
	vcpu->before_fpu = ANALYSIS_NO_LAYER;
}

void analysis_vcpu_extend(const struct analysis_threads *threads, struct analysis_thread *thread,
			  __u64 until, enum analysis_layer layer)
{
	struct analysis_vcpu_period *period = &thread->vcpu->period;
	bool has_reason = layer == ANALYSIS_KVM || layer == ANALYSIS_VMM;
	const char *reason = has_reason ? thread->vcpu->reason : "";

	if (period->layer != layer || period->ended != thread->since ||
	    strcmp(period->reason, reason)) {
		if (period->layer != ANALYSIS_NO_LAYER && thread->vcpu->is_chosen)
			threads->config->vcpu_period(threads->config->context, thread, period);
		period->layer = layer;
		period->began = thread->since;
		memcpy(period->reason, reason, strlen(reason) + 1);
	}
	period->ended = until;
}
