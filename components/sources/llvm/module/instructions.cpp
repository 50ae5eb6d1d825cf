// Instructions from text and from bytes, and what LLVM knows about each.
#include "session.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCParser/AsmLexer.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCAsmParserExtension.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/Support/FormattedStream.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Support/VirtualFileSystem.h>
#endif

using namespace llvm;

namespace {

MCContext &context_of(cw_llvm *llvm) {
    if (!llvm->context) {
        llvm->context =
            std::make_unique<MCContext>(llvm->triple, llvm->assembly.get(), llvm->registers.get(),
                                        llvm->subtarget.get(), &llvm->sources);
        llvm->context->setDiagnosticHandler([](auto &&...) {});
        llvm->object_file.reset(llvm->target->createMCObjectFileInfo(*llvm->context, false));
        llvm->context->setObjectFileInfo(llvm->object_file.get());
    }
    return *llvm->context;
}

// Passes instructions, comments and errors to the listener, and ignores the rest of the file.
class Collector final : public MCStreamer, public AsmCommentConsumer {
  public:
    Collector(cw_llvm *llvm, const cw_llvm_listener *listener, const char *name, StringRef text)
        : MCStreamer(context_of(llvm)), llvm_(llvm), listener_(listener), text_(text),
          counted_(text.begin()), where_{name, 1} {}

    void emitInstruction(const MCInst &instr, const MCSubtargetInfo &) override {
        const char *source = instr.getLoc().getPointer();
        if (++instructions_ == CW_LLVM_MAX_INSTRUCTIONS + 1) {
            complain(llvm_->keep("more than " + std::to_string(CW_LLVM_MAX_INSTRUCTIONS) +
                                 " instructions; split the file, or repeat less"),
                     nullptr);
        }
        if (stopped_) {
            empty_expansions();
        } else {
            // What a pseudo-instruction expands to may have no place of its own.
            const char *place = source ? source : getStartTokLoc().getPointer();
            pass_comments(place);
            auto *copy = new (llvm_->parsed.Allocate()) cw_llvm_instr{instr};
            listener_->instruction(listener_->self, copy, source ? source : "", locate(place));
        }
    }

    // The lexer reads ahead, so a comment can arrive before the instruction that it follows.
    void HandleComment(SMLoc place, StringRef text) override {
        if (text.end() + 1 == text_.end()) { // LLVM takes the file's last byte for a newline
            text = {text.data(), text.size() + 1};
        }
        text = text.trim();
        if (text.starts_with(listener_->comment_prefix) &&
            heard_.insert(place.getPointer()).second) {
            comments_.push_back(text);
        }
    }

    void diagnose(const SMDiagnostic &diagnostic) {
        if (diagnostic.getKind() == SourceMgr::DK_Error) {
            complain(llvm_->keep(diagnostic.getMessage()), diagnostic.getLoc().getPointer());
        }
    }

    void complain(const char *message, const char *place) {
        if (!stopped_) {
            const char *source = statement_at(place);
            pass_comments(source);
            stopped_ = !listener_->problem(listener_->self, message, source, locate(place));
        }
    }

    // Those before `place`; all of them if it is null, or in another buffer.
    void pass_comments(const char *place) {
        auto *next = comments_.begin();
        for (; next != comments_.end() && !stopped_; ++next) {
            if (place && next->data() > place && buffer_of(next->data()) == buffer_of(place)) {
                break;
            }
            listener_->comment(listener_->self, llvm_->keep(*next), locate(next->data()));
        }
        comments_.erase(comments_.begin(), next);
    }

    bool emitSymbolAttribute(MCSymbol *, MCSymbolAttr) override { return true; }
    void emitCommonSymbol(MCSymbol *, uint64_t, Align) override {}
    void emitZerofill(MCSection *, MCSymbol *, uint64_t, Align, SMLoc) override {}
#if LLVM_VERSION_MAJOR < 21
    void emitGPRel32Value(const MCExpr *) override {}
#endif
    void emitRawTextImpl(StringRef) override {}
    void beginCOFFSymbolDef(const MCSymbol *) override {}
    void emitCOFFSymbolStorageClass(int) override {}
    void emitCOFFSymbolType(int) override {}
    void endCOFFSymbolDef() override {}

  private:
    // The parser cannot be told to stop, and a jump out of it would leak. It soon ends by itself
    // once each expansion of a macro or a repeat is cut down to the directive that closes it.
    void empty_expansions() {
        while (emptied_ < llvm_->sources.getNumBuffers()) {
            const MemoryBuffer *buffer = llvm_->sources.getMemoryBuffer(++emptied_);
            const size_t closing = buffer->getBuffer().rfind('.');
            if (buffer->getBufferIdentifier() == "<instantiation>" && closing > 0) {
                char *text = const_cast<char *>(buffer->getBufferStart()); // a copy on the heap
                *std::fill_n(text, closing - 1, ' ') = '\n';
            }
        }
    }

    bool in_file(const char *place) const { return place >= text_.begin() && place <= text_.end(); }

