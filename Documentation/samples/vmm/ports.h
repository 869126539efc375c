/* SPDX-License-Identifier: MIT */
/* The device as a guest sees it: 32-bit ports. It squares numbers, one at a time. */
#ifndef VMM_PORTS_H
#define VMM_PORTS_H

#define PORT_NEXT 0x10 /* in: begins a request and gives its number, or 0 if there is none left */
#define PORT_SUBMIT 0x14 /* out: the number to square */
#define PORT_RESULT 0x18 /* in: waits for the square, and ends the request */

#endif /* VMM_PORTS_H */
