// Opens a target, and reports its tables: the CPU, its scheduling classes and its registers.
#include "session.hpp"

#include <csetjmp>
#include <llvm/ADT/Sequence.h>
#include <llvm/CodeGen/TargetOpcodes.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/TargetParser/Host.h>

using namespace llvm;

namespace {

const char *target_name;

// Where guarded() resumes. LLVM has one handler for the process, and it may not return.
struct Escape {
    cw_llvm *llvm;
    std::jmp_buf place;
    const char *volatile message;
};
thread_local Escape *escape;

void on_fatal_error(void *, const char *reason, bool) {
    if (escape) {
        escape->message = escape->llvm->keep(StringRef(reason).trim());
        std::longjmp(escape->place, 1);
    }
    errs() << "LLVM: " << reason << '\n';
}

#if LLVM_VERSION_MAJOR >= 22
const Triple &triple_argument(const cw_llvm *llvm) { return llvm->triple; }
#else
StringRef triple_argument(const cw_llvm *llvm) { return llvm->triple.str(); }
#endif

void report_resources(cw_llvm *llvm, const MCSchedModel &model, cw_machine *machine) {
    auto *resources = llvm->make<cw_machine_resource>(model.NumProcResourceKinds);
    for (unsigned i = 0; i < model.NumProcResourceKinds; i++) {
        const MCProcResourceDesc &from = *model.getProcResource(i);
        resources[i] = {from.Name, from.NumUnits, from.SuperIdx, from.BufferSize,
                        from.SubUnitsIdxBegin};
    }
    machine->resources = resources;
    machine->resource_count = model.NumProcResourceKinds;
}

void report_details(cw_llvm *llvm, const MCExtraProcessorInfo &extra, cw_machine *machine) {
    machine->detailed = true;
    machine->reorder_buffer = extra.ReorderBufferSize;
    machine->retire_width = extra.MaxRetirePerCycle;
    machine->load_queue = extra.LoadQueueID;
    machine->store_queue = extra.StoreQueueID;
    auto *files = llvm->make<cw_machine_file>(extra.NumRegisterFiles);
    for (unsigned i = 1; i < extra.NumRegisterFiles; i++) {
        const MCRegisterFileDesc &file = extra.RegisterFiles[i];
        auto *costs = llvm->make<cw_machine_cost>(file.NumRegisterCostEntries);
        for (unsigned k = 0; k < file.NumRegisterCostEntries; k++) {
            const MCRegisterCostEntry &cost =
                extra.RegisterCostTable[file.RegisterCostEntryIdx + k];
            const MCRegisterClass &members = llvm->registers->getRegClass(cost.RegisterClassID);
            costs[k] = {llvm->registers->getRegClassName(&members), cost.Cost,
                        cost.AllowMoveElimination};
        }
        files[machine->file_count++] = {file.Name,
                                        file.NumPhysRegs,
                                        file.MaxMovesEliminatedPerCycle,
                                        file.AllowZeroMoveEliminationOnly,
                                        costs,
                                        file.NumRegisterCostEntries};
    }
    machine->files = files;
}

void report_model(cw_llvm *llvm, cw_machine *machine) {
    const MCSchedModel &model = llvm->subtarget->getSchedModel();
    machine->modelled = true;
    machine->out_of_order = model.isOutOfOrder();
    machine->issue_width = model.IssueWidth;
    machine->micro_op_buffer = model.MicroOpBufferSize;
    machine->load_latency = model.LoadLatency;
    machine->mispredict_penalty = model.MispredictPenalty;
    report_resources(llvm, model, machine);
    if (model.hasExtraProcessorInfo()) {
        report_details(llvm, model.getExtraProcessorInfo(), machine);
    }
}

void make_objects(cw_llvm *llvm, cw_machine *machine) {
    const Target &target = *llvm->target;
    const auto &triple = triple_argument(llvm);
    StringRef cpu = llvm->options.cpu;
    cpu = cpu == "native" ? sys::getHostCPUName() : cpu;
    // Asked for a CPU that it lacks, LLVM would complain on standard error.
    llvm->subtarget.reset(target.createMCSubtargetInfo(triple, "", ""));
    machine->known = llvm->subtarget->isCPUStringValid(cpu);
    llvm->subtarget.reset(
        target.createMCSubtargetInfo(triple, machine->known ? cpu : "", llvm->options.features));
    llvm->registers.reset(target.createMCRegInfo(triple));
    llvm->assembly.reset(target.createMCAsmInfo(*llvm->registers, triple, llvm->target_options));
    llvm->opcodes.reset(target.createMCInstrInfo());
    llvm->analysis.reset(target.createMCInstrAnalysis(llvm->opcodes.get()));
    if (!llvm->analysis) {
        llvm->analysis = std::make_unique<MCInstrAnalysis>(llvm->opcodes.get());
    }
    llvm->dialect = llvm->assembly->getAssemblerDialect();

    machine->llvm_version = LLVM_VERSION_STRING;
    machine->target = target_name;
    machine->arch = target.getName();
    machine->triple = llvm->keep(llvm->triple.str());
    machine->cpu = llvm->keep(machine->known ? llvm->subtarget->getCPU() : cpu);
    machine->comment = llvm->keep(llvm->assembly->getCommentString());
    if (machine->known && llvm->subtarget->getSchedModel().hasInstrSchedModel()) {
        report_model(llvm, machine);
    }
}

cw_llvm *open_target(const cw_llvm_options *options, cw_machine *machine, const char **problem) {
    auto llvm = std::make_unique<cw_llvm>();
    llvm->options = *options;
    llvm->triple = Triple(
        Triple::normalize(*options->triple ? options->triple : sys::getDefaultTargetTriple()));
    std::string reason;
    llvm->target = TargetRegistry::lookupTarget(options->march, llvm->triple, reason);
    *machine = {};
    *problem = llvm->target
                   ? adapter::guarded(llvm.get(), [&] { make_objects(llvm.get(), machine); })
                   : "LLVM has no such architecture";
    return *problem ? nullptr : llvm.release();
}

void close_target(cw_llvm *llvm) { delete llvm; }

bool has_feature(cw_llvm *llvm, const char *name) {
    return any_of(llvm->subtarget->getAllProcessorFeatures(), [&](const SubtargetFeatureKV &entry) {
        return StringRef(entry.Key) == name && llvm->subtarget->hasFeature(entry.Value);
    });
}

void help(cw_llvm *llvm, FILE *out) {
    fprintf(out, "CPUs of the %s target that have a scheduling model:\n\n", target_name);
    for (const SubtargetSubTypeKV &cpu : llvm->subtarget->getAllProcessorDescriptions()) {
        if (cpu.SchedModel->hasInstrSchedModel()) {
            fprintf(out, "  %-24s - %s\n", cpu.Key,
                    cpu.SchedModel->isOutOfOrder() ? "out of order" : "in order");
        }
    }
    fputs("\nFeatures, to turn on with +NAME or off with -NAME:\n\n", out);
    for (const SubtargetFeatureKV &feature : llvm->subtarget->getAllProcessorFeatures()) {
        fprintf(out, "  %-32s - %s.\n", feature.Key, feature.Desc);
    }
}

const char **expand_flags(cw_llvm *llvm, const char *const *words, const char **problem) {
    SmallVector<const char *> all;
    for (; *words; words++) {
        all.push_back(*words);
    }
    BumpPtrAllocator scratch;
    if (Error error =
            cl::ExpansionContext(scratch, cl::TokenizeGNUCommandLine).expandResponseFiles(all)) {
        *problem = llvm->keep(toString(std::move(error)));
        return nullptr;
    }
    auto *kept = llvm->make<const char *>(all.size() + 1);
    transform(all, kept, [&](const char *word) { return llvm->keep(word); });
    return kept;
}

bool syntax(cw_llvm *llvm, int variant, bool hex_immediates) {
    llvm->printer.reset(llvm->target->createMCInstPrinter(
        llvm->triple, variant < 0 ? llvm->dialect : static_cast<unsigned>(variant), *llvm->assembly,
        *llvm->opcodes, *llvm->registers));
    if (llvm->printer) {
        llvm->printer->setPrintImmHex(hex_immediates);
    }
    return llvm->printer != nullptr;
}

// An artificial register only pads its parent out; counting it would invent dependencies.
bool is_artificial([[maybe_unused]] const MCRegisterInfo &info, [[maybe_unused]] MCRegister reg) {
#if LLVM_VERSION_MAJOR >= 20
    return info.isArtificial(reg);
#else
    return false;
#endif
}

template <typename Range>
const cw_reg *keep_registers(cw_llvm *llvm, Range range, uint16_t *count) {
    SmallVector<cw_reg, 128> found;
    for (MCPhysReg reg : range) {
        if (!is_artificial(*llvm->registers, reg)) {
            found.push_back(reg);
        }
    }
    auto *copy = llvm->make<cw_reg>(found.size());
    std::copy(found.begin(), found.end(), copy);
    *count = static_cast<uint16_t>(found.size());
    return copy;
}

void registers(cw_llvm *llvm, cw_isa *isa, size_t spare_classes, const char *const **table_names,
               const bool **constant) {
    const MCRegisterInfo &info = *llvm->registers;
    auto *all = llvm->make<cw_register>(info.getNumRegs());
    auto *names = llvm->make<const char *>(info.getNumRegs());
    auto *constants = llvm->make<bool>(info.getNumRegs());
    all[0].name = names[0] = "";
    for (unsigned reg = 1; reg < info.getNumRegs(); reg++) {
        SmallString<32> printed;
        raw_svector_ostream stream(printed);
        llvm->printer->printRegName(stream, reg);
        all[reg].name = llvm->keep(printed);
        all[reg].subs = keep_registers(llvm, info.subregs(reg), &all[reg].sub_count);
        all[reg].supers = keep_registers(llvm, info.superregs(reg), &all[reg].super_count);
        names[reg] = info.getName(reg);
        constants[reg] = info.isConstant(reg);
    }
    auto *classes = llvm->make<cw_register_class>(info.getNumRegClasses() + spare_classes);
    for (const MCRegisterClass &from : info.regclasses()) {
        classes[from.getID()] = {info.getRegClassName(&from), from.begin(), from.getNumRegs()};
    }
    isa->registers = all;
    isa->register_count = info.getNumRegs();
    isa->classes = classes;
    isa->class_count = info.getNumRegClasses();
    *table_names = names;
    *constant = constants;
}

// After the generic opcodes come the pseudo-instructions and then the rest, each sorted by name.
unsigned find_opcode(cw_llvm *llvm, const char *name) {
    const MCInstrInfo &info = *llvm->opcodes;
    auto all = seq<unsigned>(TargetOpcode::GENERIC_OP_END + 1, info.getNumOpcodes());
    auto real = partition_point(all, [&](unsigned opcode) { return info.get(opcode).isPseudo(); });
    for (auto range : {make_range(real, all.end()), make_range(all.begin(), real)}) {
        auto at =
            partition_point(range, [&](unsigned opcode) { return info.getName(opcode) < name; });
        if (at != range.end() && info.getName(*at) == name) {
            return *at;
        }
    }
    return 0;
}

unsigned resolve(cw_llvm *llvm, const cw_llvm_instr *instr, unsigned opcode) {
    const MCSchedModel &model = llvm->subtarget->getSchedModel();
    unsigned number = llvm->opcodes->get(opcode).getSchedClass();
    while (number && model.getSchedClassDesc(number)->isVariant()) {
        number = llvm->subtarget->resolveVariantSchedClass(number, instr, llvm->opcodes.get(),
                                                           model.getProcessorID());
    }
    return model.getSchedClassDesc(number)->isValid() ? number : 0;
}

void timing(cw_llvm *llvm, unsigned number, cw_llvm_class *timing) {
    const MCSubtargetInfo &subtarget = *llvm->subtarget;
    const MCSchedClassDesc &from = *subtarget.getSchedModel().getSchedClassDesc(number);
    auto *uses = llvm->make<cw_machine_use>(from.NumWriteProcResEntries);
    for (unsigned i = 0; i < from.NumWriteProcResEntries; i++) {
        const MCWriteProcResEntry &use = subtarget.getWriteProcResBegin(&from)[i];
        uses[i] = {use.ProcResourceIdx, use.ReleaseAtCycle, use.AcquireAtCycle};
    }
    auto *latencies = llvm->make<cw_llvm_latency>(from.NumWriteLatencyEntries);
    for (unsigned i = 0; i < from.NumWriteLatencyEntries; i++) {
        const MCWriteLatencyEntry &entry = *subtarget.getWriteLatencyEntry(&from, i);
        latencies[i] = {entry.Cycles, entry.WriteResourceID};
    }
    ArrayRef<MCReadAdvanceEntry> entries = subtarget.getReadAdvanceEntries(from);
    auto *advances = llvm->make<cw_llvm_advance>(entries.size());
    for (size_t i = 0; i < entries.size(); i++) {
        advances[i] = {entries[i].UseIdx, entries[i].WriteResourceID, entries[i].Cycles};
    }
    *timing = {{from.NumMicroOps, MCSchedModel::computeInstrLatency(subtarget, from),
                MCSchedModel::getForwardingDelayCycles(entries), 0,
                MCSchedModel::getReciprocalThroughput(subtarget, from), uses,
                from.NumWriteProcResEntries},
               from.BeginGroup != 0,
               from.EndGroup != 0,
               from.RetireOOO != 0,
               latencies,
               advances,
               from.NumWriteLatencyEntries,
               entries.size()};
#if LLVM_VERSION_MAJOR >= 21
    timing->table.bypass_delay = MCSchedModel::getBypassDelayCycles(subtarget, from);
#endif
}

const char *spell(cw_llvm *llvm, unsigned opcode, const char **printed) {
    if (opcode >= llvm->opcodes->getNumOpcodes()) {
        return nullptr;
    }
    MCInst instr;
    instr.setOpcode(opcode);
#if LLVM_VERSION_MAJOR >= 20
    *printed = llvm->printer->getMnemonic(instr).first;
#else
    *printed = llvm->printer->getMnemonic(&instr).first;
#endif
    return llvm->opcodes->getName(opcode).data();
}

} // namespace

const char *adapter::guarded(cw_llvm *llvm, function_ref<void()> work) {
    Escape here{llvm, {}, nullptr};
    escape = &here;
    if (!setjmp(here.place)) {
        work();
    }
    escape = nullptr;
    return here.message;
}

const cw_llvm_api *corewire_llvm() {
    static const cw_llvm_api api = [] {
        target_name = cw_llvm_register_target();
        install_fatal_error_handler(on_fatal_error);
        return cw_llvm_api{CW_LLVM_API_VERSION,
                           open_target,
                           close_target,
                           has_feature,
                           help,
                           expand_flags,
                           syntax,
                           registers,
                           adapter::parse,
                           adapter::decode,
                           adapter::example,
                           adapter::inspect,
                           adapter::print,
                           adapter::encode,
                           adapter::target,
                           find_opcode,
                           resolve,
                           timing,
                           spell};
    }();
    return &api;
}
