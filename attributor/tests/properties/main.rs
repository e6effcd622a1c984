//! Properties of inference, on random modules with recursion, memory, unwinding, poison, `byval`, variadic calls,
//! volatile accesses, and function addresses in memory.
//!
//! The seed is fixed. Set `PROPTEST_CASES` for a longer search.

mod claims;
mod generate;
mod interpret;
mod laws;
mod memory;
mod observer;
mod pointers;
mod rewrites;

use std::collections::BTreeMap;
use std::fmt;

use attributor::attributes::{Cx, Dereferenceable};
use attributor::engine::{Attribute, Bounds, Options, Schedule};
use attributor::program::{Ir, Param};
use attributor::{Config, Facts, infer, infer_with};
use attributor_ir::{AttrPosition, ByteSet, Captures, GlobalId, MemoryEffects, ModRef, Module, Op};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::claims::{Claims, InstClaims, Known, ParamClaims, ValueClaims};
use crate::generate::Choices;

/// Strings of choices, which a failure prints on one line.
struct Strings(Vec<Vec<u8>>);

impl fmt::Debug for Strings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.0)
    }
}

fn functions() -> impl Strategy<Value = Strings> {
    vec(vec(any::<u8>(), 0..200), 1..6).prop_map(Strings)
}

fn runs() -> impl Strategy<Value = Strings> {
    vec(vec(any::<u8>(), 32), 20).prop_map(Strings)
}

