//! Compares the IR with the image: whether it belongs there, and what code without IR can see of it.

use attributor::names::{Names, one_line};
use attributor_ir::library::Family;
use attributor_ir::{GlobalId, IdVec, Module, Operand, OperandRole, Value};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::initializer::{Word, word_at};
use super::matching::{Matching, behind, file_name};
use crate::image::Image;
use crate::image::build::Builder;
use crate::image::code::{Code, RoutineId};
use crate::image::elf::Binding;
use crate::image::flow::{Callee, Event};
use crate::image::references::Holder;

/// Whose code a routine is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The IR's, even if that has inlined it.
    Ir,
    Foreign,
    /// The IR has only some of its names, or lacks it although the IR's code calls it.
    Unclear,
}

pub struct Evidence {
    pub owners: IdVec<RoutineId, Owner>,
    /// The names that anything but the IR's own code uses.
    pub entry_points: Vec<Vec<u8>>,
    /// The routines that a pointer may hold.
    pub taken: IndexSet<RoutineId>,
    /// Those whose addresses code without IR takes.
    pub foreign_taken: IndexSet<RoutineId>,
    /// Those whose addresses are taken where the IR should show it, and does not. Any pointer may hold them.
    pub strays: IndexSet<RoutineId>,
}

impl Evidence {
    pub fn gather(
        image: &Image<'_>,
        module: &Module,
        matching: &Matching<'_>,
        builder: &Builder<'_>,
        roots: &[String],
    ) -> Result<Self, String> {
        check_belonging(image, module, matching)?;
        let hosts = hosts(image, matching);
        let owner = |routine: RoutineId| {
            let globals: Vec<_> = image.code.symbols_of(routine).flat_map(|it| matching.globals(it)).collect();
            let is_called = image.references.callers[routine].iter().any(|&caller| !hosts[caller].is_empty());
            let is_library = image.code.symbols_of(routine).any(|it| Family::of_symbol(&it.name).is_some());
            match () {
                _ if !hosts[routine].is_empty() => Owner::Ir,
                _ if is_defined(module, &globals) || globals.is_empty() && is_called && !is_library => Owner::Unclear,
                _ => Owner::Foreign,
            }
        };
        let owners: IdVec<_, _> = hosts.ids().map(owner).collect();
        let mut judge = Judge::new(image.code, module, matching, &hosts);
        let [mut taken, mut foreign_taken, mut strays] = <[IndexSet<_>; 3]>::default();
        for &(holder, routine) in &builder.references {
            let verdict = judge.verdict(holder, routine, &owners);
            taken.extend((verdict != Verdict::Coincidence).then_some(routine));
            match verdict {
                Verdict::Explained | Verdict::Coincidence => {}
                Verdict::Foreign => _ = foreign_taken.insert(routine),
                Verdict::Stray => {
                    tracing::debug!(
                        function = image.code.name_of(routine),
                        holder = holder.name(image.code),
                        "the IR does not explain an address"
                    );
                    strays.insert(routine);
                }
            }
        }
        let mut evidence = Self { owners, entry_points: Vec::new(), taken, foreign_taken, strays };
        evidence.entry_points = evidence.names_used_outside(image, module, matching, roots);
        tracing::debug!(names = ?Vec::from_iter(evidence.entry_points.iter().map(|it| String::from_utf8_lossy(it))), "used without IR");
        Ok(evidence)
    }

    fn names_used_outside(
        &self,
        image: &Image<'_>,
        module: &Module,
        matching: &Matching<'_>,
        roots: &[String],
    ) -> Vec<Vec<u8>> {
        let Image { code, references, vectors, .. } = image;
        let is_foreign = |caller: &RoutineId| self.owners[*caller] != Owner::Ir;
        let called = code.routines.ids().filter(|&routine| references.callers[routine].iter().any(is_foreign));
        let handlers =
            vectors.iter().flat_map(|it| it.handlers.iter().filter_map(|&(_, entry)| code.routine_at(entry)));
        let starts = vectors.map(|vectors| vectors.reset).into_iter().chain(code.routine_at(code.elf.entry));
        let routines =
            called.chain(handlers).chain(starts).chain(self.foreign_taken.iter().chain(&self.strays).copied());
        let mut used: FxHashSet<_> =
            routines.flat_map(|it| code.symbols_of(it)).flat_map(|it| matching.globals(it)).collect();

        let is_foreign = |holder| match holder {
            Holder::Routine(routine) => self.owners[routine] != Owner::Ir,
            Holder::Object(object, _) => !is_defined(module, &matching.globals(&code.elf.symbols[object])),
            Holder::Unnamed => true,
        };
        let mut addresses: Vec<_> =
            references.all.iter().filter(|it| is_foreign(it.holder)).map(|it| it.address).collect();
        addresses.sort_unstable();
        let is_pointed_into = |range: std::ops::Range<u32>| {
            addresses.get(addresses.partition_point(|&it| it < range.start)).is_some_and(|it| range.contains(it))
        };
        used.extend(
            code.elf.objects().filter(|it| is_pointed_into(it.addresses())).flat_map(|it| matching.globals(it)),
        );

        let names = Names::of_functions(module);
        used.extend(roots.iter().flat_map(|root| names.matching(root)).map(|root| behind(module, root)));
        let is_public = |&global: &GlobalId| module[global].is_defined_here() && !module[global].linkage.is_local();
        let kept = module.globals().filter(is_public).filter(|&global| used.contains(&behind(module, global)));
        kept.map(|global| module[global].name.as_bytes().into()).collect()
    }
}

