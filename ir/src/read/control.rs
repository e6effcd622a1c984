//! The grammar of branches, returns and exception handling.

use rustc_hash::FxHashSet;

use super::insts::Parsed;
use super::parser::Parser;
use super::rules::Class;
use crate::text::{Result, ensure};
use crate::{BlockId, Case, Clause, Constant, List, Op, Type, TypeId, Value};

impl Parser<'_> {
    pub(super) fn ret(&mut self) -> Parsed {
        let at = self.text.at();
        let ty = self.ty()?;
        ensure!(
            ty == self.result_type,
            at,
            "the function returns `{}`, not `{}`",
            self.show(self.result_type),
            self.show(ty)
        );
        let value = if ty == TypeId::VOID { None } else { Some(self.value(ty)?) };
        Ok((Op::Ret(value), TypeId::VOID))
    }

    pub(super) fn branch(&mut self) -> Parsed {
        if self.text.eat_word("label") {
            return Ok((Op::Br(self.block_name()?), TypeId::VOID));
        }
        let condition = self.value_of_type(TypeId::I1)?;
        self.text.expect(b',')?;
        let if_true = self.label()?;
        self.text.expect(b',')?;
        Ok((Op::CondBr { condition, if_true, if_false: self.label()? }, TypeId::VOID))
    }

    pub(super) fn switch(&mut self) -> Parsed {
        let (ty, value) = self.scalar_operand(Class::Int)?;
        self.text.expect(b',')?;
        let default = self.label()?;
        self.text.expect(b'[')?;
        let first = self.body.cases.len();
        let mut seen = FxHashSet::default();
        while !self.text.eat(b']') {
            let at = self.text.at();
            let value = self.constant_of_type(ty)?;
            let is_integer = matches!(self.tables.constant(value), Some(Constant::Int(_) | Constant::WideInt(_)));
            ensure!(is_integer, at, "a case must be an integer constant");
            ensure!(seen.insert(value), at, "the switch has this case twice");
            self.text.expect(b',')?;
            let target = self.label()?;
            self.body.cases.push(Case { value, target });
        }
        Ok((Op::Switch { value, default, cases: List::new(first..self.body.cases.len()) }, TypeId::VOID))
    }

    pub(super) fn indirect_branch(&mut self) -> Parsed {
        let (_, address) = self.scalar_operand(Class::Ptr)?;
        self.text.expect(b',')?;
        Ok((Op::IndirectBr { address, targets: self.labels()? }, TypeId::VOID))
    }

    /// `[label %a, label %b]`.
    pub(super) fn labels(&mut self) -> Result<List<BlockId>> {
        let first = self.body.targets.len();
        self.text.expect(b'[')?;
        self.list(b']', |parser| parser.label().map(|target| parser.body.targets.push(target)))?;
        Ok(List::new(first..self.body.targets.len()))
    }

    pub(super) fn landing_pad(&mut self) -> Parsed {
        let start = self.text.at();
        let ty = self.value_type()?;
        let is_cleanup = self.text.eat_word("cleanup");
        let first = self.body.clauses.len();
        loop {
            let at = self.text.at();
            let clause = if self.text.eat_word("catch") {
                let (ty, value) = self.typed_constant()?;
                self.check_scalar(ty, Class::Ptr, at)?;
                Clause::Catch(value)
            } else if self.text.eat_word("filter") {
                let (ty, value) = self.typed_constant()?;
                ensure!(matches!(self.tables[ty], Type::Array { .. }), at, "a filter must be an array");
                Clause::Filter(value)
            } else {
                break;
            };
            self.body.clauses.push(clause);
        }
        let clauses = List::new(first..self.body.clauses.len());
        ensure!(is_cleanup || !clauses.is_empty(), start, "a landing pad needs `cleanup` or a clause");
        Ok((Op::LandingPad { is_cleanup, clauses }, ty))
    }

    /// The token after `keyword`.
    fn pad_after(&mut self, keyword: &str) -> Result<Value> {
        self.text.expect_word(keyword)?;
        self.value(TypeId::TOKEN)
    }

    /// `unwind to caller` or `unwind label %block`.
    fn unwind_target(&mut self) -> Result<Option<BlockId>> {
        self.text.expect_word("unwind")?;
        if self.text.eat_word("to") { self.text.expect_word("caller").map(|()| None) } else { self.label().map(Some) }
    }

    pub(super) fn catch_switch(&mut self) -> Parsed {
        let (parent, handlers) = (self.pad_after("within")?, self.labels()?);
        Ok((Op::CatchSwitch { parent, handlers, unwind: self.unwind_target()? }, TypeId::TOKEN))
    }

    pub(super) fn funclet_pad(&mut self, make: fn(Value, List<Value>) -> Op) -> Parsed {
        let parent = self.pad_after("within")?;
        self.text.expect(b'[')?;
        Ok((make(parent, self.operands_until(b']')?), TypeId::TOKEN))
    }

    pub(super) fn catch_return(&mut self) -> Parsed {
        let pad = self.pad_after("from")?;
        self.text.expect_word("to")?;
        Ok((Op::CatchRet { pad, target: self.label()? }, TypeId::VOID))
    }

    pub(super) fn cleanup_return(&mut self) -> Parsed {
        let pad = self.pad_after("from")?;
        Ok((Op::CleanupRet { pad, unwind: self.unwind_target()? }, TypeId::VOID))
    }
}
