//! The engine, on a toy program that has nothing to do with LLVM.

use std::sync::atomic::{AtomicU32, Ordering};

use attributor::engine::{
    Attribute, Bounds, Cause, Context, Direction, Lattice, MaySet, Options, Program, Requirements, Schedule, Site,
    Solution, Solver, Unit, check_laws,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A function that has some effects of its own, and those of its callees rotated by one bit.
#[derive(Clone, Debug, Default)]
struct Node {
    callees: Vec<usize>,
    effects: u8,
    /// Effects that it has only if its callers may ask for them.
    on_request: u8,
    /// What is asked of it from outside.
    requests: u8,
}

struct Toy {
    nodes: Vec<Node>,
    callers: Vec<Vec<usize>>,
    updates: Vec<AtomicU32>,
}

impl Toy {
    fn new(nodes: Vec<Node>) -> Self {
        let mut callers = vec![Vec::new(); nodes.len()];
        for (caller, node) in nodes.iter().enumerate() {
            node.callees.iter().for_each(|&callee| callers[callee].push(caller));
        }
        Self { updates: nodes.iter().map(|_| AtomicU32::new(0)).collect(), nodes, callers }
    }

    /// A program whose last node alone has an effect.
    fn shaped(count: usize, callees: impl Fn(usize) -> Vec<usize>) -> Self {
        let node = |index| Node { callees: callees(index), effects: u8::from(index == count - 1), ..Node::default() };
        Self::new((0..count).map(node).collect())
    }

    fn effects(&self, node: usize, requests: u64, of_callee: impl Fn(usize) -> u64) -> u64 {
        let node = &self.nodes[node];
        let own = u64::from(node.effects) | u64::from(node.on_request) & requests;
        node.callees.iter().fold(own, |all, &callee| all | u64::from((of_callee(callee) as u8).rotate_left(1)))
    }

    fn requests(&self, node: usize, of_caller: impl Fn(usize) -> u64) -> u64 {
        self.callers[node].iter().fold(self.nodes[node].requests.into(), |all, &caller| all | of_caller(caller))
    }

    fn solve(&self, options: Options) -> Solution<Self> {
        Solver::new(self, options).with(Effects).with(Requests).with(Pure).with(Terminates).solve()
    }

    fn states(&self, solution: &Solution<Self>) -> Vec<(u64, u64)> {
        let units = (0..self.nodes.len()).map(Unit::new);
        units.map(|unit| (solution.get::<Effects>(unit).0, solution.get::<Requests>(unit).0)).collect()
    }

    /// Alternates whole-program fixpoints, with no components, dependencies or reuse.
    fn naive_states(&self) -> Vec<(u64, u64)> {
        let nodes = || 0..self.nodes.len();
        let fixpoint = |step: &dyn Fn(usize, &[u64]) -> u64| {
            let mut states = vec![0; self.nodes.len()];
            while let next = nodes().map(|node| step(node, &states)).collect::<Vec<_>>()
                && next != states
            {
                states = next;
            }
            states
        };
        let mut requests = vec![0xff; self.nodes.len()];
        loop {
            let effects = fixpoint(&|node, states| self.effects(node, requests[node], |callee| states[callee]));
            let next = fixpoint(&|node, states| self.requests(node, |caller| states[caller] & effects[caller]));
            if next == requests {
                return effects.into_iter().zip(requests).collect();
            }
            requests = next;
        }
    }
}

impl Program for Toy {
    fn unit_count(&self) -> usize {
        self.nodes.len()
    }

    fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
        self.nodes[unit.index()].callees.iter().map(|&callee| Unit::new(callee))
    }
}

struct Effects;

impl Attribute<Toy> for Effects {
    const NAME: &'static str = "effects";
    type Key = Unit;
    type State = MaySet;

    fn initial(&self, _: &Toy, _: Unit) -> Bounds<MaySet> {
        Bounds::new(MaySet(0xff), MaySet(0))
    }

