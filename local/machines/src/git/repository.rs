//! Runs git in one folder of a host.

use anyhow::{Result, ensure};
use mework_config::context::Context;
use mework_hosts::{Host, calls};
use mework_protocol::{problem::Problem, words};
use mework_shared::{
    HostPath,
    wire::{GitRan, GitRun},
};

const MAX_COMPLAINT_BYTES: usize = 4_000;

/// The folder may be anywhere in it.
#[derive(Clone)]
pub struct Repository {
    host: Host,
    folder: HostPath,
    context: Context,
}

impl Repository {
    pub fn new(context: &Context, host: Host, folder: HostPath) -> Self {
        Self { host, folder, context: context.clone() }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    pub fn folder(&self) -> &HostPath {
        &self.folder
    }

    pub(super) fn context(&self) -> &Context {
        &self.context
    }

    pub(super) fn at(&self, folder: &HostPath) -> Self {
        Self { folder: folder.clone(), ..self.clone() }
    }

    pub async fn read(&self, arguments: &[&str]) -> Result<String> {
        self.output_of(arguments, self.try_read(arguments, "").await?)
    }

    /// Without its last line end. `None` if git fails, which is how it says that there is no such thing.
    pub(super) async fn look_up(&self, arguments: &[&str]) -> Result<Option<String>> {
        let ran = self.try_read(arguments, "").await?;
        Ok((ran.code == 0).then(|| String::from_utf8_lossy(&ran.output).trim_end_matches('\n').into()))
    }

    pub(super) async fn try_read(&self, arguments: &[&str], input: &str) -> Result<GitRan> {
        Ok(self.host.work(calls::read_with_git(self.run(arguments, input))).await?)
    }

    pub(super) async fn change(&self, arguments: &[&str], input: &str) -> Result<String> {
        let run = self.run(arguments, input);
        self.output_of(arguments, self.host.work_once(|ticket| calls::change_with_git(ticket, run)).await?)
    }

    /// For a command that takes `--pathspec-from-file`. No name is a pattern, and there may be any number.
    pub(super) async fn change_paths(&self, arguments: &[&str], paths: &[&str]) -> Result<()> {
        if !paths.is_empty() {
            let input: String = paths.iter().map(|path| format!(":(literal){path}\0")).collect();
            self.change(&[arguments, &["--pathspec-from-file=-", "--pathspec-file-nul"]].concat(), &input).await?;
        }
        Ok(())
    }

    pub(super) async fn branch(&self) -> Result<Option<String>> {
        let reference = self.look_up(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(reference.map(|name| name.trim_start_matches("refs/heads/").into()))
    }

    pub(super) async fn commit_of(&self, name: &str) -> Result<Option<String>> {
        self.look_up(&["rev-parse", "--quiet", "--verify", name]).await
    }

    pub(super) async fn top(&self) -> Result<Self> {
        Ok(self.at(&self.read(&["rev-parse", "--show-toplevel"]).await?.trim_end_matches('\n').into()))
    }

    /// The way from the repository's top to the folder, with a slash at its end. `None` outside a repository.
    pub(super) async fn prefix(&self) -> Result<Option<String>> {
        let arguments = ["rev-parse", "--show-prefix"];
        let ran = self.try_read(&arguments, "").await?;
        if ran.complaint.contains("not a git repository") {
            return Ok(None);
        }
        Ok(Some(self.output_of(&arguments, ran)?.trim_end_matches('\n').into()))
    }

    fn run(&self, arguments: &[&str], input: &str) -> GitRun {
        GitRun {
            folder: self.folder.clone(),
            arguments: arguments.iter().map(|word| (*word).into()).collect(),
            input: input.to_owned().into(),
            hidden_variables: self.context.config.key_variables(),
        }
    }

    fn output_of(&self, arguments: &[&str], ran: GitRan) -> Result<String> {
        let output = String::from_utf8_lossy(&ran.output);
        ensure!(ran.code == 0, {
            let said = self.context.redactor.redact(format!("{}\n{output}", ran.complaint).trim());
            let said = words::shorten(&said, MAX_COMPLAINT_BYTES);
            Problem::GitFailed { machine: self.host.label().into(), verb: arguments[0].into(), said }
        });
        Ok(output.into())
    }
}

/// The items of an output that was asked for with `-z`.
pub(super) fn items(output: &str) -> impl Iterator<Item = &str> {
    output.split('\0').filter(|item| !item.is_empty())
}
