//! A chain of calls as lines that people read.

use attributor::Location;
use attributor::effects::Call;

use crate::names::one_line;

/// One step: a call, or a call that was inlined.
pub struct Line {
    pub location: Location,
    caller: String,
    /// Absent if it is unknown.
    callee: Option<String>,
    verb: &'static str,
    /// The standard library's function by which a folded line leads to `callee`.
    through: Option<String>,
}

impl Line {
    pub fn sentence(&self) -> String {
        let action = match (&self.callee, &self.through) {
            (Some(callee), Some(through)) => format!("calls {callee}, through {through}"),
            (None, Some(through)) => format!("does that, through {through}"),
            (Some(callee), None) => format!("{} {callee}", self.verb),
            (None, None) => "does that".into(),
        };
        one_line(&format!("{} {action}", self.caller))
    }
}

/// For each call, a line for each call that it was inlined through, outermost first, and then one for itself.
pub fn lines_of(chain: &[Call]) -> Vec<Line> {
    let frames = chain.iter().flat_map(|call| (0..call.frames.len()).rev().map(move |depth| (call, depth)));
    let line = |(call, depth): (&Call, usize)| {
        let location = call.frames[depth].clone();
        let caller = if depth + 1 == call.frames.len() { call.caller.clone() } else { location.function.clone() };
        let inlined = depth.checked_sub(1).map(|inner| call.frames[inner].function.clone());
        let verb = if inlined.is_some() {
            "inlines"
        } else if call.is_by_library {
            "may call"
        } else {
            "calls"
        };
        Line { location, caller, verb, callee: inlined.or(call.callee.clone()), through: None }
    };
    frames.map(line).collect()
}

/// Merges the standard library's lines into the line that leads to them.
pub fn fold(lines: Vec<Line>) -> Vec<Line> {
    let mut folded = Vec::<Line>::new();
    for line in lines {
        match folded.last_mut().filter(|last| !last.location.is_in_the_standard_library()) {
            Some(last) if line.location.is_in_the_standard_library() => {
                let entry = std::mem::replace(&mut last.callee, line.callee);
                last.through = last.through.take().or(entry);
            }
            _ => folded.push(line),
        }
    }
    folded
}
