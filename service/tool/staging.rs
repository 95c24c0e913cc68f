//! Puts new content in a file's place in one step, so that neither a crash, a full disk nor a hard link damages anything.

use signal_hook::consts::{SIGINT, SIGTERM};
use std::io::{ErrorKind, Result, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

/// The content is first written in `scratch`, so that no half file is ever seen beside `file`. Only where that is another
/// file system is it written beside `file`.
pub fn replace(file: &Path, bytes: &[u8], scratch: &Path) -> Result<()> {
    let parent = file.parent().unwrap_or(Path::new("."));
    let through = |folder: &Path| {
        std::fs::create_dir_all(folder)?;
        let mut fresh = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        fresh.write_all(bytes)?;
        if let Ok(about) = file.metadata() {
            fresh.as_file().set_permissions(about.permissions())?;
        }
        std::fs::create_dir_all(parent)?;
        Ok(fresh.into_temp_path().persist(file)?)
    };
    through(scratch).or_else(|error: std::io::Error| match error.kind() {
        ErrorKind::CrossesDevices => through(parent),
        _ => Err(error),
    })
}

struct Signals {
    /// While it is set, a signal ends the process at once.
    is_idle: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { is_idle: Arc::new(AtomicBool::new(true)), received: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        // Without the handlers a signal ends the process, which loses nothing either.
        let _ = signal_hook::flag::register_conditional_default(signal, signals.is_idle.clone())
            .and_then(|_| signal_hook::flag::register_usize(signal, signals.received.clone(), signal as usize));
    }
    signals
});

/// Lets `write` end before a signal ends the process. It asks [`is_stopping`] before each file.
pub fn uninterrupted<T>(write: impl FnOnce() -> T) -> T {
    SIGNALS.is_idle.store(false, Ordering::SeqCst);
    let outcome = write();
    SIGNALS.is_idle.store(true, Ordering::SeqCst);
    if is_stopping() {
        let _ = signal_hook::low_level::emulate_default_handler(SIGNALS.received.load(Ordering::SeqCst) as i32);
    }
    outcome
}

pub fn is_stopping() -> bool {
    SIGNALS.received.load(Ordering::SeqCst) != 0
}
