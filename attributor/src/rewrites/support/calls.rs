//! What the calls of an edit do, and how to change their attributes.
//!
//! What the facts say of a whole function stays true under every rewrite, but for which kind of memory it touches.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{
    Attr, AttrList, AttrListId, AttrSet, AttrSetId, Constant, GlobalId, InstId, Intrinsic, IntrinsicKind, MemoryUse,
    ModRef, Op, Operand,
};

use crate::program::returns_twice_unmarked;
use crate::rewrites::Round;

/// The intrinsic that `inst` calls.
#[inline]
pub fn intrinsic(edit: &Edit<'_>, body: &Draft, inst: InstId) -> Option<Intrinsic> {
    let (Op::Call(call) | Op::Invoke { call, .. }) = body[inst].op else { return None };
    edit.module().intrinsic(body[call].callee)
}

/// The function that `inst` calls by name, as its own type and without bundles.
#[inline]
pub fn callee(edit: &Edit<'_>, body: &Draft, inst: InstId) -> Option<GlobalId> {
    let (Op::Call(call) | Op::Invoke { call, .. }) = body[inst].op else { return None };
    edit.direct_callee(&body[call]).filter(|_| body[call].bundles.is_empty())
}

/// The attributes of `function` itself.
pub fn function_attrs<'e>(edit: &'e Edit<'_>, function: GlobalId) -> &'e AttrSet {
    &edit[edit[edit.attrs(function)].function]
}

/// Whether bytes count for more than time in `function`.
pub fn wants_size(edit: &Edit<'_>, function: GlobalId) -> bool {
    [Attr::OptSize, Attr::MinSize].into_iter().any(|attr| function_attrs(edit, function).has(attr))
}

/// Whether `inst` may read or write any memory. Ordering it between threads counts as both.
pub fn memory_use(edit: &Edit<'_>, round: &Round<'_, '_>, body: &Draft, inst: InstId) -> ModRef {
    match body[inst].op.memory_use() {
        _ if round.may_call_busy_helper(body[inst].op) => ModRef::all(),
        MemoryUse::None => ModRef::empty(),
        MemoryUse::At { kind, access, .. } if access.is_plain() => kind,
        MemoryUse::Call(call) if let Some(callee) = callee(edit, body, inst) => {
            let attrs = &edit[body[call].attrs];
            let own = edit[attrs.function].memory.map_or(ModRef::all(), |memory| memory.anywhere());
            let copies = (0..body[call].args.len()).any(|position| edit[attrs.param(position)].byval.is_some());
            own & round.facts().memory(callee).anywhere() | if copies { ModRef::READ } else { ModRef::empty() }
        }
        MemoryUse::At { .. } | MemoryUse::Call(_) | MemoryUse::Any => ModRef::all(),
    }
}

/// Whether all that `inst` does is to give its result.
pub fn is_removable(edit: &Edit<'_>, round: &Round<'_, '_>, body: &Draft, inst: InstId) -> bool {
    match body[inst].op {
        Op::Call(_) => callee(edit, body, inst).is_some_and(|callee| {
            round.facts().will_return(callee)
                && round.facts().is_nounwind(callee)
                && !memory_use(edit, round, body, inst).contains(ModRef::WRITE)
                && edit.module()[callee].intrinsic().is_none_or(|it| it.kind() != IntrinsicKind::Annotation)
        }),
        Op::LandingPad { .. } => false,
        op => !op.is_terminator() && !memory_use(edit, round, body, inst).contains(ModRef::WRITE),
    }
}

/// Whether `inst` is a call such as `setjmp`, which adds edges that the blocks do not show.
pub fn returns_twice(edit: &Edit<'_>, body: &Draft, inst: InstId) -> bool {
    let (Op::Call(call) | Op::Invoke { call, .. }) = body[inst].op else { return false };
    let is_marked = |list: AttrListId| edit[edit[list].function].has(Attr::ReturnsTwice);
    is_marked(body[call].attrs)
        || matches!(body[call].callee.kind(), Operand::Global(callee)
            if is_marked(edit.attrs(callee)) || returns_twice_unmarked(&edit.module()[callee]))
}

/// Whether `inst` may depend on which function's frame it runs in, or on how that was called.
pub fn is_tied_to_frame(edit: &Edit<'_>, body: &Draft, inst: InstId) -> bool {
    use Intrinsic::*;
    let (Op::Call(call) | Op::Invoke { call, .. }) = body[inst].op else { return false };
    match (edit.constant(body[call].callee), intrinsic(edit, body, inst)) {
        (Some(Constant::Asm(asm)), _) => {
            asm.aligns_stack || names_the_frame(&asm.template) || names_the_frame(asm.constraints.as_bytes())
        }
        (_, Some(Returnaddress | Frameaddress | VaStart | Stacksave | Stackrestore | Unknown)) => true,
        (_, Some(Target)) => !is_of_arm(edit, body[call].callee.kind()),
        _ => returns_twice(edit, body, inst),
    }
}

/// ARM's own intrinsics are all single instructions.
fn is_of_arm(edit: &Edit<'_>, callee: Operand) -> bool {
    matches!(callee, Operand::Global(callee) if edit.module()[callee].name.as_bytes().starts_with(b"llvm.arm."))
}

fn names_the_frame(text: &[u8]) -> bool {
    const WORDS: &str = "sp lr pc fp r7 r11 r13 r14 r15 msp psp control cpsr x29 x30 ra rsp rbp esp ebp push pop ret";
    let mut words = text.split(|byte| !byte.is_ascii_alphanumeric());
    words.any(|word| WORDS.split(' ').any(|known| known.as_bytes().eq_ignore_ascii_case(word)))
}

/// The attributes of a function or a call, taken apart.
pub struct Attrs {
    pub function: AttrSetId,
    pub ret: AttrSetId,
    pub params: Vec<AttrSetId>,
}

impl Attrs {
    pub fn of(list: &AttrList, params: usize) -> Self {
        Self {
            function: list.function,
            ret: list.ret,
            params: (0..params).map(|position| list.param(position)).collect(),
        }
    }

    pub fn intern(&self, edit: &mut Edit<'_>) -> AttrListId {
        edit.intern_attr_list(self.function, self.ret, &self.params)
    }
}

/// `set`, as `change` leaves it.
pub fn changed(edit: &mut Edit<'_>, set: AttrSetId, change: impl FnOnce(&mut AttrSet)) -> AttrSetId {
    let mut attrs = edit[set].clone();
    change(&mut attrs);
    edit.intern_attrs(attrs)
}

/// `set`, less `attr`.
pub fn without(edit: &mut Edit<'_>, set: AttrSetId, attr: Attr) -> AttrSetId {
    if edit[set].has(attr) { changed(edit, set, |set| set.remove(attr)) } else { set }
}

/// Takes `attr` from the function of `body`.
pub fn drop_function_attr(edit: &mut Edit<'_>, body: &mut Draft, attr: Attr) {
    if function_attrs(edit, body.function()).has(attr) {
        let mut attrs = Attrs::of(&edit[edit.attrs(body.function())], body.params().len());
        attrs.function = without(edit, attrs.function, attr);
        let attrs = attrs.intern(edit);
        edit.set_attrs(body, attrs);
    }
}
