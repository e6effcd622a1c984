//! Gives each of the IR's routines a version for each scope of the IR that it may run as.
//!
//! The compiler of the image may have inlined any callee that the IR has kept. So a call through a pointer may be any
//! that the scope can reach; that costs little, since the scope reaches those targets anyway. And the IR may have
//! inlined a callee that the image has kept. Where there is a sign of that, the callee also runs in its caller's scope.

use attributor::program::pointers::PointsTo;
use attributor_ir::{AsmReader, Constant, GlobalId, Id, IdVec, Linkage, Module, TypeId};
use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::{Evidence, Owner};
use super::matching::Matching;
use crate::image::build::{Builder, function_of};
use crate::image::code::RoutineId;
use crate::image::flow::{Callee, Event};
use crate::stack::{Call, Function, FunctionId, Gap, GapKind, Role, ScopeId, Scopes, Site, SiteKind, may_call};

/// How many versions there may be for each routine and scope, before the IR is given up.
const VERSIONS_FOR_EACH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    /// A routine, as the function of the scope; or as code that the IR has inlined into that.
    Version { routine: RoutineId, scope: ScopeId, is_inlined: bool },
    /// What the pointers of a scope may hold, with those of all that it calls. Code that was inlined in the IR may have
    /// had its pointers replaced by direct calls there.
    Targets { scope: ScopeId, direct: Direct },
    /// What code without IR can call through pointers, or the part of it that a call of this type in Rust can.
    Foreign(Option<TypeId>),
    /// The addresses that the IR does not explain, likewise.
    Strays(Option<TypeId>),
}

/// Which of a scope's direct callees count among its targets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direct {
    None,
    /// Those that a call of this type in Rust can reach, or all.
    Fitting(Option<TypeId>),
}

pub fn narrow(
    builder: &mut Builder<'_>,
    module: &Module,
    matching: &Matching<'_>,
    evidence: &Evidence,
    pointers: PointsTo<'_>,
    scopes: &Scopes,
) -> Result<(), String> {
    let image = builder.image;
    let mut narrowing = Narrowing {
        module,
        matching,
        evidence,
        pointers,
        scopes,
        assembly: AsmReader::new(module, "arm"),
        has_versions: with_pointer_calls(builder, evidence),
        has_pointer_calls: scopes_with_pointer_calls(scopes),
        first_id: builder.program.functions.len(),
        nodes: IndexSet::new(),
        pointer_types: FxHashMap::default(),
        builder,
    };
    let foreign = narrowing.id(Node::Foreign(None));
    for (routine, bodies) in matching.bodies.iter() {
        bodies
            .iter()
            .flat_map(|&body| &scopes.of[body])
            .for_each(|&scope| _ = narrowing.version(routine, scope, false));
    }
    let mut functions = Vec::new();
    while let Some(&node) = narrowing.nodes.get_index(functions.len()) {
        if functions.len() > VERSIONS_FOR_EACH * (narrowing.first_id + scopes.all.len()) {
            return Err("its functions are inlined too differently".into());
        }
        functions.push(narrowing.describe(node));
    }

    let Narrowing { nodes, first_id, .. } = narrowing;
    let mut versions = IndexMap::<_, Vec<_>>::new();
    for (index, node) in nodes.iter().enumerate() {
        if let Node::Version { routine, .. } = *node {
            versions.entry(routine).or_default().push(FunctionId::new(first_id + index));
        }
    }
    let (all, any_taken) = (&mut builder.program.functions, builder.any_taken);
    functions.into_iter().for_each(|function| _ = all.push(function));
    all[any_taken] =
        Function::junction("", evidence.taken.iter().copied().map(function_of).chain([builder.any_outside]));
    for routine in image.code.routines.ids().filter(|&routine| evidence.owners[routine] == Owner::Foreign) {
        let guesses = all[function_of(routine)].gaps.iter_mut().filter(|gap| gap.at_worst == Some(any_taken));
        guesses.for_each(|gap| gap.at_worst = Some(foreign));
    }
    for (routine, versions) in versions {
        // Pointers lead to such a routine in ways that the IR does not show.
        let is_unexplained = evidence.strays.contains(&routine)
            || evidence.taken.contains(&routine) && matching.bodies[routine].is_empty();
        if !is_unexplained {
            merge(all, function_of(routine), &versions);
        }
    }
    Ok(())
}

