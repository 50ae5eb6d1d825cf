/* The part of QEMU's plug-in interface that the plug-in uses, for versions 1 (QEMU 7.2) to 6
 * (11.0). Debian ships no header. What only some versions have is weak, and so NULL in the others.
 */
#ifndef SOURCES_PROGRAM_QEMU_API_H
#define SOURCES_PROGRAM_QEMU_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct qemu_block qemu_block;
typedef struct qemu_instr qemu_instr;
typedef void qemu_exec_callback(unsigned cpu, void *data);

enum { QEMU_NO_REGISTERS = 0, QEMU_LOADS_AND_STORES = 3, QEMU_INLINE_ADD = 0 };

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

void qemu_plugin_register_vcpu_init_cb(uint64_t id, void (*callback)(uint64_t id, unsigned cpu));
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
                                           void (*callback)(uint64_t id, qemu_block *));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id,
                                          void (*callback)(uint64_t id, unsigned cpu,
                                                           int64_t number,
                                                           uint64_t first)); /* seven more follow */
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id,
                                              void (*callback)(uint64_t id, unsigned cpu,
                                                               int64_t number, int64_t result));
void qemu_plugin_register_vcpu_tb_exec_cb(qemu_block *, qemu_exec_callback *, int flags,
                                          void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(qemu_instr *, qemu_exec_callback *, int flags,
                                            void *data);
void qemu_plugin_register_vcpu_mem_cb(qemu_instr *,
                                      void (*callback)(unsigned cpu, uint32_t info,
                                                       uint64_t address, void *data),
                                      int flags, int which, void *data);

size_t qemu_plugin_tb_n_insns(const qemu_block *);
uint64_t qemu_plugin_tb_vaddr(const qemu_block *);
qemu_instr *qemu_plugin_tb_get_insn(const qemu_block *, size_t index);
size_t qemu_plugin_insn_size(const qemu_instr *);
void *qemu_plugin_insn_haddr(const qemu_instr *);
unsigned qemu_plugin_mem_size_shift(uint32_t info);
bool qemu_plugin_mem_is_store(uint32_t info);

/* One name, which returns the bytes up to version 2 and copies them from version 3 on. */
const void *qemu_instr_bytes(const qemu_instr *) __asm__("qemu_plugin_insn_data");
size_t qemu_instr_copy(const qemu_instr *, void *into,
                       size_t size) __asm__("qemu_plugin_insn_data");

/* Version 1 only. */
__attribute__((weak)) void qemu_plugin_register_vcpu_insn_exec_inline(qemu_instr *, int operation,
                                                                      void *counter, uint64_t by);
/* Never called: these mark versions 2 and 3. */
__attribute__((weak)) void qemu_plugin_scoreboard_new(void);
__attribute__((weak)) void qemu_plugin_register_vcpu_insn_exec_cond_cb(void);

#endif
