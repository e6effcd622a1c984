//! Turns the files named on the command line into one module.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use attributor_ir::{DataLayout, Global, Linkage, Loader, Module};
use rayon::prelude::*;
use wildmatch::WildMatch;

use super::lists::{self, Expanded};
use super::{Located, Output, keep, stage, warn};

/// The program that a subcommand works on.
#[derive(clap::Args)]
pub struct Inputs {
    /// Text or bitcode, objects that embed bitcode, or archives of those, which are linked into one program. @FILE
    /// stands for those that it lists, and - for standard input.
    #[arg(value_name = "IN", required = true)]
    pub paths: Vec<PathBuf>,
    /// Assume that other code uses only `main` and the --keep names: make the rest local, and drop what is unreachable.
    #[arg(long)]
    pub whole_program: bool,
    /// With --whole-program: a function or variable that other code uses, with `*` and `?` as wildcards. Repeat it,
    /// or separate names by commas.
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "whole_program")]
    keep: Vec<String>,
    /// A list may be a pipe, and so is read only once.
    #[arg(skip)]
    expanded: OnceLock<Expanded>,
}

impl Inputs {
    fn expanded(&self) -> Result<&Expanded> {
        if let Some(expanded) = self.expanded.get() {
            return Ok(expanded);
        }
        lists::expand(&self.paths).map(|expanded| self.expanded.get_or_init(|| expanded))
    }

