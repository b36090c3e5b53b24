//! A real tmux, which keeps a scrollback and rewraps it when the window is resized.

use std::{process::Command, time::Instant};

use tempfile::TempDir;

use crate::{eventually, run, watched::patience};

/// A server of its own, with one program in one window. It is killed when dropped.
pub struct Tmux {
    folder: TempDir,
}

impl Tmux {
    pub fn start(program: &Command, (rows, columns): (u16, u16)) -> Self {
        let tmux = Self { folder: tempfile::Builder::new().prefix("mw-tmux").tempdir_in("/tmp").unwrap() };
        let mut server = tmux.command(&["new-session", "-d", "-x", &columns.to_string(), "-y", &rows.to_string()]);
        server.arg("--").arg(program.get_program()).args(program.get_args());
        server.envs(program.get_envs().map(|(name, value)| (name, value.unwrap())));
        server.current_dir(program.get_current_dir().unwrap());
        run(&mut server);
        tmux
    }

    /// Sends the bytes that a terminal would.
    pub fn press(&self, keys: &str) {
        let bytes = keys.bytes().map(|byte| format!("{byte:02x}"));
        run(self.command(&["send-keys", "-H"]).args(bytes));
    }

    pub fn screen(&self) -> String {
        run(&mut self.command(&["capture-pane", "-p"]))
    }

    /// The scrollback and the screen. The rows of a line that tmux has wrapped are joined.
    pub fn everything(&self) -> String {
        run(&mut self.command(&["capture-pane", "-p", "-J", "-S", "-"]))
    }

    /// Returns [`Tmux::everything`] once it holds `phrase`.
    #[track_caller]
    pub fn wait_for(&self, phrase: &str) -> String {
        self.wait_until(phrase, |everything| everything.contains(phrase))
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, is_ready: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + patience();
        let mut everything = String::new();
        let is_over = || {
            everything = self.everything();
            is_ready(&everything) || Instant::now() + patience() / 10 > deadline
        };
        eventually(is_over, true);
        assert!(is_ready(&everything), "gave up waiting for {what:?} in:\n{everything}");
        everything
    }

    /// Returns once the program has been told, which tmux may put off.
    pub fn resize(&self, rows: u16, columns: u16) {
        run(&mut self.command(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]));
        let device = self.describe("#{pane_tty}");
        eventually(|| run(Command::new("stty").args(["-F", &device, "size"])), format!("{rows} {columns}"));
    }

    /// Expands one of tmux's formats, such as `#{pane_title}`.
    pub fn describe(&self, format: &str) -> String {
        run(&mut self.command(&["display-message", "-p", format]))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("tmux");
        command.env_clear().env("PATH", "/usr/bin:/bin").env("LANG", "C.UTF-8");
        command.arg("-S").arg(self.folder.path().join("socket")).args(["-f", "/dev/null", "-u"]).args(arguments);
        command
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.command(&["kill-server"]).output();
    }
}