    // Each expansion of a macro is a buffer. The newest is the likeliest.
    const MemoryBuffer *buffer_of(const char *place) const {
        for (unsigned id = in_file(place) ? 1 : llvm_->sources.getNumBuffers(); id > 0; id--) {
            const MemoryBuffer *buffer = llvm_->sources.getMemoryBuffer(id);
            if (place >= buffer->getBufferStart() && place <= buffer->getBufferEnd()) {
                return buffer;
            }
        }
        return nullptr;
    }

    const char *statement_at(const char *place) const {
        const MemoryBuffer *buffer = buffer_of(place);
        if (!buffer) {
            return nullptr;
        }
        const char separator = *llvm_->assembly->getSeparatorString();
        while (place > buffer->getBufferStart() && place[-1] != '\n' && place[-1] != separator) {
            place--;
        }
        return place;
    }

    // What a macro or an included file holds is put at the last line that was seen of the file.
    cw_where locate(const char *place) {
        if (in_file(place)) {
            auto lines = [](const char *from, const char *to) {
                return static_cast<unsigned>(std::count(from, to, '\n'));
            };
            where_.line += place >= counted_ ? lines(counted_, place) : -lines(place, counted_);
            counted_ = place;
        }
        return where_;
    }

    cw_llvm *llvm_;
    const cw_llvm_listener *listener_;
    StringRef text_;
    const char *counted_; // where_ is the line of this place
    cw_where where_;
    SmallVector<StringRef> comments_;
    DenseSet<const char *> heard_;
    size_t instructions_ = 0;
    unsigned emptied_ = 0; // buffers
    bool stopped_ = false;
};

// Line tables matter to no instruction, and gcc writes forms of them that LLVM refuses.
struct LineSkipper final : MCAsmParserExtension {
    explicit LineSkipper(MCAsmParser &parser) {
        Initialize(parser);
        for (const char *directive : {".loc", ".file"}) {
            parser.addDirectiveHandler(directive, {this, skip});
        }
    }

    static bool skip(MCAsmParserExtension *self, StringRef, SMLoc) {
        self->getParser().eatToEndOfStatement();
        return false;
    }
};

void run_parser(cw_llvm *llvm, Collector &collector) {
    // Some directives need a target streamer, though nobody reads what it prints.
    formatted_raw_ostream nowhere(nulls());
    std::unique_ptr<MCInstPrinter> printer(llvm->target->createMCInstPrinter(
        llvm->triple, 0, *llvm->assembly, *llvm->opcodes, *llvm->registers));
    llvm->target->createAsmTargetStreamer(collector, nowhere, printer.get());

    std::unique_ptr<MCAsmParser> parser(
        createMCAsmParser(llvm->sources, *llvm->context, collector, *llvm->assembly));
    parser->getLexer().setCommentConsumer(&collector);
    parser->getLexer().setLexMasmIntegers(true); // 10h, as Intel's syntax has it
    std::unique_ptr<MCTargetAsmParser> target_parser(llvm->target->createMCAsmParser(
        *llvm->subtarget, *parser, *llvm->opcodes, llvm->target_options));
    LineSkipper skipper(*parser);
    parser->setTargetParser(*target_parser);
    parser->setAssemblerDialect(llvm->dialect);
    parser->Run(false);
    llvm->dialect = parser->getAssemblerDialect();
}

uint64_t low_bits(const APInt &mask) { return mask.getRawData()[0]; }

void inspect_operands(const MCInst &instr, const MCInstrDesc &desc, cw_llvm_facts *facts) {
    facts->operand_count = std::min<unsigned>(instr.getNumOperands(), CW_LLVM_MAX_OPERANDS);
    for (unsigned i = 0; i < facts->operand_count; i++) {
        const MCOperand &from = instr.getOperand(i);
        const bool declared = i < desc.getNumOperands();
        facts->operands[i] = {from.isImm() ? from.getImm() : 0,
                              static_cast<cw_reg>(from.isReg() ? unsigned(from.getReg()) : 0),
                              from.isReg(),
                              from.isImm(),
                              declared && desc.operands()[i].OperandType == MCOI::OPERAND_MEMORY,
                              declared && desc.operands()[i].isOptionalDef(),
                              desc.getOperandConstraint(i, MCOI::TIED_TO)};
    }
}

void analyse(const cw_llvm *llvm, const MCInst &instr, cw_llvm_facts *facts) {
    const MCInstrAnalysis &analysis = *llvm->analysis;
    const unsigned cpu = llvm->subtarget->getSchedModel().getProcessorID();
    facts->call = analysis.isCall(instr);
    facts->returns = analysis.isReturn(instr);
    facts->branch = analysis.isBranch(instr);
    facts->conditional = analysis.isConditionalBranch(instr);
    facts->indirect = analysis.isIndirectBranch(instr);
    APInt mask;
    facts->zero_idiom = analysis.isZeroIdiom(instr, mask, cpu);
    facts->breaks_dependency = facts->zero_idiom || analysis.isDependencyBreaking(instr, mask, cpu);
    facts->independent = low_bits(mask);
    facts->move = analysis.isOptimizableRegisterMove(instr, cpu);
    APInt clears(CW_LLVM_MAX_OPERANDS, 0);
    analysis.clearsSuperRegisters(*llvm->registers, instr, clears);
    facts->clears = low_bits(clears);
}

} // namespace

