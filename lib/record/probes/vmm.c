// SPDX-License-Identifier: MIT
#include "vmm.h"

#define EVENT(name, count, list)                                                                  \
	{                                                                                         \
		.symbol = #name, .provider = "qemu", .nr_arguments = (count), .arguments = (list) \
	}

/* clang-format off */
const struct ktrace_probe_spec ktrace_vmm_events[] = {
	EVENT(virtio_queue_notify, 3, "vdev:x64,n,vq:x64"),
	EVENT(virtqueue_pop, 4, "vq:x64,elem:x64,in_num,out_num"),
	EVENT(virtio_blk_handle_read, 4, "vdev:x64,req:x64,sector,nsectors"),
	EVENT(virtio_blk_handle_write, 4, "vdev:x64,req:x64,sector,nsectors"),
	EVENT(virtio_scsi_cmd_req, 3, "lun,tag,cmd"),
	EVENT(scsi_req_parsed, 6, "target,lun,tag,cmd,mode,xfer"),
	EVENT(scsi_req_parsed_lba, 5, "target,lun,tag,cmd,lba"),
	EVENT(blk_co_preadv, 5, "_,_,offset,bytes"),
	EVENT(blk_co_pwritev, 5, "_,_,offset,bytes"),
	EVENT(bdrv_co_preadv_part, 4, "bs:x64,offset,bytes"),
	EVENT(bdrv_co_pwritev_part, 4, "bs:x64,offset,bytes"),
	EVENT(virtio_blk_req_complete, 3, "vdev:x64,req:x64,status"),
	EVENT(virtqueue_fill, 4, "vq:x64,elem:x64,len"),
	{ 0 },
};
/* clang-format on */

/*
 * These read QEMU's structs, which have kept this layout since 4.2. A VirtQueueElement has out_num
 * at 12, in_num at 16 and out_sg at 48; a VuVirtqElement has them at 4, 8 and 24. The first buffer
 * of out_sg is the request's header, whose length tells a disk's from other devices'. The kernel's
 * filter drops the rest, so no other bytes of the guest's are recorded. The kernel copies an array
 * an element at a time, for every request of any device, so a command is fetched as two words.
 */
#define ELEMENT(in_num, out_sg) \
	"elem=$retval:x64,in_num=+" #in_num "($retval):u32,header=+8(+" #out_sg "($retval)):u64,"
#define BLK_HEADER(out_sg) \
	"type=+0(+0(+" #out_sg "($retval))):u32,sector=+8(+0(+" #out_sg "($retval))):u64"
#define HAS_HEADER(length) "elem != 0 && in_num > 0 && header == " #length

#define FUNCTION(function, list)                                             \
	{                                                                    \
		.symbol = #function, .category = "qemu", .arguments = (list) \
	}
#define FUNCTION_AS(function, event, list)                                                   \
	{                                                                                    \
		.symbol = #function, .category = "qemu", .name = #event, .arguments = (list) \
	}
#define RETURN_AS(function, event, list, condition)                                           \
	{                                                                                     \
		.symbol = #function, .category = "qemu", .name = #event, .arguments = (list), \
		.filter = (condition), .is_return = true                                      \
	}

/* clang-format off */
const struct ktrace_probe_spec ktrace_vmm_functions[] = {
	FUNCTION_AS(virtqueue_pop, virtqueue_poll, "vq"),
	RETURN_AS(virtqueue_pop, virtio_blk_pop, ELEMENT(16, 48) BLK_HEADER(48), HAS_HEADER(16)),
	RETURN_AS(virtqueue_pop, virtio_scsi_pop,
		  ELEMENT(16, 48) "cdb=+19(+0(+48($retval))):x64[2]", HAS_HEADER(51)),
	FUNCTION(bdrv_co_preadv_part, "bs,offset:s64,bytes:s64"),
	FUNCTION(bdrv_co_pwritev_part, "bs,offset:s64,bytes:s64"),
	FUNCTION(virtqueue_push, "vq,elem,len:u32"),
	{ 0 },
};

const struct ktrace_probe_spec ktrace_vmm_back_end_functions[] = {
	FUNCTION_AS(vu_queue_pop, virtqueue_poll, "_,vq"),
	RETURN_AS(vu_queue_pop, virtio_blk_pop, ELEMENT(8, 24) BLK_HEADER(24), HAS_HEADER(16)),
	FUNCTION_AS(vu_queue_push, virtqueue_push, "_,vq,elem,len:u32"),
	{ 0 },
};

const char *const ktrace_vmm_kernel_events[] = {
	/* Where each vCPU is, and its clock. */
	"kvm:kvm_entry", "kvm:kvm_exit", "kvm:kvm_userspace_exit", "kvm:kvm_fpu",
	"kvm:kvm_vcpu_wakeup", "kvm:kvm_write_tsc_offset",
	/* Doorbells. */
	"kvm:kvm_mmio", "kvm:kvm_fast_mmio", "kvm:kvm_pio",
	/* Interrupts. */
	"kvm:kvm_msi_set_irq", "kvm:kvm_set_irq", "kvm:kvm_apic_accept_irq",
	"kvm:kvm_apicv_accept_irq", "kvm:kvm_inj_virq",
	/* What each thread waits for. */
	"sched:sched_switch", "sched:sched_waking", "sched:sched_wakeup", "sched:sched_wakeup_new",
	/* Which thread of a pool serves which offset. */
	"syscalls:sys_e*_pread64", "syscalls:sys_e*_preadv", "syscalls:sys_e*_pwrite64",
	"syscalls:sys_e*_pwritev", "syscalls:sys_e*_fdatasync",
	"io_uring:io_uring_submit_*", "io_uring:io_uring_complete",
	/* The host's disks. */
	"block:block_bio_queue", "block:block_bio_complete", "block:block_rq_complete",
	NULL,
};
/* clang-format on */
