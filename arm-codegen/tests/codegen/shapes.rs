//! Modules that are very large in one direction.

pub struct Shape {
    pub name: &'static str,
    /// A size that no real program is likely to pass.
    pub size: usize,
    text: fn(usize) -> String,
}

impl Shape {
    pub fn module(&self, size: usize) -> String {
        let header = "target triple = \"thumbv7a-linux-gnueabihf\"\ndeclare i32 @outside(i32)\n";
        header.to_owned() + &(self.text)(size)
    }
}

pub const SHAPES: [Shape; 13] = [
    Shape { name: "unrelated functions", size: 100_000, text: |count| functions(count, |_| "outside".into()) },
    Shape { name: "functions in a chain", size: 100_000, text: chain },
    Shape {
        name: "functions in one cycle",
        size: 100_000,
        text: |count| functions(count, |at| format!("f{}", (at + 1) % count)),
    },
    Shape { name: "callers of one function", size: 100_000, text: |count| functions(count, |_| "leaf".into()) },
    Shape { name: "instructions in one block", size: 200_000, text: straight_line },
    Shape { name: "instructions in diamonds", size: 200_000, text: diamonds },
    Shape { name: "instructions in loops", size: 200_000, text: loops },
    Shape { name: "cases in a switch", size: 50_000, text: switch },
    Shape { name: "cases in an interpreter", size: 50_000, text: interpreter },
    Shape { name: "states in a lexer", size: 50_000, text: lexer },
    Shape { name: "temporaries with destructors", size: 40_000, text: temporaries },
    Shape { name: "values live at once", size: 30_000, text: live_values },
    Shape { name: "loops in a nest", size: 10_000, text: nest },
];

fn repeat(count: usize, piece: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|at| piece(at, at + 1)).collect()
}

fn functions(count: usize, callee: impl Fn(usize) -> String) -> String {
    let function = |at, _| {
        format!(
            "define i32 @f{at}(i32 %x) {{
               %is_zero = icmp eq i32 %x, 0
               br i1 %is_zero, label %stop, label %go
             go:
               %y = call i32 @{}(i32 %x)
               %sum = add i32 %x, %y
               ret i32 %sum
             stop:
               ret i32 %x
             }}\n",
            callee(at)
        )
    };
    repeat(count, function) + "define i32 @leaf(i32 %x) { ret i32 1 }\n"
}

fn chain(count: usize) -> String {
    functions(count, |at| if at + 1 < count { format!("f{}", at + 1) } else { "leaf".into() })
}

/// A function in which `%v{n}` becomes `%v{n+1}`, and more values than there are registers live from start to end.
fn long_function(steps: usize, step: impl Fn(usize, usize) -> String) -> String {
    const LIVE: usize = 16;
    let loads = repeat(LIVE, |at, _| format!("%live{at} = load volatile i32, ptr %p\n"));
    let stores = repeat(LIVE, |at, _| format!("store volatile i32 %live{at}, ptr %p\n"));
    let steps_text = repeat(steps, |at, next| step(at, next).replace("%live", &format!("%live{}", at % LIVE)));
    format!("define i32 @f(ptr %p, i32 %v0) {{\n{loads}br label %b0\nb0:\n{steps_text}{stores}ret i32 %v{steps} }}\n")
}

fn straight_line(instructions: usize) -> String {
    long_function(instructions / 4, |at, next| {
        format!(
            "%sum{at} = add i32 %v{at}, %live
             store i32 %sum{at}, ptr %p
             %result{at} = call i32 @outside(i32 %sum{at})
             %v{next} = xor i32 %result{at}, {at}00\n"
        )
    })
}

fn diamonds(instructions: usize) -> String {
    long_function(instructions / 7, |at, next| {
        format!(
            "%is_less{at} = icmp slt i32 %v{at}, %live
             br i1 %is_less{at}, label %then{at}, label %else{at}
           then{at}:
             %result{at} = call i32 @outside(i32 %v{at})
             br label %b{next}
           else{at}:
             %sum{at} = add i32 %v{at}, {at}
             br label %b{next}
           b{next}:
             %v{next} = phi i32 [ %result{at}, %then{at} ], [ %sum{at}, %else{at} ]\n"
        )
    })
}

