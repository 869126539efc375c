// SPDX-License-Identifier: MIT
#include "virtio.h"
#include "../subject.h"

static TRACED void virtio_pop(void)
{
	copy_bytes();
	KEEP();
}

TRACED void virtio_kick(void)
{
	virtio_pop();
	KEEP();
}