    fn update(&self, cx: &Context<'_, Toy>, unit: Unit) -> MaySet {
        cx.program().updates[unit.index()].fetch_add(1, Ordering::Relaxed);
        let requests = cx.get::<Requests>(unit).0;
        MaySet(cx.program().effects(unit.index(), requests, |callee| cx.get::<Self>(Unit::new(callee)).0))
    }
}

struct Requests;

impl Attribute<Toy> for Requests {
    const NAME: &'static str = "requests";
    const DIRECTION: Direction = Direction::TopDown;
    type Key = Unit;
    type State = MaySet;

    fn initial(&self, _: &Toy, _: Unit) -> Bounds<MaySet> {
        Bounds::new(MaySet(0xff), MaySet(0))
    }

    fn update(&self, cx: &Context<'_, Toy>, unit: Unit) -> MaySet {
        let passed = |caller| cx.get::<Self>(Unit::new(caller)).0 & cx.get::<Effects>(Unit::new(caller)).0;
        MaySet(cx.program().requests(unit.index(), passed))
    }
}

/// Neither the unit nor anything that it calls has effects of its own.
struct Pure;

impl Attribute<Toy> for Pure {
    const NAME: &'static str = "pure";
    type Key = Unit;
    type State = bool;

    fn initial(&self, _: &Toy, _: Unit) -> Bounds<bool> {
        Bounds::new(false, true)
    }

    fn update(&self, cx: &Context<'_, Toy>, unit: Unit) -> bool {
        if cx.program().nodes[unit.index()].effects != 0 {
            return cx.give_up("has effects");
        }
        (0..).zip(cx.program().callees(unit)).all(|(index, callee)| {
            cx.at(Site { unit, index });
            cx.get::<Self>(callee)
        })
    }
}

struct Terminates;

impl Attribute<Toy> for Terminates {
    const NAME: &'static str = "terminates";
    type Key = Unit;
    type State = bool;

    fn initial(&self, _: &Toy, _: Unit) -> Bounds<bool> {
        Bounds::new(false, true)
    }

    fn update(&self, cx: &Context<'_, Toy>, unit: Unit) -> bool {
        cx.program().callees(unit).all(|callee| cx.proven::<Self>(callee))
    }
}

fn programs() -> impl Strategy<Value = Vec<Node>> {
    (1..14usize).prop_flat_map(|count| {
        let sparse = || prop_oneof![3 => Just(0u8), 1 => (0..8u8).prop_map(|bit| 1 << bit)];
        let node = (prop::collection::vec(0..count, 0..3), sparse(), any::<u8>(), sparse());
        let node =
            node.prop_map(|(callees, effects, on_request, requests)| Node { callees, effects, on_request, requests });
        prop::collection::vec(node, count)
    })
}

