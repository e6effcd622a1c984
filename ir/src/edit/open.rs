//! Makes a [`Draft`] of each body that may be changed.
//!
//! A changed body is written from the tables, so one that says more than they hold must stay as it is.

use memchr::memmem;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::draft::{Block, Draft, Link, Parameter};
use super::provenance::{Kept, Mention, Record, Source, local_names};
use crate::text::Symbol;
use crate::{
    Attr, AttrListId, Body, CallingConv, Constant, GlobalId, Id, IdVec, InstFlags, InstId, Intrinsic, Module, Op,
    Operand, Ordering, SourceOffset, TailKind, Type, TypeId, Value,
};

pub(super) fn drafts_of(module: &Module) -> IdVec<GlobalId, Option<Box<Draft>>> {
    let is_rigid: IdVec<AttrListId, bool> = module.attr_lists.ids().map(|list| has_rigid_attrs(module, list)).collect();
    let open = |index| {
        let function = GlobalId::new(index);
        let body = module.body(function).filter(|body| is_editable(module, function, body, &is_rigid))?;
        Some(Box::new(Draft::of(module, function, body)))
    };
    let mut drafts = IdVec::from((0..module.globals.len()).into_par_iter().map(open).collect::<Vec<_>>());
    for constant in module.constants.values() {
        if let &Constant::BlockAddress { function, block } = constant
            && let Some(draft) = &mut drafts[function]
        {
            draft.blocks[block].is_addressed = true;
        }
    }
    drafts.values_mut().par_iter_mut().flatten().for_each(|draft| draft.prune());
    drafts
}

/// Whether an argument is tied to the frame or the instructions around its call, or has a type that is not modelled.
fn has_rigid_attrs(module: &Module, list: AttrListId) -> bool {
    let rigid = [Attr::ByRef, Attr::InAlloca, Attr::Preallocated, Attr::SwiftError, Attr::SwiftAsync];
    let mut sets = module[list].params.iter().chain([&module[list].function]);
    sets.any(|&set| rigid.iter().any(|&attr| module[set].has(attr)))
}

fn is_editable(module: &Module, function: GlobalId, body: &Body, is_rigid: &IdVec<AttrListId, bool>) -> bool {
    let Some(header) = module[function].as_function() else { return false };
    let own = &module[module[header.attrs].function];
    let is_left_alone = [Attr::OptNone, Attr::Naked, Attr::PresplitCoroutine].into_iter().any(|attr| own.has(attr));
    let says = |inst, word: &str| memmem::find(module.inst_text(body, inst).as_bytes(), word.as_bytes()).is_some();
    let is_modelled = |inst: InstId| match body[inst].op {
        Op::CallBr { .. } | Op::CatchSwitch { .. } | Op::CatchPad { .. } | Op::CleanupPad { .. } => false,
        Op::CatchRet { .. } | Op::CleanupRet { .. } => false,
        Op::Alloca { .. } => !body[inst].flags.contains(InstFlags::SPECIAL_ALLOCA),
        Op::Cast { value, .. } => {
            [body[inst].ty, module.type_of(function, value)].iter().all(|&ty| !matches!(module[ty], Type::Byte(_)))
        }
        Op::Load { access, .. } | Op::Store { access, .. } if access.ordering == Ordering::NotAtomic => true,
        Op::Load { .. } | Op::Store { .. } | Op::Fence(_) | Op::CmpXchg { .. } | Op::AtomicRmw { .. } => {
            !says(inst, "elementwise")
                && (body[inst].flags.contains(InstFlags::SINGLE_THREAD) || !says(inst, "syncscope"))
        }
        Op::Call(call) | Op::Invoke { call, .. } => {
            let call = &body[call];
            let is_asm = matches!(module.constant(call.callee), Some(Constant::Asm(_)));
            call.tail != TailKind::MustTail
                && call.convention != CallingConv::OTHER
                && !is_rigid[call.attrs]
                && module.type_of(function, call.callee) == TypeId::PTR
                && !(is_asm && says(inst, "inteldialect"))
        }
        _ => body[inst].ty != TypeId::TOKEN,
    };
    let makes_token = |inst: InstId| body[inst].ty == TypeId::TOKEN;
    // What has been edited before has passed this test.
    body.provenance.is_some()
        || !is_left_alone
            && !is_rigid[header.attrs]
            && header.gc.is_none()
            && module.function_metadata(function, "callback").is_none()
            && body.insts().all(|inst| is_modelled(inst) && !makes_token(inst))
}

