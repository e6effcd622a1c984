//! Calls between our code and other compilers', in both directions.

use std::fmt::Write;

use fastrand::Rng;

use crate::support::*;

const INTEGERS: &[&str] = &["signed char", "unsigned char", "short", "unsigned short", "int", "long long", "_Bool"];
const FLOATS: &[&str] = &["float", "double"];

/// A C type, and how to reach each scalar in a value of it.
#[derive(Clone)]
struct CType {
    name: String,
    leaves: Vec<(String, &'static str)>,
}

/// One source file. With `CALLEES` it defines the functions; otherwise it calls them.
#[derive(Default)]
struct Program {
    types: String,
    callees: String,
    calls: String,
}

struct Generator {
    dice: Rng,
    program: Program,
    structs: usize,
}

impl Generator {
    fn scalar(&mut self, from: &[&'static str]) -> CType {
        let name = from[self.dice.usize(..from.len())];
        CType { name: name.into(), leaves: vec![(String::new(), name)] }
    }

    fn any_type(&mut self, depth: u32) -> CType {
        match self.dice.u8(..10) {
            0..3 => self.scalar(INTEGERS),
            3..7 => self.scalar(FLOATS),
            _ if depth == 0 => self.scalar(INTEGERS),
            7 => {
                // Up to four floats of one type travel in VFP registers.
                let float = self.scalar(FLOATS);
                self.structure(|_| float.clone())
            }
            _ => self.structure(|generator| generator.any_type(depth - 1)),
        }
    }

    fn structure(&mut self, mut field_type: impl FnMut(&mut Self) -> CType) -> CType {
        let (mut fields, mut leaves) = (String::new(), Vec::new());
        for field in 0..self.dice.usize(1..5) {
            let (ty, len) = (field_type(self), [1, 1, 1, 1, 2, 5][self.dice.usize(..6)]);
            write!(fields, " {} f{field}[{len}];", ty.name).unwrap();
            for index in 0..len {
                leaves.extend(ty.leaves.iter().map(|(path, scalar)| (format!(".f{field}[{index}]{path}"), *scalar)));
            }
        }
        self.structs += 1;
        writeln!(self.program.types, "struct s{} {{{fields} }};", self.structs).unwrap();
        CType { name: format!("struct s{}", self.structs), leaves }
    }

    /// Statements that give `variable` a random value, and statements that check for it.
    fn fill_and_check(&mut self, variable: &str, ty: &CType) -> (String, String) {
        let (mut fill, mut check) = (format!("  {} {variable};", ty.name), String::new());
        for (path, scalar) in &ty.leaves {
            let number = if FLOATS.contains(scalar) {
                format!("{}.25", self.dice.i16(..))
            } else {
                format!("{}ull", self.dice.u64(..))
            };
            write!(fill, " {variable}{path} = ({scalar}){number};").unwrap();
            writeln!(check, "  CHECK({variable}{path} == ({scalar}){number});").unwrap();
        }
        (fill + "\n", check)
    }

    fn function(&mut self, name: &str) {
        let count = self.dice.usize(1..16);
        let fixed = if self.dice.u8(..4) == 0 { self.dice.usize(1..=count) } else { usize::MAX };
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        let (mut before_call, mut body) = (String::new(), String::new());
        for position in 0..count {
            let (mut ty, variable) = (self.any_type(2), format!("a{position}"));
            if position + 1 >= fixed && !ty.name.starts_with("struct") {
                ty = self.scalar(&["int", "long long", "double"]);
            }
            if position < fixed {
                parameters.push(format!("{} {variable}", ty.name));
            } else {
                writeln!(body, "  {0} {variable} = va_arg(rest, {0});", ty.name).unwrap();
            }
            if position + 1 == fixed {
                parameters.push("...".into());
                writeln!(body, "  va_list rest; va_start(rest, {variable});").unwrap();
            }
            let (fill, check) = self.fill_and_check(&variable, &ty);
            before_call += &fill;
            body += &check;
            arguments.push(variable);
        }
        let result = self.any_type(2);
        let (fill, check) = self.fill_and_check("result", &result);
        let (head, arguments) = (format!("{} {name}({})", result.name, parameters.join(", ")), arguments.join(", "));
        let Program { types, callees, calls } = &mut self.program;
        writeln!(types, "{head};").unwrap();
        writeln!(callees, "{head} {{\n{body}{fill}  return result;\n}}").unwrap();
        writeln!(calls, "{{\n{before_call}  {} result = {name}({arguments});\n{check}}}", result.name).unwrap();
    }
}

fn source(seed: u64) -> String {
    let mut generator = Generator { dice: Rng::with_seed(seed), program: Program::default(), structs: 0 };
    (0..16).for_each(|index| generator.function(&format!("f{index}")));
    let Program { types, callees, calls } = generator.program;
    format!(
        "#include <stdarg.h>\n#include <stdio.h>\n#define CHECK(holds) if (!(holds)) printf(\"line %d\\n\", __LINE__)\n\
         {types}#ifdef CALLEES\n{callees}#else\nint main(void) {{\n{calls}puts(\"done\");\nreturn 0;\n}}\n#endif\n"
    )
}

#[test]
fn random_signatures_agree_with_gcc() {
    let machines = [
        A32,
        THUMB,
        SOFT_FLOAT,
        CORTEX_M4F,
        CORTEX_M3,
        CORTEX_M0,
        CORTEX_M23,
        BARE_CORTEX_A15,
        CORTEX_R5,
        CORTEX_M55,
        CORTEX_A53,
    ];
    check_seeds(machines.len() as u64, |seed| {
        let workshop = Workshop::new(machines[seed as usize % machines.len()]);
        let source = workshop.write("calls.c", &source(seed));
        let level = ["-O1", "-Os"][seed as usize % 2];
        let modules = ["-DCALLEES", ""].map(|half| workshop.clang(&source, &format!("{level} {half}")));
        for (ours, theirs) in modules.iter().zip(["", "-DCALLEES"]) {
            assert_eq!(workshop.link_and_run(&[workshop.compile(ours, ""), workshop.gcc(&source, theirs)]), "done\n");
        }
        // With both halves in sight, the conventions are private.
        let whole = workshop.make(&mut workshop.compiler(), &modules, "--whole-program --audit-calls", "o");
        assert_eq!(workshop.link_and_run(&[whole]), "done\n");
    });
}

/// Types that C cannot pass as they are, so that only LLVM defines where they go.
const IR_TYPES: &[&str] = &[
    "i1",
    "i8",
    "i16",
    "i24",
    "i32",
    "i33",
    "i64",
    "i96",
    "i128",
    "i160",
    "i256",
    "float",
    "double",
    "ptr",
    "{ i32, i32 }",
    "{ i8, i64 }",
    "{ i32, i64, i32 }",
    "{ i32, i32, i32, i32 }",
    "{ i32, i32, i32, i32, i32 }",
    "{ float, i32 }",
    "{ float, double }",
    "{ double, double, double, double }",
    "{ i64, double, i64, float }",
    "[3 x i32]",
    "[5 x i32]",
    "[2 x i64]",
    "[3 x i64]",
    "[3 x float]",
    "[4 x double]",
    "[9 x double]",
    "[17 x float]",
    "{ i16, [2 x { i8, float }] }",
];

/// The callee stores each argument and returns what it loads. The caller shows what was stored and returned.
fn ir_modules(seed: u64) -> [String; 2] {
    let mut dice = Rng::with_seed(seed);
    let pattern: String = (0..512).map(|_| format!("\\{:02x}", dice.u8(1..0x70))).collect();
    let globals = "@seen = external global [256 x i8], align 16\n@pattern = external global [512 x i8], align 16\n";
    let (mut callees, mut declarations, mut calls) = (globals.to_owned(), String::new(), String::new());
    let place = |dice: &mut Rng| format!("ptr getelementptr (i8, ptr @pattern, i32 {})", 16 * dice.u8(..16));
    for (index, result) in IR_TYPES.iter().enumerate() {
        let types: Vec<_> = (0..dice.usize(..7)).map(|_| dice.choice(IR_TYPES).unwrap()).collect();
        let goal = if dice.bool() { "optsize" } else { "" };
        let list = |stem: &str| {
            types.iter().enumerate().map(|(n, ty)| format!("{ty} %{stem}{n}")).collect::<Vec<_>>().join(", ")
        };
        writeln!(declarations, "declare {result} @f{index}({})\ndeclare {result} @tail{index}({0})", list("a"))
            .unwrap();
        writeln!(callees, "define {result} @f{index}({}) noinline nounwind {goal} {{", list("a")).unwrap();
        for (n, ty) in types.iter().enumerate() {
            writeln!(callees, "  store {ty} %a{n}, ptr @seen\n  call void @show()").unwrap();
            let source = if **ty == "i1" || **ty == "i33" { "ptr @one".into() } else { place(&mut dice) };
            writeln!(calls, "  %a{index}.{n} = load {ty}, {source}").unwrap();
        }
        let source = if ["i1", "i33"].contains(result) { "ptr @one".into() } else { place(&mut dice) };
        writeln!(callees, "  %result = load {result}, {source}\n  ret {result} %result\n}}").unwrap();
        writeln!(
            callees,
            "define {result} @tail{index}({0}) nounwind {{\n  %result = tail call {result} @f{index}({0})",
            list("a")
        )
        .unwrap();
        writeln!(callees, "  ret {result} %result\n}}").unwrap();

        let arguments = list(&format!("a{index}."));
        writeln!(
            calls,
            "  store volatile ptr @tail{index}, ptr %slot\n  %pointer{index} = load volatile ptr, ptr %slot"
        )
        .unwrap();
        for (way, callee) in [("direct", format!("@f{index}")), ("indirect", format!("%pointer{index}"))] {
            writeln!(calls, "  %{way}{index} = call {result} {callee}({arguments})").unwrap();
            writeln!(calls, "  store {result} %{way}{index}, ptr @seen\n  call void @show()").unwrap();
        }
        writeln!(calls, "  %unused{index} = call {result} @f{index}({arguments})").unwrap();
    }
    let shared = "declare void @show()\n@one = internal global i64 1\n";
    let data =
        format!("@seen = external global [256 x i8], align 16\n@pattern = global [512 x i8] c\"{pattern}\", align 16");
    [
        callees + shared,
        format!(
            "{shared}{data}\n{declarations}define i32 @main() nounwind {{\n  %slot = alloca ptr\n{calls}  ret i32 0\n}}\n"
        ),
    ]
}

#[test]
fn wide_and_demoted_values_agree_with_llc() {
    check_seeds(5, |seed| {
        let workshop = Workshop::new([A32, THUMB, SOFT_FLOAT, CORTEX_M4F, CORTEX_M0][seed as usize % 5]);
        let show = workshop.gcc(&fixture("inputs/show.c"), "-O1");
        let modules = ir_modules(seed).map(|text| workshop.write("calls.ll", &text));
        let [their_callees, their_calls] = modules.each_ref().map(|module| workshop.llc(module, ""));
        let [callees, calls] = modules.each_ref().map(|module| workshop.compile(module, &workshop.target_flag()));
        let expected = workshop.link_and_run(&[&their_callees, &their_calls, &show]);
        assert_same_lines(&workshop.link_and_run(&[&callees, &their_calls, &show]), &expected);
        assert_same_lines(&workshop.link_and_run(&[&their_callees, &calls, &show]), &expected);
        let flags = format!("{} --whole-program", workshop.target_flag());
        let whole = workshop.make(&mut workshop.compiler(), &modules, &flags, "o");
        assert_same_lines(&workshop.link_and_run(&[&whole, &show]), &expected);
    });
}