    /// The files that are named, in lists too, and the lists themselves.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let Expanded { inputs, lists } = self.expanded()?;
        Ok(inputs.iter().chain(lists).cloned().collect())
    }

    /// Lets a module's text replace an input only if that is all the input, and is text already.
    pub fn spare_unless_rewritten(&self, output: &Output) -> Result<()> {
        let files = self.files()?;
        let is_rewriting = files.len() == 1 && !self.whole_program && output.file().is_none_or(holds_text);
        if is_rewriting { Ok(()) } else { output.spare(&files) }
    }

    pub fn load(&self) -> Result<&'static Module> {
        self.load_to_change(&DataLayout::default()).map(keep)
    }

    /// For a report that names no places in the source, and so needs no debug information.
    pub fn load_without_places(&self) -> Result<&'static Module> {
        let mut loader = Loader::new();
        loader.skip_debug_info();
        self.close(Module::link(self.read_from(&self.expanded()?.inputs, loader, false)?)?).map(keep)
    }

    /// Keeps the differing copies of inline functions, since a linker may take any.
    pub fn load_with_every_copy(&self) -> Result<&'static Module> {
        self.close(Module::link_keeping_copies(self.read(&DataLayout::default())?)?).map(keep)
    }

    /// `fallback` is for files that do not say what their target is.
    pub fn load_to_change(&self, fallback: &DataLayout) -> Result<Module> {
        self.close(Module::link(self.read(fallback)?)?)
    }

    /// The linked program among the inputs, if there is one, and the IR of the others.
    pub fn load_image(&self) -> Result<Option<(Image, Vec<Module>)>> {
        let (images, others): (Vec<_>, Vec<_>) = self.expanded()?.inputs.iter().cloned().partition(|it| is_image(it));
        let [path, rest @ ..] = &images[..] else { return Ok(None) };
        if let Some(second) = rest.first() {
            bail!("{} and {} are both linked programs; give one", path.display(), second.display());
        }
        ensure!(!self.whole_program, "{} is a whole program already; drop --whole-program", path.display());
        let modules =
            if others.is_empty() { Vec::new() } else { self.read_from(&others, loader_for(&DataLayout::arm()), true)? };
        Ok(Some((Image::read(path)?, modules)))
    }

    /// For a program that other tools will compile. They would not notice an object that replaces a weak definition
    /// which has been made local, so those stay weak.
    pub fn load_to_hand_on(&self) -> Result<Module> {
        let program = Module::link(self.read(&DataLayout::default())?)?;
        let is_replaceable = |global: &&Global| global.linkage == Linkage::Weak && !global.is_unnamed;
        let weak = program
            .globals()
            .map(|id| &program[id])
            .filter(is_replaceable)
            .map(|it| it.name.as_bytes().to_vec())
            .collect();
        self.close_around(program, weak)
    }

    fn read(&self, fallback: &DataLayout) -> Result<Vec<Module>> {
        self.read_from(&self.expanded()?.inputs, loader_for(fallback), false)
    }

    fn read_from(&self, paths: &[PathBuf], mut loader: Loader, has_image: bool) -> Result<Vec<Module>> {
        stage("reading");
        let files: Vec<_> = paths.par_iter().map(|path| Input::read(path)).collect();
        let mut advice = Vec::new();
        for file in files {
            let Input { name, bytes, advice: own } = file?;
            advice.extend(own.map(|own| (name.display().to_string(), own)));
            loader.add(name, bytes);
        }
        // The start-up code needs `main`, although it is seldom among the inputs.
        self.keep.iter().map(String::as_str).chain(["main"]).for_each(|name| _ = loader.require(name));
        let loaded =
            loader.load().map_err(|error| match advice.iter().find(|(name, _)| *name == error.position().file) {
                Some((name, advice)) => anyhow!("{name} is {advice}"),
                None => Located::from(error).into(),
            })?;
        match (&loaded.without_ir[..], loaded.modules.is_empty()) {
            ([], true) => bail!("the inputs hold no IR"),
            ([first, ..], true) => bail!(
                "{first} is compiled code without IR; add -flto to the command that compiles it, or run: \
                clang -S -emit-llvm SOURCE.c"
            ),
            ([], false) => {}
            // The image has their code.
            _ if has_image => {}
            ([only], false) => warn(format_args!("{only} has no IR, so its functions count as outside code")),
            ([first, rest @ ..], false) => {
                warn(format_args!(
                    "{first} and {} more have no IR, so their functions count as outside code",
                    rest.len()
                ));
            }
        }
        Ok(loaded.modules)
    }

    fn close(&self, program: Module) -> Result<Module> {
        self.close_around(program, Vec::new())
    }

    /// Makes a whole program local, but for its entry points and the `spared` symbols.
    fn close_around(&self, program: Module, spared: Vec<Vec<u8>>) -> Result<Module> {
        if !self.whole_program {
            return Ok(program);
        }
        let main = program.global_named("main").and_then(|main| program.body(main)).map(|_| "main");
        let mut entry_points = Vec::from_iter(main.map(Vec::from));
        for pattern in &self.keep {
            entry_points.extend(symbols_to_keep(&program, pattern)?);
        }
        ensure!(!entry_points.is_empty(), "the program has no `main`, so --whole-program needs --keep NAME");
        Ok(program.internalize(entry_points.into_iter().chain(spared))?)
    }
}

fn loader_for(fallback: &DataLayout) -> Loader {
    let mut loader = Loader::new();
    loader.layout(fallback);
    loader
}

/// The symbol `pattern`, or else the public definitions that it matches as a wildcard, of which there must be some.
fn symbols_to_keep(program: &Module, pattern: &str) -> Result<Vec<Vec<u8>>> {
    if !pattern.contains(['*', '?']) || program.global_named(pattern).is_some() {
        return Ok(vec![pattern.into()]);
    }
    let wildcard = WildMatch::new(pattern);
    let symbols: Vec<_> = (program.globals().map(|id| &program[id]))
        .filter(|global| global.is_defined_here() && !global.linkage.is_local())
        .filter(|global| wildcard.matches(&global.name.to_string()))
        .map(|global| global.name.as_bytes().to_vec())
        .collect();
    ensure!(!symbols.is_empty(), "--keep `{pattern}` matches no public symbol that the program defines");
    Ok(symbols)
}

/// A linked program's file.
pub struct Image {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl Image {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path, false).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path: path.into(), bytes })
    }
}

/// Whether `path` is a regular file that starts as a linked program does, or as one that is cut short may.
fn is_image(path: &Path) -> bool {
    let start = start_of(path).unwrap_or_default();
    attributor_firmware::image::is_linked(&start) || start.starts_with(b"\x7fELF") && start.len() < 18
}