/// Lets the function that a name means do all that its `versions` do.
fn merge(all: &mut IdVec<FunctionId, Function>, original: FunctionId, versions: &[FunctionId]) {
    if let [only] = *versions {
        // One activation must not count twice against a limit on recursion.
        let function = std::mem::replace(&mut all[only], Function::junction("", [original]));
        all[original] = Function { role: Role::Code, ..function };
    } else {
        all[original].calls = versions.iter().flat_map(|&version| all[version].calls.clone()).collect();
        all[original].gaps = versions.iter().flat_map(|&version| all[version].gaps.clone()).collect();
    }
}

/// The IR's routines that call through pointers, themselves or by way of each other.
fn with_pointer_calls(builder: &Builder<'_>, evidence: &Evidence) -> FixedBitSet {
    let image = builder.image;
    let has_one = |&routine: &RoutineId| {
        builder.program.functions[function_of(routine)].gaps.iter().any(|gap| gap.at_worst.is_some())
    };
    let mut pending: Vec<_> = image.code.routines.ids().filter(has_one).collect();
    let mut found = FixedBitSet::with_capacity(image.code.routines.len());
    while let Some(routine) = pending.pop() {
        if evidence.owners[routine] == Owner::Ir && !found.put(routine.index()) {
            pending.extend(&image.references.callers[routine]);
        }
    }
    found
}

/// Likewise for the scopes.
fn scopes_with_pointer_calls(scopes: &Scopes) -> FixedBitSet {
    let (mut callers, mut pending) = (IdVec::filled(Vec::new(), scopes.all.len()), Vec::new());
    for (id, scope) in scopes.all.iter() {
        scope.sites.iter().flat_map(|site| &site.callees).for_each(|&callee| callers[callee].push(id));
        pending.extend(scope.sites.iter().any(|site| !matches!(site.kind, SiteKind::Direct(_))).then_some(id));
    }
    let mut found = FixedBitSet::with_capacity(scopes.all.len());
    while let Some(scope) = pending.pop() {
        if !found.put(scope.index()) {
            pending.extend(&callers[scope]);
        }
    }
    found
}

struct Narrowing<'a, 'b> {
    builder: &'a Builder<'b>,
    module: &'a Module,
    matching: &'a Matching<'a>,
    evidence: &'a Evidence,
    pointers: PointsTo<'a>,
    scopes: &'a Scopes,
    assembly: AsmReader,
    has_versions: FixedBitSet,
    has_pointer_calls: FixedBitSet,
    /// The nodes get the ids from this one on, in order.
    first_id: usize,
    nodes: IndexSet<Node>,
    pointer_types: FxHashMap<RoutineId, Vec<Direct>>,
}

impl Narrowing<'_, '_> {
    fn id(&mut self, node: Node) -> FunctionId {
        FunctionId::new(self.first_id + self.nodes.insert_full(node).0)
    }

    fn version(&mut self, routine: RoutineId, scope: ScopeId, is_inlined: bool) -> FunctionId {
        match self.has_versions.contains(routine.index()) {
            true => self.id(Node::Version { routine, scope, is_inlined }),
            false => function_of(routine),
        }
    }

    fn describe(&mut self, node: Node) -> Function {
        match node {
            Node::Version { routine, scope, is_inlined } => self.describe_version(routine, scope, is_inlined),
            Node::Targets { scope, direct } => self.describe_targets(scope, direct),
            Node::Foreign(rust_type) => self.describe_foreign(rust_type),
            Node::Strays(rust_type) => {
                let may_be_called = |&stray: &RoutineId| {
                    let bodies = &self.matching.bodies[stray];
                    bodies.is_empty() || bodies.iter().any(|&body| may_call(self.module, rust_type, body))
                };
                Function::junction("", self.evidence.strays.iter().copied().filter(may_be_called).map(function_of))
            }
        }
    }

