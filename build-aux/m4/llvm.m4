# Finds the newest LLVM from 19 to 22, or the one of --with-llvm=LLVM-CONFIG. LLVM_TARGETS lists the
# modules to build, and is empty without LLVM.
AC_DEFUN([CW_CHECK_LLVM], [
AC_ARG_WITH([llvm],
    [AS_HELP_STRING([--with-llvm@<:@=LLVM-CONFIG@:>@],
        [read assembly and machine code with LLVM 19 to 22 (default: if found)])],
    [], [with_llvm=check])
AS_CASE([$with_llvm],
    [no], [llvm_candidates=],
    [yes|check], [llvm_candidates="llvm-config-22 llvm-config-21 llvm-config-20 llvm-config-19 llvm-config"],
    [llvm_candidates=$with_llvm])

AC_MSG_CHECKING([for LLVM 19 to 22, with headers and static libraries])
LLVM_CONFIG=
for llvm_candidate in $llvm_candidates; do
    AS_CASE([`$llvm_candidate --version 2>/dev/null`], [19.*|20.*|21.*|22.*], [], [continue])
    test -f "`$llvm_candidate --includedir`/llvm/MC/MCInst.h" || continue
    $llvm_candidate --link-static --libfiles MCParser >/dev/null 2>&1 || continue
    LLVM_CONFIG=$llvm_candidate
    break
done
AC_MSG_RESULT([${LLVM_CONFIG:-no}])

LLVM_TARGETS=
AS_IF([test -n "$LLVM_CONFIG"], [
    LLVM_CPPFLAGS="-isystem `$LLVM_CONFIG --includedir`"
    llvm_built=" `$LLVM_CONFIG --targets-built` "
    for llvm_target in X86 AArch64 RISCV ARM PowerPC SystemZ Mips Sparc; do
        AS_CASE([$llvm_built], [*" $llvm_target "*], [LLVM_TARGETS="$LLVM_TARGETS $llvm_target"])
    done
    # Of the libraries that LLVM lists, the MC layer can refer only to those that compress.
    for llvm_library in `$LLVM_CONFIG --link-static --system-libs`; do
        AS_CASE([$llvm_library], [-lz|-lzstd|-lm|-ldl], [LLVM_LIBS="$LLVM_LIBS $llvm_library"])
    done
], [test "$with_llvm" != no && test "$with_llvm" != check], [
    AC_MSG_ERROR([LLVM 19 to 22 was asked for but not found; install llvm-22-dev or llvm-19-dev])
])
AC_SUBST([LLVM_CONFIG])
AC_SUBST([LLVM_CPPFLAGS])
AC_SUBST([LLVM_LIBS])
AC_SUBST([LLVM_TARGETS])
])
