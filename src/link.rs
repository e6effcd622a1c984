//! `attributor link`: runs a project's own link command, with one object in place of the inputs that hold IR.
//!
//! The image must behave as if each of those had been compiled by itself. Which members a link takes depends on the
//! linker, on the order of its inputs, and on files that only the driver knows. So none of that is imitated here:
//!
//! 1. The command is [rehearsed](rehearsal) with a stub, which has only symbols, for each [piece of IR](units).
//! 2. The files that the linker read give a [plan]: which IR is taken, and which of its names others know.
//! 3. That IR is compiled as a whole program. If the code needs a name that no stub did, 1 and 2 are repeated.
//! 4. A last rehearsal shows that the object draws the same native members as the stubs did. Then the command runs.

mod archive;
mod assembly;
mod command;
mod plan;
mod rehearsal;
mod request;
mod scratch;
mod script;
mod symbols;
mod units;

use std::collections::BTreeSet;
use std::fs;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use attributor_arm::Options;

use self::command::{LinkCommand, Replacements};
use self::plan::Plan;
use self::rehearsal::{Rehearsal, Rehearser};
use self::request::Request;
use self::scratch::Scratch;
use self::symbols::{StackNote, Symbol};
use self::units::Units;
use crate::cli;
use crate::compile::{Settings, located};

const EXAMPLES: &str = "\
Examples:
  clang --target=arm-linux-gnueabihf -O2 -flto -c main.c util.c
  attributor link arm-linux-gnueabihf-gcc main.o util.o -lm -o app
  attributor link --no-ipra ld.lld -T board.ld start.o main.o -o app.elf";

/// Run a link command, with the inputs that hold IR compiled as one program.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// gcc, clang, ld or ld.lld, and its arguments.
    #[arg(value_name = "LINKER ARG", required = true, trailing_var_arg = true)]
    command: Vec<String>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let command = LinkCommand::parse(&args.command)?;
    if !command.links() {
        return command.run_as_given();
    }
    command.spare_inputs()?;
    let scratch = Scratch::new()?;
    let request = Request::of(&command, &scratch)?;
    let options = options(args, &command);
    let units = Units::read(&command, &request, &options)?;
    if units.is_empty() {
        cli::warn("no input holds IR, so the command runs as it is; compile with clang -flto");
        return command.run_as_given();
    }
    request.check()?;
    let rehearser = Rehearser::new(&command, &scratch, request.folders.clone());
    let mut link = Link { settings: &args.settings, rehearser, scratch: &scratch, request, units };
    let replacements = link.prepare(&options)?;
    let status = command.run(&replacements, &scratch)?;
    if let Some(file) = link.request.dependency_file.as_ref().filter(|file| file.is_file()) {
        let restored = fs::read_to_string(file).map(|list| link.units.restore_dependencies(&list, &scratch));
        restored.and_then(|list| fs::write(file, list)).with_context(|| format!("cannot update {}", file.display()))?;
    }
    Ok(status)
}

/// A clang that links is the likeliest to understand the assembly, as it will have compiled the sources too.
fn options(args: &Args, command: &LinkCommand) -> Options {
    let options = args.settings.options();
    command.clang().filter(|_| args.settings.assembler.is_none()).into_iter().fold(options, Options::assembler)
}

struct Link<'a> {
    settings: &'a Settings,
    scratch: &'a Scratch,
    rehearser: Rehearser<'a>,
    request: Request,
    units: Units,
}

impl Link<'_> {
    /// What the command is to be given in place of its IR.
    fn prepare(&mut self, options: &Options) -> Result<Replacements> {
        let stubs = self.units.write_stubs(self.scratch)?;
        let mut rehearsal = self.rehearser.run(&stubs)?;
        self.units.check_were_read(&rehearsal)?;
        if rehearsal.units().next().is_none() {
            return self.units.write_native_members(self.scratch);
        }
        // The object's symbols that the IR did not show: calls of helpers, and names in assembly.
        let mut unforeseen = BTreeSet::new();
        let mut plan = self.plan(&rehearsal, &unforeseen)?;
        let object = loop {
            let object = self.compile(&plan, options)?;
            let known = unforeseen.len();
            unforeseen.extend(self.units.unforeseen(&plan.units, symbols::of_object(&object)?));
            if unforeseen.len() == known {
                break object;
            }
            let stub = self.scratch.write(units::UNFORESEEN, &symbols::stub(&unforeseen, StackNote::Absent)?)?;
            rehearsal = self.rehearser.run(&stubs.clone().with_first(self.units.position(&plan.units), [stub]))?;
            if std::mem::replace(&mut plan, self.plan(&rehearsal, &unforeseen)?) == plan {
                break object;
            }
        };
        let replacements = self.put_in_place(&object, &plan, &unforeseen)?;
        if let Some(member) = rehearsal.first_difference(&self.rehearser.run(&replacements)?) {
            bail!(
                "whether {} is linked depends on the order of inputs with IR, which become one object; \
                name it after them, or put them in a group with it",
                self.units.original(member, self.scratch)
            );
        }
        Ok(replacements)
    }

    fn plan(&self, rehearsal: &Rehearsal, unforeseen: &BTreeSet<Symbol>) -> Result<Plan> {
        Plan::new(&self.request, &self.units, rehearsal, unforeseen, self.scratch)
    }

    fn compile(&mut self, plan: &Plan, options: &Options) -> Result<Vec<u8>> {
        let options = plan.options(options.clone());
        let program = self.settings.optimize(plan.program(&self.request, &mut self.units)?, &options)?;
        cli::stage("compiling");
        attributor_arm::compile(program, &options).map_err(|error| located(program, error))
    }

    /// The object comes with the uses of the code that was dropped, since a member that they drew may have a
    /// constructor, or replace a weak default.
    fn put_in_place(&self, object: &[u8], plan: &Plan, unforeseen: &BTreeSet<Symbol>) -> Result<Replacements> {
        let mut uses = plan.outward_uses(&self.units);
        uses.extend(unforeseen.iter().filter(|symbol| !symbol.is_definition()).cloned());
        let files = [
            self.scratch.write(units::OBJECT, object)?,
            self.scratch.write(units::USES, &symbols::stub(&uses, StackNote::of(object)?)?)?,
        ];
        Ok(self.units.write_native_members(self.scratch)?.with_first(self.units.position(&plan.units), files))
    }
}
