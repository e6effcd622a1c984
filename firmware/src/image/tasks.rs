//! Finds the tasks that an image creates, from the arguments of each call of a kernel's creators.
//!
//! A function that hands its own arguments on is a creator too. The creators' own calls of each other are left out.

use attributor::names::without_suffixes;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;
use wildmatch::WildMatch;

use super::Image;
use super::code::RoutineId;
use super::decode::Width;
use super::elf::Binding;
use super::flow::{Callee, Event, State, Value};
use super::kernel::{Kernel, Source};
use super::references::Holder;

/// How many functions may hand an entry on to each other.
const DEEPEST_WRAPPER: u32 = 8;

#[derive(Default)]
pub struct Tasks<'k> {
    /// Each task's entry and the size of its stack, with its kernel.
    pub found: IndexMap<(RoutineId, Option<u64>), &'k Kernel>,
    /// The routines that create a task whose entry is unknown, each with the address of the call; and the creators
    /// that pointers may lead to.
    pub doubts: Vec<(RoutineId, Option<u32>)>,
    /// A kernel whose creators may have been inlined somewhere, so that tasks have been missed.
    pub inlined: Option<&'k Kernel>,
    /// The kernels that are in the image.
    pub kernels: Vec<&'k Kernel>,
    /// The references to entries that go nowhere but to a kernel.
    pub handed_over: Vec<(Holder, RoutineId)>,
}

/// A number that a creator needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Datum {
    OneOf(Vec<u32>),
    From(Source),
    Unknown,
}

/// A routine each call of which creates a task.
#[derive(Clone)]
struct Creation<'k> {
    routine: RoutineId,
    entry: Datum,
    size: Datum,
    unit: u32,
    kernel: &'k Kernel,
    wrappers: u32,
}