fn schedules() -> impl Strategy<Value = Options> {
    prop_oneof![Just(Schedule::Scc), Just(Schedule::Module)].prop_map(|schedule| Options::default().schedule(schedule))
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn agrees_with_a_naive_solver(nodes in programs(), options in schedules()) {
        let toy = Toy::new(nodes);
        let solution = toy.solve(options);
        prop_assert!(solution.has_converged() && solution.non_monotone_facts().is_empty());
        prop_assert_eq!(toy.states(&solution), toy.naive_states());
    }

    #[test]
    fn limits_only_weaken(nodes in programs(), options in schedules(), rounds in 0..5u32, sweeps in 0..5u32) {
        let toy = Toy::new(nodes);
        let solution = toy.solve(options.max_iterations(rounds).max_sweeps(sweeps));
        let (limited, best) = (toy.states(&solution), toy.naive_states());
        for (limited, best) in limited.iter().zip(&best) {
            prop_assert!(MaySet(best.0).implies(&MaySet(limited.0)) && MaySet(best.1).implies(&MaySet(limited.1)));
        }
        prop_assert!(!solution.has_converged() || limited == best);
    }

    #[test]
    fn threads_change_nothing(nodes in programs(), rounds in 1..6u32) {
        let toy = Toy::new(nodes);
        let run = || {
            let solution = toy.solve(Options::default().max_iterations(rounds));
            (toy.states(&solution), solution.stats(), solution.why_not::<Effects>(Unit::new(0)))
        };
        prop_assert_eq!(on_threads(1, run), on_threads(4, run));
    }

    #[test]
    fn explanations_follow_calls_to_the_fault(nodes in programs(), options in schedules()) {
        let toy = Toy::new(nodes);
        let solution = toy.solve(options);
        for unit in (0..toy.nodes.len()).map(Unit::new).filter(|&unit| !solution.get::<Pure>(unit)) {
            let steps = solution.why_not::<Pure>(unit);
            for pair in steps.windows(2) {
                let site = pair[0].site.unwrap();
                prop_assert_eq!(toy.nodes[site.unit.index()].callees[site.index as usize], pair[1].fact.unit.index());
            }
            prop_assert_eq!(steps.last().unwrap().cause, Cause::Reason("has effects"));
        }
    }

    #[test]
    fn stock_lattices_keep_the_laws(sets in prop::collection::vec(any::<u64>().prop_map(MaySet), 3)) {
        prop_assert_eq!(check_laws(&sets), Ok(()));
        prop_assert_eq!(check_laws(&[false, true]), Ok(()));
    }
}

#[test]
fn the_law_checker_rejects_a_non_lattice() {
    #[derive(Clone, Debug, PartialEq)]
    struct Sum(u8);

    impl Lattice for Sum {
        fn worst() -> Self {
            Self(u8::MAX)
        }

        fn join(&self, other: &Self) -> Self {
            Self(self.0.saturating_add(other.0))
        }

        fn meet(&self, other: &Self) -> Self {
            Self(self.0.min(other.0))
        }
    }

    assert!(check_laws(&[Sum(1)]).unwrap_err().to_string().contains("join is idempotent"));
}

#[test]
fn a_fact_outside_cycles_is_updated_once() {
    let toy = Toy::shaped(50, |index| (index + 1..50).collect());
    let solution = Solver::new(&toy, Options::default().max_iterations(1)).with(Effects).solve();
    assert!(solution.has_converged());
    assert!(toy.updates.iter().all(|count| count.load(Ordering::Relaxed) == 1));
}

#[test]
fn a_hard_component_costs_only_its_own_facts() {
    let toy = Toy::shaped(4, |index| [vec![1], vec![], vec![3], vec![2]][index].clone());
    let solution = Solver::new(&toy, Options::default().max_iterations(2)).with(Effects).solve();
    assert_eq!(solution.cut_units(), [Unit::new(2), Unit::new(3)]);
    assert_eq!(solution.get::<Effects>(Unit::new(0)), MaySet(0));
    assert_eq!(solution.get::<Effects>(Unit::new(2)), MaySet(0xff));
    assert_eq!(solution.why_not::<Effects>(Unit::new(2))[0].cause, Cause::Limit);
}

#[test]
fn a_cycle_cannot_prove_its_own_termination() {
    let toy = Toy::shaped(5, |index| [vec![1], vec![2], vec![1], vec![4], vec![]][index].clone());
    for schedule in [Schedule::Scc, Schedule::Module] {
        let solution = toy.solve(Options::default().schedule(schedule));
        let terminates: Vec<_> = (0..5).map(|index| solution.get::<Terminates>(Unit::new(index))).collect();
        assert_eq!(terminates, [false, false, false, true, true]);
        assert_eq!(solution.why_not::<Terminates>(Unit::new(0)).last().unwrap().cause, Cause::Cycle);
        assert_eq!(solution.rests_on::<Terminates>(Unit::new(3))[0].unit, Unit::new(4));
    }
}