    fn describe_foreign(&mut self, rust_type: Option<TypeId>) -> Function {
        let (module, scopes) = (self.module, self.scopes);
        let escaped = module.globals().filter(|&it| self.pointers.escapes(it) && !scopes.of[it].is_empty());
        let mut called: IndexSet<_> = escaped.flat_map(|function| &scopes.of[function]).copied().collect();
        for site in scopes.all.values().iter().flat_map(|scope| &scope.sites) {
            if let SiteKind::Direct(callee) = site.kind {
                called.extend(site.callees.iter().filter(|&&it| scopes.all[it].function != Some(callee)));
            }
        }
        called.retain(|&scope| scopes.all[scope].function.is_none_or(|it| may_call(module, rust_type, it)));
        let mut callees: Vec<_> = self.evidence.foreign_taken.iter().copied().map(function_of).collect();
        callees.extend([self.id(Node::Strays(rust_type)), self.builder.any_outside]);
        callees.extend(self.hides_callbacks().then_some(self.builder.any_taken));
        // What is public escapes by name, and may well have been inlined everywhere.
        called.into_iter().for_each(|scope| self.add_target(scope, false, &mut callees));
        Function::junction("", callees)
    }

    /// Whether a pointer may lead to a library's function such as `qsort`. What that is given to call does not escape,
    /// and only a direct call shows it.
    fn hides_callbacks(&self) -> bool {
        let traces = self.builder.image.traces;
        let declared = self.module.globals().filter(|&function| self.module.body(function).is_none());
        let routines = declared.flat_map(|function| &self.matching.routines[function]).copied();
        let mut reached: IndexSet<_> = routines.filter(|routine| self.evidence.taken.contains(routine)).collect();
        let mut next = 0;
        while let Some(&routine) = reached.get_index(next) {
            for note in &traces[routine].notes {
                match note.event {
                    Event::Call { callee: Callee::Pointer, .. } => return true,
                    Event::Call { callee: Callee::Routine(callee), .. } => _ = reached.insert(callee),
                    _ => {}
                }
            }
            next += 1;
        }
        false
    }

    /// Adds what a pointer to the function of `scope` holds. If it `is_certain` that there is such a pointer and the
    /// image has no such function, another with the same code has taken its place.
    fn add_target(&mut self, scope: ScopeId, is_certain: bool, callees: &mut Vec<FunctionId>) {
        let Some(function) = self.scopes.all[scope].function else {
            return callees.push(self.id(Node::Targets { scope, direct: Direct::None }));
        };
        let routines = &self.matching.routines[function];
        for &routine in routines {
            if self.evidence.taken.contains(&routine) {
                let has_body = self.matching.bodies[routine].contains(&function);
                callees.push(if has_body { self.version(routine, scope, false) } else { function_of(routine) });
            }
        }
        let is_absent = routines.is_empty() && self.module[function].linkage != Linkage::ExternWeak;
        if is_absent && is_certain {
            callees.push(self.builder.any_taken);
            if self.has_pointer_calls.contains(scope.index()) {
                callees.extend(self.evidence.taken.iter().map(|&twin| self.version(twin, scope, true)));
            }
        }
    }

