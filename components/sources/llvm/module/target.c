/* The only part of a module that depends on its target, which -DCW_TARGET names. */
#include "components/sources/llvm/adapter.h"

#define JOIN(target, part) LLVMInitialize##target##part
#define INITIALIZE(target, part) JOIN(target, part)
#define QUOTE(target) #target
#define NAME(target) QUOTE(target)

#ifndef CW_TARGET
#define CW_TARGET X86
#endif

void INITIALIZE(CW_TARGET, TargetInfo)(void);
void INITIALIZE(CW_TARGET, TargetMC)(void);
void INITIALIZE(CW_TARGET, AsmParser)(void);
void INITIALIZE(CW_TARGET, Disassembler)(void);

const char *cw_llvm_register_target(void) {
    INITIALIZE(CW_TARGET, TargetInfo)();
    INITIALIZE(CW_TARGET, TargetMC)();
    INITIALIZE(CW_TARGET, AsmParser)();
    INITIALIZE(CW_TARGET, Disassembler)();
    return NAME(CW_TARGET);
}
