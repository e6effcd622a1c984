//! The instructions of A32 and Thumb.

use super::AsmBehaviour;
use super::statements::{Snippet, Statement, is_symbol};

/// These write at most their first operand.
const ONE_RESULT: &str = "mov mvn movw movt adr add addw adc sub subw sbc rsb rsc neg and orr orn eor bic lsl lsr asr \
    ror rrx cmp cmn tst teq mul mla mls sdiv udiv clz rbit rev rev16 revsh bfc bfi sbfx ubfx ssat usat ssat16 usat16 \
    sel sxtb sxth uxtb uxth sxtb16 uxtb16 sxtab sxtah uxtab uxtah sxtab16 uxtab16 pkhbt pkhtb qadd qsub qdadd qdsub \
    usad8 usada8 smmul smmulr smmla smmlar smmls smmlsr smuad smuadx smusd smusdx smlad smladx smlsd smlsdx smulbb \
    smulbt smultb smultt smulwb smulwt smlabb smlabt smlatb smlatt smlawb smlawt mrs tt ttt tta ttat ldr ldrb ldrh \
    ldrsb ldrsh ldrt ldrbt ldrht ldrsbt ldrsht ldrex ldrexb ldrexh lda ldab ldah ldaex ldaexb ldaexh str strb strh \
    strd strt strbt strht strex strexb strexh strexd stl stlb stlh stlex stlexb stlexh stlexd";
/// These may write any register that they name.
const ANY_RESULTS: &str = "umull smull umlal smlal umaal smlald smlaldx smlsld smlsldx smlalbb smlalbt smlaltb smlaltt \
    ldrd ldrexd ldaexd ldm ldmia ldmib ldmda ldmdb ldmfd ldmea stm stmia stmib stmda stmdb stmfd stmea \
    mcr mcr2 mcrr mcrr2 mrc mrc2 mrrc mrrc2 nop yield wfe wfi sev sevl dmb dsb isb csdb ssbb pssbb clrex pld pldw pli \
    vmrs vmsr fmrx fmxr vmov vabs vneg vsqrt vadd vsub vmul vnmul vdiv vmla vmls vfma vfms vfnma vfnms vcmp vcmpe vcvt \
    vcvtr vcvtb vcvtt vcvta vcvtn vcvtp vcvtm vrinta vrintn vrintp vrintm vrintr vrintx vrintz vmaxnm vminnm \
    vldr vstr vldm vldmia vldmdb vstm vstmia vstmdb";