impl Draft {
    fn of(module: &Module, function: GlobalId, body: &Body) -> Self {
        let mut code = Body { provenance: None, ..body.clone() };
        let (mut links, mut blocks) = (IdVec::from(Vec::with_capacity(body.insts.len())), IdVec::default());
        for block in body.blocks() {
            let insts = body.insts_of(block);
            for inst in insts.clone() {
                let as_read =
                    || Source { len: module.inst_extent(body, inst).1.len() as u32, site: None, kept: Kept::All };
                let neighbour = |index: usize| Some(InstId::new(index)).filter(|&other| insts.contains(other));
                links.push(Link {
                    previous: inst.index().checked_sub(1).and_then(neighbour),
                    next: neighbour(inst.index() + 1),
                    block: Some(block),
                    replacement: None,
                    source: body.provenance.as_ref().map_or_else(as_read, |provenance| provenance.sources[inst]),
                });
            }
            blocks.push(Block {
                first: insts.clone().next(),
                last: Some(body.terminator(block)),
                next: Some(Id::new(block.index() + 1)).filter(|&next| body.blocks().contains(next)),
                label: Some(body.spelling.blocks[block]),
                is_addressed: false,
            });
        }
        code.block_ends.clear();
        let types = module.signature(module[function].value_type).params.iter();
        let param = |(&ty, spelled): (&TypeId, &crate::spelling::ParamSpelling)| Parameter {
            ty,
            label: Some(spelled.label),
            replacement: None,
        };
        let mut draft = Self {
            function,
            code,
            links,
            blocks,
            order: Default::default(),
            params: types.zip(&body.spelling.params).map(param).collect(),
            sites: body.provenance.as_ref().map(|provenance| provenance.sites.clone()).unwrap_or_default(),
            records: FxHashMap::default(),
            is_settled: true,
            is_pruned: false,
            revision: 0,
        };
        let records =
            body.provenance.as_ref().map_or_else(|| read_records(module, function, body), |it| it.records.clone());
        records.into_iter().for_each(|(inst, record)| draft.records.entry(inst).or_default().push(record));
        draft.drop_debug_intrinsics(module, body);
        draft
    }

    /// The calls that came before debug records hide their operands in metadata, where they cannot be followed.
    /// They go if the body changes in any other way.
    fn drop_debug_intrinsics(&mut self, module: &Module, body: &Body) {
        use Intrinsic::*;
        let intrinsic = |inst: InstId| module.intrinsic(body[body[inst].op.call()?].callee);
        let calls =
            body.insts().filter(|&inst| matches!(intrinsic(inst), Some(DbgDeclare | DbgValue | DbgAssign | DbgLabel)));
        calls.for_each(|inst| self.remove(inst));
        self.revision = 0;
    }
}

/// The debug records in the text of `body`, each with the instruction that follows it.
pub(crate) fn read_records(module: &Module, function: GlobalId, body: &Body) -> Vec<(InstId, Record)> {
    let (file, braces) = (module.file_of(module[function].offset), body.spelling.braces.range());
    if memmem::find(&file.text[braces.clone()], b"#dbg_").is_none() {
        return Vec::new();
    }
    let params = (0..).zip(&body.spelling.params);
    let params = params.map(|(position, param)| (param.label.symbol(&file.text), Operand::Arg(position).into()));
    let name = |inst: InstId| Some((file.cursor(file.local(body[inst].offset)).symbol(b'%').ok()?, inst.into()));
    let locals: FxHashMap<Symbol<'_>, Value> = params.chain(body.insts().filter_map(name)).collect();
    let mention = |at: usize| {
        let value = file.cursor(at).symbol(b'%').ok().and_then(|name| locals.get(&name));
        value.map_or(Mention::Lost, |&value| Mention::Value(value))
    };

    let (mut records, mut text) = (Vec::new(), file.cursor(braces.start + 1));
    let deref = memmem::Finder::new(b"DW_OP_deref");
    for inst in body.insts() {
        while text.at() < file.local(body[inst].offset) {
            let (start, is_record) = (text.at(), text.rest().starts_with(b"#dbg_"));
            text.skip_token();
            if is_record && let Ok(end) = text.skip_tree() {
                let mentions = local_names(&file.text, start..end).iter().map(|name| mention(name.start)).collect();
                let offset = SourceOffset(file.start + start as u32);
                let own = &file.text[start..end];
                let reads_memory = !own.starts_with(b"#dbg_value") || deref.find(own).is_some();
                records.push((inst, Record { offset, site: None, mentions, reads_memory, is_lost: false }));
            }
        }
    }
    records
}
