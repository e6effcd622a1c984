//! What the text means.

use attributor_ir::*;

use crate::support::{GLOBALS, INSTRUCTIONS, SAMPLES, TYPED_POINTERS, body, global, id, parse, run, written};

fn initializer<'m>(module: &'m Module, name: &str) -> &'m Constant {
    module.constant(global(module, name).initializer().unwrap()).unwrap()
}

fn attrs<'m>(module: &'m Module, function: &str) -> &'m AttrList {
    &module[global(module, function).as_function().unwrap().attrs]
}

/// The instruction of `function` whose text starts with `start`.
fn inst(module: &Module, function: &str, start: &str) -> Inst {
    let body = body(module, function);
    body[body.insts().find(|&inst| module.inst_text(body, inst).starts_with(start)).unwrap()]
}

#[test]
fn the_samples_are_valid_and_come_back_unchanged() {
    for sample in SAMPLES {
        run("llvm-as-22 --disable-output", sample);
        assert_eq!(written(&parse(sample), &AttrEdits::new()), sample);
    }
}

#[test]
fn hot_types_stay_small() {
    assert_eq!((size_of::<Value>(), size_of::<Inst>(), size_of::<Call>()), (4, 32, 32));
}

#[test]
fn properties_of_the_module_and_its_globals() {
    let module = parse(GLOBALS);
    assert_eq!(module.source_filename(), Some("globals.c"));
    assert_eq!(module.asm(), b".globl from_asm\nfrom_asm: bx lr \"}\"\n");
    assert!(!global(&module, "0").is_unnamed && module[GlobalId::new(0)].is_unnamed);

    let quoted = global(&module, "with \"quotes\"");
    assert_eq!((quoted.visibility, quoted.is_dso_local), (Visibility::Protected, true));
    assert_eq!((quoted.section.as_ref().unwrap().as_bytes(), quoted.align), (&b".data.odd"[..], Align::from_bytes(16)));
    assert_eq!(module[global(&module, "alone").comdat.unwrap()].kind, ComdatKind::NoDeduplicate);
    assert_eq!(global(&module, "per_thread_fast").thread_local, Some(TlsModel::InitialExec));
    assert_eq!(module.type_name(global(&module, "far").pointer_type), "ptr addrspace(3)");
    assert!(global(&module, "missing").is_declaration() && !global(&module, "copy").is_declaration());

    let member = global(&module, "member");
    assert_eq!((member.linkage, member.align), (Linkage::LinkOnceOdr, Align::from_bytes(8)));
    assert_eq!(module[member.comdat.unwrap()].name.as_bytes(), b"group");
    let target = Operand::Global(id(&module, "member")).into();
    assert!(matches!(global(&module, "other_name").kind, GlobalKind::Alias { target: found } if found == target));
    assert_eq!(global(&module, "outside").as_function().unwrap().convention, CallingConv::ARM_AAPCS_VFP);
    assert_eq!(module.type_name(global(&module, "outside").value_type), "i8 (ptr, i16, ...)");
}

#[test]
fn a_missing_layout_comes_from_an_arm_triple_or_from_the_caller() {
    let pointer_bits =
        |text: &str, fallback| Module::parse_with_layout("", text, &fallback).unwrap().data_layout().pointer_bits(0);
    assert_eq!(pointer_bits("target triple = \"thumbv7m-none-eabi\"", DataLayout::default()), 32);
    assert_eq!(pointer_bits("target triple = \"arm64-apple-macos\"", DataLayout::default()), 64);
    assert_eq!(pointer_bits(";", DataLayout::arm()), 32);
    assert_eq!(pointer_bits("target datalayout = \"p:16:16\"", DataLayout::arm()), 16);
}

#[test]
fn constants() {
    let module = parse(GLOBALS);
    let text = module.constant(module[GlobalId::new(0)].initializer().unwrap());
    assert_eq!(text, Some(&Constant::Bytes((*b"a\";}\\\0").into())));
    assert_eq!(*initializer(&module, "with \"quotes\""), Constant::Int(u128::MAX));
    assert_eq!(*initializer(&module, "wide"), Constant::WideInt([u64::MAX, u64::MAX, u64::MAX, 0xff].into()));
    assert_eq!(*initializer(&module, "hex"), Constant::Int(0xfffe));
    assert_eq!(*initializer(&module, "tentative"), Constant::Zero);
    let label = module.constant(initializer(&module, "labels").operands().next().unwrap());
    assert_eq!(label, Some(&Constant::BlockAddress { function: id(&module, "jumps"), block: BlockId::new(1) }));
}

