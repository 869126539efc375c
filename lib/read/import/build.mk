# SPDX-License-Identifier: MIT

READ_PKGS += libtracefs libtraceevent
