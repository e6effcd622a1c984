//! The barriers, hints and plain computations of the processors that we only analyse code for.

use super::statements::Statement;
use super::{AsmBehaviour, Isa};

const AARCH64: &str = "nop yield wfe wfi sev sevl dmb dsb isb csdb clrex prfm mrs msr dc ic tlbi mov movz movk mvn add \
    adds adc adcs sub subs sbc sbcs and ands orr eor bic lsl lsr asr ror mul umulh smulh madd cmp tst csel cset clz \
    rbit rev ldr ldrb ldrh ldp str strb strh stp ldar stlr ldxr ldaxr stxr stlxr";
const RISC_V: &str = "nop pause wfi fence fence.i fence.tso sfence.vma csrr csrw csrs csrc csrwi csrsi csrci csrrw \
    csrrs csrrc csrrwi csrrsi csrrci rdcycle rdcycleh rdtime rdtimeh rdinstret mv li lui la add addi sub and andi or \
    ori xor xori sll slli srl srli sra srai mul mulh mulhu lb lbu lh lhu lw ld sb sh sw sd";
/// Without the letter that gives an operand's size.
const X86: &str = "nop pause mfence lfence sfence cli sti cpuid rdtsc rdtscp xgetbv prefetcht0 prefetchnta clflush mov \
    movs stos lea xchg xadd cmpxchg add adc sub sbb inc dec neg not and or xor shl shr sar rol ror mul imul cmp test \
    bt bts btr bsf bsr bswap lzcnt tzcnt popcnt setc sete setz setne stmxcsr ldmxcsr";

pub(super) fn read(isa: Isa, statement: &Statement<'_>, behaviour: &mut AsmBehaviour) {
    let is_in = |list: &str, name: &str| list.split(' ').any(|listed| listed == name);
    let mnemonic = &*statement.mnemonic;
    let is_harmless = match isa {
        Isa::AArch64 => is_in(AARCH64, mnemonic),
        Isa::RiscV => is_in(RISC_V, mnemonic),
        Isa::X86 => {
            let is_prefix = ["lock", "rep"].contains(&mnemonic);
            let name = if is_prefix { statement.operand_words().next().unwrap_or("nop") } else { mnemonic };
            is_in(X86, name) || name.strip_suffix(['b', 'w', 'l', 'q']).is_some_and(|name| is_in(X86, name))
        }
        Isa::Arm | Isa::Unknown => false,
    };
    behaviour.is_unrecognised |= !is_harmless;
    behaviour.uses_stack |= statement.operand_words().any(|word| ["sp", "esp", "rsp"].contains(&word));
}