/// The SIMD instructions on core registers are one of each.
const PARALLEL_PREFIXES: [&str; 6] = ["s", "q", "sh", "u", "uq", "uh"];
const PARALLEL_OPERATIONS: [&str; 6] = ["add8", "add16", "sub8", "sub16", "asx", "sax"];
const CONDITIONS: [&str; 17] =
    ["eq", "ne", "cs", "hs", "cc", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al"];
/// Writing any other special register may select or move a stack.
const MASKS_AND_FLAGS: [&str; 7] = ["primask", "basepri", "faultmask", "apsr", "xpsr", "cpsr_f", "spsr"];

const SP: [&str; 2] = ["sp", "r13"];
const LR: [&str; 2] = ["lr", "r14"];
const PC: [&str; 2] = ["pc", "r15"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    OneResult,
    AnyResults,
    Push,
    Pop,
    WritesSpecialRegister,
    ChangesState,
    Branch,
    Call,
    BranchToRegister,
    Trap,
}

impl Class {
    fn of(mnemonic: &str) -> Option<Self> {
        // What follows a dot is a width or a data type.
        let name = mnemonic.split('.').next()?;
        let unconditional = CONDITIONS.iter().filter_map(|condition| name.strip_suffix(condition));
        let with_flags = |stem: &str| Self::of_stem(stem.strip_suffix('s')?).filter(|class| class.only_computes());
        let stems = [name].into_iter().chain(unconditional);
        stems.clone().find_map(Self::of_stem).or_else(|| stems.into_iter().find_map(with_flags))
    }

    fn of_stem(stem: &str) -> Option<Self> {
        let is_in = |list: &str| list.split(' ').any(|listed| listed == stem);
        let is_parallel =
            |prefix: &&str| stem.strip_prefix(prefix).is_some_and(|rest| PARALLEL_OPERATIONS.contains(&rest));
        let is_if_then = stem.strip_prefix("it").is_some_and(|arms| arms.bytes().all(|arm| b"te".contains(&arm)));
        Some(match stem {
            "push" | "vpush" => Self::Push,
            "pop" | "vpop" => Self::Pop,
            "msr" => Self::WritesSpecialRegister,
            "cps" | "cpsid" | "cpsie" => Self::ChangesState,
            "b" | "cbz" | "cbnz" => Self::Branch,
            "bl" | "blx" => Self::Call,
            "bx" => Self::BranchToRegister,
            "bkpt" | "udf" | "trap" => Self::Trap,
            _ if is_in(ONE_RESULT) || PARALLEL_PREFIXES.iter().any(is_parallel) => Self::OneResult,
            _ if is_in(ANY_RESULTS) || is_if_then => Self::AnyResults,
            _ => return None,
        })
    }

    fn only_computes(self) -> bool {
        matches!(self, Self::OneResult | Self::AnyResults)
    }
}

pub(super) fn read(instructions: &[&Statement<'_>], snippet: &Snippet<'_>, behaviour: &mut AsmBehaviour) {
    for &statement in instructions {
        let Some(class) = Class::of(&statement.mnemonic) else {
            behaviour.is_unrecognised = true;
            continue;
        };
        let operands = &*statement.operands;
        let names = |register: [&str; 2]| statement.operand_words().any(|word| register.contains(&word));
        match class {
            Class::OneResult | Class::AnyResults => {
                let first = statement.operand_words().next().unwrap_or_default();
                let writes =
                    |register: [&str; 2]| register.contains(&first) || class == Class::AnyResults && names(register);
                // A range of registers that ends above sp may hold it, and one that ends in pc may hold lr.
                let has_high_range = operands.contains('-') && class == Class::AnyResults && (names(LR) || names(PC));
                behaviour.uses_stack |= writes(SP) || names(SP) && operands.contains('[') || has_high_range;
                behaviour.calls_indirectly |= writes(PC);
                behaviour.writes_return_address |= writes(LR) || names(LR) && operands.contains('[');
            }
            Class::Push => behaviour.uses_stack = true,
            Class::Pop => (behaviour.uses_stack, behaviour.returns) = (true, behaviour.returns || names(PC)),
            Class::WritesSpecialRegister => {
                behaviour.uses_stack |= !MASKS_AND_FLAGS.iter().any(|register| operands.starts_with(register));
            }
            // Anything but the flags is a mode, which has a stack of its own.
            Class::ChangesState => behaviour.uses_stack |= !operands.bytes().all(|flag| b"aif".contains(&flag)),
            Class::Branch if snippet.holds_target_of(statement) => {}
            Class::BranchToRegister if LR.contains(&operands) => behaviour.returns = true,
            Class::BranchToRegister => behaviour.calls_indirectly = true,
            Class::Branch | Class::Call => note_call(statement, snippet, behaviour),
            Class::Trap => behaviour.traps = true,
        }
    }
}

fn note_call(statement: &Statement<'_>, snippet: &Snippet<'_>, behaviour: &mut AsmBehaviour) {
    let target = statement.last_operand.trim_end_matches("(PLT)");
    if target.starts_with('$') || is_register(&target.to_ascii_lowercase()) {
        behaviour.calls_indirectly = true;
    } else if !is_symbol(target) || target.starts_with(char::is_numeric) || snippet.holds_target_of(statement) {
        behaviour.is_unrecognised = true;
    } else {
        behaviour.callees.push(target.into());
    }
}

fn is_register(word: &str) -> bool {
    let is_numbered = word.strip_prefix(['r', 'a', 'v']).is_some_and(|number| number.parse().is_ok_and(|n: u8| n < 16));
    is_numbered || ["sb", "sl", "fp", "ip", "sp", "lr", "pc"].contains(&word)
}
