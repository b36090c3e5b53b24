//! Walks bash's syntax tree, collecting every simple command and tracking the current folder.

use brush_parser::{
    Parser, ParserOptions,
    ast::{
        self, AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, IoFileRedirectKind,
        IoFileRedirectTarget, IoRedirect,
    },
};

use super::{
    Analysis, Surroundings, deletion,
    part::{Part, SHELLS, program},
    word::{self, Word},
};

/// The parser recurses, and backtracks exponentially, on nesting.
const MAX_NESTING: usize = 8;
const MAX_COMPOUND_COMMANDS: usize = 40;
const MAX_FOLDERS: usize = 16;

pub fn analyse(command: &str, surroundings: &Surroundings) -> Analysis {
    // With extended globbing on, zsh's `*(e:command:)` would pass for a plain pattern.
    let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
    let folders = vec![Some(surroundings.folder.to_owned())];
    let mut walker = Walker { analysis: Analysis::default(), surroundings, options, folders, depth: 0 };
    walker.script(command);
    walker.analysis
}

struct Walker<'a> {
    analysis: Analysis,
    surroundings: &'a Surroundings<'a>,
    options: ParserOptions,
    /// Where the next command might run. `None` is a folder that can't be known.
    folders: Vec<Option<String>>,
    depth: usize,
}