#[test]
fn attributes() {
    let module = parse(GLOBALS);
    let outside = attrs(&module, "outside");
    assert!(module[outside.ret].has(Attr::ZeroExt) && module[outside.param(1)].has(Attr::SignExt));
    assert_eq!(module.type_name(module[outside.param(0)].byval.unwrap()), "%inner");
    assert_eq!(outside.param(2), AttrSetId::EMPTY);

    let member = &module[attrs(&module, "member").function];
    assert!(member.has(Attr::NoInline) && !member.has(Attr::Cold));
    assert_eq!((member.string("bare"), member.string("target-features")), (Some(""), Some("+thumb-mode")));
    assert_eq!(member.align_stack, Align::from_bytes(16));

    let reads = MemoryEffects::everywhere(ModRef::READ).with(MemoryLocation::Argument, ModRef::empty());
    assert_eq!(module[attrs(&module, "chooser").function].memory, Some(reads));
    let jumps = attrs(&module, "jumps");
    assert_eq!(module[jumps.ret].range, Some(IntRange { bits: 32, start: u32::MAX.into(), end: 2 }));
    let captures = Captures { other: CaptureParts::ADDRESS, ret: CaptureParts::all() };
    assert_eq!((module[jumps.param(0)].captures, module[jumps.param(0)].dereferenceable), (Some(captures), 4));
}

#[test]
fn flags_and_accesses() {
    let module = parse(INSTRUCTIONS);
    assert_eq!(inst(&module, "integers", "%1 ").flags, InstFlags::NUW | InstFlags::NSW);
    assert_eq!(inst(&module, "integers", "%2 ").flags, InstFlags::empty());
    assert_eq!(inst(&module, "floats", "%difference").flags, InstFlags::NSZ | InstFlags::ARCP);
    assert_eq!(inst(&module, "memory", "%field").flags, InstFlags::INBOUNDS | InstFlags::NUSW | InstFlags::NUW);

    let shared = inst(&module, "memory", "%shared");
    assert_eq!(shared.flags, InstFlags::SINGLE_THREAD | InstFlags::HAS_NONNULL | InstFlags::HAS_ALIGN);
    let access = |start| match inst(&module, "memory", start).op {
        Op::Load { access, .. } | Op::Store { access, .. } => {
            (access.align.bytes(), access.ordering, access.is_volatile)
        }
        other => panic!("{other:?}"),
    };
    assert_eq!(access("%plain"), (2, Ordering::NotAtomic, false));
    assert_eq!(access("store volatile"), (4, Ordering::NotAtomic, true));
    assert_eq!(access("%shared"), (8, Ordering::Acquire, true));
    assert_eq!(module.type_name(inst(&module, "memory", "%swapped").ty), "{ ptr, i1 }");
    assert_eq!(module.type_name(inst(&module, "aggregates", "%moved").ty), "<2 x ptr>");
}

#[test]
fn calls() {
    let module = parse(INSTRUCTIONS);
    let body = body(&module, "control");
    let call = |start| body[inst(&module, "control", start).op.call().unwrap()];
    let next = call("%next");
    assert_eq!((next.tail, next.args.len()), (TailKind::Tail, 2));
    assert!(module[module[next.attrs].param(0)].has(Attr::NonNull));
    assert_eq!(body[next.bundles].iter().map(|bundle| &*bundle.tag).collect::<Vec<_>>(), ["deopt", "empty"]);
    let Some(Constant::Asm(asm)) = module.constant(call("%out").callee) else { panic!("no assembly") };
    assert_eq!((&*asm.template, &*asm.constraints, asm.has_side_effects), (&b"b ${2:l} ; }"[..], "=r,r,!i", true));
    assert_eq!(call("%counted").callee.kind(), Operand::Global(id(&module, "llvm.ctpop.i32")));
}

#[test]
fn old_spellings_read_as_new_ones() {
    let module = parse(TYPED_POINTERS);
    assert_eq!(module.type_name(global(&module, "next").value_type), "ptr (ptr)");
    assert_eq!(global(&module, "bytes").initializer(), Some(Operand::Global(id(&module, "head")).into()));
    assert_eq!(module[attrs(&module, "next").param(0)].captures, Some(Captures::NONE));
    assert_eq!(module[attrs(&module, "next").function].memory, Some(MemoryEffects::everywhere(ModRef::READ)));
}

#[test]
fn what_a_newer_llvm_may_write_is_kept_and_means_nothing() {
    let text = "declare novelcc shiny ptr @f(ptr sparkling(1, [2]) nonnull) novel memory(newmem: read) nounwind
                define void @g() { call void @llvm.novel(i8 1) novel, !novel !{} ret void }";
    let module = parse(text);
    assert!(module[attrs(&module, "f").param(0)].has(Attr::NonNull));
    assert_eq!(module[attrs(&module, "f").function].memory, Some(MemoryEffects::everywhere(ModRef::READ)));
    assert_eq!(global(&module, "f").as_function().unwrap().convention, CallingConv::OTHER);
    assert_eq!(written(&module, &AttrEdits::new()), text);
}
