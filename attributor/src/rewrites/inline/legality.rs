//! Whether a function's code means the same in its caller. What is not known to be harmless forbids it.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{Attr, AttrSet, Constant, Global, GlobalId, InlineAsm, InstId, Op, Type, TypeId};

use crate::program::linkage::has_operating_system;
use crate::rewrites::support::address::local_size;
use crate::rewrites::support::calls::{callee, function_attrs, is_tied_to_frame};
use crate::rewrites::support::census::is_transparent;

/// Promises and hints, in which a caller and its callee may differ.
const FREE_KEYWORDS: &str = "allockind allocsize alwaysinline cold hot inlinehint minsize mustprogress nocallback \
    nocreateundeforpoison nofree noinline norecurse noreturn nosync nounwind optsize speculatable uwtable willreturn";
const FREE_STRINGS: [&str; 4] = ["alloc-family", "alloc-variant-zeroed", "frame-pointer", "tune-cpu"];
const FRAME_REGISTERS: [&str; 6] = ["{r6}", "{r7}", "{r11}", "{fp}", "{r14}", "{lr}"];

/// What may be done with a body.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mobility {
    Fixed,
    /// It may move to its only caller.
    Movable,
    Copyable,
}

impl Mobility {
    pub fn of(edit: &Edit<'_>, body: &Draft) -> Self {
        let of_inst = |inst: InstId| match body[inst].op {
            Op::Alloca { .. } if local_size(edit, body, inst).is_none() => Self::Fixed,
            // Realigning the stack takes registers that the caller's assembly may use.
            Op::Alloca { align, .. } if edit.layout(TypeId::PTR).is_some_and(|it| align.bytes() > 2 * it.size) => {
                Self::Fixed
            }
            Op::Call(call) | Op::Invoke { call, .. } => {
                let target = callee(edit, body, inst);
                let has = |attr| {
                    edit[edit[body[call].attrs].function].has(attr)
                        || target.is_some_and(|it| function_attrs(edit, it).has(attr))
                };
                let asm = match edit.constant(body[call].callee) {
                    Some(Constant::Asm(asm)) => Some(asm),
                    _ => None,
                };
                // Assembly with a label or a directive may define a symbol.
                let may_define = asm.is_some_and(|asm| asm.template.iter().any(|byte| b":.".contains(byte)));
                match target {
                    _ if asm.is_some_and(needs_a_small_function) => Self::Fixed,
                    _ if is_tied_to_frame(edit, body, inst) => Self::Fixed,
                    Some(target) if target == body.function() => Self::Fixed,
                    _ if may_define || has(Attr::NoDuplicate) => Self::Movable,
                    _ => Self::Copyable,
                }
            }
            _ => Self::Copyable,
        };
        let attrs = &edit[edit.attrs(body.function())];
        let takes_copies = (0..body.params().len()).any(|position| edit[attrs.param(position)].byval.is_some());
        if takes_copies
            || edit[attrs.function].has(Attr::NoInline)
            || body.blocks().into_iter().any(|block| body.is_addressed(block))
        {
            return Self::Fixed;
        }
        body.insts().into_iter().map(of_inst).min().unwrap_or(Self::Fixed)
    }
}

/// The type of the exceptions that a function handles, of which it may have only one.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Exceptions {
    #[default]
    None,
    Of(TypeId),
    Mixed,
}

impl Exceptions {
    pub fn of(edit: &Edit<'_>, body: &Draft) -> Self {
        let of_inst = |inst: InstId| match body[inst].op {
            Op::LandingPad { .. } => Self::Of(body[inst].ty),
            Op::Resume(exception) => Self::Of(edit.type_of(body, exception)),
            _ => Self::None,
        };
        let has_personality = edit.module()[body.function()].as_function().is_some_and(|it| it.personality.is_some());
        if has_personality { body.insts().into_iter().map(of_inst).fold(Self::None, Self::and) } else { Self::None }
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            _ => Self::Mixed,
        }
    }
}

/// Whether `body` has floats or vectors, on a processor whose unit for them the program must enable.
pub fn uses_fpu(edit: &Edit<'_>, body: &Draft) -> bool {
    let (triple, features) =
        (edit.module().triple().unwrap_or_default(), function_attrs(edit, body.function()).string("target-features"));
    let has_fpu = triple.ends_with("hf") || features.is_some_and(|all| all.contains("+vfp") || all.contains("+mve"));
    let is_float = |inst: InstId| matches!(edit[body[inst].ty], Type::Float(_) | Type::Vector { .. });
    has_fpu && !has_operating_system(edit.module()) && body.insts().into_iter().any(is_float)
}

/// Whether `asm` takes a register that a caller's frame may need, or a literal that must be in reach of the function's end.
fn needs_a_small_function(asm: &InlineAsm) -> bool {
    asm.template.contains(&b'=') || FRAME_REGISTERS.iter().any(|register| asm.constraints.contains(register))
}

/// Whether the body of `target`, if it is mobile enough, may take the place of the call `inst` in `body`.
pub fn allows(edit: &Edit<'_>, body: &Draft, inst: InstId, target: GlobalId) -> bool {
    let (Op::Call(call) | Op::Invoke { call, .. }) = body[inst].op else { return false };
    let [caller, callee] = [body.function(), target].map(|function| &edit.module()[function]);
    let personality = |global: &Global| global.as_function().and_then(|function| function.personality);
    let (own, list) = (&edit[edit[body[call].attrs].function], &edit[body[call].attrs]);
    is_transparent(edit, target)
        && caller.section == callee.section
        && (caller.section.is_some() || !edit.module().is_placed(caller) && !edit.module().is_placed(callee))
        && personality(callee).is_none_or(|routine| personality(caller) == Some(routine))
        && !own.has(Attr::NoInline)
        && own.strings().all(|(key, _)| key.starts_with("no-builtin"))
        && (0..body[call].args.len()).all(|position| edit[list.param(position)].byval.is_none())
        && agree(function_attrs(edit, body.function()), function_attrs(edit, target))
}

/// Whether two functions ask the same of the code generator.
fn agree(caller: &AttrSet, callee: &AttrSet) -> bool {
    fn requests(attrs: &AttrSet) -> impl Iterator<Item = (&str, &str)> {
        let keywords = attrs.keywords().filter(|keyword| !FREE_KEYWORDS.split(' ').any(|free| free == *keyword));
        let strings = attrs.strings().filter(|(key, _)| !FREE_STRINGS.contains(key) && !key.starts_with("attributor"));
        keywords.map(|keyword| (keyword, attrs.arguments_of(keyword))).chain(strings)
    }
    std::ptr::eq(caller, callee) || requests(caller).eq(requests(callee)) && caller.align_stack >= callee.align_stack
}
