! Calls main, and exits with what it returns.
        .globl _start
_start: call main
        nop
        mov 1, %g1
        ta 0x10
