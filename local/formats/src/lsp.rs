//! `lsp.json`, and the language servers that need no entry there.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Declared, Problem, digest, first_chars,
    json::{self, Node},
    unknown,
};

const LIST: &str = "lspServers";
const USUAL_STARTUP: Duration = Duration::from_secs(60);
const MOST_STARTUP_MS: u64 = 600_000;
const WORKSPACE_VARIABLES: [&str; 2] = ["${CLAUDE_PROJECT_DIR}", "${workspaceFolder}"];
/// Pyright would otherwise go by the `python` on `PATH`.
const VIRTUAL_PYTHONS: [&str; 2] = [".venv/bin/python", "venv/bin/python"];

struct BuiltIn {
    name: &'static str,
    words: &'static [&'static str],
    /// Each language, with the endings of its files.
    languages: &'static [(&'static str, &'static str)],
}

const BUILT_IN: [BuiltIn; 5] = [
    BuiltIn { name: "rust-analyzer", words: &["rust-analyzer"], languages: &[("rust", ".rs")] },
    BuiltIn { name: "pyright", words: &["pyright-langserver", "--stdio"], languages: &[("python", ".py .pyi")] },
    BuiltIn {
        name: "typescript-language-server",
        words: &["typescript-language-server", "--stdio"],
        languages: &[
            ("typescript", ".ts .mts .cts"),
            ("typescriptreact", ".tsx"),
            ("javascript", ".js .mjs .cjs"),
            ("javascriptreact", ".jsx"),
        ],
    },
    BuiltIn {
        name: "clangd",
        words: &["clangd", "--log=error"],
        languages: &[("c", ".c"), ("cpp", ".h .cc .cpp .cxx .hh .hpp .hxx"), ("cuda-cpp", ".cu .cuh")],
    },
    BuiltIn { name: "gopls", words: &["gopls"], languages: &[("go", ".go")] },
];