fn is_defined(module: &Module, globals: &[GlobalId]) -> bool {
    globals.iter().any(|&global| !module[global].is_declaration())
}

/// Looks for proof that the image was built from other sources.
fn check_belonging(image: &Image<'_>, module: &Module, matching: &Matching<'_>) -> Result<(), String> {
    if matching.bodies.values().iter().all(Vec::is_empty) {
        return Err("the image has none of its functions".into());
    }
    for object in image.code.elf.objects().filter(|object| object.binding == Binding::Global) {
        let size = |global: GlobalId| {
            Some(module.layout(module[global].initializer().map(|_| module[global].value_type)?)?.size)
        };
        // A structure with a flexible array may or may not count its padding.
        if let [variable] = matching.globals(object)[..]
            && let Some(size) = size(variable)
                .filter(|size| size.max(&1).next_multiple_of(8) != u64::from(object.size).next_multiple_of(8))
        {
            return Err(format!(
                "`{}` has {size} bytes in the IR, and {} in the image",
                one_line(&object.name),
                object.size
            ));
        }
    }

    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    image.dwarf.checksums().into_iter().for_each(|(path, sum)| by_name.entry(file_name(&path)).or_default().push(sum));
    let file_of = |function: GlobalId| {
        let file = module.function_metadata(function, "dbg")?.field("file")?.as_node()?;
        let sum = file.field("checksum")?.as_str().filter(|sum| sum.len() == 32)?.into_owned();
        Some((file.field("filename")?.as_str()?.into_owned(), u128::from_str_radix(&sum, 16).ok()?))
    };
    for (routine, bodies) in matching.bodies.iter() {
        // Only a file that the image's own line tables name for this very function can contradict it.
        let place = || image.dwarf.location(image.code.routines[routine].extent.start);
        if let [function] = bodies[..]
            && let Some((name, sum)) = file_of(function).map(|(path, sum)| (file_name(&path), sum))
            && by_name.get(&name).is_some_and(|sums| !sums.contains(&sum) && !sums.contains(&0))
            && place().is_some_and(|place| file_name(&place.file) == name)
        {
            return Err(format!("{} has changed in between", one_line(&name)));
        }
    }
    Ok(())
}

/// For each routine, the bodies of the IR that its code is in: its own, or else those of the callers that have it
/// inlined. No other file can call a local routine, so the callers' code tells whose it is.
fn hosts(image: &Image<'_>, matching: &Matching<'_>) -> IdVec<RoutineId, Vec<GlobalId>> {
    const MOST_HOSTS: usize = 8;
    let (code, mut hosts) = (image.code, matching.bodies.clone());
    let mut pending: Vec<_> = code.routines.ids().filter(|&routine| !hosts[routine].is_empty()).collect();
    while let Some(caller) = pending.pop() {
        for note in &image.traces[caller].notes {
            let Event::Call { callee: Callee::Routine(callee), .. } = note.event else { continue };
            let mut symbols = code.symbols_of(callee).peekable();
            let is_local = symbols.peek().is_some()
                && symbols
                    .all(|it| it.binding == Binding::Local && !matching.sources.lack(it) && !it.name.starts_with("__"));
            if is_local && matching.bodies[callee].is_empty() {
                let new: Vec<_> = hosts[caller].iter().filter(|host| !hosts[callee].contains(host)).copied().collect();
                if !new.is_empty() && hosts[callee].len() < MOST_HOSTS {
                    hosts[callee].extend(new);
                    pending.push(callee);
                }
            }
        }
    }
    hosts
}

#[derive(PartialEq)]
enum Verdict {
    /// The IR shows it.
    Explained,
    /// The IR shows that it is a mere number.
    Coincidence,
    Foreign,
    Stray,
}

/// Tells whose each reference to a routine is.
struct Judge<'a> {
    code: &'a Code<'a>,
    module: &'a Module,
    matching: &'a Matching<'a>,
    hosts: &'a IdVec<RoutineId, Vec<GlobalId>>,
    /// What each global is mentioned by, and whether for more than a call.
    users: IdVec<GlobalId, Vec<(GlobalId, bool)>>,
    /// For each routine, the globals that may come by its address without being handed it.
    knowers: FxHashMap<RoutineId, FxHashSet<GlobalId>>,
    /// The variables that are certain to have a symbol in the image.
    named: FxHashSet<GlobalId>,
    /// How many references to each routine unnamed data has been found to hold.
    unnamed_counts: FxHashMap<RoutineId, usize>,
}

