//! The names that things have in a program's one text. Files may use one name or number for different things.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::copier::Copier;
use crate::read::{Definition, Outline};
use crate::source::SourceFile;
use crate::text::{Cursor, Symbol, quote};
use crate::{
    BlockId, ComdatId, Constant, Global, GlobalId, IdVec, Module, Name, SourceOffset, StructType, Type, TypeId,
};

pub(super) struct Names<'m> {
    pub(super) module: &'m Module,
    pub(super) files: Vec<FileNames<'m>>,
    /// With the `@`.
    pub(super) globals: IdVec<GlobalId, String>,
    /// The global whose text starts at each offset.
    pub(super) by_offset: FxHashMap<SourceOffset, GlobalId>,
    /// The intrinsics that files of two releases give different signatures. LLVM declares one anew for each call.
    pub(super) undeclared: FxHashSet<&'m Name>,
    /// The module's types, with the new names of the structures.
    pub(super) types: IdVec<TypeId, Type>,
    /// With the `%`.
    pub(super) type_names: FxHashMap<TypeId, String>,
    /// Each named type's name, and the file and the place of the text that defines it.
    pub(super) type_definitions: Vec<(String, usize, Range<usize>)>,
    /// Those that still have members.
    pub(super) comdats: IndexMap<ComdatId, Vec<u8>>,
    /// The blocks of each function that a `blockaddress` names.
    pub(super) addressed: FxHashMap<GlobalId, Vec<BlockId>>,
    /// The braces of each.
    pub(super) attr_groups: IndexSet<Vec<u8>>,
    /// How many nodes the files number together.
    pub(super) node_count: u64,
}

pub(super) struct FileNames<'m> {
    pub(super) source: &'m SourceFile,
    pub(super) outline: Outline<'m>,
    /// The file's nodes are numbered from here, in the order of their old numbers.
    pub(super) first_node: u64,
    /// For each old number, the new one of the group for an intrinsic, and of that for anything else.
    /// A group that is left empty has none, since LLVM allows no such group.
    pub(super) attr_groups: FxHashMap<u32, [Option<usize>; 2]>,
}

/// Hands out names, each only once.
#[derive(Default)]
pub(super) struct Namer {
    /// For each name that is taken, the last suffix that was tried after it.
    taken: FxHashMap<Vec<u8>, u32>,
}

impl Namer {
    pub(super) fn claim(&mut self, wanted: &[u8]) -> Vec<u8> {
        let mut name = wanted.to_vec();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.get_mut(wanted).expect("the first name that was tried is taken");
            *suffix += 1;
            name = [wanted, format!(".{suffix}").as_bytes()].concat();
        }
        self.taken.insert(name.clone(), 0);
        name
    }
}

impl<'m> Names<'m> {
    pub(super) fn of(module: &'m Module) -> Self {
        let outline = |source: &'m SourceFile| {
            let outline = Outline::scan(&source.text, source.first_byte()).expect("the reader has scanned this file");
            FileNames { source, outline, first_node: 0, attr_groups: FxHashMap::default() }
        };
        let mut files: Vec<_> = module.files.par_iter().map(outline).collect();
        let mut node_count = 0;
        for file in &mut files {
            file.first_node = node_count;
            node_count += file.source.metadata.numbered.values().count() as u64;
        }
        let (mut unnamed, mut intrinsics, mut comdats) = (0.., FxHashSet::default(), Namer::default());
        let spell = |global: &Global| match global.is_unnamed {
            true => format!("@{}", unnamed.next().unwrap_or(0)),
            false => format!("@{}", quote(global.name.as_bytes())),
        };
        let all = || module.globals.values().iter();
        let used_comdats: IndexSet<_> = all().filter_map(|global| global.comdat).collect();
        let mut names = Self {
            globals: all().map(spell).collect(),
            by_offset: module.globals.iter().map(|(id, global)| (global.offset, id)).collect(),
            undeclared: (all().filter(|global| global.is_intrinsic()).map(|global| &global.name))
                .filter(|&name| !intrinsics.insert(name))
                .collect(),
            types: module.types.clone(),
            type_names: FxHashMap::default(),
            type_definitions: Vec::new(),
            comdats: used_comdats.into_iter().map(|id| (id, comdats.claim(module[id].name.as_bytes()))).collect(),
            addressed: FxHashMap::default(),
            attr_groups: IndexSet::new(),
            module,
            files,
            node_count,
        };
        for constant in module.constants.values() {
            if let &Constant::BlockAddress { function, block } = constant {
                names.addressed.entry(function).or_default().push(block);
            }
        }
        names.name_types();
        names.number_attr_groups();
        names
    }

    /// Linking has made one type of those with the same name and structure. Others of that name get a suffix.
    fn name_types(&mut self) {
        let mut namer = Namer::default();
        for (index, file) in self.files.iter().enumerate() {
            for ((symbol, definition), &ty) in file.outline.types.iter().zip(&file.source.named_types) {
                if self.type_names.contains_key(&ty) {
                    continue;
                }
                let name = namer.claim(if let Symbol::Name(name) = symbol { name } else { b"anon" });
                let spelled = format!("%{}", quote(&name));
                if let Type::Opaque(old) | Type::Struct(StructType { name: Some(old), .. }) = &mut self.types[ty] {
                    *old = Name(name.into());
                }
                self.type_definitions.push((spelled.clone(), index, definition.span.range()));
                self.type_names.insert(ty, spelled);
            }
        }
    }

    fn number_attr_groups(&mut self) {
        for index in 0..self.files.len() {
            let file = &self.files[index];
            let spell = |(&number, group): (&u32, &Definition<_>)| {
                let variants = [true, false].map(|is_of_intrinsic| {
                    let mut text = Vec::new();
                    Copier { is_of_intrinsic, ..Copier::new(self, file, &mut text) }.unparsed(group.span.range());
                    text
                });
                (number, variants)
            };
            for (number, variants) in file.outline.attr_groups.iter().map(spell).collect::<Vec<_>>() {
                let numbers = variants.map(|text| {
                    let is_empty = Cursor::new(&text, 1).peek() == b'}';
                    (!is_empty).then(|| self.attr_groups.insert_full(text).0)
                });
                self.files[index].attr_groups.insert(number, numbers);
            }
        }
    }

    pub(super) fn file_of(&self, offset: SourceOffset) -> &FileNames<'m> {
        &self.files[self.files.partition_point(|file| file.source.start <= offset.0) - 1]
    }
}
