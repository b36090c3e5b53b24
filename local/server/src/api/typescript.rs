//! Writes the API's types for the page, and fails if the committed ones were out of date.

use std::{any::TypeId, collections::BTreeMap, fs, path::Path};

use mework_engine::{
    Among, CatalogEntry, Costs, Dispatched, Edit, FileReport, Folder, JobList, MachineRef, OpenedFile, PresetView,
    Report, TaskDetails, TurnChanges,
    config::{ProviderSummary, WebSummary},
};
use mework_hosts::KnownHost;
use mework_shared::wire::ChangeSet;
use ts_rs::{Config, TS, TypeVisitor};

use super::*;

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, (TypeId, String)>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_none() {
            return;
        }
        let (name, text) = (T::ident(&self.config), T::decl(&self.config));
        match self.by_name.insert(name.clone(), (TypeId::of::<T>(), text)) {
            Some((known, _)) => {
                assert!(known == TypeId::of::<T>(), "two types are called {name}; rename one with #[ts]")
            }
            None => T::visit_dependencies(self),
        }
    }
}

#[test]
fn the_pages_types_are_those_of_the_api() {
    let mut all = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
    macro_rules! visit {
        ($($name:ty),*) => { $(all.visit::<$name>();)* };
    }
    visit!(Command, TalkCommand, CatalogCommand, BrowseCommand, TerminalInput, Update, Branched, CatalogEntry);
    visit!(Connected, FileReport, Folder, JobList, KnownHost, MachineTicket, Opened, OpenedFile, PresetView);
    visit!(ProviderSummary, Report, ShownFolder, TurnChanges, Among, ChangeSet, Edit, MachineRef);
    visit!(PhasedCommand, Costs, Dispatched, TaskDetails, WebSummary);

    let mut text = String::from("// Written from the Rust types by `cargo test -p mework-server`.\n");
    all.by_name.values().for_each(|(_, declaration)| text += &format!("\nexport {declaration}\n"));
    let text: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../web/src/api/types.ts");
    if fs::read_to_string(&file).unwrap_or_default().replace("\r\n", "\n") != text {
        fs::write(&file, text).unwrap();
        panic!("{} was out of date, and has been written anew", file.display());
    }
}
