//! The frames and calls of the code that our own generator makes.
//!
//! The machine code says which calls and gaps there are. The IR says where they were written, and inference where the
//! indirect calls may go.

use attributor::{Config, Facts, Location, names};
use attributor_arm::{CallTarget, Footprint, Options, Relocation};
use attributor_ir::{
    AsmBehaviour, AsmReader, Binding, BlockId, Body, Constant, GlobalId, InlinedCall, Inlining, InstId, Module, Op,
    Operand, Type,
};
use rustc_hash::FxHashMap;

use super::{Call, Function, FunctionId, Gap, GapKind, Program};

impl Program {
    /// The code that [`attributor_arm::compile`] makes of `module` with the same options.
    pub fn compiled(module: &Module, options: &Options) -> Result<Self, attributor_arm::Error> {
        let footprints = attributor_arm::measure(module, options)?;
        let config = Config::default().about_source().only([]);
        let mut builder = Builder {
            module,
            facts: &attributor::infer(module, &config),
            assembly: AsmReader::new(module, "arm"),
            program: Self::default(),
            ids: FxHashMap::default(),
            undeclared: FxHashMap::default(),
        };
        let binding = match options.relocation_for(module) {
            Relocation::Pic => Module::binding_in_shared_library,
            _ => Module::binding,
        };
        for global in module.globals().filter(|&global| matches!(module[module[global].value_type], Type::Function(_)))
        {
            let id = builder.id_of(global);
            if module.aliasee(global) != global {
                let aliasee = Some(builder.id_of(module.aliasee(global)));
                builder.program.functions[id] = Function {
                    aliasee,
                    is_merged: names::is_merged_function(module, global),
                    ..Function::new(module[global].name.to_string(), 0)
                };
            }
        }
        footprints.iter().for_each(|footprint| builder.describe(footprint));
        for (&global, &id) in &builder.ids {
            let function = &mut builder.program.functions[id];
            if binding(module, global) != Binding::Exact && !function.has_gap(GapKind::Outside) {
                function.gaps.push(Gap::new(GapKind::Replaceable, Some(Location::of_function(module, global))));
            }
        }
        Ok(builder.program)
    }
}

struct Builder<'a, 'm> {
    module: &'m Module,
    facts: &'a Facts<'m>,
    assembly: AsmReader,
    program: Program,
    ids: FxHashMap<GlobalId, FunctionId>,
    /// What only the code generator or assembly calls.
    undeclared: FxHashMap<String, FunctionId>,
}

impl Builder<'_, '_> {
    /// Each function is outside until it is described.
    fn id_of(&mut self, global: GlobalId) -> FunctionId {
        let add = || self.program.functions.push(Function::outside(self.module[global].name.to_string()));
        *self.ids.entry(global).or_insert_with(add)
    }

    fn id_of_symbol(&mut self, symbol: &str) -> FunctionId {
        match self.module.global_named(symbol) {
            Some(global) => self.id_of(global),
            None => *self
                .undeclared
                .entry(symbol.into())
                .or_insert_with(|| self.program.functions.push(Function::outside(symbol))),
        }
    }

