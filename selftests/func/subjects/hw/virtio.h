/* SPDX-License-Identifier: MIT */
#ifndef VIRTIO_H
#define VIRTIO_H

void virtio_kick(void);
void copy_bytes(void);

#endif
