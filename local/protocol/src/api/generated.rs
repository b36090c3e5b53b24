//! Writes the API's types for the page, and fails if the committed ones were out of date.

use std::{any::TypeId, collections::BTreeMap, fs, path::Path};

use ts_rs::{Config, TS, TypeVisitor};

use super::{
    Update,
    command::{self, Command, TerminalInput, Visitor},
};

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, (TypeId, String)>,
    /// Each name with its fields and its answer.
    commands: Vec<(&'static str, String, String)>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_none() {
            return;
        }
        let name = T::ident(&self.config);
        match self.by_name.insert(name.clone(), (TypeId::of::<T>(), T::decl(&self.config))) {
            Some((known, _)) => {
                assert!(known == TypeId::of::<T>(), "two types are called {name}; rename one with #[ts]")
            }
            None => T::visit_dependencies(self),
        }
    }
}

impl Visitor for Declarations {
    fn visit_command<C: Command<Answer: TS + 'static> + TS + 'static>(&mut self) {
        C::visit_dependencies(self);
        C::Answer::visit_generics(self);
        self.visit::<C::Answer>();
        self.commands.push((C::NAME, C::inline(&self.config), C::Answer::name(&self.config)));
    }
}

fn declarations() -> Declarations {
    let config = Config::new().with_large_int("number");
    let mut all = Declarations { config, by_name: BTreeMap::new(), commands: Vec::new() };
    command::visit_each(&mut all);
    all.visit::<Update>();
    all.visit::<TerminalInput>();
    // The page has a use for these too, which appear only as a part of others.
    all.visit::<crate::catalog::Among>();
    all.visit::<crate::requests::Edit>();
    all.visit::<crate::machines::MachineRef>();
    all
}

#[test]
fn the_pages_types_are_those_of_the_api() {
    let all = declarations();
    let mut text = String::from("// Written from the Rust types by `cargo test -p mework-protocol`.\n");
    text += "\nexport type Commands = {\n";
    for (name, fields, answer) in &all.commands {
        text += &format!("{name}: {{ fields: {fields}, answer: {answer} }},\n");
    }
    text += "};\n";
    for (_, declaration) in all.by_name.values() {
        text += &format!("\nexport {declaration}\n");
    }
    let text: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();

    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../web/src/api/types.ts");
    if fs::read_to_string(&file).unwrap_or_default().replace("\r\n", "\n") != text {
        fs::write(&file, text).unwrap();
        panic!("{} was out of date, and has been written anew", file.display());
    }
}

#[test]
fn the_manual_has_every_command() {
    let manual = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/api.md")).unwrap();
    for (name, ..) in declarations().commands {
        assert!(manual.contains(&format!("`{name}`")), "docs/api.md does not have the command {name}");
    }
}
