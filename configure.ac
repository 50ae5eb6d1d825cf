AC_INIT([corewire], [0.2.0])
AC_CONFIG_AUX_DIR([build-aux/auto])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax no-define -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2 -g}" "${CXXFLAGS=-O2}"
AC_PROG_CC
AC_PROG_CXX
AC_PROG_LN_S

PKG_CHECK_MODULES([DEPS], [inih jansson libevent_core])
dnl Asked when the tests are built, since CUnit is often installed only then.
AC_SUBST([CUNIT_LIBS], ['`$(PKG_CONFIG) --libs cunit`'])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNINGS="-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla"
WARNINGS="$WARNINGS -Wno-missing-field-initializers"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

CW_CHECK_LLVM
CW_CHECK_TRACES
CW_CHECK_EXPLORE

AC_CONFIG_FILES([Makefile corewire.pc:build-aux/corewire.pc.in])
AC_OUTPUT

AS_IF([test -z "$LLVM_TARGETS"], [AC_MSG_WARN([without LLVM, there are no assembly inputs, programs,
recordings, llvm:CPU cores or corewire-mca reports. Listings, traces and litmus tests work.])])
AS_IF([command -v "qemu-`uname -m`" >/dev/null], [], [AC_MSG_WARN([programs cannot be run or recorded
until qemu-user is installed, which needs no new build. Recordings can still be replayed.])])
