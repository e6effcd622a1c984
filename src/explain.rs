//! `attributor explain`.

mod calls;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use attributor::{Explanation, Facts, Link, Location, Question};
use attributor_ir::{GlobalId, InstId, Module};

use crate::cli::{self, Inputs, Output};
use crate::dot;
use crate::infer::{Settings, warn_of_limits};
use crate::names;

const EXAMPLES: &str = "\
Examples:
  attributor explain lib.ll parse nounwind
  attributor explain a.ll b.ll 'Parser::next' arg0:nocapture
  attributor explain app.ll dispatch calls --whole-program
  attributor explain lib.ll lookup ret:nonnull --format dot | dot -Tsvg > why.svg";

/// Say why a function has a fact, or what is in its way.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "attributor explain [OPTIONS] <IN>... <FUNCTION> <FACT>")]
#[command(mut_arg("paths", |paths| paths.help(
    "One or more inputs; then the function, by its plain or demangled name; then the fact, such as nounwind, \
     readonly, arg0:returned or ret:nonnull, or `calls` for the targets of its indirect calls"
)))]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    output: Output,
    /// What to write.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The chain of causes, a step to a line.
    Text,
    /// The same chain, for Graphviz.
    Dot,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    let (Some(fact), Some(function), false) =
        (args.inputs.paths.pop(), args.inputs.paths.pop(), args.inputs.paths.is_empty())
    else {
        bail!("expected a file, a function and a fact, as in: attributor explain lib.ll main nounwind");
    };
    args.options.output.spare(&args.inputs.files()?)?;
    args.options.run(args.inputs.load()?, &function.to_string_lossy(), &fact.to_string_lossy())
}

impl Options {
    pub fn run(&self, module: &'static Module, function: &str, fact: &str) -> Result<ExitCode> {
        let function = names::only_function(module, function)?;
        cli::stage("inferring");
        let facts = cli::keep(attributor::infer(module, &self.settings.config()));
        if fact == calls::QUESTION {
            let answer = calls::Answer::new(facts, function);
            self.output.write(|out| match self.format {
                Format::Text => answer.write_text(out),
                Format::Dot => answer.write_dot(out),
            })?;
            return Ok(ExitCode::SUCCESS);
        }
        let (question, explanation) = ask(facts, function, fact)?;
        let answer = Answer { module, function, question, explanation };
        self.output.write(|out| match self.format {
            Format::Text => answer.write_text(out),
            Format::Dot => answer.write_dot(out),
        })?;
        warn_of_limits(facts);
        Ok(ExitCode::SUCCESS)
    }
}

fn ask(facts: &Facts<'_>, function: GlobalId, fact: &str) -> Result<(Question, Explanation)> {
    let question = fact.parse::<Question>();
    if let Ok(question) = question
        && let Some(explanation) = facts.explain(function, question)
    {
        return Ok((question, explanation));
    }
    let problem = match question {
        Ok(_) => {
            format!("`{fact}` does not fit the signature of {}", names::printable(facts.program().module(), function))
        }
        Err(error) => error.to_string(),
    };
    let questions: Vec<_> =
        facts.questions(function).iter().map(Question::to_string).chain([calls::QUESTION.into()]).collect();
    match names::suggest(fact, questions.iter().map(String::as_str)) {
        nothing if nothing.is_empty() => {
            bail!("{problem}; facts are written like nounwind, arg0:returned or ret:nonnull")
        }
        suggestion => bail!("{problem}{suggestion}"),
    }
}

struct Answer<'m> {
    module: &'m Module,
    function: GlobalId,
    question: Question,
    explanation: Explanation,
}

impl Answer<'_> {
    fn headline(&self) -> String {
        let (name, question) = (names::printable(self.module, self.function), self.question);
        match self.explanation.amount {
            Some(amount) => format!("{name} has {question}: {amount}"),
            None if self.explanation.holds => format!("{name} has {question}"),
            None => format!("{name} lacks {question}"),
        }
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Explanation { holds, is_promised, premises, obstacles, .. } = &self.explanation;
        writeln!(out, "{}", self.headline())?;
        if *is_promised {
            writeln!(out, "  It follows from written attributes, or from the table of library functions.")?;
        } else if *holds {
            writeln!(out, "  It rests on the code{}", if premises.is_empty() { " alone." } else { ", and on:" })?;
        }
        for premise in premises {
            writeln!(out, "    {} of {}", premise.fact, names::printable(self.module, premise.function))?;
        }
        for chain in obstacles {
            writeln!(out, "{}", if *holds { "\n  No more is known, because:" } else { "" })?;
            for (number, link) in (1..).zip(chain) {
                let mut lines = self.describe(link).into_iter();
                writeln!(out, "{number:>3}. {}", lines.next().unwrap_or_default())?;
                lines.try_for_each(|line| writeln!(out, "       {line}"))?;
            }
        }
        Ok(())
    }

    fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "digraph explanation {{\n  node [shape=box];")?;
        writeln!(out, "  asked [label={}, style=bold];", dot::label([self.headline()]))?;
        for (number, premise) in self.explanation.premises.iter().enumerate() {
            let label = dot::label([&names::display(self.module, premise.function), &premise.fact]);
            writeln!(out, "  p{number} [label={label}];\n  asked -> p{number} [label=\"rests on\"];")?;
        }
        for (chain, links) in self.explanation.obstacles.iter().enumerate() {
            let mut previous = "asked".to_owned();
            for (step, link) in links.iter().enumerate() {
                let node = format!("c{chain}_{step}");
                let colour = if link.cause.is_some() { ", color=red" } else { "" };
                let label = dot::label(self.describe(link));
                writeln!(out, "  {node} [label={label}{colour}];\n  {previous} -> {node};")?;
                previous = node;
            }
        }
        writeln!(out, "}}")
    }

    /// Who needs what, where, and for the last link what is wrong there.
    fn describe(&self, link: &Link) -> Vec<String> {
        let name = names::printable(self.module, link.function);
        let mut lines = vec![format!("{name}: {}", link.fact)];
        match link.site {
            Some((function, inst)) => {
                lines.extend(quote(self.module, function, inst));
                lines.extend(link.cause.iter().map(|cause| format!("This {cause}.")));
            }
            None => {
                let place = names::from_here(Location::of_function(self.module, link.function));
                lines.extend(link.cause.iter().map(|cause| format!("{place}: It {cause}.")));
            }
        }
        lines
    }
}

/// The place and the text of an instruction, and the calls through which it was inlined.
fn quote(module: &Module, function: GlobalId, inst: InstId) -> Vec<String> {
    const LONGEST: usize = 100;
    let text = module.body(function).map(|body| module.inst_text(body, inst)).unwrap_or_default();
    let mut text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = text.char_indices().nth(LONGEST) {
        text.replace_range(end.., "...");
    }
    let frames = Vec::from_iter(Location::frames_of(module, function, inst).into_iter().map(names::from_here));
    let inlined =
        frames[1..].iter().map(|frame| format!("inlined into {} at {frame}", names::one_line(&frame.function)));
    [format!("{}: {text}", frames[0])].into_iter().chain(inlined).collect()
}
