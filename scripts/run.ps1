# Builds Mework if need be, and runs it with these arguments.
$root = Split-Path $PSScriptRoot
$target = if ($env:CARGO_TARGET_DIR) { $env:CARGO_TARGET_DIR } else { Join-Path $root 'target' }
if (-not (Get-Command cargo -ErrorAction SilentlyContinue)) {
    [Console]::Error.WriteLine('Mework needs Rust 1.95 or later: https://rustup.rs')
    exit 1
}

# The build embeds an agent for each Linux target that is installed. WSL needs one.
$tried = Join-Path $target 'tried-linux-targets'
if ((Get-Command rustup -ErrorAction SilentlyContinue) -and -not (Test-Path $tried)) {
    rustup target add x86_64-unknown-linux-musl aarch64-unknown-linux-musl
    if ($LASTEXITCODE) { Write-Warning 'rustup could not add the musl targets, so this build cannot serve Linux or WSL.' }
    New-Item -Force -ItemType File $tried | Out-Null
}

if (-not (Get-Command npm -ErrorAction SilentlyContinue)) {
    Write-Warning 'The command line will work, but building the web page needs Node.js 20.19 or later: winget install OpenJS.NodeJS.LTS'
}

$program = Join-Path $target 'quick/mework'
$quiet = @(if (Test-Path "$program*") { '--quiet' })
cargo build @quiet --profile quick --locked --manifest-path (Join-Path $root 'Cargo.toml') --package mework
if ($LASTEXITCODE) { exit $LASTEXITCODE }
& $program @args
exit $LASTEXITCODE
