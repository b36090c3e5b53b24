use windows_sys::Win32::{
    Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation},
    System::Console::{
        ENABLE_VIRTUAL_TERMINAL_INPUT, GetConsoleMode, GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE,
        STD_OUTPUT_HANDLE, SetConsoleMode,
    },
};

/// While this lives, the console reports arrows and function keys as a remote terminal expects them.
pub struct EscapeSequences {
    earlier_mode: u32,
}

impl EscapeSequences {
    pub fn enable() -> Self {
        crossterm::ansi_support::supports_ansi();
        let mut earlier_mode = 0;
        // SAFETY: both calls fail harmlessly if stdin is no console.
        unsafe {
            GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mut earlier_mode);
            SetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), earlier_mode | ENABLE_VIRTUAL_TERMINAL_INPUT);
        }
        Self { earlier_mode }
    }
}

impl Drop for EscapeSequences {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { SetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), self.earlier_mode) };
    }
}

/// The controller would otherwise inherit our stdout, and `mework hosts | more` would wait for it to exit.
pub fn keep_stdio_from_children() {
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: clearing a flag is harmless, also on a handle that is not valid.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}
