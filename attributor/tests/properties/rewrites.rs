//! A program shows its surroundings the same after any rewrites, at any limit, as it did before.

use std::collections::BTreeSet;

use attributor::engine::Options;
use attributor::rewrites::Optimizer;
use attributor_ir::{AttrEdits, Module};
use proptest::prelude::*;

use crate::generate::{self, Choices};
use crate::{Strings, claims_of, config, functions, interpret, parse, runs, samples};

/// Shapes that the generator seldom or never makes, behind an exported function of the usual type.
const EXTRAS: &str = "
@small = internal constant [4 x i32] [i32 1, i32 2, i32 3, i32 -4], align 4
@mode = internal global i32 0, align 4
define internal i32 @pick(ptr %pair) noinline {
  %second = getelementptr i8, ptr %pair, i32 4
  %index = load i32, ptr %second
  %mode = load i32, ptr @mode
  %low = and i32 %index, %mode
  %entry = getelementptr i32, ptr @small, i32 %low
  %number = load i32, ptr %entry
  ret i32 %number
}
define linkonce_odr i32 @tell(i32 %n) noinline { store i32 %n, ptr @numbers  ret i32 %n }
define internal i32 @echo(i32 %n) noinline { store i32 %n, ptr @numbers  ret i32 %n }
define internal i32 @repeat(i32 %n) noinline { store i32 %n, ptr @numbers  ret i32 %n }
define i32 @extras(ptr %a, ptr %b, i32 %n) mustprogress {
entry:
  %pair = alloca [2 x i32], align 4
  %second = getelementptr i8, ptr %pair, i32 4
  store i32 %n, ptr %second
  store i32 3, ptr @mode
  %bound = and i32 %n, 7
  br label %idle
idle:
  %i = phi i32 [ 0, %entry ], [ %next, %idle ]
  %next = add i32 %i, 1
  %is_done = icmp eq i32 %i, %bound
  br i1 %is_done, label %done, label %idle
done:
  %has_failed = icmp slt i32 %n, 2
  br i1 %has_failed, label %test, label %work
work:
  %answer = call i32 @opaque(ptr null)
  br label %test
test:
  %status = phi i32 [ %n, %done ], [ 7, %work ]
  %is_fine = icmp sgt i32 %status, 2
  br i1 %is_fine, label %more, label %leave
leave:
  ret i32 %status
more:
  %picked = call i32 @pick(ptr %pair)
  %told = call i32 @tell(i32 %picked)
  %echoed = call i32 @echo(i32 %told)
  %repeated = call i32 @repeat(i32 %echoed)
  ret i32 %repeated
}
";

/// The module as it reads from the text that it is written as, and the rewrites that did something.
fn rewritten(text: &str, optimizer: &Optimizer) -> (String, Vec<&'static str>) {
    let (mut module, mut written) = (parse(text), Vec::new());
    let report = optimizer.run(&mut module).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    module.write(&AttrEdits::new(), &mut written).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    (String::from_utf8(written).unwrap(), report.entries.iter().map(|entry| entry.rewrite).collect())
}

/// Whether the event `after` is `before`, but for values in the place of poison.
fn refines(after: &str, before: &str) -> bool {
    let [after, before] = [after, before].map(|event| event.split(' ').collect::<Vec<_>>());
    after.len() == before.len() && after.iter().zip(&before).all(|(new, old)| new == old || *old == "poison")
}

/// A run that is well defined before, and that goes otherwise after.
fn difference(before: &Module, after: &Module, runs: &Strings) -> Option<String> {
    // The rewritten module's own attributes must hold too: inference takes them on trust, and the run checks that.
    let claims = [before, after].map(|module| claims_of(&attributor::infer(module, &Default::default())));
    runs.0.iter().find_map(|choices| {
        let [old, new] = [(before, &claims[0]), (after, &claims[1])]
            .map(|(module, claims)| interpret::run_steadily(module, claims, Choices(choices.iter())));
        let (events, is_whole) = (old.behaviour?, !old.is_cut_short && !new.is_cut_short);
        // The surroundings may act on a value that was poison.
        let certain =
            events.iter().position(|event| event.starts_with("opaque poison") || event.starts_with("found poison"));
        let agrees = new.behaviour.as_ref().is_some_and(|new| {
            (new.len() == events.len() || !is_whole) && new.iter().zip(&events).all(|(new, old)| refines(new, old))
        });
        let is_excused = certain.is_some() || new.behaviour.is_none() && old.is_cut_short;
        (!is_excused && (!agrees || !new.refuted.is_empty()))
            .then(|| format!("{events:#?} became {:#?}, {:?}", new.behaviour, new.refuted))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases.max(400), ..config() })]

    #[test]
    fn no_selection_of_rewrites_changes_a_run(functions in functions(), runs in runs(), limit in 0..12u32, choice in any::<u64>()) {
        let text = generate::module(&functions.0, false) + if choice >> 40 & 7 == 0 { EXTRAS } else { "" };
        let options = if limit < 3 { Options::default().max_iterations(limit) } else { Options::default() };
        let names: Vec<_> = Optimizer::names().collect();
        let is_chosen = |index: usize| match choice >> 62 {
            0 => index == choice as usize % names.len(),
            1 => choice >> index & 1 == 1,
            _ => true,
        };
        let chosen = names.iter().enumerate().filter(|entry| is_chosen(entry.0)).map(|entry| *entry.1);
        let optimizer = Optimizer::default().options(options).only(chosen);
        let (result, _) = rewritten(&text, &optimizer);
        let difference = difference(&parse(&text), &parse(&result), &runs);
        prop_assert!(difference.is_none(), "{}\nunder {optimizer:?}, from\n{text}\nto\n{result}", difference.unwrap());
    }
}

#[test]
fn the_samples_give_every_rewrite_work_and_threads_do_not_matter() {
    let [one, many] = [1, 4].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let (optimizer, mut idle) = (Optimizer::default(), BTreeSet::from_iter(Optimizer::names()));
    for (text, _) in samples(100) {
        let text = text + EXTRAS;
        let (result, used) = one.install(|| rewritten(&text, &optimizer));
        assert_eq!(result, many.install(|| rewritten(&text, &optimizer)).0);
        idle.retain(|name| !used.contains(name));
    }
    assert_eq!(idle, BTreeSet::new());
}

#[test]
fn a_wrong_rewrite_is_caught() {
    let is_caught = |(text, runs): (String, Strings)| {
        difference(&parse(&text), &parse(&text.replace("icmp sgt", "icmp slt")), &runs).is_some()
    };
    assert!(samples(200).any(is_caught));
}
