//! The frames and calls of the code that our own generator makes.
//!
//! The machine code says which calls and gaps there are. The IR says where they were written, and inference where the
//! indirect calls may go.

use attributor::{Config, Location, names};
use attributor_arm::{CallTarget, Footprint, Options, Relocation};
use attributor_ir::{
    AsmBehaviour, AsmReader, Binding, BlockId, Body, Constant, GlobalId, InlinedCall, Inlining, InstId, Module, Op,
    Operand, Type,
};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Call, Function, FunctionId, Gap, GapKind, Program, Role, ScopeId, Scopes, SiteKind};

impl Program {
    /// The code that [`attributor_arm::compile`] makes of `module` with the same options.
    pub fn compiled(module: &Module, options: &Options) -> Result<Self, attributor_arm::Error> {
        let footprints = attributor_arm::measure(module, options)?;
        let binding = match options.relocation_for(module) {
            Relocation::Pic => Module::binding_in_shared_library,
            _ => Module::binding,
        };
        let facts = attributor::infer(module, &Config::default().about_source().only([]));
        let compiled = footprints.iter().map(|footprint| footprint.function);
        let mut builder = Builder {
            module,
            scopes: &Scopes::new(module, facts.program().pointers_by_caller()),
            exact_bodies: compiled.filter(|&function| binding(module, function) == Binding::Exact).collect(),
            assembly: AsmReader::new(module, "arm"),
            program: Self::default(),
            ids: FxHashMap::default(),
            copies: FxHashMap::default(),
            undeclared: FxHashMap::default(),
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
        footprints.iter().for_each(|footprint| builder.describe_all(footprint));
        for (&global, &id) in &builder.ids {
            let function = &mut builder.program.functions[id];
            if binding(module, global) != Binding::Exact && !function.has_gap(GapKind::Outside) {
                function.gaps.push(Gap::new(GapKind::Replaceable, Some(Location::of_function(module, global))));
            }
        }
        Ok(builder.program)
    }
}

struct Builder<'a> {
    module: &'a Module,
    scopes: &'a Scopes,
    /// The functions that are compiled, and that nothing can replace.
    exact_bodies: FxHashSet<GlobalId>,
    assembly: AsmReader,
    program: Program,
    ids: FxHashMap<GlobalId, FunctionId>,
    copies: FxHashMap<ScopeId, FunctionId>,
    /// What only the code generator or assembly calls.
    undeclared: FxHashMap<String, FunctionId>,
}

