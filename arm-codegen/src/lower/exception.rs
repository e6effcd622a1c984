//! Landing pads' clauses, and `resume`.

use attributor_ir::{BlockId, Clause, Constant, GlobalId, Op, Operand, Value};

use super::{Lowerer, Result, unsupported};
use crate::build::{Exit, Scalar};
use crate::mir::{self, Class, Handler, Handlers, Runtime};

impl Lowerer<'_> {
    /// How a call in `block` leaves if it unwinds to `pad`.
    pub(super) fn unwinding_to(&mut self, block: BlockId, pad: BlockId) -> Result<Exit> {
        // These expect other tables than EHABI's, and calls that register the frame.
        if let Some(Operand::Global(routine)) = self.header.personality.map(Value::kind)
            && [&b"_sj0"[..], b"_seh0"].iter().any(|end| self.module[routine].name.as_bytes().ends_with(end))
        {
            return unsupported(format_args!("the personality routine @{}", self.module[routine].name));
        }
        let first = self.body.insts_of(pad).map(|inst| &self.body[inst]).find(|inst| !matches!(inst.op, Op::Phi(_)));
        let Some((ty, Op::LandingPad { is_cleanup, clauses })) = first.map(|inst| (inst.ty, inst.op)) else {
            return unsupported("Windows-style exception handling");
        };
        if self.code.classes(self.shape(ty)?)[..] != [Class::Core; 2] {
            return unsupported("a landing pad whose type is not { ptr, i32 }");
        }
        let clauses = self.body[clauses].iter().map(|&clause| self.handler(clause)).collect::<Result<_>>()?;
        let handlers = self.code.function.handlers.len() as u32;
        self.code.function.handlers.push(Handlers { clauses, is_cleanup });
        Ok(Exit::Invoke { pad: self.edge(block, pad)?, handlers })
    }

    fn handler(&mut self, clause: Clause) -> Result<Handler> {
        match clause {
            Clause::Catch(type_info) => self.selector(type_info).map(Handler::Catch),
            Clause::Filter(list) => match self.module.constant(list) {
                Some(Constant::Aggregate(allowed)) => {
                    allowed.iter().map(|&each| self.selector(each)).collect::<Result<_>>().map(Handler::Filter)
                }
                _ => Ok(Handler::Filter(vec![self.selector_of(None); self.shape_of(list)?.fields.len()])),
            },
        }
    }

    /// The number by which the personality routine reports a match with `type_info`.
    pub(super) fn selector(&mut self, type_info: Value) -> Result<u32> {
        match (type_info.kind(), self.module.constant(type_info)) {
            (Operand::Global(global), _) => Ok(self.selector_of(Some(global))),
            (_, Some(Constant::Null)) => Ok(self.selector_of(None)),
            (_, Some(&Constant::Cast { value, .. })) => self.selector(value),
            _ => unsupported("a type to catch that is not a global"),
        }
    }

    fn selector_of(&mut self, type_info: Option<GlobalId>) -> u32 {
        let table = &mut self.code.function.type_infos;
        let index = table.iter().position(|&entry| entry == type_info).unwrap_or_else(|| {
            table.push(type_info);
            table.len() - 1
        });
        index as u32 + 1
    }

    pub(super) fn resume(&mut self, exception: Value) -> Result<()> {
        // C++'s personality routine has called `__cxa_begin_cleanup` (EHABI32 8.4).
        let is_cpp = |global: GlobalId| self.module[global].name.as_bytes() == b"__gxx_personality_v0";
        if matches!(self.header.personality.map(Value::kind), Some(Operand::Global(global)) if is_cpp(global)) {
            self.code.call_helper(Runtime::EndCleanup, &[], &[]);
        } else {
            let Some(&object) = self.value(exception)?.first() else {
                return unsupported("resuming with no exception");
            };
            self.code.call_helper(Runtime::UnwindResume, &[(Scalar::WORD, &[object])], &[]);
        }
        self.code.end(mir::Op::Unreachable, []);
        Ok(())
    }
}
