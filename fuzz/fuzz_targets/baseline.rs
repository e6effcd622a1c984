//! Any text is refused, or gives a baseline that survives being saved and agrees with itself on what is new.

#![no_main]

use attributor::effects::{Baseline, Check, Effect};
use attributor_ir::Module;
use libfuzzer_sys::fuzz_target;

fuzz_target!(|text: &[u8]| {
    let Ok(baseline) = toml::from_slice::<Baseline>(text) else { return };
    assert_eq!(toml::from_str::<Baseline>(&toml::to_string(&baseline).unwrap()).unwrap(), baseline);

    attributor_fuzz::use_one_thread();
    let module = Module::parse("declare void @abort()  define void @f() { call void @abort()  ret void }").unwrap();
    let report = Check::default().deny(Effect::Panic).root("f").run(&module).unwrap();
    let (comparison, outcome) = (baseline.compare(&report), &report.outcomes[0]);
    let has_news = outcome.roots.iter().any(|root| comparison.is_new_root(&outcome.effect, root))
        || outcome.sites.iter().any(|site| comparison.is_new_site(&outcome.effect, site));
    assert_eq!(comparison.passes(), !has_news);
});
