//! A file that is still being written, and that takes another's place once it is complete.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

const PREFIX: &str = ".attributor-";

pub enum Draft {
    /// No signal can leave this behind.
    #[cfg(target_os = "linux")]
    Unnamed(File),
    Named(NamedTempFile),
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

impl Draft {
    pub fn beside(path: &Path) -> io::Result<Self> {
        // Network file systems have no unnamed files, and it takes /proc to give one a name.
        #[cfg(target_os = "linux")]
        if Path::new("/proc/self/fd").is_dir() {
            use rustix::fs::{Mode, OFlags};
            let (flags, mode) = (OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from_raw_mode(0o666));
            if let Ok(file) = rustix::fs::open(folder_of(path), flags, mode) {
                return Ok(Self::Unnamed(file.into()));
            }
        }
        Builder::new().prefix(PREFIX).make_in(folder_of(path), |path| File::create_new(path)).map(Self::Named)
    }

    pub fn file(&self) -> &File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => file,
            Self::Named(file) => file.as_file(),
        }
    }

    pub fn replace(self, path: &Path) -> io::Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => {
                use std::os::fd::AsRawFd;

                use rustix::fs::{AtFlags, CWD, linkat};
                let own = format!("/proc/self/fd/{}", file.as_raw_fd());
                let name = |name: &Path| Ok(linkat(CWD, &own, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
                Builder::new().prefix(PREFIX).make_in(folder_of(path), name)?.persist(path)?;
            }
            Self::Named(file) => _ = file.persist(path)?,
        }
        Ok(())
    }
}