pub fn find<'a, 'k>(image: &'a Image<'a>, kernels: &'k [Kernel]) -> Tasks<'k> {
    let code = image.code;
    let mut search = Search { image, tasks: Tasks::default(), pending: Vec::new(), taken: FxHashSet::default() };
    search.taken.extend(image.references.to_routines(code).map(|(_, routine)| routine));
    let is_public =
        |routine, name: &str| code.symbols_of(routine).any(|it| it.name == name && it.binding != Binding::Local);
    let mut described = IndexSet::new();
    for kernel in kernels {
        let before = described.len();
        for creator in &kernel.creators {
            for routine in routines_named(image, &creator.function).filter(|&routine| described.insert(routine)) {
                // An optimiser may have dropped some of a local function's arguments. An entry is known when seen.
                let is_public = is_public(routine, &creator.function);
                let datum = |source: Option<Source>| source.map_or(Datum::Unknown, Datum::From);
                let (entry, size) = (datum(creator.entry), datum(creator.size.filter(|_| is_public)));
                search.pending.push(Creation { routine, entry, size, unit: creator.unit, kernel, wrappers: 0 });
            }
        }
        if described.len() > before || kernel.marks.iter().any(|mark| code.elf.value_of(mark).is_some()) {
            search.tasks.kernels.push(kernel);
            search.read_tables(kernel);
            // Only link-time optimisation makes them local.
            let is_local = |name: &str| routines_named(image, name).map(|it| is_public(it, name)).max() == Some(false);
            let is_optimised = kernel.creators.iter().any(|creator| is_local(&creator.function));
            search.tasks.inlined = search.tasks.inlined.or(is_optimised.then_some(kernel));
        }
    }

    let readers = search.tasks.kernels.iter().flat_map(|kernel| &kernel.tables).flat_map(|table| &table.read_by);
    let readers: FxHashSet<_> = readers.flat_map(|name| routines_named(image, name)).collect();
    let inner = search.called_only_by(described);
    let mut seen = FxHashSet::default();
    while let Some(creation) = search.pending.pop() {
        if seen.insert((creation.routine, creation.entry.clone(), creation.size.clone())) {
            search.follow(&creation, &inner);
        }
    }
    let mut tasks = search.tasks;
    tasks.doubts.retain(|(routine, _)| !readers.contains(routine));
    // An entry that goes to nothing but creators cannot be what some pointer holds.
    let entries: FxHashSet<_> = seen.into_iter().map(|(creator, entry, _)| (Callee::Routine(creator), entry)).collect();
    let is_entry = |(callee, reg): (_, u8)| entries.contains(&(callee, Datum::From(Source::Argument(reg.into()))));
    let started: FxHashSet<_> = tasks.found.keys().map(|task| task.0).collect();
    for (holder, routine) in image.references.to_routines(code).filter(|(_, routine)| started.contains(routine)) {
        let Holder::Routine(caller) = holder else { continue };
        let mut ways = image.traces[caller].handings_on(routine).peekable();
        if ways.peek().is_some() && ways.all(|way| way.is_some_and(is_entry)) {
            tasks.handed_over.push((holder, routine));
        }
    }
    tasks.found.sort_unstable_keys();
    tasks.doubts.sort_unstable();
    tasks.doubts.dedup_by_key(|doubt| doubt.0);
    tasks
}

/// Clones count too.
pub fn routines_named(image: &Image<'_>, name: &str) -> impl Iterator<Item = RoutineId> {
    let has_name = move |symbol: &str| symbol.starts_with(name) && without_suffixes(symbol) == name;
    image.code.routines.ids().filter(move |&routine| image.code.symbols_of(routine).any(|it| has_name(&it.name)))
}

struct Search<'a, 'k> {
    image: &'a Image<'a>,
    tasks: Tasks<'k>,
    pending: Vec<Creation<'k>>,
    /// The routines whose addresses are taken.
    taken: FxHashSet<RoutineId>,
}

impl<'k> Search<'_, 'k> {
    /// The `routines`, and those that nothing else reaches.
    fn called_only_by(&self, mut routines: IndexSet<RoutineId>) -> IndexSet<RoutineId> {
        let mut next = 0;
        while let Some(&routine) = routines.get_index(next) {
            for note in &self.image.traces[routine].notes {
                if let Event::Call { callee: Callee::Routine(callee), .. } = note.event
                    && !self.taken.contains(&callee)
                    && self.image.references.callers[callee].iter().all(|caller| routines.contains(caller))
                {
                    routines.insert(callee);
                }
            }
            next += 1;
        }
        routines
    }

    fn read_tables(&mut self, kernel: &'k Kernel) {
        let code = self.image.code;
        for table in &kernel.tables {
            let pattern = WildMatch::new(&table.objects);
            for (index, object) in code.elf.symbols.iter().enumerate().filter(|(_, it)| pattern.matches(&it.name)) {
                let word = |offset| code.elf.read(object.address.checked_add(offset)?, 4);
                if let Some(entry) = word(table.entry).and_then(|entry| code.routine_at(entry)) {
                    self.tasks.found.insert((entry, word(table.size).map(u64::from)), kernel);
                    self.tasks.handed_over.push((Holder::Object(index, table.entry), entry));
                }
            }
        }
    }

    /// Looks at each call of a creator, but for those in the `inner` parts of the kernel.
    fn follow(&mut self, creation: &Creation<'k>, inner: &IndexSet<RoutineId>) {
        let Image { flow, traces, references, .. } = self.image;
        if self.taken.contains(&creation.routine) {
            // A call through a pointer may pass anything.
            match &creation.entry {
                Datum::OneOf(entries) => _ = self.add(entries, &Datum::Unknown, creation),
                _ => self.tasks.doubts.push((creation.routine, None)),
            }
        }
        for &caller in references.callers[creation.routine].iter().filter(|&caller| !inner.contains(caller)) {
            for note in flow.trace_with_arguments(caller, traces).notes {
                let Event::Call { callee: Callee::Routine(callee), state: Some(state), .. } = note.event else {
                    continue;
                };
                if callee == creation.routine && !self.follow_call(creation, caller, &state) {
                    self.tasks.doubts.push((caller, Some(note.address)));
                }
            }
        }
    }

    /// Whether the call is understood.
    fn follow_call(&mut self, creation: &Creation<'k>, caller: RoutineId, state: &State) -> bool {
        let [entry, size] = [&creation.entry, &creation.size].map(|datum| self.in_caller(datum, state));
        let is_called = !self.image.references.callers[caller].is_empty() || self.taken.contains(&caller);
        let may_wrap = creation.wrappers < DEEPEST_WRAPPER;
        match (&entry, &size) {
            (Datum::Unknown, _) => {
                self.own_entries(caller, creation.kernel).is_some_and(|entries| self.add(&entries, &size, creation))
            }
            (Datum::From(_), _) | (_, Datum::From(_)) if may_wrap && is_called => {
                self.pending.push(Creation {
                    routine: caller,
                    entry,
                    size,
                    wrappers: creation.wrappers + 1,
                    ..*creation
                });
                true
            }
            (Datum::OneOf(entries), _) => self.add(entries, &size, creation),
            // Nothing calls it.
            _ => may_wrap,
        }
    }

    /// The routines that `caller` names, if it creates no others. Unoptimised code keeps them where no walk can follow.
    fn own_entries(&self, caller: RoutineId, kernel: &Kernel) -> Option<Vec<u32>> {
        let Image { code, references, .. } = self.image;
        code.symbols_of(caller).find(|symbol| kernel.own_tasks_in.contains(&symbol.name))?;
        let named = references.all.iter().filter(|it| it.holder == Holder::Routine(caller)).map(|it| it.address);
        let entries: Vec<_> = named.filter(|&address| code.routine_at(address).is_some()).collect();
        (!entries.is_empty()).then_some(entries)
    }

    fn in_caller(&self, datum: &Datum, state: &State) -> Datum {
        let code = self.image.code;
        let Datum::From(source @ (Source::Argument(position) | Source::Field(position, _))) = *datum else {
            return datum.clone();
        };
        let value = match (state.argument(position, code), source) {
            (Value::Entry(reg @ 0..4), Source::Field(_, offset)) => {
                return Datum::From(Source::Field(reg.into(), offset));
            }
            (Value::Number(0), Source::Field(..)) => Value::UNKNOWN,
            (pointer, Source::Field(_, offset)) => state.load(&pointer.plus(offset), Width::Word, code),
            (value, Source::Argument(_)) => value,
        };
        match value {
            Value::Entry(reg @ 0..4) => Datum::From(Source::Argument(reg.into())),
            Value::Number(_) | Value::OneOf(_) => Datum::OneOf(value.numbers().unwrap_or_default()),
            _ => Datum::Unknown,
        }
    }

    /// Whether all the `entries` are routines.
    fn add(&mut self, entries: &[u32], size: &Datum, creation: &Creation<'k>) -> bool {
        // A size of zero asks for the kernel's default.
        let least = if let Datum::OneOf(sizes) = size { sizes.first().filter(|&&size| size > 0) } else { None };
        let bytes = least.map(|&size| u64::from(size) * u64::from(creation.unit));
        let routines: Option<Vec<_>> = entries.iter().map(|&entry| self.image.code.routine_at(entry)).collect();
        self.tasks.found.extend(routines.iter().flatten().map(|&entry| ((entry, bytes), creation.kernel)));
        routines.is_some()
    }
}
