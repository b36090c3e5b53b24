/// Where a command starts, for working out what its paths mean. All are absolute.
pub struct Surroundings<'a> {
    pub folder: &'a str,
    pub home: &'a str,
    pub workspaces: &'a [&'a str],
}

impl Surroundings<'_> {
    /// For a folder that is known, inside a workspace, and in no `.git`.
    pub(super) fn is_in_a_workspace(&self, folder: Option<&str>) -> bool {
        let Some(folder) = folder.map(components) else { return false };
        !folder.contains(&".git") && self.workspaces.iter().any(|workspace| folder.starts_with(&components(workspace)))
    }
}

pub fn components(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !part.is_empty()).collect()
}

/// By its text alone.
pub fn resolve(folder: &str, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in if path.starts_with('/') { "" } else { folder }.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}
