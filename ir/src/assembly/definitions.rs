//! The names that module-level assembly defines, and where those of several files get in each other's way.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::{Linkage, Module};

/// A label or a constant in module-level assembly.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AsmDefinition {
    /// Its name.
    pub name: String,
    /// `External`, `Weak` or `Internal`.
    pub linkage: Linkage,
    /// The words of the value that it is set to; absent for a label.
    value: Option<Vec<String>>,
}

/// Assembly.
impl Module {
    /// What the module-level assembly defines, by name, as far as that shows without expanding macros.
    ///
    /// ```
    /// use attributor_ir::{Linkage, Module};
    ///
    /// let module = Module::parse(r#"module asm ".weak hook; .set hook, idle; idle: b idle""#)?;
    /// let found = module.assembly_definitions().into_iter().map(|each| (each.name, each.linkage));
    /// assert!(found.eq([("hook".into(), Linkage::Weak), ("idle".into(), Linkage::Internal)]));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn assembly_definitions(&self) -> Vec<AsmDefinition> {
        let text = String::from_utf8_lossy(self.asm());
        let (mut public, mut weak, mut values) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
        for mut statement in statements(&text) {
            let is_label = |(label, _): &(&str, &str)| !label.trim_end().contains([' ', '\t']);
            while let Some((label, rest)) = statement.split_once(':').filter(is_label) {
                values.insert(label.trim_end().trim_matches('"'), None);
                statement = rest.trim_start();
            }
            let mut words = statement.split([' ', '\t', ',', '"', '=']).filter(|word| !word.is_empty());
            let assigned = match words.next() {
                Some(".globl" | ".global") => {
                    public.extend(words);
                    continue;
                }
                Some(".weak") => {
                    weak.extend(words);
                    continue;
                }
                Some(".set" | ".equ" | ".equiv" | ".thumb_set") => words.next(),
                first => first.filter(|&name| statement.split_once('=').is_some_and(|it| it.0.trim_end() == name)),
            };
            values.extend(assigned.map(|name| (name, Some(words.map(String::from).collect()))));
        }
        let linkage = |name| match (weak.contains(name), public.contains(name)) {
            (true, _) => Linkage::Weak,
            (false, true) => Linkage::External,
            (false, false) => Linkage::Internal,
        };
        values
            .into_iter()
            .map(|(name, value)| AsmDefinition { name: name.into(), linkage: linkage(name), value })
            .collect()
    }

    /// Why the assembly of the linked files would change its meaning if it were assembled as one text, if it would.
    pub fn assembly_clash(&self) -> Option<&str> {
        self.assembly_clash.as_deref()
    }
}

/// Without comments.
pub(super) fn statements(text: &str) -> impl Iterator<Item = &str> {
    let mut pieces = text.split("/*");
    let start = pieces.next();
    let code = start.into_iter().chain(pieces.map(|piece| piece.split_once("*/").map_or(piece, |(_, code)| code)));
    let lines = code.flat_map(str::lines).filter_map(|line| line.split('@').next()?.split("//").next());
    lines.flat_map(|line| line.split(';')).map(str::trim)
}

/// In one text, a name has one definition, and no file can keep it to itself.
pub(crate) fn find_clash(modules: &[Module]) -> Option<String> {
    let describe = |name: &str, home: &Module, other: &Module| {
        let (home, other) = (&home.files[0].name, &other.files[0].name);
        format!(
            "the `{name}` of {other} clashes with the one that the assembly in {home} defines; compile one of them apart"
        )
    };
    let mut homes = FxHashMap::<String, (&Module, AsmDefinition)>::default();
    for module in modules {
        if let Some(earlier) = &module.assembly_clash {
            return Some(earlier.clone());
        }
        for definition in module.assembly_definitions() {
            match homes.get(&definition.name) {
                // The assembler refuses a second label by itself.
                Some((home, first)) if first.value != definition.value => {
                    return Some(describe(&first.name, home, module));
                }
                _ => _ = homes.insert(definition.name.clone(), (module, definition)),
            }
        }
    }
    let mut globals = modules.iter().flat_map(|module| module.globals.values().iter().map(move |it| (module, it)));
    globals.find_map(|(module, global)| {
        let (home, definition) = homes.get(str::from_utf8(global.name.as_bytes()).ok()?)?;
        let clashes = !global.linkage.is_local() && (definition.linkage.is_local() || global.is_defined_here());
        (clashes && !std::ptr::eq(*home, module)).then(|| describe(&definition.name, home, module))
    })
}