#[test]
fn work_is_linear_in_extreme_graphs() {
    const COUNT: usize = 100_000;
    const LAST: usize = COUNT - 1;
    let chain = |index: usize| if index < LAST { vec![index + 1] } else { vec![] };
    let ring = |index: usize| vec![(index + 1) % COUNT];
    let two_way = |index: usize| vec![index.saturating_sub(1), (index + 1).min(LAST)];
    let fan_in = |index: usize| if index < LAST { vec![LAST] } else { vec![] };
    for shape in [&chain as &dyn Fn(usize) -> Vec<usize>, &ring, &two_way, &fan_in] {
        let toy = Toy::shaped(COUNT, shape);
        let solution = Solver::new(&toy, Options::default()).with(Pure).solve();
        assert!(solution.has_converged());
        assert!(solution.stats().attributes[0].updates <= 3 * COUNT as u64);
        assert_eq!(solution.why_not::<Pure>(Unit::new(0)).last().unwrap().fact.unit, Unit::new(LAST));
    }
}

/// Needs [`Pure`] and itself, and would read [`Terminates`] if that were solved.
struct Needy;

impl Attribute<Toy> for Needy {
    const NAME: &'static str = "needy";
    type Key = Unit;
    type State = bool;

    fn requires(&self, needs: &mut Requirements<Toy>) {
        needs.add(Self);
        needs.add(Pure);
        needs.benefits_from::<Terminates>();
    }

    fn initial(&self, _: &Toy, _: Unit) -> Bounds<bool> {
        Bounds::new(false, true)
    }

    fn update(&self, cx: &Context<'_, Toy>, unit: Unit) -> bool {
        cx.get::<Pure>(unit) && !cx.is_solving::<Effects>()
    }
}

#[test]
fn what_an_attribute_requires_is_solved_before_it() {
    let toy = Toy::shaped(2, |_| vec![]);
    let solver = || Solver::new(&toy, Options::default()).with(Needy);
    let names = |solution: Solution<Toy>| solution.stats().attributes.iter().map(|each| each.name).collect::<Vec<_>>();
    assert!(solver().solve().get::<Needy>(Unit::new(0)));
    assert_eq!(names(solver().solve()), ["pure", "needy"]);
    assert_eq!(names(solver().with(Effects).with(Terminates).solve()), ["pure", "terminates", "needy", "effects"]);
}

/// Has an effect exactly if its callees seem to have none, which is not monotone unless it `REMEMBERS`.
struct Contrary<const REMEMBERS: bool>;

impl<const REMEMBERS: bool> Attribute<Toy> for Contrary<REMEMBERS> {
    const NAME: &'static str = "contrary";
    type Key = Unit;
    type State = MaySet;

    fn initial(&self, _: &Toy, _: Unit) -> Bounds<MaySet> {
        Bounds::new(MaySet(0xff), MaySet(0))
    }

    fn update(&self, cx: &Context<'_, Toy>, unit: Unit) -> MaySet {
        let own = MaySet(cx.program().callees(unit).all(|callee| cx.get::<Self>(callee).0 == 0).into());
        if REMEMBERS { own.join(&cx.so_far::<Self>()) } else { own }
    }
}

#[test]
fn a_debug_build_reports_an_update_that_is_not_monotone() {
    let toy = Toy::shaped(2, |index| vec![1; index]);
    let solution = Solver::new(&toy, Options::default()).with(Contrary::<false>).solve();
    let reported: Vec<_> = solution.non_monotone_facts().iter().map(|fact| (fact.attribute, fact.unit)).collect();
    assert_eq!(reported, Vec::from_iter(cfg!(debug_assertions).then_some(("contrary", Unit::new(1)))));
    assert_eq!(solution.get::<Contrary<false>>(Unit::new(1)), MaySet(1));
    assert_eq!(Solver::new(&toy, Options::default()).with(Contrary::<true>).solve().non_monotone_facts(), []);
}
