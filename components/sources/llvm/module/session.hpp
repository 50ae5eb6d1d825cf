/* The MC objects behind a cw_llvm. */
#ifndef LLVM_SESSION_HPP
#define LLVM_SESSION_HPP

#include "components/sources/llvm/adapter.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrAnalysis.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/SourceMgr.h>

struct cw_llvm_instr : llvm::MCInst {};

struct cw_llvm {
    cw_llvm_options options;
    llvm::Triple triple;
    const llvm::Target *target = nullptr;
    llvm::MCTargetOptions target_options;
    std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
    std::unique_ptr<llvm::MCRegisterInfo> registers;
    std::unique_ptr<llvm::MCAsmInfo> assembly;
    std::unique_ptr<llvm::MCInstrInfo> opcodes;
    std::unique_ptr<llvm::MCInstrAnalysis> analysis;
    std::unique_ptr<llvm::MCInstPrinter> printer;
    unsigned dialect = 0;

    // Made on first use.
    llvm::SourceMgr sources;
    std::unique_ptr<llvm::MCContext> context;
    std::unique_ptr<llvm::MCObjectFileInfo> object_file;
    std::unique_ptr<llvm::MCCodeEmitter> emitter;
    std::unique_ptr<llvm::MCDisassembler> disassembler;
    llvm::SpecificBumpPtrAllocator<cw_llvm_instr> parsed;
    cw_llvm_instr scratch;

    template <typename T> T *make(size_t count) {
        return static_cast<T *>(options.alloc(options.arena, count, sizeof(T)));
    }

    const char *keep(llvm::StringRef text) {
        char *copy = make<char>(text.size() + 1);
        std::copy(text.begin(), text.end(), copy);
        return copy;
    }
};

namespace adapter {

// Runs `work`. If LLVM meets what it calls a fatal error, returns its message instead of exiting.
const char *guarded(cw_llvm *llvm, llvm::function_ref<void()> work);

void parse(cw_llvm *llvm, const char *name, const char *text, size_t size, bool intel,
           const cw_llvm_listener *listener);
const cw_llvm_instr *decode(cw_llvm *llvm, const uint8_t *bytes, size_t size, size_t *used);
const cw_llvm_instr *example(cw_llvm *llvm, unsigned opcode);
void inspect(cw_llvm *llvm, const cw_llvm_instr *instr, cw_llvm_facts *facts);
const char *print(cw_llvm *llvm, const cw_llvm_instr *instr);
size_t encode(cw_llvm *llvm, const cw_llvm_instr *instr, uint8_t bytes[CW_MAX_ENCODING]);
bool target(cw_llvm *llvm, const cw_llvm_instr *instr, size_t size, int64_t *offset);

} // namespace adapter

#endif