fn config() -> ProptestConfig {
    let cases = ProptestConfig::default().cases.max(1000);
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn parse(text: &str) -> Module {
    Module::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn claims_of(facts: &Facts<'_>) -> Vec<Claims> {
    assert_eq!(facts.solution().non_monotone_facts(), []);
    facts.program().module().globals().map(|function| Claims::of(facts, function)).collect()
}

fn claims_with_pointers(facts: &Facts<'_>) -> Vec<Claims> {
    let mut claims = claims_of(facts);
    facts
        .program()
        .module()
        .globals()
        .zip(&mut claims)
        .for_each(|(function, claims)| claims.add_pointers(facts, function));
    claims
}

fn claims_by_name(module: &Module, options: Options) -> BTreeMap<String, Claims> {
    let claims = claims_of(&infer(module, &Config::default().options(options)));
    module.globals().map(|function| module[function].name.to_string()).zip(claims).collect()
}

/// The claims that any of the runs contradicts, by function and kind.
fn refuted(module: &Module, claims: &[Claims], runs: &Strings) -> Vec<(String, &'static str)> {
    let mut all = Vec::new();
    for choices in &runs.0 {
        let run = interpret::run(module, claims, Choices(choices.iter()));
        all.extend(run.refuted.into_iter().map(|(global, what)| (module[global].name.to_string(), what)));
    }
    all.sort();
    all.dedup();
    all
}

fn annotated(text: &str) -> String {
    let (module, mut written) = (parse(text), Vec::new());
    module.write(&infer(&module, &Config::default()).edits(), &mut written).unwrap();
    String::from_utf8(written).unwrap()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_run_contradicts_a_fact(functions in functions(), runs in runs(), limit in 0..16u32) {
        let text = generate::module(&functions.0, false);
        let options = if limit < 4 { Options::default().max_iterations(limit) } else { Options::default() };
        let module = parse(&text);
        let refuted = refuted(&module, &claims_with_pointers(&infer(&module, &Config::default().options(options))), &runs);
        prop_assert!(refuted.is_empty(), "{refuted:?} in\n{}", annotated(&text));
    }

    #[test]
    fn a_limit_gives_no_fact_that_converging_lacks(functions in functions(), limit in 0..5u32) {
        let text = generate::module(&functions.0, false);
        let module = parse(&text);
        let converged = claims_by_name(&module, Options::default());
        for limited in [Options::max_iterations, Options::max_sweeps] {
            for (name, claims) in claims_by_name(&module, limited(Options::default(), limit)) {
                prop_assert!(converged[&name].implies(&claims), "{name}: {claims:?}\n{:?}\n{text}", converged[&name]);
            }
        }
    }

    #[test]
    fn order_and_schedule_do_not_matter(functions in functions()) {
        let [text, reversed] = [false, true].map(|is_reversed| generate::module(&functions.0, is_reversed));
        let expected = claims_by_name(&parse(&text), Options::default());
        for (other, schedule) in [(&reversed, Schedule::Scc), (&text, Schedule::Module)] {
            for (name, claims) in claims_by_name(&parse(other), Options::default().schedule(schedule)) {
                prop_assert_eq!(&claims, &expected[&name], "{} under {:?} in\n{}", &name, schedule, &text);
            }
        }
    }

    /// It may add facts: one that is written costs a search nothing, so the search reaches further.
    #[test]
    fn a_second_run_repeats_no_fact_and_adds_only_true_ones(functions in functions(), runs in runs()) {
        let text = generate::module(&functions.0, false);
        let [module, once] = [parse(&text), parse(&annotated(&text))];
        let [first, second] = [&module, &once].map(|module| infer(module, &Config::default()));
        for function in module.globals() {
            let repeated = second.gains(function).into_iter().find(|gain| first.gains(function).contains(gain));
            prop_assert_eq!(repeated, None, "{} in\n{}", &module[function].name, &text);
        }
        let refuted = refuted(&module, &claims_of(&second), &runs);
        prop_assert!(refuted.is_empty(), "{refuted:?} in\n{}", annotated(&annotated(&text)));
    }

    #[test]
    fn every_question_gets_an_answer_that_agrees_with_the_facts(functions in functions()) {
        let module = parse(&generate::module(&functions.0, false));
        let (facts, function) = (infer(&module, &Config::default()), module.global_named("f0").unwrap());
        for question in facts.questions(function) {
            let why = facts.explain(function, question).unwrap();
            prop_assert!(why.holds || !why.obstacles.is_empty(), "{question}: {why:?}");
            prop_assert!(why.obstacles.iter().all(|chain| chain.last().unwrap().cause.is_some()), "{question}: {why:?}");
        }
        prop_assert_eq!(facts.explain(function, "nounwind".parse()?).unwrap().holds, facts.is_nounwind(function));
    }
}

/// Samples of modules, each with its runs.
fn samples(count: usize) -> impl Iterator<Item = (String, Strings)> {
    let mut runner = TestRunner::new(config());
    let sample = move |_| (functions(), runs()).new_tree(&mut runner).unwrap().current();
    (0..count).map(sample).map(|(functions, runs)| (generate::module(&functions.0, false), runs))
}

#[test]
fn threads_do_not_matter() {
    let [one, many] = [1, 4].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for (text, _) in samples(200) {
        assert_eq!(one.install(|| annotated(&text)), many.install(|| annotated(&text)));
    }
}

/// A kind of claim, and what makes such a claim about a global unsound.
type Corruption<'c> = (&'static str, Box<dyn Fn(&Facts<'_>, GlobalId, &mut Claims) + 'c>);

fn corruption<'c>(kind: &'static str, corrupt: impl Fn(&Facts<'_>, GlobalId, &mut Claims) + 'c) -> Corruption<'c> {
    (kind, Box::new(corrupt))
}

/// Asserts that each of the corruptions is refuted by some sample.
fn assert_caught(mut uncaught: Vec<Corruption<'_>>) {
    for (text, runs) in samples(1000) {
        let module = parse(&text);
        let facts =
            infer_with(&module, &Config::default(), |solver| solver.with(EndsByAssumption).with(AccessedAnywhere));
        let sound = claims_with_pointers(&facts);
        uncaught.retain(|(kind, corrupt)| {
            let mut claims = sound.clone();
            module.globals().zip(&mut claims).for_each(|(function, claims)| corrupt(&facts, function, claims));
            claims == sound || refuted(&module, &claims, &runs).iter().all(|(_, what)| what != kind)
        });
        if uncaught.is_empty() {
            return;
        }
    }
    panic!("no run refuted an unsound {:?}", Vec::from_iter(uncaught.iter().map(|&(kind, _)| kind)));
}

#[test]
fn the_interpreter_can_refute_every_kind_of_claim() {
    let of_globals: [(_, fn(&mut Claims)); 9] = [
        ("nounwind", |claims| claims.nounwind = true),
        ("noreturn", |claims| claims.noreturn = true),
        ("norecurse", |claims| claims.norecurse = true),
        ("nosync", |claims| claims.nosync = true),
        ("nofree", |claims| claims.nofree = true),
        ("willreturn", |claims| claims.willreturn = true),
        ("memory", |claims| claims.memory = MemoryEffects::everywhere(ModRef::READ)),
        ("returned", |claims| claims.returned = Some(0)),
        ("never-written", |claims| claims.never_written = true),
    ];
    let of_insts: [(_, fn(&mut InstClaims)); 6] = [
        ("pointees", |claims| {
            claims.pointers.iter_mut().flat_map(|each| &mut each.pointees).for_each(|all| all.truncate(1))
        }),
        ("reached", |claims| {
            claims.pointers.iter_mut().flat_map(|each| &mut each.targets).for_each(|all| all.functions.clear())
        }),
        ("liveness", |claims| claims.is_dead = true),
        ("constant", |claims| claims.constant.iter_mut().for_each(|known| known.1 ^= 4)),
        ("never-read", |claims| claims.never_read = true),
        ("targets", |claims| claims.targets.iter_mut().filter(|all| all.len() > 1).for_each(|all| all.truncate(1))),
    ];
    let of_params: [(_, fn(&mut ParamClaims)); 4] = [
        ("captures", |claims| claims.captures = Captures::NONE),
        ("initializes", |claims| claims.initializes = ByteSet::of(0..4)),
        ("access", |claims| claims.access = ModRef::READ),
        ("nofree", |claims| claims.nofree = true),
    ];
    let of_values: [(_, fn(&mut ValueClaims)); 7] = [
        ("constant", |claims| claims.constant = Some(Known(None, 0))),
        ("nonnull", |claims| claims.nonnull = true),
        ("noundef", |claims| claims.noundef = true),
        ("noalias", |claims| claims.noalias = true),
        ("align", |claims| claims.align = claims.align.saturating_mul(2)),
        ("dereferenceable", |claims| claims.dereferenceable = claims.dereferenceable.saturating_mul(2)),
        ("range", |claims| claims.range = claims.range.map(|(min, max)| (min, max.saturating_sub(1)))),
    ];
    let mut all = Vec::from(of_globals.map(|(kind, corrupt)| corruption(kind, move |_, _, claims| corrupt(claims))));
    all.extend(
        of_insts.map(|(kind, corrupt)| corruption(kind, move |_, _, claims| claims.insts.iter_mut().for_each(corrupt))),
    );
    all.extend(
        of_params
            .map(|(kind, corrupt)| corruption(kind, move |_, _, claims| claims.params.iter_mut().for_each(corrupt))),
    );
    for (kind, corrupt) in of_values {
        all.push(corruption(kind, move |_, _, claims| corrupt(&mut claims.result)));
        all.push(corruption(kind, move |_, _, claims| {
            claims.params.iter_mut().for_each(|param| corrupt(&mut param.value))
        }));
    }
    assert_caught(all);
}

/// Unsound: it assumes termination around a cycle of calls. It avoids loops, so that nothing else is wrong with it.
struct EndsByAssumption;

impl Attribute<Ir<'_>> for EndsByAssumption {
    const NAME: &'static str = "ends-by-assumption";
    type Key = GlobalId;
    type State = bool;

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        Bounds::new(false, ir.trusted(function).is_some_and(|function| function.body().blocks().len() == 1))
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let ends = |callee| cx.get::<Self>(callee) || cx.program().module()[callee].is_intrinsic();
        cx.live(function).is_some_and(|live| live.calls().all(|call| call.over_targets(true, ends)))
    }
}