void adapter::parse(cw_llvm *llvm, const char *name, const char *text, size_t size, bool intel,
                    const cw_llvm_listener *listener) {
    llvm->dialect = intel ? 1 : llvm->dialect;
#if LLVM_VERSION_MAJOR >= 22
    llvm->sources.setVirtualFileSystem(vfs::getRealFileSystem());
#endif
    llvm->sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer({text, size}, name), SMLoc());
    Collector collector(llvm, listener, name, {text, size});
    llvm->sources.setDiagHandler(
        [](const SMDiagnostic &diagnostic, void *self) {
            static_cast<Collector *>(self)->diagnose(diagnostic);
        },
        &collector);
    llvm->context->setDiagnosticHandler(
        [&](const SMDiagnostic &diagnostic, auto &&...) { collector.diagnose(diagnostic); });
    if (const char *fatal = guarded(llvm, [&] { run_parser(llvm, collector); })) {
        collector.complain(fatal, nullptr);
    }
    collector.pass_comments(nullptr);
    llvm->sources.setDiagHandler([](const SMDiagnostic &, void *) {});
    llvm->context->setDiagnosticHandler([](auto &&...) {});
}

const cw_llvm_instr *adapter::decode(cw_llvm *llvm, const uint8_t *bytes, size_t size,
                                     size_t *used) {
    if (!llvm->disassembler) {
        llvm->disassembler.reset(
            llvm->target->createMCDisassembler(*llvm->subtarget, context_of(llvm)));
    }
    llvm->scratch = {};
    uint64_t length = 0;
    auto status =
        llvm->disassembler->getInstruction(llvm->scratch, length, {bytes, size}, 0, nulls());
    *used = length;
    return status == MCDisassembler::Fail ? nullptr : &llvm->scratch;
}

const cw_llvm_instr *adapter::example(cw_llvm *llvm, unsigned opcode) {
    llvm->scratch = {};
    llvm->scratch.setOpcode(opcode);
    for (const MCOperandInfo &operand : llvm->opcodes->get(opcode).operands()) {
        const auto id = static_cast<unsigned>(operand.RegClass);
        if (id >= llvm->registers->getNumRegClasses()) {
            llvm->scratch.addOperand(MCOperand::createImm(0));
            continue;
        }
        const MCRegisterClass &members = llvm->registers->getRegClass(id);
        const unsigned place = (llvm->scratch.getNumOperands() + 1) % members.getNumRegs();
        llvm->scratch.addOperand(MCOperand::createReg(members.getRegister(place)));
    }
    return &llvm->scratch;
}

void adapter::inspect(cw_llvm *llvm, const cw_llvm_instr *instr, cw_llvm_facts *facts) {
    const MCInstrDesc &desc = llvm->opcodes->get(instr->getOpcode());
    facts->opcode = instr->getOpcode();
    facts->name = llvm->opcodes->getName(instr->getOpcode()).data();
    facts->size = desc.getSize();
    facts->declared = desc.getNumOperands();
    facts->definitions = desc.getNumDefs();
    facts->implicit_writes = desc.implicit_defs().data();
    facts->implicit_write_count = desc.NumImplicitDefs;
    facts->implicit_reads = desc.implicit_uses().data();
    facts->implicit_read_count = desc.NumImplicitUses;
    facts->optional_definition = desc.hasOptionalDef();
    facts->variadic_definitions = desc.variadicOpsAreDefs();
    facts->may_load = desc.mayLoad();
    facts->may_store = desc.mayStore();
    facts->side_effects = desc.hasUnmodeledSideEffects();
    facts->delay_slot = desc.hasDelaySlot();
    inspect_operands(*instr, desc, facts);
    analyse(llvm, *instr, facts);
}

const char *adapter::print(cw_llvm *llvm, const cw_llvm_instr *instr) {
    SmallString<128> text;
    raw_svector_ostream stream(text);
    llvm->printer->printInst(instr, 0, "", *llvm->subtarget, stream);
    return llvm->keep(text);
}

size_t adapter::encode(cw_llvm *llvm, const cw_llvm_instr *instr, uint8_t bytes[CW_MAX_ENCODING]) {
    if (!llvm->emitter) {
        llvm->emitter.reset(llvm->target->createMCCodeEmitter(*llvm->opcodes, context_of(llvm)));
    }
    SmallString<CW_MAX_ENCODING> code;
    SmallVector<MCFixup, 4> fixups;
    if (guarded(llvm, [&] {
            llvm->emitter->encodeInstruction(*instr, code, fixups, *llvm->subtarget);
        })) {
        return 0;
    }
    const size_t size = std::min<size_t>(code.size(), CW_MAX_ENCODING);
    std::copy_n(code.begin(), size, bytes);
    return size;
}

bool adapter::target(cw_llvm *llvm, const cw_llvm_instr *instr, size_t size, int64_t *offset) {
    uint64_t address = 0;
    const bool known = llvm->analysis->evaluateBranch(*instr, 0, size, address);
    *offset = static_cast<int64_t>(address);
    return known;
}
