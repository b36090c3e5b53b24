//! The aliases and functions of the user's login shell, captured with its environment.

use std::collections::BTreeMap;

use mework_shared::{wire::Alias, words::occurrences};

/// They come before the environment, as fields that end in NUL: a kind, a name and a text.
const BASH: &str = r#"for n in "${!BASH_ALIASES[@]}"; do builtin printf '\0mework-alias\0%s\0%s\0' "$n" "${BASH_ALIASES[$n]}"; done; for n in $(builtin compgen -A function); do case $n in _[!_]*) ;; *) builtin printf '\0mework-function\0%s\0' "$n"; builtin declare -f -- "$n"; builtin printf '\0';; esac; done; "#;
const ZSH: &str = r#"for n in ${(k)aliases}; do builtin printf '\0mework-alias\0%s\0%s\0' "$n" "${aliases[$n]}"; done; for n in ${(k)functions}; do case $n in _[!_]*) ;; *) builtin printf '\0mework-function\0%s\0' "$n"; builtin functions -- "$n"; builtin printf '\0';; esac; done; "#;
/// These usually add `-i`, and nobody is there to answer.
const NOT_ALIASED: [&str; 3] = ["cp", "mv", "rm"];
/// Well below what a process may be started with. Past it, there are none.
const MAX_FUNCTION_BYTES: usize = 600_000;

#[derive(Default)]
pub struct Definitions {
    shell: String,
    aliases: BTreeMap<String, String>,
    functions: BTreeMap<String, String>,
}

/// What has a shell print its own, but for the functions of its completion. Empty for any but bash and zsh.
#[cfg_attr(windows, expect(dead_code, reason = "Windows has no login shell"))]
pub fn printer_for(shell: &str) -> &'static str {
    match shell {
        "bash" => BASH,
        "zsh" => ZSH,
        _ => "",
    }
}

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Definitions {
    #[cfg_attr(windows, expect(dead_code, reason = "Windows has no login shell"))]
    pub fn read(shell: &str, printed: &[u8]) -> Self {
        let mut definitions = Self { shell: shell.into(), ..Self::default() };
        let printed = String::from_utf8_lossy(printed);
        for fields in printed.split('\0').collect::<Vec<_>>().windows(3) {
            let list = match fields[0] {
                "mework-alias" if !NOT_ALIASED.contains(&fields[1]) => &mut definitions.aliases,
                "mework-function" => &mut definitions.functions,
                _ => continue,
            };
            list.insert(fields[1].into(), fields[2].into());
        }
        if definitions.functions.values().map(String::len).sum::<usize>() > MAX_FUNCTION_BYTES {
            tracing::warn!("the login shell's functions are over {MAX_FUNCTION_BYTES} bytes, so commands get none");
            definitions.functions.clear();
        }
        definitions
    }

    pub fn aliases(&self) -> Vec<Alias> {
        let alias = |(name, text): (&String, &String)| Alias {
            shell: self.shell.clone(),
            name: name.clone(),
            text: text.clone(),
        };
        self.aliases.iter().map(alias).collect()
    }

    /// A script that defines what the command may use. Most commands name none, and so pay nothing.
    pub fn needed_by(&self, shell: &str, command: &str) -> String {
        if shell != self.shell {
            return String::new();
        }
        let mut reached = command.to_owned();
        let is_named = |name: &str, text: &str| occurrences(text, name).next().is_some();
        let mut unused: Vec<_> = self.aliases.iter().collect();
        let mut aliases = String::new();
        while let Some(at) = unused.iter().position(|(name, _)| is_named(name, &reached)) {
            let (name, text) = unused.swap_remove(at);
            reached += &format!("\n{text}");
            aliases += &format!("alias -- {}\n", quoted(&format!("{name}={text}")));
        }
        // One function may call another by a name that it puts together.
        let needs_functions = self.functions.keys().any(|name| is_named(name, &reached));
        // Each is parsed alone, so that one which fails costs no other. The keyword keeps a name from being taken for an
        // alias, such as zsh's own `run-help`.
        let define = |text: &String| format!("eval {}\n", quoted(&format!("function {text}")));
        let functions: String = self.functions.values().filter(|_| needs_functions).map(define).collect();
        match shell {
            _ if functions.is_empty() && aliases.is_empty() => String::new(),
            "bash" => format!("shopt -s extglob\n{functions}\nshopt -s expand_aliases\n{aliases}"),
            _ => format!("{functions}\n{aliases}"),
        }
    }
}
