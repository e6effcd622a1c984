//! What a target triple implies, above all its data layout.
//!
//! A triple whose layout depends on a compiler's flags or release, or that is rare, is left unknown.

/// The `target datalayout` of `triple`, without the parts that say nothing about sizes, alignments or names.
pub(crate) fn layout_of(triple: &str) -> Option<String> {
    let (architecture, rest) = triple.split_once('-').unwrap_or((triple, ""));
    let has = |word: &str| rest.split('-').any(|part| part.starts_with(word));
    let has_any = |words: &str| words.split(' ').any(has);
    let is_apple = has_any("apple darwin macos ios tvos watchos macho");
    let is_gnu_windows = has_any("mingw cygwin") || has("windows") && has_any("gnu cygnus");
    let is_windows = is_gnu_windows || has_any("windows win32 uefi");
    let names = if is_apple { "m:o" } else { "m:e" };

    const SEGMENTS: &str = "p270:32:32-p271:32:32-p272:64:64";
    const SMALL_IN_WORDS: &str = "i8:8:32-i16:16:32";
    let order = |is_big: bool| if is_big { "E" } else { "e" };
    let narrow = |is_narrow: bool| if is_narrow { "-p:32:32" } else { "" };
    Some(match architecture {
        "aarch64" | "aarch64_be" | "aarch64_32" | "arm64" | "arm64e" | "arm64_32" => {
            let order = order(architecture.ends_with("_be"));
            let pointer = narrow(architecture.ends_with("_32") || rest.ends_with("ilp32"));
            let small = if is_apple || is_windows { "i8:8" } else { SMALL_IN_WORDS };
            format!("{order}-{names}{pointer}-{SEGMENTS}-{small}-i64:64-i128:128")
        }
        _ if let Some(version) = architecture.strip_prefix("arm").or(architecture.strip_prefix("thumb")) => {
            let is_big = version.starts_with("eb") || version.ends_with("eb");
            let version = version.trim_start_matches("eb");
            let wide = match version {
                _ if !version.is_empty() && !version.starts_with('v') => return None,
                // LLVM's tools disagree about these, which may use the old procedure call standard.
                _ if has("netbsd") && !has("eabi") => return None,
                "v7k" if is_apple => "i64:64",
                _ if is_apple && !version.contains('m') => "f64:32:64-v64:32:64-v128:32:128",
                _ => "i64:64-v128:64:128",
            };
            format!("{}-{names}-p:32:32-{wide}-a:0:32", order(is_big))
        }
        "x86_64" | "x86_64h" | "amd64" => {
            format!("e-{names}{}-{SEGMENTS}-i64:64-i128:128-f80:128", narrow(rest.ends_with("x32")))
        }
        "i386" | "i486" | "i586" | "i686" if !has_any("elfiamcu uefi") => {
            let rest = match (is_windows, is_gnu_windows || is_apple) {
                (true, false) => "m:x-i64:64-f80:128-a:0:32",
                (true, true) => "m:x-i64:64-f80:32-a:0:32",
                (false, true) => "m:o-f64:32:64-f80:128",
                (false, false) => "f64:32:64-f80:32",
            };
            format!("e-p:32:32-{SEGMENTS}-i128:128-{rest}")
        }
        "riscv32" => "e-p:32:32-i64:64".into(),
        "riscv64" | "loongarch64" | "bpfel" => "e-i64:64-i128:128".into(),
        "bpfeb" | "sparcv9" | "sparc64" => "E-i64:64-i128:128".into(),
        "wasm32" | "wasm64" => {
            let quad = if has("emscripten") { "-f128:64" } else { "" };
            format!("e{}-p10:8:8-p20:8:8-i64:64-i128:128{quad}", narrow(architecture == "wasm32"))
        }
        "powerpc" if !has("aix") && !is_apple => "E-p:32:32-i64:64".into(),
        "powerpc64" | "powerpc64le" if has("linux") => {
            format!("{}-i64:64-i128:128-v256:256-v512:512", order(architecture == "powerpc64"))
        }
        "mips" | "mipsel" | "xtensa" => format!("{}-p:32:32-{SMALL_IN_WORDS}-i64:64", order(architecture == "mips")),
        "mips64" | "mips64el" => {
            let (order, pointer) = (order(architecture == "mips64"), narrow(rest.ends_with("abin32")));
            format!("{order}{pointer}-{SMALL_IN_WORDS}-i64:64-i128:128")
        }
        "s390x" if has("linux") => "E-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16".into(),
        "avr" => "e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-a:8".into(),
        "msp430" => "e-p:16:16-i32:16-i64:16-f32:16-f64:16-a:8".into(),
        _ => return None,
    })
}

/// The directives with which a file's assembly starts on 32-bit ARM, and none elsewhere. In a linked program they undo
/// the choice of section and instruction set that an earlier file's assembly has left.
pub(crate) fn fresh_assembly_state(triple: Option<&str>) -> &'static str {
    let architecture = triple.and_then(|triple| triple.split('-').next()).unwrap_or_default();
    match architecture.strip_prefix("arm") {
        Some(version) if version.starts_with("64") => "",
        // The M profile has only Thumb.
        Some(version) if !version.contains('m') => ".text\n.syntax unified\n.arm\n",
        None if !architecture.starts_with("thumb") => "",
        _ => ".text\n.syntax unified\n.thumb\n",
    }
}