/// The first bytes of a regular file.
fn start_of(path: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    let is_read = path.is_file() && File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok();
    is_read.then_some(start)
}

/// One file, or standard input.
struct Input {
    name: PathBuf,
    bytes: Vec<u8>,
    /// What it is instead, should it turn out not to be IR.
    advice: Option<String>,
}

impl Input {
    fn read(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { Path::new("<stdin>") } else { path };
        let bytes = read_bytes(path, is_stdin).with_context(|| format!("cannot read {}", name.display()))?;
        tracing::debug!(file = %name.display(), bytes = bytes.len(), "read");
        Ok(Self { name: name.into(), advice: advice_for(path, &name.display().to_string(), &bytes), bytes })
    }
}

/// Whether `path` is anything but a regular file that starts as bitcode, an object or an archive does.
fn holds_text(path: &Path) -> bool {
    start_of(path).is_none_or(|start| !start.contains(&0) && !start.starts_with(b"!<"))
}

fn read_bytes(path: &Path, is_stdin: bool) -> io::Result<Vec<u8>> {
    const TOO_MANY: u64 = 1 << 31;
    let mut text = Vec::new();
    if is_stdin {
        io::stdin().lock().take(TOO_MANY).read_to_end(&mut text)?;
    } else {
        let file = File::open(path)?;
        let len = file.metadata()?.len();
        if len >= TOO_MANY {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "the file is 2 GiB or larger"));
        }
        #[cfg(unix)]
        if len as usize > PIECE_BYTES {
            return read_in_pieces(&file, len as usize);
        }
        text.try_reserve_exact(len as usize)?;
        file.take(TOO_MANY).read_to_end(&mut text)?;
    }
    Ok(text)
}

#[cfg(unix)]
const PIECE_BYTES: usize = 2 << 20;

/// Most of the time goes into clearing and filling new memory, which threads can share.
#[cfg(unix)]
fn read_in_pieces(file: &File, len: usize) -> io::Result<Vec<u8>> {
    use std::os::unix::fs::FileExt;
    let mut bytes = vec![0; len];
    let pieces = bytes.par_chunks_mut(PIECE_BYTES).enumerate();
    pieces.try_for_each(|(index, piece)| file.read_exact_at(piece, (index * PIECE_BYTES) as u64))?;
    Ok(bytes)
}

/// What the file is instead, should it not be LLVM's text, and how to get that.
fn advice_for(path: &Path, name: &str, text: &[u8]) -> Option<String> {
    let out = if path == Path::new("-") { "out.ll".into() } else { path.with_extension("ll").display().to_string() };
    let starts_with_any = |marks: &[&[u8]]| marks.iter().any(|mark| text.starts_with(mark));
    let (what, command) = match path.extension().and_then(|extension| extension.to_str()) {
        _ if starts_with_any(&[b"\0asm"]) => ("WebAssembly", format!("clang -S -emit-llvm SOURCE.c -o {out}")),
        _ if starts_with_any(&[b"\xFF\xFE", b"\xFE\xFF"]) => {
            ("UTF-16", format!("iconv -f UTF-16 -t UTF-8 {name} > utf8.ll"))
        }
        Some("bin" | "hex" | "uf2" | "srec") => {
            return Some("a raw image, which has no symbols; give the ELF file that it was made from".into());
        }
        Some("c" | "h" | "i") => ("C source", format!("clang -S -emit-llvm {name} -o {out}")),
        Some("cc" | "cpp" | "cxx" | "hpp") => ("C++ source", format!("clang++ -S -emit-llvm {name} -o {out}")),
        Some("rs") => ("Rust source", format!("rustc --crate-type=lib --emit=llvm-ir {name} -o {out}")),
        _ if starts_with_any(&[b"#include"]) => ("C source", format!("clang -x c -S -emit-llvm SOURCE -o {out}")),
        _ => return None,
    };
    Some(format!("{what}, not LLVM IR text; to get a .ll file, run: {command}"))
}