impl Walker<'_> {
    fn give_up(&mut self, why: &str) {
        self.analysis.opaque.get_or_insert_with(|| why.into());
    }

    fn script(&mut self, text: &str) {
        if self.depth == MAX_NESTING || is_too_nested(text) {
            return self.give_up("the command is nested too deeply to analyse");
        }
        let Ok(program) = Parser::new(text.as_bytes(), &self.options).parse_program() else {
            return self.give_up("the command can't be parsed");
        };
        self.depth += 1;
        program.complete_commands.iter().for_each(|list| self.list(list));
        self.depth -= 1;
    }

    fn list(&mut self, list: &CompoundList) {
        for ast::CompoundListItem(chain, _) in &list.0 {
            // After `cd x &&` the folder is x. After `;` or `||`, any of the steps may have failed.
            let mut possible = self.folders.clone();
            self.pipeline(&chain.first);
            for step in &chain.additional {
                possible.extend(self.folders.clone());
                if matches!(step, AndOr::Or(_)) {
                    self.may_also_be_in(&possible);
                }
                let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = step;
                let before = self.folders.clone();
                self.pipeline(pipeline);
                if matches!(step, AndOr::Or(_)) {
                    self.may_also_be_in(&before);
                }
            }
            self.may_also_be_in(&possible);
        }
    }

    fn may_also_be_in(&mut self, folders: &[Option<String>]) {
        self.folders.extend_from_slice(folders);
        self.folders.sort();
        self.folders.dedup();
        if self.folders.len() > MAX_FOLDERS {
            self.folders = vec![None];
        }
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) {
        let before = self.folders.clone();
        for command in &pipeline.seq {
            self.command(command);
            if pipeline.seq.len() > 1 || pipeline.bang {
                self.may_also_be_in(&before);
            }
        }
    }

    fn command(&mut self, command: &Command) {
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound);
                redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
            }
            Command::Function(definition) => {
                self.give_up("it defines a function, which can change what other commands mean");
                self.folders.push(None);
                self.compound(&definition.body.0);
            }
            Command::ExtendedTest(test, redirects) => {
                let text = test.to_string();
                let is_arithmetic =
                    ["-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"].iter().any(|operator| text.contains(operator));
                if is_arithmetic || text.contains(['`', '(']) {
                    self.give_up("its [[ test ]] can run commands");
                }
                redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.in_subshell(|walker| walker.list(&subshell.list)),
            CompoundCommand::ForClause(clause) => {
                // The loop's variable could be PATH.
                if !clause.variable_name.contains(char::is_lowercase) || clause.variable_name == "path" {
                    self.give_up("its loop sets an environment variable");
                }
                clause.values.iter().flatten().for_each(|value| drop(self.word(value)));
                self.list(&clause.body.list);
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value);
                for case in &clause.cases {
                    case.patterns.iter().for_each(|pattern| drop(self.word(pattern)));
                    case.cmd.iter().for_each(|list| self.list(list));
                }
            }
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).for_each(|list| self.list(list));
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                [&clause.0, &clause.1.list].into_iter().for_each(|list| self.list(list));
            }
            CompoundCommand::Arithmetic(_) => self.give_up("its arithmetic can run commands"),
            CompoundCommand::ArithmeticForClause(clause) => {
                self.give_up("its arithmetic can run commands");
                self.list(&clause.body.list);
            }
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body),
        }
    }

    fn in_subshell(&mut self, walk: impl FnOnce(&mut Self)) {
        let before = self.folders.clone();
        walk(self);
        self.folders = before;
    }

    fn simple(&mut self, command: &ast::SimpleCommand) {
        let mut words = Vec::new();
        command.prefix.iter().flat_map(|prefix| &prefix.0).for_each(|item| self.item(item, &mut words));
        let assignments = words.len();
        words.extend(command.word_or_name.iter().map(|name| self.word(name)));
        command.suffix.iter().flat_map(|suffix| &suffix.0).for_each(|item| self.item(item, &mut words));

        let part = Part::new(words, assignments);
        if self.analysis.danger.is_none() {
            self.analysis.danger = deletion::danger(&part, &self.folders, self.surroundings);
        }
        part.invocations().for_each(|words| self.follow(words));
        self.analysis.parts.push(part);
    }

    /// Commands that move the shell, or hand it more to run.
    fn follow(&mut self, words: &[Word]) {
        let operands: Vec<&Word> =
            words[1..].iter().filter(|word| !word.text.starts_with('-') || word.text == "-").collect();
        let script = match program(&words[0]) {
            "cd" | "pushd" | "popd" => {
                let target = match operands.first() {
                    None if program(&words[0]) == "cd" => Some(self.surroundings.home),
                    Some(word) if !word.is_dynamic && !word.is_pattern && word.text != "-" => Some(word.text.as_str()),
                    _ => None,
                };
                for folder in &mut self.folders {
                    let start = folder.as_deref().or(target.filter(|target| target.starts_with('/')));
                    *folder = start.zip(target).map(|(start, target)| deletion::resolve(start, target));
                }
                return;
            }
            "eval" => &operands[..],
            "trap" => &operands[..operands.len().min(1)],
            shell if SHELLS.contains(&shell) => {
                let is_flag =
                    |word: &Word| word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c');
                match words.iter().position(is_flag).and_then(|at| words.get(at + 1)) {
                    Some(script) => &[script][..],
                    None if operands.is_empty() => return self.give_up("it feeds commands to a shell"),
                    None => return,
                }
            }
            _ => return,
        };
        if script.iter().any(|word| word.is_dynamic) {
            self.give_up("it runs commands that a variable holds");
        }
        let before = self.folders.clone();
        self.script(&script.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "));
        self.may_also_be_in(&before);
    }

    fn item(&mut self, item: &Item, words: &mut Vec<Word>) {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => words.push(self.word(word)),
            Item::IoRedirect(redirect) => self.redirect(redirect),
            Item::ProcessSubstitution(_, subshell) => {
                self.in_subshell(|walker| walker.list(&subshell.list));
                words.push(Word { is_dynamic: true, ..Word::default() });
            }
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect) {
        let (file, only_reads) = match redirect {
            IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(file)) => {
                (self.word(file), matches!(kind, IoFileRedirectKind::Read))
            }
            IoRedirect::OutputAndError(file, _) => (self.word(file), false),
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(target)) => match self.word(target) {
                descriptor if descriptor.text.chars().all(|c| c.is_ascii_digit() || c == '-') => return,
                file => (file, false),
            },
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => return,
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                return self.in_subshell(|walker| walker.list(&subshell.list));
            }
            IoRedirect::HereString(_, text) => return drop(self.word(text)),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                return drop(self.expand(&document.doc.value, true));
            }
            IoRedirect::HereDocument(..) => return,
        };
        if !["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&file.text.as_str()) {
            let verb = if only_reads { "reads" } else { "writes to" };
            self.analysis.redirection.get_or_insert_with(|| format!("it {verb} {} by redirection", file.text));
        }
    }

    fn word(&mut self, word: &ast::Word) -> Word {
        self.expand(&word.value, false)
    }

    fn expand(&mut self, raw: &str, is_here_document: bool) -> Word {
        let reading = word::read(raw, is_here_document, self.surroundings.home, &self.options);
        if reading.is_opaque {
            self.give_up("it has an expansion that can run commands");
        }
        reading.substitutions.iter().for_each(|script| self.in_subshell(|walker| walker.script(script)));
        reading.word
    }
}

/// A cheap bound, taken before the parser sees the text.
fn is_too_nested(text: &str) -> bool {
    let depths = text.chars().scan(0usize, |depth, c| {
        *depth = match c {
            '(' | '{' | '[' => *depth + 1,
            ')' | '}' | ']' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    let opens_a_block = |word: &&str| ["if", "case", "for", "while", "until", "coproc", "!"].contains(word);
    depths.max().is_some_and(|deepest| deepest > MAX_NESTING)
        || text.split([' ', '\t', '\n', ';']).filter(opens_a_block).count() > MAX_COMPOUND_COMMANDS
}