fn loops(instructions: usize) -> String {
    long_function(instructions / 6, |at, next| {
        format!(
            "br label %loop{at}
           loop{at}:
             %count{at} = phi i32 [ %v{at}, %b{at} ], [ %v{next}, %loop{at} ]
             store volatile i32 %count{at}, ptr %p
             %v{next} = add i32 %count{at}, %live
             %is_done{at} = icmp eq i32 %v{next}, 305419896
             br i1 %is_done{at}, label %b{next}, label %loop{at}
           b{next}:\n"
        )
    })
}

fn switch(cases: usize) -> String {
    let labels = repeat(cases, |at, _| format!("i32 {}, label %case{at}\n", at + at / 1000 * 100_000));
    let blocks = repeat(cases, |at, _| format!("case{at}: %r{at} = call i32 @outside(i32 {at})\nbr label %done\n"));
    let inputs = repeat(cases, |at, _| format!(", [ %r{at}, %case{at} ]"));
    format!(
        "define i32 @f(i32 %key) {{
         entry:
           switch i32 %key, label %done [ {labels} ]
         {blocks}
         done:
           %result = phi i32 [ 0, %entry ]{inputs}
           %sum = add i32 %result, %key
           ret i32 %sum
         }}\n"
    )
}

/// A switch in a loop.
fn interpreter(cases: usize) -> String {
    let labels = repeat(cases, |at, _| format!("i32 {at}, label %case{at}\n"));
    let block = |at, _| {
        format!("case{at}: %x{at} = xor i32 %sum, {at}\n%r{at} = call i32 @outside(i32 %x{at})\nbr label %next\n")
    };
    let (blocks, sums) = (repeat(cases, block), repeat(cases, |at, _| format!(", [ %r{at}, %case{at} ]")));
    format!(
        "define i32 @f(ptr %code) {{
         entry:
           br label %next
         next:
           %sum = phi i32 [ 0, %entry ]{sums}
           %key = load volatile i32, ptr %code
           switch i32 %key, label %done [ {labels} ]
         {blocks}
         done:
           ret i32 %sum
         }}\n"
    )
}

/// Blocks that branch to each other all over the function.
fn lexer(states: usize) -> String {
    let state = |at: usize, next: usize| {
        let [next, far] = [next, at * 7919 + 13].map(|target| target % states);
        format!(
            "s{at}: %c{at} = load volatile i8, ptr %text
             switch i8 %c{at}, label %done [ i8 0, label %s{next} i8 1, label %s{far} ]\n"
        )
    };
    let results: Vec<_> = (0..states).map(|at| format!("[ {at}, %s{at} ]")).collect();
    let (states, results) = (repeat(states, state), results.join(", "));
    format!("define i32 @f(ptr %text) {{ br label %s0\n{states}done: %r = phi i32 {results}\nret i32 %r }}\n")
}

/// Calls that each have a landing pad of their own.
fn temporaries(count: usize) -> String {
    let call = |at, next| {
        format!(
            "b{at}: invoke i32 @outside(i32 {at}) to label %b{next} unwind label %pad{at}
             pad{at}: %e{at} = landingpad {{ ptr, i32 }} cleanup
             call i32 @outside(i32 {at})
             resume {{ ptr, i32 }} %e{at}\n"
        )
    };
    format!(
        "declare i32 @__gxx_personality_v0(...)
         define void @f() personality ptr @__gxx_personality_v0 {{ br label %b0\n{}b{count}: ret void }}\n",
        repeat(count, call)
    )
}

fn live_values(count: usize) -> String {
    let loads = repeat(count, |at, _| format!("%v{at} = load volatile i32, ptr %p\n"));
    let stores = repeat(count, |at, _| format!("store volatile i32 %v{at}, ptr %p\n"));
    format!("define void @f(ptr %p) {{\n{loads}{stores}ret void }}\n")
}

/// Each loop's counter is live in all those inside it.
fn nest(depth: usize) -> String {
    let header = |at, next| {
        format!("h{next}: %i{next} = phi i32 [ 0, %h{at} ], [ %j{next}, %l{next} ]\nbr label %h{}\n", next + 1)
    };
    let latch = |at, next| {
        format!(
            "l{next}: store volatile i32 %i{next}, ptr %p
             %j{next} = add i32 %i{next}, 1
             %c{next} = icmp slt i32 %j{next}, %n
             br i1 %c{next}, label %h{next}, label %l{at}\n"
        )
    };
    let (headers, latches, inner) = (repeat(depth, header), repeat(depth, latch), depth + 1);
    format!(
        "define void @f(ptr %p, i32 %n) {{ h0: br label %h1\n{headers}h{inner}: br label %l{depth}\n{latches}l0: ret void }}\n"
    )
}