    fn describe(&mut self, footprint: &Footprint) {
        let (module, host) = (self.module, footprint.function);
        let Some(body) = module.body(host) else { return };
        let mut function = Function::new(module[host].name.to_string(), footprint.frame_bytes);
        let call =
            |callee, is_tail| if is_tail { Call::tail(callee) } else { Call::new(callee, footprint.frame_bytes) };
        let (mut calls_indirectly, mut only_tail_calls) = (false, true);
        for made in &footprint.calls {
            match made.target {
                CallTarget::Global(callee) => function.calls.push(call(self.id_of(callee), made.is_tail)),
                CallTarget::Runtime(symbol) => function.calls.push(call(self.id_of_symbol(symbol), made.is_tail)),
                CallTarget::TrapFunction(attrs) => {
                    let symbol = module[attrs].string("trap-func-name").unwrap_or_default();
                    function.calls.push(call(self.id_of_symbol(symbol), made.is_tail));
                }
                _ => (calls_indirectly, only_tail_calls) = (true, only_tail_calls && made.is_tail),
            }
        }
        let in_assembly = &footprint.assembly;
        function.calls.extend(in_assembly.callees.iter().map(|symbol| call(self.id_of_symbol(symbol), false)));

        let mut sites = Vec::new();
        if calls_indirectly {
            let (targets, unresolved) = self.indirect_calls(host, body);
            // A mere jump may be a computed `goto`, which reaches no function.
            let is_unexplained = targets.is_empty() && unresolved.is_empty() && !only_tail_calls;
            function.calls.extend(targets.into_iter().map(|target| call(self.id_of(target), only_tail_calls)));
            let unresolved = unresolved.into_iter().map(Some).chain(is_unexplained.then_some(None));
            sites.extend(unresolved.map(|site| (GapKind::IndirectCall, site, only_tail_calls)));
        }
        let mut add_sites = |kind, is_present: bool, is_site: &dyn Fn(InstId) -> bool| {
            let found: Vec<_> = body.insts().filter(|&inst| is_present && is_site(inst)).map(Some).collect();
            let unexplained = (is_present && found.is_empty()).then_some(None);
            sites.extend(found.into_iter().chain(unexplained).map(|site| (kind, site, false)));
        };
        let may_grow = |asm: &AsmBehaviour| asm.uses_stack || asm.is_unrecognised;
        add_sites(GapKind::DynamicAlloca, footprint.is_dynamic, &|inst| is_dynamic_alloca(body, inst));
        add_sites(GapKind::InlineAssembly, may_grow(in_assembly), &|inst| {
            self.assembly_at(body, inst).is_some_and(|asm| may_grow(&asm)) || self.writes_a_register(body, inst)
        });
        add_sites(GapKind::IndirectCall, in_assembly.calls_indirectly, &|inst| {
            self.assembly_at(body, inst).is_some_and(|asm| asm.calls_indirectly)
        });

        let inlining = if sites.is_empty() { None } else { module.inlining(host) };
        let gap = |(kind, site, is_tail_call)| Gap { is_tail_call, ..self.gap(kind, host, site, inlining.as_ref()) };
        function.gaps = sites.into_iter().map(gap).collect();
        let id = self.id_of(host);
        self.program.functions[id] = function;
    }

    fn gap(&self, kind: GapKind, host: GlobalId, site: Option<InstId>, inlining: Option<&Inlining<'_>>) -> Gap {
        let Some(site) = site else { return Gap::new(kind, Some(Location::of_function(self.module, host))) };
        let gap = Gap::new(kind, Location::frames_of(self.module, host, site).into_iter().next());
        let Some(inlining) = inlining else { return gap };
        let symbol = |author: Option<InlinedCall<'_>>| author.map_or(Some(None), |call| call.callee.symbol().map(Some));
        Gap { authors: Location::authors_of(inlining, site).into_iter().filter_map(symbol).collect(), ..gap }
    }

    /// All that the resolved indirect calls of `caller` may reach, and the calls that are not resolved.
    fn indirect_calls(&self, caller: GlobalId, body: &Body) -> (Vec<GlobalId>, Vec<InstId>) {
        let (mut targets, mut unresolved) = (Vec::new(), Vec::new());
        let definition = self.facts.program().definition(caller);
        for inst in body.insts() {
            let Some(callee) = body[inst].op.call().map(|call| body[call].callee) else { continue };
            if matches!(callee.kind(), Operand::Global(_))
                || matches!(self.module.constant(callee), Some(Constant::Asm(_)))
            {
                continue;
            }
            match definition.and_then(|definition| definition.call_at(inst)?.targets()) {
                Some(known) => targets.extend_from_slice(known),
                None => unresolved.push(inst),
            }
        }
        (targets, unresolved)
    }

    fn assembly_at(&self, body: &Body, inst: InstId) -> Option<AsmBehaviour> {
        match self.module.constant(body[body[inst].op.call()?].callee)? {
            Constant::Asm(asm) => Some(self.assembly.read_inline(asm)),
            _ => None,
        }
    }

    fn writes_a_register(&self, body: &Body, inst: InstId) -> bool {
        let callee = body[inst].op.call().and_then(|call| self.module.direct_callee(&body[call]));
        callee.is_some_and(|callee| self.module[callee].intrinsic_name() == Some("write_register"))
    }
}

fn is_dynamic_alloca(body: &Body, inst: InstId) -> bool {
    let Op::Alloca { count, .. } = body[inst].op else { return false };
    !matches!(count.kind(), Operand::Const(_)) || body.block_of(inst) != BlockId::ENTRY
}
