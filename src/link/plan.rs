//! Turns what a rehearsal showed into the program to compile, or refuses what one object cannot honour.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail, ensure};
use attributor_arm::Options;
use attributor_ir::{Global, Module, Visibility};

use super::assembly::AssemblyDefinitions;
use super::rehearsal::{Rehearsal, Taken};
use super::request::{Exports, Request};
use super::scratch::Scratch;
use super::script::Scripts;
use super::symbols::{Name, Role, Symbol, is_public, name_of};
use super::units::{self, LinkerInput, UnitId, Units};

const CODE_SECTIONS: [&str; 1] = [".text"];
const DATA_SECTIONS: [&str; 6] = [".rodata", ".data", ".data.rel.ro", ".bss", ".tdata", ".tbss"];
const WITHOUT_LTO: &str = "compile it without -flto";

/// All that the object depends on.
#[derive(PartialEq, Eq)]
pub struct Plan {
    /// In the order in which the linker took them, which decides between weak definitions.
    pub units: Vec<UnitId>,
    /// What native code, a script or a flag names.
    kept: BTreeSet<Name>,
    /// What loses to a native definition.
    replaced: BTreeSet<Name>,
    /// What a script or a flag may give another value.
    assigned: BTreeSet<Name>,
    /// The definitions that a script places by name, and the other names that it or a flag may give a value.
    picked: BTreeSet<Name>,
    function_sections: bool,
    data_sections: bool,
    /// lld wraps the uses in the file that defines a symbol too, and GNU ld does not.
    wraps_definitions: bool,
}

impl Plan {
    pub fn new(
        request: &Request,
        units: &Units,
        rehearsal: &Rehearsal,
        unforeseen: &BTreeSet<Symbol>,
        scratch: &Scratch,
    ) -> Result<Self> {
        let (taken, scripts): (Vec<_>, _) = (rehearsal.units().collect(), &rehearsal.scripts);
        check_file_patterns(units, rehearsal, scratch)?;
        check_exported_archives(request, units, &taken)?;
        check_assembly(units, &taken)?;

        let defined = defined_by(units, &taken);
        let own = |names: &mut dyn Iterator<Item = &Name>| -> BTreeSet<Name> {
            names.filter(|name| defined.contains(name)).cloned().collect()
        };
        let assigned = own(&mut request.assigned.iter().chain(&scripts.assigned));
        let native = || rehearsal.natives().flat_map(|(place, symbols)| symbols.iter().map(move |one| (place, one)));
        if let Some((place, symbol)) = native().find(|(_, one)| one.is_definition() && assigned.contains(&one.name)) {
            let name = String::from_utf8_lossy(&symbol.name);
            bail!("`{name}` is defined by IR, by {} and by a script or flag", units.original(place, scratch));
        }
        let code = picked_by_scripts(scripts, &CODE_SECTIONS, units, &taken)?;
        let data = picked_by_scripts(scripts, &DATA_SECTIONS, units, &taken)?;
        let symbols = native().map(|(_, symbol)| symbol).chain(unforeseen).map(|symbol| &symbol.name);
        // Sections that a script does not expect would lie outside the ranges that the start-up code copies and clears.
        let may_split =
            |stems: &[&str]| request.collects_sections && stems.iter().all(|stem| scripts.places_parts_of(stem));
        let any_defined: BTreeSet<_> = taken.iter().flat_map(|&id| &units[id].definitions).collect();
        let valued = request.assigned.iter().chain(&scripts.names).filter(|name| !any_defined.contains(name));
        Ok(Self {
            kept: own(&mut symbols.chain(&request.names).chain(&scripts.names).chain(&code).chain(&data)),
            replaced: replaced_by_native_code(units, rehearsal, scratch)?,
            assigned,
            picked: valued.chain(&code).chain(&data).cloned().collect(),
            function_sections: !code.is_empty() || may_split(&CODE_SECTIONS),
            data_sections: !data.is_empty() || may_split(&DATA_SECTIONS),
            wraps_definitions: rehearsal.is_lld,
            units: taken,
        })
    }

    pub fn options(&self, options: Options) -> Options {
        let options = if self.function_sections { options.function_sections(true) } else { options };
        if self.data_sections { options.data_sections(true) } else { options }
    }

