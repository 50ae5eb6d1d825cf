# LLVM-MCA-SLOW 10
addq %rax, %rbx
addq %rbx, %rax
