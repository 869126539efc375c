# SPDX-License-Identifier: MIT

READ_PKGS += libtracecmd libtracefs libtraceevent
