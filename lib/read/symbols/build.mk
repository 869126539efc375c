# SPDX-License-Identifier: MIT

READ_PKGS += libelf libdw zlib
# libiberty, for its demanglers, has no pkg-config module.
READ_LIBS += -liberty
