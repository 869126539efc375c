/* SPDX-License-Identifier: MIT */
/* What the events of VMMs and kernels mean for a disk request. */
#ifndef KTRACE_ANALYSIS_DISK_STEPS_H
#define KTRACE_ANALYSIS_DISK_STEPS_H

#include "analysis/base.h"

enum disk_action {
	DISK_IGNORE,

	/* In a VMM or a back end. */
	DISK_POLL, /* a thread looks into .queue */
	DISK_POP, /* it takes the element .key from there; it may be any device's */
	DISK_POP_BLK, /* the same, with the .opcode and .sector of a virtio-blk header */
	DISK_POP_SCSI, /* the same, with a SCSI command's .data */
	DISK_PARSE, /* .key is a read or write of .sector and .sectors */
	DISK_SCSI_COMMAND, /* what the thread has just taken has this .tag and .opcode */
	DISK_SCSI_PARSE, /* .tag is for .sector, or for .bytes */
	DISK_BLOCK, /* .offset and .bytes enter the block layer, where they may be throttled */
	DISK_NODE, /* they reach a .node of the disk: first the top one, then those beneath */
	DISK_JOB, /* the job .key goes to a thread pool or to io_uring, perhaps with its .offset */
	DISK_JOB_DONE,
	DISK_DONE_BLK, /* the virtio-blk request .key is over */
	DISK_DONE_SCSI, /* .tag is */
	DISK_DONE, /* the element .key goes back to the guest, with .bytes and a status written */

	/* In the host's kernel. */
	DISK_CALL, /* a thread enters a system call for .offset */
	DISK_CALL_DONE,
	DISK_RING_SUBMIT, /* io_uring takes up the job .key */
	DISK_BIO, /* .device is given .sector and .sectors; .data is the kind of operation */
	DISK_BIO_DONE,
	DISK_SWITCH, /* the thread .key, called .data, gets a CPU */
	DISK_DEVICE_NAME, /* .device is called .data */

	/* In KVM. */
	DISK_WRITE_MMIO, /* the guest accesses .address with .value; .opcode says how */
	DISK_WRITE_FAST_MMIO,
	DISK_WRITE_PORT,
	DISK_LEAVE_KVM, /* the vCPU goes on, in the guest or in the VMM */
	DISK_WAKE, /* the thread .key is woken */
	DISK_RAISE, /* a device raises an interrupt */
	DISK_ACCEPT, /* the vCPU .vcpu is to get .vector */
	DISK_POST, /* the processor delivers that without KVM */
	DISK_INJECT, /* KVM delivers .vector */

	/* In a Linux guest: with the values of DISK_BIO. */
	DISK_GUEST_ISSUE,
	DISK_GUEST_DONE,
};

enum disk_direction {
	DISK_OTHER, /* or not known yet */
	DISK_READ,
	DISK_WRITE,
	DISK_FLUSH,
	DISK_NR_DIRECTIONS,
};

enum disk_value {
	DISK_KEY,
	DISK_QUEUE,
	DISK_NODE_ID,
	DISK_TAG,
	DISK_OPCODE,
	DISK_SECTOR,
	DISK_SECTORS,
	DISK_OFFSET,
	DISK_BYTES,
	DISK_INPUTS, /* an element's buffers that the device writes */
	DISK_OUTPUTS, /* and those that it reads */
	DISK_DEVICE,
	DISK_ADDRESS,
	DISK_VALUE,
	DISK_VCPU,
	DISK_VECTOR,
	DISK_DATA, /* text or bytes; all others are numbers */
	DISK_NR_VALUES,
};

/* The meaning of one type of event. */
struct disk_step {
	enum disk_action action;
	enum disk_direction direction;
	short fields[DISK_NR_VALUES]; /* the index of each value, or -1 */
};

void disk_step_find(struct disk_step *step, const struct ktrace_read_type *type);

#endif
