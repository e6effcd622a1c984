//! The IR's call graph, with a function's callers kept apart where they hand it different pointers.

use attributor::names::without_suffixes;
use attributor::program::pointers::{InstanceId, PointsTo};
use attributor_ir::{Attr, Constant, GlobalId, Id, IdVec, InstId, Module, Operand, Type, TypeId, define_id};

define_id! {
    pub struct ScopeId;
}

/// A function as some of its callers use it, or a group of functions that many calls share.
pub struct Scope {
    /// Absent for a group, whose one site leads to its members.
    pub function: Option<GlobalId>,
    pub sites: Vec<Site>,
}

pub struct Site {
    pub inst: Option<InstId>,
    pub kind: SiteKind,
    pub callees: Vec<ScopeId>,
    /// The type of a call through a pointer in Rust.
    pub rust_type: Option<TypeId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SiteKind {
    /// A call of this function. If that is a library's, the callees may be what it calls back.
    Direct(GlobalId),
    /// A call through a pointer that can hold only the callees.
    Closed,
    /// It may also hold what code without IR has come by.
    Open,
    /// Nothing is known of it.
    Unread,
}

pub struct Scopes {
    pub all: IdVec<ScopeId, Scope>,
    /// Those of each function, which together stand for all its calls.
    pub of: IdVec<GlobalId, Vec<ScopeId>>,
}

impl Scopes {
    pub fn new(module: &Module, pointers: PointsTo<'_>) -> Self {
        let id = |instance: &InstanceId| ScopeId::new(instance.index());
        let scope = |function| Scope { function, sites: Vec::new() };
        let mut all: IdVec<ScopeId, _> = pointers.instances().map(|it| scope(pointers.function_of(it))).collect();
        let mut of: IdVec<GlobalId, Vec<_>> =
            module.globals().map(|global| pointers.instances_of(global).iter().map(id).collect()).collect();
        for global in module.globals().filter(|&global| matches!(module[module[global].value_type], Type::Function(_)))
        {
            if of[global].is_empty() {
                of[global].push(all.push(scope(Some(global))));
            }
        }

        let functions: Vec<_> = all.values().iter().map(|scope| scope.function).collect();
        let mut instances = pointers.instances();
        for scope in all.values_mut() {
            let instance = instances.next();
            let Some(function) = scope.function else {
                let callees = instance.into_iter().flat_map(|group| pointers.members_of(group)).map(id).collect();
                scope.sites.push(Site { inst: None, kind: SiteKind::Closed, callees, rust_type: None });
                continue;
            };
            let Some(body) = module.body(function) else { continue };
            for (inst, call) in body.insts().filter_map(|inst| Some((inst, &body[body[inst].op.call()?]))) {
                let known = instance.and_then(|instance| pointers.callees(instance, inst));
                let mut callees: Vec<_> = known.iter().flat_map(|known| known.instances).map(id).collect();
                let kind = match (call.callee.kind(), known) {
                    (Operand::Global(callee), _) if module[callee].is_intrinsic() => continue,
                    (Operand::Global(callee), _) => {
                        let callee = module.aliasee(callee);
                        let is_followed = instance.is_some() && !pointers.instances_of(callee).is_empty();
                        callees.extend(of[callee].iter().filter(|_| !is_followed));
                        SiteKind::Direct(callee)
                    }
                    _ if matches!(module.constant(call.callee), Some(Constant::Asm(_))) => continue,
                    (_, Some(known)) if !known.is_complete => SiteKind::Open,
                    _ if instance.is_none() => SiteKind::Unread,
                    _ => SiteKind::Closed,
                };
                let rust_type =
                    (!matches!(kind, SiteKind::Direct(_)) && is_rust(module, function)).then_some(call.signature);
                let function_of = |callee: ScopeId| functions[callee.index()];
                callees.retain(|&callee| function_of(callee).is_none_or(|callee| may_call(module, rust_type, callee)));
                scope.sites.push(Site { inst: Some(inst), kind, callees, rust_type });
            }
        }
        Self { all, of }
    }
}

fn is_rust(module: &Module, function: GlobalId) -> bool {
    // The older mangling ends in a hash: `17h`, sixteen digits and `E`.
    let symbol = module[function].name.to_string();
    let symbol = without_suffixes(&symbol).as_bytes();
    symbol.starts_with(b"_R")
        || symbol.starts_with(b"_ZN") && symbol.len() > 20 && symbol[symbol.len() - 20..].starts_with(b"17h")
}

/// Whether a site with this `rust_type` may call `callee`.
///
/// C programs cast pointers to functions, but Rust never calls one of its functions by another type. LLVM merges
/// functions whose parameters are pointers in one and integers in the other, unless their attributes tell them apart.
pub fn may_call(module: &Module, rust_type: Option<TypeId>, callee: GlobalId) -> bool {
    let (Some(ty), Some(function)) = (rust_type, module[callee].as_function()) else { return true };
    let (passed, taken) = (&module.signature(ty).params, &module.signature(module[callee].value_type).params);
    let fits = |position: usize| {
        let attrs = &module[module[function.attrs].param(position)];
        passed[position] == taken[position]
            || !attrs.has(Attr::NonNull) && attrs.dereferenceable == 0 && attrs.align.is_none() && attrs.range.is_none()
    };
    passed.len() == taken.len() && (0..taken.len()).all(fits) || !is_rust(module, callee)
}
