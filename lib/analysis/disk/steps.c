// SPDX-License-Identifier: MIT
/*
 * A new release of QEMU, or another device, is a few more rows here; lib/record/probes/vmm.c has
 * those that make `ktrace record --vmm` record the events.
 */
#include "steps.h"

struct row {
	const char *name;
	enum disk_action action;
	enum disk_direction direction;
	const char *fields[DISK_NR_VALUES]; /* an event must have all of these */
};

/* clang-format off */
#define ROW(name, action, ...) { #name, action, DISK_OTHER, { __VA_ARGS__ } }
#define READ(name, action, ...) { #name, action, DISK_READ, { __VA_ARGS__ } }
#define WRITE(name, action, ...) { #name, action, DISK_WRITE, { __VA_ARGS__ } }
#define FLUSH(name, action, ...) { #name, action, DISK_FLUSH, { __VA_ARGS__ } }

#define RANGE [DISK_OFFSET] = "offset", [DISK_BYTES] = "bytes"
#define SECTORS [DISK_KEY] = "req", [DISK_SECTOR] = "sector", [DISK_SECTORS] = "nsectors"
#define BIO                                                                            \
	[DISK_DEVICE] = "dev", [DISK_SECTOR] = "sector", [DISK_SECTORS] = "nr_sector", \
	[DISK_DATA] = "rwbs"

