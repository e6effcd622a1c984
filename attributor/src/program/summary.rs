//! What one scan of a body finds.

use std::sync::OnceLock;

use attributor_ir::{Body, GlobalId, InstId, Module, Op, Operand, Ordering};

use super::flow::{Dominators, Flow};
use super::loops::Loops;
use super::slots::Slots;
use super::users::Users;
use super::{CallSite, Distrust};
use crate::{Config, Kind};

/// What updates need to know about a body. The parts that few need are made on first use.
pub(super) struct Summary {
    pub distrust: Option<Distrust>,
    pub param_count: usize,
    /// In the order of the text, like the other lists.
    pub calls: Vec<CallSite>,
    pub returns: Vec<InstId>,
    /// The instructions other than calls that unwind to the caller.
    pub rethrows: Vec<InstId>,
    /// Fences, and volatile or atomic accesses other than `unordered` ones.
    pub special_accesses: Vec<InstId>,
    /// The globals that the body does more with than call or load.
    pub escaping_globals: Vec<GlobalId>,
    pub allocas: Vec<InstId>,
    pub returns_twice: bool,
    pub flow: Flow,
    pub slots: Slots,
    pub users: OnceLock<Users>,
    pub dominators: OnceLock<Dominators>,
    pub loops: OnceLock<Loops>,
}

impl Summary {
    pub fn new(module: &Module, id: GlobalId, config: &Config) -> Option<Self> {
        let body = module[id].as_function()?.body.as_deref()?;
        let mut summary = Self {
            distrust: Distrust::of(module, id, config.reads_source),
            param_count: module.signature(module[id].value_type).params.len(),
            calls: Vec::new(),
            returns: Vec::new(),
            rethrows: Vec::new(),
            special_accesses: Vec::new(),
            escaping_globals: Vec::new(),
            allocas: Vec::new(),
            returns_twice: false,
            flow: Flow::new(body),
            slots: Slots::default(),
            users: OnceLock::new(),
            dominators: OnceLock::new(),
            loops: OnceLock::new(),
        };
        body.insts().for_each(|inst| summary.scan(module, body, inst));
        if !summary.allocas.is_empty() && !summary.distrust.is_some_and(Distrust::is_opaque) {
            summary.slots = Slots::new(module, id, body, &summary);
        }
        // Nearly every body will need these. Now it is still in the cache, and no component is waiting for it.
        if config.selects(Kind::Captures) && summary.distrust.is_none() {
            summary.users = Users::new(body, &summary).into();
        }
        Some(summary)
    }

    fn scan(&mut self, module: &Module, body: &Body, inst: InstId) {
        let mut first_operand_stays = false;
        match body[inst].op {
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => {
                let site = CallSite::new(module, body, inst, call);
                first_operand_stays = site.targets().is_some();
                self.returns_twice |= site.returns_twice;
                self.calls.push(site);
            }
            Op::Load { access, .. }
            | Op::Store { access, .. }
            | Op::CmpXchg { access, .. }
            | Op::AtomicRmw { access, .. } => {
                if access.is_volatile || access.ordering > Ordering::Unordered {
                    self.special_accesses.push(inst);
                } else {
                    first_operand_stays = matches!(body[inst].op, Op::Load { .. });
                }
            }
            Op::Fence(_) => self.special_accesses.push(inst),
            Op::Ret(_) => self.returns.push(inst),
            // The search for a handler goes past a cleanup before the cleanup runs.
            Op::Resume(_) | Op::CatchSwitch { unwind: None, .. } | Op::CleanupPad { .. } => {
                self.rethrows.push(inst);
            }
            Op::Alloca { .. } => self.allocas.push(inst),
            _ => {}
        }
        body.for_each_operand(inst, |operand| {
            if let (false, Operand::Global(global)) = (std::mem::take(&mut first_operand_stays), operand.kind()) {
                self.escaping_globals.push(global);
            }
        });
    }

    pub fn call_at(&self, inst: InstId) -> Option<&CallSite> {
        self.calls.binary_search_by_key(&inst, |call| call.inst).ok().map(|index| &self.calls[index])
    }
}