#[derive(Clone, Debug, PartialEq)]
pub struct LanguageServer {
    pub name: String,
    pub program: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// By the ending of a file's name.
    pub languages: BTreeMap<String, String>,
    /// From the workspace.
    pub folder: Option<String>,
    pub initialization_options: Value,
    pub settings: Value,
    pub startup_limit: Duration,
    pub reports_errors: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    command: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    extension_to_language: BTreeMap<String, String>,
    transport: Option<String>,
    workspace_folder: Option<String>,
    initialization_options: Value,
    settings: Value,
    startup_timeout: Option<u64>,
    diagnostics: Option<bool>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

/// The servers stand under `lspServers`, or as in a plugin's `.lsp.json`, at the top.
pub fn parse(text: &str) -> Result<Vec<Declared<LanguageServer>>, Problem> {
    let declare = |(name, node): (&str, Node)| {
        let item = node.typed::<Written>().and_then(|written| written.check(name).map_err(|cause| node.problem(cause)));
        let detail = item.as_ref().map(|server| first_chars(&server.words().join(" "), 240)).unwrap_or_default();
        Declared { key: name.into(), name: name.into(), detail, item, notes: Vec::new() }
    };
    json::read(text, |root| {
        let listed = root.get(LIST).map_or_else(|| root.members("the file"), |list| list.members(LIST))?;
        Ok(listed.into_iter().filter(|(name, _)| !name.starts_with('$')).map(declare).collect())
    })
}

pub fn without(text: &str, key: &str) -> Result<String, Problem> {
    json::rewrite(text, |root| {
        let Some(top) = root.object_value() else { return };
        let list = top.object_value(LIST).unwrap_or(top);
        while let Some(server) = list.get(key) {
            server.remove();
        }
    })
}

/// What to look for on a machine, for [`built_in`].
pub fn wanted_programs() -> Vec<String> {
    BUILT_IN.iter().map(|server| server.words[0]).chain(VIRTUAL_PYTHONS).map(str::to_owned).collect()
}

/// `found` are those of [`wanted_programs`] that a workspace has.
pub fn built_in(found: &[String]) -> Vec<LanguageServer> {
    let python = VIRTUAL_PYTHONS.iter().find(|python| found.iter().any(|name| name == *python));
    let server = |BuiltIn { name, words, languages }: &BuiltIn| LanguageServer {
        name: (*name).into(),
        program: words[0].into(),
        arguments: words[1..].iter().map(|&word| word.into()).collect(),
        variables: Vec::new(),
        languages: languages
            .iter()
            .flat_map(|(language, endings)| endings.split(' ').map(|ending| (ending.into(), (*language).into())))
            .collect(),
        folder: None,
        initialization_options: Value::Null,
        settings: match python.filter(|_| *name == "pyright") {
            Some(python) => json!({"python": {"pythonPath": python}}),
            None => Value::Null,
        },
        startup_limit: USUAL_STARTUP,
        reports_errors: true,
    };
    BUILT_IN.iter().map(server).collect()
}

impl Written {
    fn check(mut self, name: &str) -> Result<LanguageServer, String> {
        // A server is ended at once, and is started again only by a call that needs it.
        for inert in ["shutdownTimeout", "restartOnCrash", "maxRestarts"] {
            self.others.remove(inert);
        }
        unknown::refuse(&self.others)?;
        if self.command.trim().is_empty() {
            return Err("it has no command".into());
        }
        if self.extension_to_language.is_empty() {
            return Err("it needs extensionToLanguage, such as {\".rb\": \"ruby\"}".into());
        }
        if let Some(transport) = self.transport.filter(|transport| transport != "stdio") {
            return Err(format!("the transport {transport:?} is not supported; use stdio"));
        }
        if self.startup_timeout.is_some_and(|ms| !(1..=MOST_STARTUP_MS).contains(&ms)) {
            return Err(format!("startupTimeout is from 1 to {MOST_STARTUP_MS} ms"));
        }
        let is_a_name = |name: &&String| {
            name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if let Some(name) = self.env.keys().find(|name| !is_a_name(name)) {
            return Err(format!("{name:?} is no name for a variable"));
        }
        let texts: Vec<_> = [&self.command]
            .into_iter()
            .chain(&self.args)
            .chain(self.env.values())
            .chain(&self.workspace_folder)
            .collect();
        if let Some(text) = texts.into_iter().find(|text| in_workspace(text, "").contains("${")) {
            return Err(format!("{text:?} has a variable other than {}", WORKSPACE_VARIABLES.join(" or ")));
        }
        let dotted = |(ending, language): (String, String)| (format!(".{}", ending.trim_start_matches('.')), language);
        Ok(LanguageServer {
            name: name.into(),
            program: self.command,
            arguments: self.args,
            variables: self.env.into_iter().collect(),
            languages: self.extension_to_language.into_iter().map(dotted).collect(),
            folder: self.workspace_folder,
            initialization_options: self.initialization_options,
            settings: self.settings,
            startup_limit: self.startup_timeout.map_or(USUAL_STARTUP, Duration::from_millis),
            reports_errors: self.diagnostics.unwrap_or(true),
        })
    }
}

fn in_workspace(text: &str, root: &str) -> String {
    WORKSPACE_VARIABLES.iter().fold(text.into(), |text, variable| text.replace(variable, root))
}

impl LanguageServer {
    pub fn language_of(&self, path: &str) -> Option<&str> {
        self.languages.iter().find(|(ending, _)| path.ends_with(*ending)).map(|(_, language)| language.as_str())
    }

    pub fn words(&self) -> Vec<String> {
        [self.program.clone()].into_iter().chain(self.arguments.clone()).collect()
    }

    /// Its options count too, since they can name programs.
    pub fn launch(&self) -> String {
        let mut parts: Vec<String> = self.variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
        parts.extend(self.words());
        parts.extend(self.folder.iter().map(|folder| format!("in {folder}")));
        let options = [&self.initialization_options, &self.settings];
        parts.extend(options.into_iter().filter(|options| !options.is_null()).map(Value::to_string));
        parts.join(" ")
    }

    pub fn launch_digest(&self) -> String {
        digest(&self.launch())
    }

    /// With the workspace's path filled in.
    pub fn for_workspace(mut self, root: &str) -> Self {
        let values = self.variables.iter_mut().map(|(_, value)| value);
        for text in [&mut self.program].into_iter().chain(&mut self.arguments).chain(values).chain(&mut self.folder) {
            *text = in_workspace(text, root);
        }
        self
    }
}
