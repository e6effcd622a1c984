//! What the crate says that IR means: binding, uses of globals, intrinsics and the effects of operations.

use attributor_ir::{Binding, GlobalUses, Intrinsic, MemoryUse, ModRef, OperandRole, Ordering};

use crate::support::{body, global, id, parse};

#[test]
fn binding_follows_linkage_comdats_and_aliases() {
    use Binding::*;
    let text = "$shared = comdat any  $own = comdat nodeduplicate
        declare void @declared()
        define void @public() { ret void }
        define dso_local void @bound() { ret void }
        define weak dso_local void @weak() { ret void }
        define linkonce_odr dso_local void @inline() { ret void }
        define dso_local void @grouped() comdat($shared) { ret void }
        define dso_local void @alone() comdat($own) { ret void }
        define internal void @local() comdat($shared) { ret void }
        @variable = protected global i8 0
        @of_weak = dso_local alias void (), ptr @weak
        @weak_name = weak alias void (), ptr @bound
        @inside = internal alias i8, getelementptr (i8, ptr @inline, i8 1)
        @chosen = dso_local ifunc void (), ptr @bound\n";
    let module = parse(text);
    for (name, in_program, in_library) in [
        ("declared", Undefined, Undefined),
        ("public", Exact, Interposable),
        ("bound", Exact, Exact),
        ("weak", Interposable, Interposable),
        ("inline", Equivalent, Equivalent),
        ("grouped", Equivalent, Equivalent),
        ("alone", Exact, Exact),
        ("local", Exact, Exact),
        ("variable", Exact, Equivalent),
        ("of_weak", Interposable, Interposable),
        ("weak_name", Interposable, Interposable),
        ("inside", Equivalent, Equivalent),
        ("chosen", Interposable, Interposable),
    ] {
        let global = id(&module, name);
        assert_eq!(
            (module.binding(global), module.binding_in_shared_library(global)),
            (in_program, in_library),
            "{name}"
        );
    }
    let module =
        parse(format!("{text}!llvm.module.flags = !{{!0}} !0 = !{{i32 1, !\"SemanticInterposition\", i32 1}}"));
    assert_eq!(["public", "bound"].map(|name| module.binding(id(&module, name))), [Interposable, Exact]);
}

#[test]
fn a_direct_call_goes_through_firm_aliases_and_has_the_callees_type() {
    let module = parse(
        "define void @f() { ret void }
        @firm = alias void (), ptr @f  @twice = alias void (), ptr @firm  @loose = weak alias void (), ptr @f
        define void @caller() {
          call void @twice()  call void @loose()  call void @f(i8 0)  call fastcc void @f()  ret void
        }",
    );
    let (body, f) = (body(&module, "caller"), id(&module, "f"));
    let callees = body.insts().filter_map(|inst| body[inst].op.call()).map(|call| module.direct_callee(&body[call]));
    assert_eq!(callees.collect::<Vec<_>>(), [Some(f), None, None, None]);
    assert_eq!(module.aliasee(id(&module, "loose")), f);
}

#[test]
fn each_way_of_using_a_global() {
    let uses = |definition: &str, statement: &str| {
        let module = parse(format!("{definition}\ndefine void @user(ptr %p) {{ {statement}\n ret void }}"));
        module.global_uses()[module.globals().next().unwrap()]
    };
    let (function, variable) = ("define internal void @g() { br label %b b: ret void }", "@g = internal global i8 0");
    for (definition, statement, expected) in [
        (function, "", GlobalUses::empty()),
        (function, "call void @g()", GlobalUses::CALLED),
        (function, "call void @g(i8 0)", GlobalUses::ADDRESS_TAKEN),
        (function, "call void @g() [\"deopt\"()]", GlobalUses::ADDRESS_TAKEN),
        (function, "call void %p(ptr @g)", GlobalUses::ADDRESS_TAKEN),
        (function, "store ptr blockaddress(@g, %b), ptr %p", GlobalUses::BLOCK_ADDRESS),
        (function, "store ptr no_cfi @g, ptr %p", GlobalUses::ADDRESS_TAKEN),
        (variable, "load i8, ptr @g  store i8 1, ptr @g", GlobalUses::LOADED | GlobalUses::STORED_TO),
        (variable, "load volatile i8, ptr @g", GlobalUses::ADDRESS_TAKEN),
        (variable, "store ptr @g, ptr @g", GlobalUses::STORED_TO | GlobalUses::ADDRESS_TAKEN),
        ("@g = internal global i8 0  @a = alias i8, ptr @g", "", GlobalUses::ADDRESS_TAKEN),
        ("@g = internal global i8 0, section \"table\"", "", GlobalUses::IN_SECTION),
        ("@g = global i8 0", "", GlobalUses::PUBLIC),
    ] {
        assert_eq!(uses(definition, statement), expected, "{definition}: {statement}");
    }
    for (name, assembly, is_named) in [
        ("tick", "movw r0, #:lower16:tick", true),
        ("tick", "bl _tick", true),
        ("tick", "bl ticket", false),
        ("a$b", "bl a$$b", true),
        ("two words", "bl \\22two words\\22", true),
        ("irq_3", ".irp n,1,2,3; bl irq_\\5Cn; .endr", true),
        ("uart_isr", ".macro go x; bl \\5Cx\\5C()_isr; .endm", true),
        ("tick", ".irp n,1,2,3; bl irq_\\5Cn; .endr", false),
        ("tick", ".include \\22more.s\\22", true),
    ] {
        let found =
            uses(&format!("@\"{name}\" = internal global i8 0"), &format!("call void asm \"{assembly}\", \"\"()"));
        assert_eq!(found.escapes(), is_named, "{name}: {assembly}");
    }
}

