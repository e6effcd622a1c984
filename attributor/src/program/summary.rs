//! What one scan of a body finds.

use std::sync::OnceLock;

use attributor_ir::{Body, GlobalId, InstId, MemoryUse, Module, Op, Ordering};
use smallvec::SmallVec;

use super::accesses::{LazyAccesses, Mention};
use super::flow::Flow;
use super::loops::Loops;
use super::places::KnownOrigins;
use super::ranks::Ranks;
use super::slots::Slots;
use super::users::{self, Users};
use super::{CallSite, Distrust, Settings};

/// What updates need to know about a body. The parts that few need are made on first use.
pub(super) struct Summary {
    pub distrust: Option<Distrust>,
    pub param_count: usize,
    /// In the order of the text, like the other lists.
    pub calls: Vec<CallSite>,
    pub call_ranks: Ranks,
    pub terminator_ranks: Ranks,
    pub returns: Vec<InstId>,
    /// The instructions other than calls that unwind to the caller.
    pub rethrows: Vec<InstId>,
    /// Volatile accesses, atomic ones other than `unordered`, and whatever else synchronises or is a fence.
    pub special_accesses: Vec<InstId>,
    pub allocas: Vec<InstId>,
    /// One for each of `allocas`.
    pub local_accesses: Box<[LazyAccesses]>,
    /// The uses of the module's local variables.
    pub mentions: Vec<Mention>,
    pub origins: KnownOrigins,
    pub returns_twice: bool,
    pub flow: Flow,
    pub slots: Slots,
    pub users: OnceLock<Users>,
    pub loops: OnceLock<Box<Loops>>,
}

impl Summary {
    pub fn new(module: &Module, id: GlobalId, settings: &Settings) -> Option<Self> {
        let body = module[id].as_function()?.body.as_deref()?;
        let is_call = |&inst: &InstId| matches!(body[inst].op.memory_use(), MemoryUse::Call(_));
        let (count, calls) = (body.insts().len(), SmallVec::<[_; 64]>::from_iter(body.insts().filter(is_call)));
        let mut summary = Self {
            distrust: Distrust::of(module, id, settings.reads_source),
            param_count: module.signature(module[id].value_type).params.len(),
            calls: Vec::with_capacity(calls.len()),
            call_ranks: Ranks::new(count, calls.into_iter()),
            terminator_ranks: Ranks::new(count, body.blocks().map(|block| body.terminator(block))),
            returns: Vec::new(),
            rethrows: Vec::new(),
            special_accesses: Vec::new(),
            allocas: Vec::new(),
            local_accesses: Box::default(),
            mentions: Vec::new(),
            origins: KnownOrigins::new(body),
            returns_twice: false,
            flow: Flow::new(body),
            slots: Slots::default(),
            users: OnceLock::new(),
            loops: OnceLock::new(),
        };
        body.insts().for_each(|inst| summary.scan(module, body, inst));
        if !summary.allocas.is_empty() && !summary.distrust.is_some_and(Distrust::is_opaque) {
            summary.slots = Slots::new(module, id, body, &summary);
        }
        summary.local_accesses = summary.allocas.iter().map(|_| OnceLock::new()).collect();
        let mut mentions = Vec::new();
        let mut note = |inst, address| mentions.extend(Mention::of(module, id, inst, address));
        // Now the body is still in the cache, and no component is waiting for it.
        if settings.needs_users && summary.distrust.is_none() {
            summary.users = Users::new(body, &summary, note).into();
        } else {
            users::for_each_use(body, &summary, |user, operand| note(user.inst, operand));
        }
        summary.mentions = mentions;
        Some(summary)
    }

    fn scan(&mut self, module: &Module, body: &Body, inst: InstId) {
        let op = &body[inst].op;
        match op.memory_use() {
            MemoryUse::Call(call) => {
                let site = CallSite::new(module, body, inst, call);
                self.returns_twice |= site.returns_twice;
                self.calls.push(site);
            }
            MemoryUse::At { access, .. } => {
                if access.is_volatile || access.ordering > Ordering::Unordered {
                    self.special_accesses.push(inst);
                }
            }
            MemoryUse::Any => {
                if matches!(op, Op::Fence(_)) || body[inst].synchronises() {
                    self.special_accesses.push(inst);
                }
            }
            MemoryUse::None => {}
        }
        if op.rethrows() {
            self.rethrows.push(inst);
        } else if let Op::Ret(_) = op {
            self.returns.push(inst);
        } else if let Op::Alloca { .. } = op {
            self.allocas.push(inst);
        }
    }

    #[inline]
    pub fn call_at(&self, inst: InstId) -> Option<&CallSite> {
        self.calls_from(inst).first().filter(|call| call.inst == inst)
    }

    /// The calls that do not come before `inst`.
    #[inline]
    pub fn calls_from(&self, inst: InstId) -> &[CallSite] {
        &self.calls[self.call_ranks.before(inst)..]
    }
}
