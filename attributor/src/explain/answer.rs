//! Finds the attributes that bear on a question, and gathers what each of them has to say.

use attributor_ir::{Align, Attr, AttrPosition, Captures, GlobalId, MemoryEffects, MemoryLocation, ModRef, Operand};

use super::question::{Claim, label};
use super::within::Within;
use super::{Explanation, Link, Premise, Question, name_of};
use crate::attributes::pointers::{FreshResult, Unaliased};
use crate::attributes::values::{
    Aligned, Demanded, Dereferenceable, LastingResult, NoUndef, NonNull, OfResult, Passed, Property, Range,
    outlasts_its_uses,
};
use crate::attributes::{
    self, Captured, Memory, NeverFreed, NeverRead, NeverWritten, NoFree, NoRecurse, NoRecurseFromCallers, NoReturn,
    NoSync, NoUnwind, ReturnedValues, WillReturn,
};
use crate::engine::{Attribute, Cause, Lattice};
use crate::program::{Ir, Param};
use crate::{Fact, Facts, Kind};

pub(super) fn answer(facts: &Facts<'_>, function: GlobalId, question: Question) -> Explanation {
    let Question { position, claim } = question;
    let mut asked = Asked { facts, function, position, answer: Explanation::default() };
    match position {
        AttrPosition::Function => asked.about_function(claim),
        _ => asked.about_value(claim),
    }
    asked.finish(question)
}

/// A question that is being answered.
struct Asked<'f, 'm> {
    facts: &'f Facts<'m>,
    function: GlobalId,
    position: AttrPosition,
    answer: Explanation,
}

