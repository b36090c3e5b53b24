//! What PowerShell needs to end as other shells do.

use mework_shared::wire::Shell;

pub fn is_powershell(shell: &Shell) -> bool {
    matches!(shell.name.as_str(), "powershell" | "pwsh")
}

/// `-Command` exits with 1 whatever code its last program failed with, and a hook blocks only by a 2.
/// `epilogue` runs after the command, and has no say in the code.
pub fn keeping_exit_code(command: &str, epilogue: &str) -> String {
    format!(
        "{command}\n$succeeded = $?; {epilogue}\n\
         if (-not $succeeded) {{ if ($LASTEXITCODE) {{ exit $LASTEXITCODE }} else {{ exit 1 }} }}"
    )
}
