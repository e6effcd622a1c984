//! Real C and C++ libraries, each with a driver whose output is repeatable. Cargo fetches their sources.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use super::crates::crate_root;
use super::{Machine, Workshop, command, fixture, read, stdout};

pub struct Library {
    pub name: &'static str,
    driver: &'static str,
    /// The crate's name and version, and the folder in it. Without one, the library is installed headers.
    origin: Option<[&'static str; 3]>,
    /// The C files, without their extension.
    sources: &'static str,
    flags: &'static str,
    pub link: &'static str,
}

pub const SQLITE: Library = Library {
    name: "sqlite",
    driver: "sqlite.c",
    origin: Some(["libsqlite3-sys", "0.41.0", "sqlite3"]),
    sources: "sqlite3",
    flags: "-DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION",
    link: "",
};

pub const LUA: Library = Library {
    name: "lua",
    driver: "lua.c",
    origin: Some(["lua-src", "551.1.1", "lua-5.4.9"]),
    sources: "lapi lauxlib lbaselib lcode lcorolib lctype ldblib ldebug ldo ldump lfunc lgc linit liolib llex lmathlib \
              lmem loadlib lobject lopcodes loslib lparser lstate lstring lstrlib ltable ltablib ltm lundump lutf8lib \
              lvm lzio",
    flags: "-Dluai_makeseed(L)=7",
    link: "",
};

pub const ZLIB: Library = Library {
    name: "zlib",
    driver: "zlib.c",
    origin: Some(["libz-sys", "1.1.33", "src/zlib"]),
    sources: "adler32 compress crc32 deflate infback inffast inflate inftrees trees uncompr zutil",
    flags: "",
    link: "",
};

pub const BZIP2: Library = Library {
    name: "bzip2",
    driver: "bzip2.c",
    origin: Some(["bzip2-sys", "0.1.13", "bzip2-1.0.8"]),
    sources: "blocksort bzlib compress crctable decompress huffman randtable",
    flags: "",
    link: "",
};

pub const JSON: Library =
    Library { name: "json", driver: "json.cpp", origin: None, sources: "", flags: "", link: "-lstdc++" };

impl Library {
    /// What the driver prints.
    pub fn expected(&self) -> String {
        read(fixture(&format!("programs/{}.expected", self.name)))
    }

    /// The IR of the driver and of each source file.
    pub fn modules(&self, machine: Machine, flags: &str) -> Vec<PathBuf> {
        self.modules_from("clang-22", machine, flags)
    }

    /// The files are kept between runs, as clang is the slowest step.
    pub fn modules_from(&self, clang: &str, machine: Machine, flags: &str) -> Vec<PathBuf> {
        let root = self.origin.map(|[name, version, folder]| crate_root(name, version).join(folder));
        let sources =
            root.iter().flat_map(|root| self.sources.split(' ').map(|name| root.join(name).with_extension("c")));
        let sources: Vec<_> = [fixture("programs").join(self.driver)].into_iter().chain(sources).collect();
        let shared_header = read(fixture("programs/text.h"));
        let build = |source: &PathBuf| {
            let mut clang = command(&format!("{clang} -S -emit-llvm -w {} {} {flags}", machine.clang, self.flags));
            clang.args(root.iter().flat_map(|root| ["-I".as_ref(), root.as_os_str()])).arg(source);
            cached(&mut clang, (fs::read(source).unwrap(), &shared_header))
        };
        sources.par_iter().map(build).collect()
    }

    /// The whole program as one module.
    pub fn module(&self, workshop: &Workshop, flags: &str) -> PathBuf {
        workshop.make(&mut command("llvm-link-22 -S"), &self.modules(workshop.machine, flags), "", "ll")
    }
}

fn cache() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libraries");
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// The file that `tool` writes, which depends only on its arguments and on `contents`.
fn cached(tool: &mut Command, contents: impl Hash) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (format!("{tool:?}"), contents).hash(&mut hasher);
    let path = cache().join(format!("{:016x}.ll", hasher.finish()));
    if !path.exists() {
        let partial = tempfile::NamedTempFile::new_in(cache()).unwrap().into_temp_path();
        stdout(tool.arg("-o").arg(&partial));
        partial.persist(&path).unwrap();
    }
    path
}
