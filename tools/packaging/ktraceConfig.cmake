# SPDX-License-Identifier: MIT
# For find_package(ktrace). It defines ktrace::ktrace, ktrace::func and ktrace::read.

# Paths are relative to this file, so that a staged or moved installation works too.
get_filename_component(_ktrace_libdir "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)
get_filename_component(_ktrace_include "${_ktrace_libdir}/@INCLUDE_FROM_LIBDIR@" ABSOLUTE)

function(_ktrace_import target library)
  if(NOT TARGET ${target})
    add_library(${target} SHARED IMPORTED)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${_ktrace_libdir}/${library}"
      IMPORTED_SONAME "${library}"
      INTERFACE_INCLUDE_DIRECTORIES "${_ktrace_include}")
  endif()
endfunction()

_ktrace_import(ktrace::ktrace libktrace.so.1)
_ktrace_import(ktrace::func libktrace-func.so.1)
_ktrace_import(ktrace::read libktrace-read.so.1)