/// Unsound: it takes any load for proof of `nonnull`, even one that need not run.
struct AccessedAnywhere;

impl Attribute<Ir<'_>> for AccessedAnywhere {
    const NAME: &'static str = "accessed-anywhere";
    type Key = Param;
    type State = bool;

    fn initial(&self, _: &Ir<'_>, _: Param) -> Bounds<bool> {
        Bounds::new(false, true)
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> bool {
        cx.live(param.function).is_some_and(|live| {
            live.insts()
                .any(|inst| matches!(live.definition().body()[inst].op, Op::Load { ptr, .. } if ptr == param.value()))
        })
    }
}

#[test]
fn the_interpreter_catches_a_dereferenceable_that_does_not_last() {
    let on_handover = |facts: &Facts<'_>, function, position| facts.value::<Dereferenceable>(function, position).0;
    assert_caught(vec![
        corruption("dereferenceable", |facts, function, claims| {
            claims.result.dereferenceable = on_handover(facts, function, AttrPosition::Return);
        }),
        corruption("dereferenceable", |facts, function, claims| {
            for (index, param) in (0..).zip(&mut claims.params) {
                param.value.dereferenceable = on_handover(facts, function, AttrPosition::Param(index));
            }
        }),
    ]);
}

#[test]
fn the_modules_have_every_feature() {
    let features = ["byval", "va_arg", "...) @f", "load volatile", "store volatile", "switch", "inttoptr"];
    for feature in features.into_iter().chain(["call void @llvm.memcpy", "call void @llvm.memset", "store ptr @f"]) {
        assert!(samples(200).filter(|(text, _)| text.contains(feature)).count() >= 10, "{feature} is rare");
    }
}

#[test]
fn the_interpreter_catches_plausible_but_unsound_attributes() {
    assert_caught(vec![
        corruption("willreturn", |facts, function, claims| {
            claims.willreturn |= facts.get::<EndsByAssumption>(function)
        }),
        corruption("nonnull", |facts, function, claims| {
            for (index, param) in (0..).zip(&mut claims.params) {
                param.value.nonnull |= facts.get::<AccessedAnywhere>(Param::new(function, index));
            }
        }),
    ]);
}
