//! Other people's files, which cargo fetches.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

/// Where cargo has unpacked a crate.
pub fn crate_root(name: &str, version: &str) -> PathBuf {
    static CARGO: Mutex<()> = Mutex::new(());
    let _turn = CARGO.lock();
    let holder = tempfile::tempdir().unwrap();
    let manifest = holder.path().join("Cargo.toml");
    let package = "[package]\nname = 'holder'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]";
    fs::write(&manifest, format!("{package}\n[dependencies]\n{name} = '={version}'")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--format-version=1", "--manifest-path"]).arg(manifest).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listing: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = listing["packages"].as_array().unwrap().iter().find(|package| package["name"] == name).unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap().into()
}
