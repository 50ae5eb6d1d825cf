# What QEMU reports in its own way on x86-64.
    .globl begin
begin:
    lea buffer(%rip), %rsi
    lea 64(%rsi), %rdi
wide:
    vmovdqu (%rsi), %ymm0
    mov $5, %ecx
copy:
    rep movsb
empty:
    rep movsb
    jmp before
    .balign 4096
    .skip 4090
before:
    nop
    nop
    movabs $1, %rax             # it crosses a page
    mov $60, %eax
    xor %edi, %edi
    syscall
    .bss
    .globl buffer
buffer:
    .skip 128
