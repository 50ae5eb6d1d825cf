# What if the first add were as slow as a multiply? See time_as.c.
# LLVM-MCA-TIME-AS IMUL64rr
addq %rbx, %rax
addq %rcx, %rax
