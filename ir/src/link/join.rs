//! Puts the globals and tables of several modules into one.

use std::mem::take;
use std::ops::Range;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::LinkError;
use super::copies::{self, Unchosen};
use super::symbols::Resolution;
use crate::renumber::{IdMap, Renumbering};
use crate::tables::{Additions, Tables};
use crate::triple::fresh_assembly_state;
use crate::{
    Attr, AttrList, AttrListId, ComdatId, Constant, Global, GlobalId, GlobalKind, Id, IdVec, Linkage, Module, Operand,
    Type, TypeId, Value, Visibility,
};

/// A module with every global of `modules`, in order. Those that were not chosen become private.
pub(super) fn join(mut modules: Vec<Module>, resolution: &Resolution, unchosen: Unchosen) -> Result<Module, LinkError> {
    let data_layout = modules[0].data_layout.clone();
    let mut tables = Tables::new(&data_layout);
    let (mut first_global, mut text_shift) = (0, 0);
    let mut maps = Vec::new();
    for module in &mut modules {
        let ids = first_global..first_global + module.globals.len();
        let globals = module.redirect(ids.clone(), resolution);
        maps.push(Renumbering { text_shift, ..tables.absorb(module.take_tables(), globals) });
        first_global = ids.end;
        text_shift += module.text_len() as u32;
    }
    modules.par_iter_mut().zip(&maps).for_each(|(module, map)| {
        module.files.iter_mut().for_each(|file| map.apply_to_file(file));
        module.globals.values_mut().par_iter_mut().for_each(|global| map.apply_to_global(global));
    });

    let (mut globals, mut comdats) = (IdVec::default(), IdVec::default());
    for module in &mut modules {
        for global in take(&mut module.globals).into_values() {
            let comdat = global.comdat.map(|comdat| resolution.comdats[ComdatId::new(comdats.len() + comdat.index())]);
            globals.push(Global { comdat, ..global });
        }
        take(&mut module.comdats).into_values().into_iter().for_each(|comdat| _ = comdats.push(comdat));
    }
    append_arrays(&mut globals, &mut tables, resolution)?;
    allow_callbacks(&mut globals, &mut tables);
    copies::note_differences(&mut globals, resolution, unchosen);
    for (id, &chosen) in resolution.choices.iter().filter(|&(id, &chosen)| id != chosen) {
        let [other, chosen] = globals.values_mut().get_disjoint_mut([id.index(), chosen.index()]).expect("they differ");
        give_way(other, chosen);
    }
    Ok(Module {
        is_as_written: false,
        dialect: modules.iter().map(Module::dialect).fold(modules[0].dialect, Ord::max),
        triple: modules.iter().find_map(|module| module.triple.clone()),
        asm: joined_assembly(&modules),
        native_names: modules.iter_mut().flat_map(|module| take(&mut module.native_names)).collect(),
        files: modules.iter_mut().flat_map(|module| take(&mut module.files)).collect(),
        comdats,
        globals,
        ..Module::with_tables(tables.into_additions(), data_layout.clone())
    })
}

fn joined_assembly(modules: &[Module]) -> Vec<u8> {
    let mut all = modules[0].asm.clone();
    for module in modules[1..].iter().filter(|module| !module.asm.is_empty()) {
        all.extend(fresh_assembly_state(module.triple()).as_bytes().iter().chain(&module.asm));
    }
    all
}

impl Module {
    /// Where this module's references go, once its globals have the `ids`.
    fn redirect(&mut self, ids: Range<usize>, resolution: &Resolution) -> IdMap<GlobalId> {
        self.set_own_globals_apart();
        let chosen = resolution.choices.values()[ids.clone()].iter().copied();
        chosen.chain(ids.map(GlobalId::new)).collect()
    }

    /// An alias and the address of a block belong to this module's own definition, whether or not that is chosen. So
    /// they move to a second range of ids, after the real ones, which the renumbering that follows must lead back.
    pub(super) fn set_own_globals_apart(&mut self) {
        for constant in self.constants.values_mut() {
            if let Constant::BlockAddress { function, .. } = constant {
                *function = GlobalId::new(self.globals.len() + function.index());
            }
        }
        for global in self.globals() {
            if let GlobalKind::Alias { target } = self[global].kind {
                self.globals[global].kind = GlobalKind::Alias { target: self.with_own_globals(target) };
            }
        }
    }

    fn with_own_globals(&mut self, value: Value) -> Value {
        match value.kind() {
            Operand::Global(global) => Operand::Global(GlobalId::new(self.globals.len() + global.index())).into(),
            Operand::Const(id) => {
                let mut constant = self[id].clone();
                constant.rewrite_values(|operand| *operand = self.with_own_globals(*operand));
                self.constant_types.push(self.constant_types[id]);
                Operand::Const(self.constants.push(constant)).into()
            }
            Operand::Inst(_) | Operand::Arg(_) => value,
        }
    }