impl Builder<'_> {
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

    /// A function with several scopes has a copy for each, which is empty until it is described.
    fn id_of_scope(&mut self, scope: ScopeId) -> FunctionId {
        let function = self.scopes.all[scope].function;
        if let Some(function) = function.filter(|&it| self.scopes.of[it].len() == 1 || !self.exact_bodies.contains(&it))
        {
            return self.id_of(function);
        } else if let Some(&id) = self.copies.get(&scope) {
            return id;
        }
        let id = self.program.functions.push(Function::junction("", []));
        self.copies.insert(scope, id);
        if function.is_none() {
            self.program.functions[id] = Function::junction("", self.indirect_calls(&[scope]).0);
        }
        id
    }

    fn describe_all(&mut self, footprint: &Footprint) {
        let (scopes, id) = (&self.scopes.of[footprint.function], self.id_of(footprint.function));
        let Some(body) = self.module.body(footprint.function) else { return };
        self.program.functions[id] = self.describe(footprint, body, scopes);
        for &scope in scopes {
            let copy = self.id_of_scope(scope);
            if copy != id {
                self.program.functions[copy] =
                    Function { role: Role::Copy(id), ..self.describe(footprint, body, &[scope]) };
            }
        }
    }

    fn describe(&mut self, footprint: &Footprint, body: &Body, scopes: &[ScopeId]) -> Function {
        let (module, host, direct) = (self.module, footprint.function, self.direct_calls(scopes));
        let own_bytes = footprint.frame_bytes.max(footprint.veneer_bytes);
        let mut function = Function::new(module[host].name.to_string(), own_bytes);
        let call =
            |callee, is_tail| if is_tail { Call::tail(callee) } else { Call::new(callee, footprint.frame_bytes) };
        let (mut calls_indirectly, mut only_tail_calls) = (false, true);
        for made in &footprint.calls {
            match made.target {
                CallTarget::Global(callee) => match direct.get(&callee).filter(|scopes| !scopes.is_empty()) {
                    Some(scopes) => {
                        function.calls.extend(scopes.iter().map(|&it| call(self.id_of_scope(it), made.is_tail)))
                    }
                    None => function.calls.push(call(self.id_of(callee), made.is_tail)),
                },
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
            let (targets, unresolved) = self.indirect_calls(scopes);
            // A mere jump may be a computed `goto`, which reaches no function.
            let is_unexplained = !only_tail_calls
                && scopes
                    .iter()
                    .flat_map(|&it| &self.scopes.all[it].sites)
                    .all(|it| matches!(it.kind, SiteKind::Direct(_)));
            function.calls.extend(targets.into_iter().map(|target| call(target, only_tail_calls)));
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
        let gap = |(kind, site, is_tail_call)| Gap {
            is_tail_call,
            ..Gap::in_ir(kind, module, host, site, inlining.as_ref())
        };
        function.gaps = sites.into_iter().map(gap).collect();
        function
    }

    /// All that the indirect calls in `scopes` are known to reach, and the calls that may reach more.
    fn indirect_calls(&mut self, scopes: &[ScopeId]) -> (Vec<FunctionId>, IndexSet<InstId>) {
        let (mut targets, mut unresolved) = (Vec::new(), IndexSet::new());
        for site in scopes.iter().flat_map(|&scope| &self.scopes.all[scope].sites) {
            match site.kind {
                SiteKind::Direct(_) => continue,
                SiteKind::Closed => {}
                SiteKind::Open | SiteKind::Unread => unresolved.extend(site.inst),
            }
            targets.extend(site.callees.iter().map(|&callee| self.id_of_scope(callee)));
        }
        (targets, unresolved)
    }

    /// The scopes that the calls of each function lead to from `scopes`.
    fn direct_calls(&self, scopes: &[ScopeId]) -> FxHashMap<GlobalId, IndexSet<ScopeId>> {
        let mut found = FxHashMap::<_, IndexSet<_>>::default();
        for site in scopes.iter().flat_map(|&scope| &self.scopes.all[scope].sites) {
            if let SiteKind::Direct(callee) = site.kind {
                let own = site.callees.iter().filter(|&&scope| self.scopes.all[scope].function == Some(callee));
                found.entry(callee).or_default().extend(own);
            }
        }
        found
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

impl Gap {
    /// One at `site` in the IR of `host`, or else somewhere in that function.
    pub(crate) fn in_ir(
        kind: GapKind,
        module: &Module,
        host: GlobalId,
        site: Option<InstId>,
        inlining: Option<&Inlining<'_>>,
    ) -> Self {
        let Some(site) = site else { return Self::new(kind, Some(Location::of_function(module, host))) };
        let gap = Self::new(kind, Location::frames_of(module, host, site).into_iter().next());
        // The function that had it before any rewrite, which is the one that the line tables end at.
        let own = module.body(host).and_then(|body| body.inlined_from(site).next()).map(ToString::to_string);
        let Some(inlining) = inlining else { return Self { authors: vec![own], ..gap } };
        let symbol =
            |author: Option<InlinedCall<'_>>| author.map_or(Some(own.clone()), |call| call.callee.symbol().map(Some));
        Self { authors: Location::authors_of(inlining, site).into_iter().filter_map(symbol).collect(), ..gap }
    }
}

fn is_dynamic_alloca(body: &Body, inst: InstId) -> bool {
    let Op::Alloca { count, .. } = body[inst].op else { return false };
    !matches!(count.kind(), Operand::Const(_)) || body.block_of(inst) != BlockId::ENTRY
}
