# On Debian: apt-get install clang binutils-sparc64-linux-gnu qemu-user
# Then:      corewire run risc2 -- ./recursion
VPATH = $(dir $(firstword $(MAKEFILE_LIST)))
TARGET = --target=sparc-linux-gnu -mcpu=v8 -fintegrated-as

recursion: start.o recursion.o
	sparc64-linux-gnu-ld -m elf32_sparc -z noexecstack -o $@ $^

%.o: %.c
	clang $(TARGET) -O1 -fno-optimize-sibling-calls -fno-pic -ffreestanding -c -o $@ $<

%.o: %.s
	clang $(TARGET) -c -o $@ $<