    fn describe_targets(&mut self, id: ScopeId, direct: Direct) -> Function {
        let (scope, mut callees, mut gaps) = (&self.scopes.all[id], Vec::new(), Vec::new());
        if let Direct::Fitting(rust_type) = direct {
            callees.push(self.id(Node::Strays(rust_type)));
        }
        for site in &scope.sites {
            let is_direct = matches!(site.kind, SiteKind::Direct(_));
            callees.extend((!is_direct && site.inst.is_some()).then(|| self.id(Node::Strays(site.rust_type))));
            for &callee in &site.callees {
                let fits =
                    |rust_type| self.scopes.all[callee].function.is_none_or(|it| may_call(self.module, rust_type, it));
                if !is_direct || matches!(direct, Direct::Fitting(rust_type) if fits(rust_type)) {
                    self.add_target(callee, !is_direct, &mut callees);
                }
                if direct != Direct::None || self.has_pointer_calls.contains(callee.index()) {
                    callees.push(self.id(Node::Targets { scope: callee, direct }));
                }
            }
            match site.kind {
                // Link-time optimisation may have inlined code that has no IR.
                SiteKind::Direct(callee) if self.has_vanished(callee) => callees.push(self.id(Node::Foreign(None))),
                SiteKind::Open => gaps.push((site, self.id(Node::Foreign(site.rust_type)))),
                SiteKind::Unread => gaps.push((site, self.builder.any_taken)),
                _ => {}
            }
        }
        let Some(function) = scope.function else { return Function::junction("", callees) };
        let symbol = self.module[function].name.to_string();
        let inlining = if gaps.is_empty() { None } else { self.module.inlining(function) };
        let gap = |(site, at_worst): (&Site, _)| {
            let gap = Gap::in_ir(GapKind::IndirectCall, self.module, function, site.inst, inlining.as_ref());
            let authors = gap.authors.into_iter().map(|author| author.or_else(|| Some(symbol.clone()))).collect();
            Gap { authors, is_tail_call: true, at_worst: Some(at_worst), ..gap }
        };
        let gaps = gaps.into_iter().map(gap).collect();
        callees.extend(self.has_assembly_that_calls(function).then_some(self.builder.any_taken));
        Function { gaps, ..Function::junction(symbol, IndexSet::<_>::from_iter(callees)) }
    }

    /// Whether `callee` has neither IR nor code of its own, and is not one that compilers expand.
    fn has_vanished(&self, callee: GlobalId) -> bool {
        const EXPANDED: [&[u8]; 6] = [b"memcpy", b"memmove", b"memset", b"memcmp", b"bcmp", b"strlen"];
        let global = &self.module[callee];
        global.is_declaration()
            && self.matching.routines[callee].is_empty()
            && !EXPANDED.contains(&global.name.as_bytes())
    }

    fn has_assembly_that_calls(&self, function: GlobalId) -> bool {
        let Some(body) = self.module.body(function) else { return false };
        let callees = body.insts().filter_map(|inst| self.module.constant(body[body[inst].op.call()?].callee));
        let mut texts = callees
            .filter_map(|it| if let Constant::Asm(asm) = it { Some(self.assembly.read_inline(asm)) } else { None });
        texts.any(|asm| asm.calls_indirectly || asm.is_unrecognised)
    }

    fn describe_version(&mut self, routine: RoutineId, scope: ScopeId, is_inlined: bool) -> Function {
        let original = &self.builder.program.functions[function_of(routine)];
        let mut function = Function { role: Role::Copy(function_of(routine)), calls: Vec::new(), ..original.clone() };
        let comparison = self.compare(routine, scope);
        let mut reached = None;
        for call in &original.calls {
            let callee = RoutineId::new(call.callee.index());
            let mut callees = IndexSet::new();
            if self.has_versions.contains(callee.index()) {
                let all: Vec<_> =
                    self.matching.bodies[callee].iter().flat_map(|&it| &self.scopes.of[it]).copied().collect();
                let mut meant = all.clone();
                if all.len() > 1 {
                    let reached = reached.get_or_insert_with(|| self.reached_from(vec![scope]));
                    meant.retain(|scope| reached.contains(scope.index()));
                }
                let meant = if meant.is_empty() { all } else { meant };
                callees.extend(meant.into_iter().map(|scope| self.version(callee, scope, false)));
                if is_inlined || comparison.inlined_in_ir.contains(&callee) {
                    callees.insert(self.version(callee, scope, true));
                }
            } else {
                callees.insert(call.callee);
            }
            function.calls.extend(callees.into_iter().map(|callee| Call { callee, ..call.clone() }));
        }

        if is_inlined || self.has_pointer_calls.contains(scope.index()) && !comparison.has_more_pointer_calls {
            let kinds = if is_inlined { self.types_of_pointer_calls(routine) } else { vec![Direct::None] };
            let callees: Vec<_> = kinds.into_iter().map(|direct| self.id(Node::Targets { scope, direct })).collect();
            for gap in function.gaps.extract_if(.., |gap| gap.at_worst.is_some()) {
                let call = |&callee| Call { callee, held_bytes: gap.held_bytes, location: gap.location.clone() };
                function.calls.extend(callees.iter().map(call));
            }
        }
        function
    }