    fn take_tables(&mut self) -> Additions {
        let constants =
            take(&mut self.constant_types).into_values().into_iter().zip(take(&mut self.constants).into_values());
        Additions {
            types: take(&mut self.types).into_values().into(),
            shapes: take(&mut self.shapes).into_values(),
            constants: constants.collect::<Vec<_>>().into(),
            attr_sets: take(&mut self.attr_sets).into_values().into(),
            attr_lists: take(&mut self.attr_lists).into_values().into(),
            dialect: None,
        }
    }
}

/// Makes `chosen` keep the promises that users of `other` rely on.
fn give_way(other: &mut Global, chosen: &mut Global) {
    if other.visibility == Visibility::Hidden || chosen.visibility == Visibility::Default {
        chosen.visibility = other.visibility;
    }
    chosen.is_dso_local |= chosen.visibility != Visibility::Default && chosen.linkage != Linkage::ExternWeak;
    chosen.is_absolute |= other.is_absolute && chosen.is_declaration();
    chosen.unnamed_addr = chosen.unnamed_addr.min(other.unnamed_addr);
    if let (GlobalKind::Variable(other_variable), GlobalKind::Variable(variable)) = (&other.kind, &mut chosen.kind) {
        if variable.initializer.is_none() {
            variable.is_constant &= other_variable.is_constant;
            chosen.align = chosen.align.min(other.align);
        } else if chosen.linkage == Linkage::Common {
            chosen.align = chosen.align.max(other.align);
        }
    }
    (other.linkage, other.visibility, other.comdat) = (Linkage::Private, Visibility::Default, None);
    other.is_dso_local = true;
}

/// Drops `nocallback` from all but intrinsics: it speaks only of the caller's own file, not of the others.
fn allow_callbacks(globals: &mut IdVec<GlobalId, Global>, tables: &mut Tables<'_>) {
    let mut allow = |list: &mut AttrListId| {
        let own = &tables.attr_sets[tables.attr_lists[*list].function];
        if own.has(Attr::NoCallback) {
            let mut own = own.clone();
            own.remove(Attr::NoCallback);
            let allowing = AttrList { function: tables.attr_sets.intern(own), ..tables.attr_lists[*list].clone() };
            *list = tables.attr_lists.intern(allowing);
        }
    };
    for global in globals.values_mut().iter_mut().filter(|global| !global.is_intrinsic()) {
        if let GlobalKind::Function(function) = &mut global.kind {
            allow(&mut function.attrs);
            let calls = function.body.iter_mut().flat_map(|body| body.calls.values_mut());
            calls.for_each(|call| allow(&mut call.attrs));
        }
    }
}

/// Gives each chosen `appending` array the elements of all that have its name.
fn append_arrays(
    globals: &mut IdVec<GlobalId, Global>,
    tables: &mut Tables<'_>,
    resolution: &Resolution,
) -> Result<(), LinkError> {
    let mut joined = IndexMap::<GlobalId, (TypeId, Vec<Value>), FxBuildHasher>::default();
    for (id, global) in globals.iter().filter(|(_, global)| global.linkage == Linkage::Appending) {
        let (&Type::Array { len, element }, Some(initializer)) = (&tables[global.value_type], global.initializer())
        else {
            continue;
        };
        let elements = elements_of(initializer, len, element, tables).ok_or(LinkError::TooLarge)?;
        // A constructor whose third field names a global runs only if its own file's copy of that global is kept.
        let is_for_dropped_copy = |entry: Value| match tables.constant(entry) {
            Some(Constant::Aggregate(fields)) if global.name.0.starts_with(b"llvm.global_") => {
                matches!(fields.get(2).map(|key| key.kind()), Some(Operand::Global(key)) if !resolution.is_own_and_chosen(key, id))
            }
            _ => false,
        };
        let all = &mut joined.entry(resolution.choices[id]).or_insert((element, Vec::new())).1;
        all.extend(elements.into_iter().filter(|&entry| !is_for_dropped_copy(entry)));
    }
    for (id, (element, all)) in joined {
        let ty = tables.intern_type(Type::Array { len: all.len() as u64, element }).or(Err(LinkError::TooLarge))?;
        globals[id].value_type = ty;
        if let GlobalKind::Variable(variable) = &mut globals[id].kind {
            variable.initializer = Some(tables.intern_constant(ty, Constant::Aggregate(all.into())));
        }
    }
    Ok(())
}

/// The `len` elements of `array`, unless a few bytes of text would make them very many.
fn elements_of(array: Value, len: u64, element: TypeId, tables: &mut Tables<'_>) -> Option<Vec<Value>> {
    const MOST_REPEATS: u64 = 1 << 16;
    match tables.constant(array)?.clone() {
        Constant::Aggregate(elements) => Some(elements.into()),
        Constant::Bytes(bytes) => {
            Some(bytes.iter().map(|&byte| tables.intern_constant(element, Constant::Int(byte.into()))).collect())
        }
        // Zero is one of the values that `undef` and `poison` allow.
        _ => (len <= MOST_REPEATS).then(|| {
            let zero = Constant::zero(&tables[element]);
            vec![tables.intern_constant(element, zero); len as usize]
        }),
    }
}