/* The first row that fits an event counts. Its category does not: that depends on the route. */
static const struct row host_rows[] = {
	/* QEMU's virtio queues. The first three and the last come from probes. */
	ROW(virtqueue_poll, DISK_POLL, [DISK_QUEUE] = "vq"),
	ROW(virtio_blk_pop, DISK_POP_BLK, [DISK_KEY] = "elem", [DISK_OPCODE] = "type",
	    [DISK_SECTOR] = "sector"),
	ROW(virtio_scsi_pop, DISK_POP_SCSI, [DISK_KEY] = "elem", [DISK_DATA] = "cdb"),
	ROW(virtio_queue_notify, DISK_POLL, [DISK_QUEUE] = "vq"),
	ROW(virtqueue_pop, DISK_POP, [DISK_QUEUE] = "vq", [DISK_KEY] = "elem",
	    [DISK_INPUTS] = "in_num", [DISK_OUTPUTS] = "out_num"),
	ROW(virtqueue_fill, DISK_DONE, [DISK_KEY] = "elem", [DISK_BYTES] = "len"),
	ROW(virtqueue_push, DISK_DONE, [DISK_KEY] = "elem", [DISK_BYTES] = "len"),

	/* Its devices. */
	READ(virtio_blk_handle_read, DISK_PARSE, SECTORS, [DISK_DEVICE] = "vdev"),
	WRITE(virtio_blk_handle_write, DISK_PARSE, SECTORS, [DISK_DEVICE] = "vdev"),
	ROW(virtio_blk_req_complete, DISK_DONE_BLK, [DISK_KEY] = "req"),
	ROW(virtio_scsi_cmd_req, DISK_SCSI_COMMAND, [DISK_TAG] = "tag", [DISK_OPCODE] = "cmd"),
	ROW(scsi_req_parsed, DISK_SCSI_PARSE, [DISK_TAG] = "tag", [DISK_BYTES] = "xfer"),
	ROW(scsi_req_parsed_lba, DISK_SCSI_PARSE, [DISK_TAG] = "tag", [DISK_SECTOR] = "lba"),
	ROW(virtio_scsi_cmd_resp, DISK_DONE_SCSI, [DISK_TAG] = "tag"),

	/* Its block layer. */
	READ(blk_co_preadv, DISK_BLOCK, RANGE),
	WRITE(blk_co_pwritev, DISK_BLOCK, RANGE),
	READ(bdrv_co_preadv_part, DISK_NODE, RANGE, [DISK_NODE_ID] = "bs"),
	WRITE(bdrv_co_pwritev_part, DISK_NODE, RANGE, [DISK_NODE_ID] = "bs"),
	ROW(thread_pool_submit, DISK_JOB, [DISK_KEY] = "req"),
	ROW(thread_pool_submit_aio, DISK_JOB, [DISK_KEY] = "req"),
	ROW(thread_pool_complete, DISK_JOB_DONE, [DISK_KEY] = "req"),
	ROW(thread_pool_complete_aio, DISK_JOB_DONE, [DISK_KEY] = "req"),
	ROW(luring_co_submit, DISK_JOB, [DISK_KEY] = "luringcb", [DISK_OFFSET] = "offset"),
	ROW(luring_co_submit, DISK_JOB, [DISK_KEY] = "req", [DISK_OFFSET] = "offset"),
	ROW(luring_process_completion, DISK_JOB_DONE, [DISK_KEY] = "aiocb"),
	ROW(luring_cqe_handler, DISK_JOB_DONE, [DISK_KEY] = "req"),

	/* The host's kernel. */
	READ(sys_enter_pread64, DISK_CALL, [DISK_OFFSET] = "pos"),
	READ(sys_enter_preadv, DISK_CALL, [DISK_OFFSET] = "pos_l"),
	WRITE(sys_enter_pwrite64, DISK_CALL, [DISK_OFFSET] = "pos"),
	WRITE(sys_enter_pwritev, DISK_CALL, [DISK_OFFSET] = "pos_l"),
	FLUSH(sys_enter_fdatasync, DISK_CALL, NULL),
	ROW(sys_exit_pread64, DISK_CALL_DONE, NULL),
	ROW(sys_exit_preadv, DISK_CALL_DONE, NULL),
	ROW(sys_exit_pwrite64, DISK_CALL_DONE, NULL),
	ROW(sys_exit_pwritev, DISK_CALL_DONE, NULL),
	ROW(sys_exit_fdatasync, DISK_CALL_DONE, NULL),
	ROW(io_uring_submit_req, DISK_RING_SUBMIT, [DISK_KEY] = "user_data"),
	ROW(io_uring_submit_sqe, DISK_RING_SUBMIT, [DISK_KEY] = "user_data"),
	ROW(block_bio_queue, DISK_BIO, BIO),
	ROW(block_bio_complete, DISK_BIO_DONE, BIO),
	ROW(block_rq_complete, DISK_BIO_DONE, BIO),
	ROW(block_device, DISK_DEVICE_NAME, [DISK_DEVICE] = "dev", [DISK_DATA] = "name"),
	ROW(sched_switch, DISK_SWITCH, [DISK_KEY] = "next_pid", [DISK_DATA] = "next_comm"),
	ROW(sched_waking, DISK_WAKE, [DISK_KEY] = "pid"),

	/* KVM. */
	ROW(kvm_mmio, DISK_WRITE_MMIO, [DISK_ADDRESS] = "gpa", [DISK_OPCODE] = "type"),
	ROW(kvm_fast_mmio, DISK_WRITE_FAST_MMIO, [DISK_ADDRESS] = "gpa"),
	ROW(kvm_pio, DISK_WRITE_PORT, [DISK_ADDRESS] = "port", [DISK_OPCODE] = "rw",
	    [DISK_VALUE] = "val"),
	ROW(kvm_entry, DISK_LEAVE_KVM, NULL),
	ROW(kvm_userspace_exit, DISK_LEAVE_KVM, NULL),
	ROW(kvm_msi_set_irq, DISK_RAISE, NULL),
	ROW(kvm_set_irq, DISK_RAISE, NULL),
	ROW(kvm_apic_accept_irq, DISK_ACCEPT, [DISK_VCPU] = "apicid", [DISK_VECTOR] = "vec"),
	ROW(kvm_apicv_accept_irq, DISK_POST, [DISK_VCPU] = "apicid", [DISK_VECTOR] = "vec"),
	ROW(kvm_inj_virq, DISK_INJECT, [DISK_VECTOR] = "vector"),
	ROW(kvm_inj_virq, DISK_INJECT, [DISK_VECTOR] = "irq"),
	{ 0 },
};

static const struct row guest_rows[] = {
	ROW(block_rq_issue, DISK_GUEST_ISSUE, BIO),
	ROW(block_rq_complete, DISK_GUEST_DONE, BIO),
	{ 0 },
};
/* clang-format on */

static bool fits(struct disk_step *step, const struct row *row, const struct ktrace_read_type *type)
{
	int value, field;

	if (strcmp(row->name, type->name) != 0)
		return false;
	for (value = 0; value < DISK_NR_VALUES; value++) {
		field = row->fields[value] ? analysis_find_field(type, row->fields[value]) : -1;
		step->fields[value] = (short)field;
		if (!row->fields[value])
			continue;
		if (field < 0 ||
		    (type->fields[field].type >= KTRACE_TYPE_STRING) != (value == DISK_DATA))
			return false;
	}
	return true;
}

void disk_step_find(struct disk_step *step, const struct ktrace_read_type *type)
{
	const struct row *row = type->source == KTRACE_READ_GUEST ? guest_rows : host_rows;

	while (row->name && !fits(step, row, type))
		row++;
	step->action = row->action;
	step->direction = row->direction;
}