impl<'m> Asked<'_, 'm> {
    fn about_function(&mut self, claim: Claim) {
        let (facts, function) = (self.facts, self.function);
        match claim {
            Claim::NoUnwind => self.flag::<NoUnwind>(Attr::NoUnwind),
            Claim::NoReturn => self.flag::<NoReturn>(Attr::NoReturn),
            Claim::NoSync => self.flag::<NoSync>(Attr::NoSync),
            Claim::NoFree => self.flag::<NoFree>(Attr::NoFree),
            Claim::WillReturn => self.flag::<WillReturn>(Attr::WillReturn),
            Claim::NoRecurse => {
                self.flag::<NoRecurse>(Attr::NoRecurse);
                if facts.ir.knows_all_callers(function) {
                    self.proved_by::<NoRecurseFromCallers>(function);
                }
            }
            Claim::ReadNone => self.within(MemoryEffects::NONE),
            Claim::ReadOnly => self.within(MemoryEffects::everywhere(ModRef::READ)),
            Claim::WriteOnly => self.within(MemoryEffects::everywhere(ModRef::WRITE)),
            Claim::ArgMemOnly => self.within(MemoryEffects::NONE.with(MemoryLocation::Argument, ModRef::all())),
            _ => {
                self.proved_by::<Memory>(function);
                self.amount(Some(facts.memory(function)).filter(|&all| all != MemoryEffects::ALL).map(Fact::Memory));
            }
        }
    }

    fn about_value(&mut self, claim: Claim) {
        let (facts, function, position) = (self.facts, self.function, self.position);
        match (claim, position) {
            (Claim::NonNull, _) => self.property::<NonNull>(facts.is_nonnull(function, position)),
            (Claim::NoUndef, _) => self.property::<NoUndef>(facts.is_noundef(function, position)),
            (Claim::Align, _) => {
                self.property::<Aligned>(false);
                self.amount(Some(facts.align(function, position)).filter(|&align| align > Align::ONE).map(Fact::Align));
            }
            (Claim::Dereferenceable, _) => {
                self.property::<Dereferenceable>(false);
                match position {
                    _ if outlasts_its_uses(facts, function, position) => {}
                    AttrPosition::Return => self.proved_by::<LastingResult>(function),
                    _ if facts.is_nofree(function) => self.proved_by::<NoSync>(function),
                    _ => self.proved_by::<NoFree>(function),
                }
                let bytes = facts.dereferenceable(function, position);
                self.amount((bytes > 0).then_some(Fact::Dereferenceable(bytes)));
            }
            (Claim::Range, _) => {
                self.property::<Range>(false);
                self.amount(facts.range(function, position).map(Fact::Range));
            }
            (_, AttrPosition::Param(index)) => self.about_param(claim, Param::new(function, index)),
            _ => self.proved_by::<FreshResult>(function),
        }
    }

    fn about_param(&mut self, claim: Claim, param: Param) {
        let (facts, access) = (self.facts, self.facts.access(param));
        match claim {
            Claim::Returned => self.returned(param),
            Claim::NoAlias => self.proved_by::<Unaliased>(param),
            Claim::NoFree => self.pointer::<NeverFreed>(param, facts.is_never_freed(param)),
            Claim::ReadOnly => self.pointer::<NeverWritten>(param, !access.contains(ModRef::WRITE)),
            Claim::WriteOnly => self.pointer::<NeverRead>(param, !access.contains(ModRef::READ)),
            Claim::ReadNone if access.contains(ModRef::WRITE) => self.pointer::<NeverWritten>(param, false),
            Claim::ReadNone => self.pointer::<NeverRead>(param, access.is_empty()),
            _ => {
                let captures = facts.captures(param);
                self.pointer::<Captured>(param, captures == Captures::NONE);
                if claim == Claim::Captures {
                    self.amount((captures != Captures::ALL).then_some(Fact::Captures(captures)));
                }
            }
        }
    }

    /// Adds one way of proving the fact.
    fn proved_by<A: Attribute<Ir<'m>>>(&mut self, key: A::Key) {
        let (facts, state) = (self.facts, self.facts.get::<A>(key));
        if state != A::State::worst() {
            self.answer.holds = true;
            self.answer.is_promised |= !facts.solution.was_improved::<A>(key);
            let premises = facts.solution.rests_on::<A>(key).into_iter().filter(|fact| !fact.is_worst);
            self.answer
                .premises
                .extend(premises.map(|fact| Premise { function: fact.unit.into(), fact: name_of(&fact) }));
        }
        let chain = facts.solution.why_not::<A>(key);
        if state == A::State::worst() || chain.len() > 1 || chain[0].cause != Cause::Bounds {
            self.answer.obstacles.push(facts.links(chain));
        }
    }

    fn flag<A: Attribute<Ir<'m>, Key = GlobalId>>(&mut self, attr: Attr) {
        let (facts, function) = (self.facts, self.function);
        let promises = |function| facts.ir.promised(function, AttrPosition::Function).has(attr);
        self.proved_by::<A>(function);
        self.answer.holds |= promises(function);
        self.answer.is_promised |= promises(function);
        // An update does not read a fact that is promised.
        let calls = facts.ir.trusted(function).into_iter().flat_map(|body| body.calls());
        let callees = calls
            .filter(|call| facts.is_live(function, call.inst()))
            .flat_map(|call| call.targets().unwrap_or_default());
        let premise = |&function| Premise { function, fact: attr.keyword().into() };
        self.answer.premises.extend(callees.filter(|&&callee| promises(callee)).map(premise));
    }

    fn within(&mut self, allowed: MemoryEffects) {
        let (facts, function) = (self.facts, self.function);
        self.proved_by::<Memory>(function);
        self.answer.holds = facts.memory(function).implies(&allowed);
        if !self.answer.holds && facts.ir.config().selects(Kind::Memory) {
            let chain = attributes::solver(&facts.ir).with(Within(allowed)).solve().why_not::<Within>(function);
            // Under a limit, the second solver may get further than the first did.
            if chain[0].site.is_some() {
                self.answer.obstacles = vec![facts.links(chain)];
            }
        }
    }

    fn property<V: Property>(&mut self, holds: bool) {
        match self.position {
            AttrPosition::Param(index) => {
                let param = Param::new(self.function, index);
                if V::is_ever_demanded() {
                    self.proved_by::<Demanded>(param);
                }
                self.proved_by::<Passed<V>>(param);
            }
            _ => self.proved_by::<OfResult<V>>(self.function),
        }
        self.answer.holds = holds;
    }

    fn pointer<A: Attribute<Ir<'m>, Key = Param>>(&mut self, param: Param, holds: bool) {
        self.proved_by::<A>(param);
        self.answer.holds = holds;
    }

    fn returned(&mut self, param: Param) {
        let (facts, function) = (self.facts, self.function);
        self.proved_by::<ReturnedValues>(function);
        self.answer.holds = facts.returned_argument(function) == Some(param.index);
        self.answer.is_promised = facts.ir.promised_returned(function) == Some(param.index);
        let returned = facts.get::<ReturnedValues>(function);
        let Some(members) = returned.members() else { return };
        let fact = label(self.position, "returned");
        let (site, cause) = match members.iter().find(|member| member.value.kind() != Operand::Arg(param.index)) {
            Some(other) => (
                Some((function, other.ret)),
                format!("may return {}", facts.ir.module().value_name(function, other.value)),
            ),
            None if members.is_empty() => (None, "never returns".into()),
            None => (None, "gets a copy of the argument, or returns it as another type".into()),
        };
        self.answer.obstacles = vec![vec![Link { function, fact, site, cause: Some(cause) }]];
    }

    fn amount(&mut self, amount: Option<Fact>) {
        (self.answer.holds, self.answer.amount) = (amount.is_some(), amount);
    }

    fn finish(self, question: Question) -> Explanation {
        let mut answer = self.answer;
        answer.is_promised &= answer.holds;
        if !answer.holds || answer.is_promised {
            answer.premises.clear();
        }
        if answer.holds && answer.amount.is_none() {
            answer.obstacles.clear();
        } else if !answer.holds && answer.obstacles.is_empty() {
            let cause = Some("never has such a value, or only poison, and no attribute says that".into());
            let fact = question.to_string();
            answer.obstacles.push(vec![Link { function: self.function, fact, site: None, cause }]);
        }
        answer.premises.sort_by(|first, second| (first.function, &first.fact).cmp(&(second.function, &second.fact)));
        answer.premises.dedup();
        answer
    }
}