    pub fn program(&self, request: &Request, units: &mut Units) -> Result<Module> {
        let modules = units.take_modules(&self.units)?;
        self.check_wrapped(request, &modules)?;
        // Uses of `__real_NAME` are left to the linker.
        let wrapper = |global: &Global| {
            let is_wrapped =
                request.wrapped.contains(name_of(global)) && (self.wraps_definitions || !global.is_defined_here());
            is_wrapped.then(|| [b"__wrap_", name_of(global)].concat())
        };
        let modules = modules.into_iter().map(|module| module.redirect_uses(wrapper));
        let program = Module::link(modules.collect::<Result<Vec<_>, _>>()?)?
            .withdraw(|global| self.replaced.contains(name_of(global)))?
            .weaken(|global| self.assigned.contains(name_of(global)))
            .pick(|global| self.picked.contains(name_of(global)));

        let is_kept = |global: &&Global| match request.exports {
            Exports::All => true,
            Exports::Visible if global.visibility != Visibility::Hidden => true,
            Exports::Visible | Exports::None => self.kept.contains(name_of(global)),
        };
        let public =
            program.globals().map(|id| &program[id]).filter(|global| is_public(global) && global.is_defined_here());
        let kept: Vec<_> = public.filter(is_kept).map(|global| global.name.as_bytes().to_vec()).collect();
        Ok(program.internalize(kept)?.without_hidden_names())
    }

    /// GNU ld wraps a use only if its object does not define the symbol, and ours would.
    fn check_wrapped(&self, request: &Request, modules: &[Module]) -> Result<()> {
        for (home, module) in modules.iter().enumerate().filter(|_| !self.wraps_definitions) {
            let wrapped = request.wrapped.iter().filter_map(|name| module.global_named(name)).map(|id| &module[id]);
            for global in wrapped.filter(|global| is_public(global) && global.is_defined_here()) {
                let is_used_unseen = |(index, user): (usize, &Module)| index != home && user.may_use_unseen(global);
                ensure!(
                    !modules.iter().enumerate().any(is_used_unseen),
                    "--wrap={} cannot reach the uses in assembly or in generated code, since {} defines it; {WITHOUT_LTO}",
                    global.name,
                    module.position(global.offset).file,
                );
            }
        }
        Ok(())
    }

    /// The units' uses of names that will not be hidden.
    pub fn outward_uses(&self, units: &Units) -> BTreeSet<Symbol> {
        let defined = defined_by(units, &self.units);
        let uses = self.units.iter().flat_map(|&id| &units[id].symbols).filter(|symbol| symbol.role == Role::Use);
        uses.filter(|symbol| !defined.contains(&symbol.name) || self.kept.contains(&symbol.name)).cloned().collect()
    }
}

fn defined_by<'u>(units: &'u Units, taken: &[UnitId]) -> BTreeSet<&'u Name> {
    let symbols = taken.iter().flat_map(|&id| &units[id].symbols);
    symbols.filter(|symbol| symbol.is_definition()).map(|symbol| &symbol.name).collect()
}

/// The one object comes before some native ones that came before a unit, so it must not keep what lost to those.
fn replaced_by_native_code(units: &Units, rehearsal: &Rehearsal, scratch: &Scratch) -> Result<BTreeSet<Name>> {
    let mut winners = HashMap::<&Name, (Role, Option<&LinkerInput>)>::new();
    for taken in &rehearsal.taken {
        let (symbols, native) = match taken {
            Taken::Unit(id) => (&*units[*id].symbols, None),
            Taken::Native(place, symbols) => (&**symbols, Some(place)),
        };
        for symbol in symbols.iter().filter(|symbol| symbol.is_definition()) {
            let winner = winners.entry(&symbol.name).or_insert((symbol.role, native));
            if symbol.role > winner.0 {
                *winner = (symbol.role, native);
            }
        }
    }
    let mut replaced = BTreeSet::new();
    for unit in rehearsal.units().map(|id| &units[id]) {
        for symbol in unit.symbols.iter().filter(|symbol| symbol.is_definition()) {
            let (role, Some(native)) = winners[&symbol.name] else { continue };
            let is_tie = role == symbol.role && (role == Role::Strong || unit.in_assembly.public.contains(symbol));
            let is_in_doubt = rehearsal.namesakes.contains(native);
            let (name, native) = (String::from_utf8_lossy(&symbol.name), units.original(native, scratch));
            ensure!(
                !is_in_doubt,
                "`{name}` may be defined by {native}, but other members have that name too; rename them"
            );
            ensure!(!is_tie, "`{name}` is defined twice: by {native} and by {}", unit.place);
            // The linker merges common symbols, to the largest size.
            if (role, symbol.role) != (Role::Common, Role::Common) {
                replaced.insert(symbol.name.clone());
            }
        }
    }
    Ok(replaced)
}

