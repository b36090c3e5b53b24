//! Keeps this machine from falling asleep for being idle. Closing its lid still puts it to sleep.

use std::sync::{Arc, Mutex, Weak};

use mework_config::context::Context;

#[derive(Default)]
pub struct Awake(Mutex<Weak<Hold>>);

impl Awake {
    /// The machine stays awake for as long as any of these lasts. `None` where the system has no way.
    pub fn hold(&self, context: &Context) -> Option<Arc<Hold>> {
        let mut shared = self.0.lock().unwrap();
        if let Some(hold) = shared.upgrade() {
            return Some(hold);
        }
        let taken = Hold::take(context).inspect_err(|error| tracing::info!(%error, "can't keep this machine awake"));
        let hold = Arc::new(taken.ok()?);
        *shared = Arc::downgrade(&hold);
        Some(hold)
    }
}

/// The system's own program holds it while `cat` runs. That ends with its input, and so also if the controller is killed.
#[cfg(unix)]
pub struct Hold {
    _program: tokio::process::Child,
}

#[cfg(unix)]
impl Hold {
    fn take(context: &Context) -> std::io::Result<Self> {
        use std::process::Stdio;

        const WHY: &str = "A turn is running";
        // GNOME suspends by its own count, and does not ask logind about idleness.
        let is_gnome = context.variable("XDG_CURRENT_DESKTOP").is_some_and(|desktop| desktop.contains("GNOME"));
        let (program, arguments): (&str, &[&str]) = if cfg!(target_os = "macos") {
            ("caffeinate", &["-i"])
        } else if is_gnome {
            ("gnome-session-inhibit", &["--app-id", "Mework", "--reason", WHY, "--inhibit", "suspend"])
        } else {
            ("systemd-inhibit", &["--what=idle", "--who=Mework", "--why", WHY])
        };
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).arg("cat").env_clear().envs(&*context.caller.variables);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { _program: command.spawn()? })
    }
}

/// Windows holds it for as long as the thread that asked lives.
#[cfg(windows)]
pub struct Hold {
    _ends_the_thread: std::sync::mpsc::Sender<()>,
}

#[cfg(windows)]
impl Hold {
    fn take(_: &Context) -> std::io::Result<Self> {
        use windows_sys::Win32::System::Power::{ES_CONTINUOUS, ES_SYSTEM_REQUIRED, SetThreadExecutionState};

        let (end, ended) = std::sync::mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            // SAFETY: it takes only flags.
            unsafe { SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED) };
            let _ = ended.recv();
        })?;
        Ok(Self { _ends_the_thread: end })
    }
}
