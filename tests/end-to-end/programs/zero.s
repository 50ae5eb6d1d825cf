// QEMU reports no access for dc zva.
    .globl begin
begin:
    adrp x1, buffer
    mov x0, 2000
1:  dc zva, x1
    subs x0, x0, 1
    b.ne 1b
    mov x8, 93
    svc 0
    .bss
    .balign 4096
buffer:
    .skip 4096