/// The definitions whose own sections a script places by name.
fn picked_by_scripts(scripts: &Scripts, stems: &[&str], units: &Units, taken: &[UnitId]) -> Result<BTreeSet<Name>> {
    let (picks, public): (Vec<_>, _) =
        (stems.iter().map(|stem| scripts.picks_part_of(stem)).collect(), defined_by(units, taken));
    let mut picked = BTreeSet::new();
    for unit in taken.iter().map(|&id| &units[id]) {
        for name in unit.definitions.iter().filter(|name| picks.iter().any(|picks| picks(name))) {
            // One of two definitions that share a name gets a suffix, unless both are public and only one stays.
            let is_local = || !public.contains(name) || unit.symbols.iter().all(|symbol| symbol.name != *name);
            let is_placed_anyway = || picks.iter().any(|picks| picks(&[name, &b".1"[..]].concat()));
            let has_it =
                |unit: &units::Unit| unit.definitions.contains(name) || unit.symbols.iter().any(|it| it.name == *name);
            let is_shared = || taken.iter().filter(|&&id| has_it(&units[id])).count() > 1;
            ensure!(
                !is_local() || is_placed_anyway() || !is_shared(),
                "a script places the section of `{}`, which {} and another file both have; rename one",
                String::from_utf8_lossy(name),
                unit.place
            );
            picked.insert(name.clone());
        }
    }
    Ok(picked)
}

/// A pattern must treat each file as it would have without the new name.
fn check_file_patterns(units: &Units, rehearsal: &Rehearsal, scratch: &Scratch) -> Result<()> {
    let object = LinkerInput { file: scratch.path(units::OBJECT), member: None };
    let natives = rehearsal.natives().map(|(place, _)| (units.original(place, scratch), place));
    let copied: Vec<_> = natives.filter(|(before, after)| before != *after).collect();
    for pattern in &rehearsal.scripts.file_patterns {
        let (matches, script, text) = (pattern.matcher(), &pattern.script, &pattern.text);
        if let Some(unit) = rehearsal.units().map(|id| &units[id]).find(|unit| matches(&unit.place) != matches(&object))
        {
            let place = &unit.place;
            bail!("{script}: `{text}` tells {place} from other files, but all IR becomes one object; {WITHOUT_LTO}");
        }
        if let Some((place, _)) = copied.iter().find(|(before, after)| matches(before) != matches(after)) {
            let name = place.file.file_name().unwrap_or_default().display();
            bail!("{script}: `{text}` would miss {place}, whose archive is copied without its IR; write `*{name}`");
        }
    }
    Ok(())
}

fn check_exported_archives(request: &Request, units: &Units, taken: &[UnitId]) -> Result<()> {
    let members = taken.iter().map(|&id| &units[id].place).filter(|place| place.member.is_some());
    for place in members.filter(|_| request.exports != Exports::None) {
        let names = [place.file.file_name(), place.file.file_stem(), Some("ALL".as_ref())];
        if let Some(name) = request.unexported.iter().find(|name| names.contains(&Some(name.as_ref()))) {
            bail!("--exclude-libs {name} cannot hide {place}, since all IR becomes one object; use a version script");
        }
    }
    Ok(())
}

/// All assembly is assembled as one text. There a name has only one definition, and no file can keep one to itself.
fn check_assembly(units: &Units, taken: &[UnitId]) -> Result<()> {
    let mut homes = HashMap::<&Name, Vec<_>>::new();
    for &id in taken {
        let AssemblyDefinitions { public, local } = &units[id].in_assembly;
        public.iter().for_each(|symbol| homes.entry(&symbol.name).or_default().push((id, Role::Weak)));
        local.iter().for_each(|name| homes.entry(name).or_default().push((id, Role::WeakUse)));
    }
    for (id, symbol) in taken.iter().flat_map(|&id| units[id].symbols.iter().map(move |symbol| (id, symbol))) {
        let mut others = homes.get(&symbol.name).into_iter().flatten().filter(|&&(home, _)| home != id);
        if let Some(&(home, _)) = others.find(|&&(_, least_that_clashes)| symbol.role >= least_that_clashes) {
            let (name, home, other) = (String::from_utf8_lossy(&symbol.name), &units[home].place, &units[id].place);
            bail!("the `{name}` of {other} clashes with the one that the assembly in {home} defines; {WITHOUT_LTO}");
        }
    }
    Ok(())
}
