//! Compiles a program after rustc's link-time optimisation, and repeats rustc's link with that object for LLVM's.

use std::fs;
use std::path::{self, Path};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use attributor_arm::Format;

use super::build::Target;
use super::program;
use super::record::Kind;
use crate::cli;
use crate::compile::{self, Settings};

pub fn build(target: &Target, settings: &Settings, output: &Path) -> Result<()> {
    let record = &target.record;
    let Kind::Firmware(link) = &record.kind else { bail!("{} is not an executable", target.flags) };
    ensure!(output != Path::new("-") && (output.is_file() || !output.exists()), "-o must name a regular file");
    let module = program::read_alone(record)?;
    // Whoever builds without optimising wants to see every variable.
    let module = if target.is_optimised { settings.optimize(module, &settings.options())? } else { cli::keep(module) };
    cli::stage("compiling");
    // Rustc gives everything a section of its own, and linker scripts count on that.
    let options = settings.options().function_sections(true).data_sections(true).format(Format::Object);
    let code = attributor_arm::compile(module, &options).map_err(|error| compile::located(module, error))?;
    let object = record.file("attributor.o");
    fs::write(&object, code).with_context(|| format!("cannot write {}", object.display()))?;

    // Renaming over a symbolic link would cut it.
    let output = fs::canonicalize(output).or_else(|_| path::absolute(output))?;
    let folder = output.parent().unwrap_or(&output);
    let cannot_write = || format!("cannot write {}", output.display());
    fs::create_dir_all(folder).with_context(cannot_write)?;
    let drafts = tempfile::Builder::new().prefix(".attributor-").tempdir_in(folder).with_context(cannot_write)?;
    let draft = drafts.path().join(output.file_name().unwrap_or_default());

    let mut arguments: Vec<_> = link.arguments.iter().map(Path::new).collect();
    let objects: Vec<_> = (0..arguments.len()).filter(|&at| link.arguments[at].ends_with(".rcgu.o")).collect();
    let (&[own], Some(flag)) = (&objects[..], link.arguments.windows(2).position(|pair| pair[0] == "-o")) else {
        bail!("rustc's link command is not that of one object and one output: {}", link.arguments.join(" "));
    };
    (arguments[own], arguments[flag + 1]) = (&object, &draft);

    cli::stage("linking");
    let mut linker = Command::new(&link.program);
    linker.args(arguments).current_dir(&record.working_folder).envs(link.environment.clone()).stdin(Stdio::null());
    link.removed_variables.iter().for_each(|name| _ = linker.env_remove(name));
    let linked = linker.output().with_context(|| format!("cannot run {}", link.program))?;
    let complaint = String::from_utf8_lossy(&linked.stderr);
    ensure!(linked.status.success(), "{} has failed:\n{}", link.program, complaint.trim_end());
    cli::finish_progress();
    fs::rename(draft, &output).with_context(cannot_write)
}