    /// The types that the calls through pointers in `routine` may have, whatever it has inlined.
    fn types_of_pointer_calls(&mut self, routine: RoutineId) -> Vec<Direct> {
        if let Some(known) = self.pointer_types.get(&routine) {
            return known.clone();
        }
        let own: Vec<_> =
            self.matching.bodies[routine].iter().flat_map(|&body| &self.scopes.of[body]).copied().collect();
        let mut scopes = self.reached_from(own.clone());
        scopes.extend(own.into_iter().map(Id::index));
        let sites = scopes.ones().flat_map(|scope| &self.scopes.all[ScopeId::new(scope)].sites);
        let indirect = sites.filter(|site| site.inst.is_some() && !matches!(site.kind, SiteKind::Direct(_)));
        let types: IndexSet<_> = indirect.map(|site| Direct::Fitting(site.rust_type)).collect();
        let types = if types.is_empty() { vec![Direct::Fitting(None)] } else { Vec::from_iter(types) };
        self.pointer_types.entry(routine).or_insert(types).clone()
    }

    fn reached_from(&self, mut pending: Vec<ScopeId>) -> FixedBitSet {
        let mut reached = FixedBitSet::with_capacity(self.scopes.all.len());
        while let Some(scope) = pending.pop() {
            let callees = self.scopes.all[scope].sites.iter().flat_map(|site| &site.callees);
            pending.extend(callees.filter(|callee| !reached.put(callee.index())));
        }
        reached
    }

    /// Counts the calls in `routine` against those in the IR of `scope`.
    fn compare(&self, routine: RoutineId, scope: ScopeId) -> Comparison {
        let (mut in_image, mut in_ir) = (FxHashMap::<_, FxHashSet<_>>::default(), FxHashMap::<_, usize>::default());
        for note in &self.builder.image.traces[routine].notes {
            if let Event::Call { callee, .. } = note.event {
                in_image.entry(callee).or_default().insert(note.address);
            }
        }
        let (scope, mut may_have_inlined) = (&self.scopes.all[scope], false);
        for site in &scope.sites {
            let SiteKind::Direct(callee) = site.kind else {
                *in_ir.entry(Callee::Pointer).or_default() += 1;
                continue;
            };
            let routines = &self.matching.routines[callee];
            routines.iter().for_each(|&routine| *in_ir.entry(Callee::Routine(routine)).or_default() += 1);
            may_have_inlined |= routines.is_empty() && self.module.body(callee).is_some();
        }
        let counts =
            |callee| (in_image.get(&callee).map_or(0, FxHashSet::len), in_ir.get(&callee).copied().unwrap_or(0));
        let is_defined =
            |&&callee: &&Callee| matches!(callee, Callee::Routine(it) if self.evidence.owners[it] == Owner::Ir);
        may_have_inlined |= in_ir.keys().filter(is_defined).any(|&callee| counts(callee).0 < counts(callee).1);

        let was_inlined = |&callee: &RoutineId| {
            let (in_image, in_ir) = counts(Callee::Routine(callee));
            in_image > in_ir || self.matching.bodies[callee].is_empty()
        };
        let callees =
            in_image.keys().filter_map(|&it| if let Callee::Routine(callee) = it { Some(callee) } else { None });
        Comparison {
            inlined_in_ir: callees.filter(was_inlined).collect(),
            has_more_pointer_calls: counts(Callee::Pointer).0 > counts(Callee::Pointer).1 && !may_have_inlined,
        }
    }
}

struct Comparison {
    /// The callees that the routine calls more often than its IR does.
    inlined_in_ir: FxHashSet<RoutineId>,
    /// Whether it calls through more pointers than inlining can explain.
    has_more_pointer_calls: bool,
}