impl<'a> Judge<'a> {
    fn new(
        code: &'a Code<'a>,
        module: &'a Module,
        matching: &'a Matching<'a>,
        hosts: &'a IdVec<RoutineId, Vec<GlobalId>>,
    ) -> Self {
        let mut users = IdVec::filled(Vec::new(), module.globals().len());
        for user in module.globals() {
            let mut mention = |value, is_taken| {
                for_each_global(module, value, &mut |used| users[behind(module, used)].push((user, is_taken)));
            };
            module[user].initializer().into_iter().for_each(|value| mention(value, true));
            for (body, inst) in module.body(user).into_iter().flat_map(|body| body.insts().map(move |it| (body, it))) {
                body.for_each_use(inst, |value, role| mention(value, !matches!(role, OperandRole::Callee)));
            }
        }
        let named =
            code.elf.objects().map(|object| matching.globals(object)).filter(|all| all.len() == 1).flatten().collect();
        Self {
            code,
            module,
            matching,
            hosts,
            users,
            knowers: FxHashMap::default(),
            named,
            unnamed_counts: FxHashMap::default(),
        }
    }

    fn verdict(&mut self, holder: Holder, routine: RoutineId, owners: &IdVec<RoutineId, Owner>) -> Verdict {
        let (code, module) = (self.code, self.module);
        let functions: Vec<_> = code.symbols_of(routine).flat_map(|symbol| self.matching.globals(symbol)).collect();
        let explained_if = |is_explained| if is_explained { Verdict::Explained } else { Verdict::Stray };
        // No other file can name what is local to the IR's.
        let is_private = !self.matching.bodies[routine].is_empty()
            && functions.iter().all(|&it| module[it].linkage.is_local())
            && code.symbols_of(routine).all(|symbol| symbol.binding == Binding::Local);
        let foreign = if is_private { Verdict::Coincidence } else { Verdict::Foreign };
        match holder {
            Holder::Routine(holder) if !self.hosts[holder].is_empty() => {
                explained_if(self.knows(holder, routine, &functions))
            }
            Holder::Routine(holder) if owners[holder] == Owner::Unclear => Verdict::Stray,
            Holder::Routine(_) => foreign,
            Holder::Object(object, offset) => {
                let symbol = &code.elf.symbols[object];
                let variables = self.matching.globals(symbol);
                let words: Vec<_> = variables.iter().filter_map(|&it| word_at(module, it, offset.into())).collect();
                let is_its_address =
                    |word: &Word| matches!(*word, Word::Address(it) if functions.contains(&behind(module, it)));
                match () {
                    _ if words.iter().any(is_its_address) => Verdict::Explained,
                    _ if words.contains(&Word::Number(code.routines[routine].extent.start)) => Verdict::Coincidence,
                    _ if is_defined(module, &variables) => Verdict::Stray,
                    _ if symbol.binding != Binding::Local || self.matching.sources.lack(symbol) => foreign,
                    _ => explained_if(self.has_unnamed_left(routine, &functions)),
                }
            }
            Holder::Unnamed => explained_if(self.has_unnamed_left(routine, &functions)),
        }
    }

    /// Whether the IR of `holder`, or of anything that it could have inlined or read, takes the address of `routine`.
    fn knows(&mut self, holder: RoutineId, routine: RoutineId, functions: &[GlobalId]) -> bool {
        let takers =
            functions.iter().flat_map(|&function| &self.users[function]).filter(|user| user.1).map(|user| user.0);
        let hosts = &self.hosts[holder];
        if takers.clone().any(|taker| hosts.contains(&taker)) {
            return true;
        }
        let knowers = self.knowers.entry(routine).or_insert_with(|| {
            let (mut knowers, mut pending) = (FxHashSet::default(), Vec::from_iter(takers));
            while let Some(global) = pending.pop() {
                pending
                    .extend(knowers.insert(global).then_some(&self.users[global]).into_iter().flatten().map(|it| it.0));
            }
            knowers
        });
        hosts.iter().any(|host| knowers.contains(host))
    }

    /// Whether the IR's constants without a symbol hold `routine` once more than has been seen so far.
    fn has_unnamed_left(&mut self, routine: RoutineId, functions: &[GlobalId]) -> bool {
        let is_unnamed = |user: GlobalId| self.module[user].initializer().is_some() && !self.named.contains(&user);
        let held =
            functions.iter().flat_map(|&function| &self.users[function]).filter(|user| is_unnamed(user.0)).count();
        let seen = self.unnamed_counts.entry(routine).or_default();
        *seen += 1;
        *seen <= held
    }
}

fn for_each_global(module: &Module, value: Value, visit: &mut dyn FnMut(GlobalId)) {
    match value.kind() {
        Operand::Global(global) => visit(global),
        Operand::Const(constant) => module[constant].operands().for_each(|part| for_each_global(module, part, visit)),
        Operand::Inst(_) | Operand::Arg(_) => {}
    }
}