#[test]
fn intrinsics_are_told_by_their_whole_names() {
    for (signature, name, expected) in [
        ("void @(ptr, ptr, i32, i1)", "llvm.memcpy.p0.p0.i32", Some(Intrinsic::Memcpy)),
        ("void @(ptr, ptr, i32, i1)", "llvm.memcpy.inline.p0.p0.i32", Some(Intrinsic::MemcpyInline)),
        ("void @(ptr, ptr, i32, i32)", "llvm.memcpy.element.unordered.atomic.p0.p0.i32", Some(Intrinsic::Unknown)),
        ("i8 @(<4 x i8>)", "llvm.vector.reduce.add.v4i8", Some(Intrinsic::ReduceAdd)),
        ("{ i8 } @({ i8 })", "llvm.ssa.copy.sl_i8s", Some(Intrinsic::SsaCopy)),
        ("void @(i32)", "llvm.arm.hint", Some(Intrinsic::Target)),
        ("void @()", "llvm.trapeze", Some(Intrinsic::Unknown)),
        // Outdated, but never called.
        ("void @(ptr, ptr, i32, i32, i1)", "llvm.memcpy.p0i8.p0i8.i32", Some(Intrinsic::Unknown)),
        ("void @()", "trap", None),
    ] {
        let module = parse(format!("declare {}", signature.replace('@', &format!("@{name}"))));
        assert_eq!(global(&module, name).intrinsic(), expected, "{name}");
    }
    let module = parse("define void @f() { call void @llvm.trap() unreachable }");
    assert_eq!(global(&module, "llvm.trap").intrinsic(), Some(Intrinsic::Trap));
}

#[test]
fn effects_and_roles_of_operations() {
    use OperandRole::*;
    let module = parse(
        "define ptr @f(ptr %p, i1 %c) personality ptr null {
          %old = cmpxchg ptr %p, ptr null, ptr %p monotonic acquire
          fence syncscope(\"singlethread\") seq_cst
          fence acquire
          %q = select i1 %c, ptr %p, ptr null
          invoke void %p(ptr %q) [\"tag\"(i1 %c)] to label %done unwind label %pad
        done:
          ret ptr %q
        pad:
          %raised = landingpad ptr cleanup
          resume ptr %raised
        }",
    );
    let body = body(&module, "f");
    let roles = body.insts().map(|inst| {
        let mut roles = Vec::new();
        body.for_each_use(inst, |_, role| roles.push(role));
        roles
    });
    let expected: [&[_]; 8] = [
        &[Accessed, Stored, Stored],
        &[],
        &[],
        &[Number, Forwarded, Forwarded],
        &[Callee, Argument(0), Bundled],
        &[Returned],
        &[],
        &[Opaque],
    ];
    assert_eq!(roles.collect::<Vec<_>>(), expected);
    let insts: Vec<_> = body.insts().map(|inst| body[inst]).collect();
    let those = |test: fn(&attributor_ir::Inst) -> bool| Vec::from_iter((0..8).filter(|&index| test(&insts[index])));
    assert_eq!(those(|inst| inst.synchronises()), [0, 2]);
    assert_eq!(those(|inst| inst.op.rethrows()), [7]);
    assert_eq!(those(|inst| inst.op.memory_use() == MemoryUse::Any), [1, 2]);
    let MemoryUse::At { kind, access, .. } = insts[0].op.memory_use() else { panic!("a cmpxchg has an address") };
    assert_eq!((kind, access.ordering), (ModRef::all(), Ordering::Acquire));
}

#[test]
fn an_absolute_symbol_stays_one_through_a_link() {
    let marked =
        "@v = external global i8, !absolute_symbol !0 declare !absolute_symbol !0 void @f() !0 = !{i64 0, i64 9}";
    let plain = "@v = external global i8 declare void @f() @other = external global i8";
    let program = attributor_ir::Module::link([parse(plain), parse(marked)]).unwrap();
    assert_eq!(["v", "f", "other"].map(|name| global(&program, name).is_absolute), [true, true, false]);
}
