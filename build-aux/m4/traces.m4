dnl The libraries of modules/formats.so. bzip2 has no pkg-config file.
AC_DEFUN([CW_CHECK_TRACES], [
PKG_CHECK_MODULES([FORMATS], [zlib liblzma libzstd libelf])
AC_CHECK_HEADER([bzlib.h], [], [AC_MSG_ERROR([bzlib.h is missing; install libbz2-dev])])
AC_SUBST([TRACE_CFLAGS], [$FORMATS_CFLAGS])
])
