//! Whether a call fits a hook's `if`.

use std::path::Path;

use mework_approvals::{BY_NAME, EDIT, READ, Rule, shell::Analysis};
use mework_formats::matcher::Condition;
use mework_protocol::workspace::Workspace;
use mework_shared::{PathGlob, network::Destination};
use serde_json::Value;
use url::Url;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    None,
    /// Or perhaps. The hook runs, and may block, but its `allow` would allow the rest too.
    Part,
    Whole,
}

/// `names` are the tool's, with Mework's last.
pub fn fit(condition: &Condition, names: &[&str], input: &Value, workspace: &Workspace) -> Fit {
    let own_name = names.last().copied().unwrap_or_default();
    let is_its_tool = names.contains(&&*condition.tool) || (condition.tool == "Edit" && own_name == "write");
    let of_rule = |rule: &Rule| match rule.glob_for(READ).or(rule.glob_for(EDIT)) {
        _ if rule.is_for_all_of(own_name) => Fit::Whole,
        _ if !is_its_tool => Fit::None,
        Some(glob) => of_path(glob, input["file_path"].as_str(), workspace),
        None if let Some(prefix) = rule.command() => of_command(prefix, condition, own_name, &input["command"]),
        None if BY_NAME.contains(&own_name) => {
            let name = input["skill"].as_str().or(input["subagent_type"].as_str());
            if name.is_some_and(|name| rule.names(own_name, name)) { Fit::Whole } else { Fit::None }
        }
        None => of_sites(rule, input),
    };
    condition.rules.iter().map(of_rule).max().unwrap_or(Fit::None)
}

fn of_path(glob: &str, path: Option<&str>, workspace: &Workspace) -> Fit {
    let globs = PathGlob::all_of(glob, Path::new(workspace.home.as_str()), &[workspace.path.as_str().into()]);
    match path {
        Some(path) if path.contains("..") => Fit::Part,
        Some(path) if globs.unwrap_or_default().iter().any(|glob| glob.covers(Path::new(path))) => Fit::Whole,
        Some(_) => Fit::None,
        None => Fit::Part,
    }
}

fn of_command(prefix: &[String], condition: &Condition, shell: &str, command: &Value) -> Fit {
    let analysis = Analysis::anywhere(shell, command.as_str().unwrap_or_default());
    if condition.narrow_rules.iter().filter_map(Rule::command).any(|narrow| analysis.only_runs(narrow)) {
        Fit::Whole
    } else if analysis.runs(prefix) || analysis.may_run(prefix) {
        Fit::Part
    } else {
        Fit::None
    }
}

fn of_sites(rule: &Rule, input: &Value) -> Fit {
    let fits = |url: &Value| {
        let url = url.as_str().and_then(|url| Url::parse(url).ok());
        let site = url.and_then(|url| Destination::new(url.host_str()?, url.port_or_known_default()?));
        site.zip(rule.network_pattern()).map(|(site, pattern)| pattern.denies(&site))
    };
    let each: Vec<Option<bool>> = input["urls"].as_array().into_iter().flatten().map(fits).collect();
    match () {
        () if each.iter().all(|fit| *fit == Some(false)) => Fit::None,
        () if each.iter().all(|fit| *fit == Some(true)) => Fit::Whole,
        () => Fit::Part,
    }
}
