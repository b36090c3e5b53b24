//! Walks bash's syntax tree, collecting every simple command and tracking the current folder.

use brush_parser::{
    Parser, ParserOptions,
    ast::{
        self, AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, IoFileRedirectKind,
        IoFileRedirectTarget, IoRedirect,
    },
};

use super::{
    deletion::{self, Danger},
    part::Part,
    programs::{SHELLS, is_option, program},
    quoted_documents,
    surroundings::{Surroundings, resolve},
    word::{self, Word},
};

/// The parser recurses, and backtracks exponentially, on nesting.
const MAX_NESTING: usize = 8;
const MAX_COMPOUND_COMMANDS: usize = 40;
const MAX_FOLDERS: usize = 16;

#[derive(Debug, Default)]
pub struct Findings {
    pub parts: Vec<Part>,
    /// Why `parts` may not be everything that runs.
    pub opaque: Option<String>,
    /// A file that it reads or writes by redirection, which no command prefix covers.
    pub redirection: Option<String>,
    pub danger: Option<Danger>,
    /// What each word would name if it were a path.
    pub paths: Vec<String>,
    pub leaves_the_workspaces: bool,
}

pub fn analyse(command: &str, surroundings: &Surroundings) -> Findings {
    // With extended globbing on, zsh's `*(e:command:)` would pass for a plain pattern.
    let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
    let folders = vec![Some(surroundings.folder.to_owned())];
    let mut walker =
        Walker { found: Findings::default(), surroundings, options, folders, depth: 0, input: None, marks_met: 0 };
    let (shortened, marks) = quoted_documents::take_out(command);
    walker.script(&shortened);
    if walker.marks_met != marks {
        walker.give_up("its here-document can't be told from a command");
    }
    walker.found
}

struct Walker<'a> {
    found: Findings,
    surroundings: &'a Surroundings<'a>,
    options: ParserOptions,
    /// Where the next command might run. `None` is a folder that can't be known.
    folders: Vec<Option<String>>,
    depth: usize,
    /// The here-document of the command that is being read.
    input: Option<Word>,
    marks_met: usize,
}

impl Walker<'_> {
    fn give_up(&mut self, why: &str) {
        self.found.opaque.get_or_insert_with(|| why.into());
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
        let outer_input = self.input.take();
        let mut words = Vec::new();
        command.prefix.iter().flat_map(|prefix| &prefix.0).for_each(|item| self.item(item, &mut words));
        let assignments = words.len();
        words.extend(command.word_or_name.iter().map(|name| self.word(name)));
        command.suffix.iter().flat_map(|suffix| &suffix.0).for_each(|item| self.item(item, &mut words));

        let input = std::mem::replace(&mut self.input, outer_input);
        let printing = words.get(assignments).is_some_and(|first| ["echo", "printf"].contains(&program(first)));
        for word in words.iter().skip(assignments + 1).filter(|_| !printing) {
            self.note_path(word.text.rsplit('=').next().unwrap_or_default());
        }
        let mut part = Part::new(words, assignments);
        if !self.found.danger.as_ref().is_some_and(|danger| danger.is_certain) {
            let danger = deletion::danger(&part, &self.found.parts, &self.folders, self.surroundings);
            self.found.danger = danger.or(self.found.danger.take());
        }
        for words in part.invocations() {
            self.follow(words, input.as_ref());
        }
        let stays_inside = self.folders.iter().all(|folder| self.surroundings.is_in_a_workspace(folder.as_deref()));
        self.found.leaves_the_workspaces |= !stays_inside;
        if stays_inside && matches!(part.core(), [first, _] if first.text == "cd") {
            part.count_as_incidental();
        }
        self.found.parts.push(part);
    }

    fn note_path(&mut self, text: &str) {
        self.found.paths.extend(self.folders.iter().flatten().map(|folder| resolve(folder, text)));
    }

    /// Commands that move the shell, or hand it more to run.
    fn follow(&mut self, words: &[Word], input: Option<&Word>) {
        let operands: Vec<&Word> = words[1..].iter().filter(|word| !is_option(word)).collect();
        let own_script;
        let script = match program(&words[0]) {
            "cd" | "pushd" | "popd" => {
                let target = match operands.first() {
                    None if program(&words[0]) == "cd" => Some(self.surroundings.home),
                    Some(word) if !word.is_dynamic && !word.is_pattern && word.text != "-" => Some(word.text.as_str()),
                    _ => None,
                };
                for folder in &mut self.folders {
                    let start = folder.as_deref().or(target.filter(|target| target.starts_with('/')));
                    *folder = start.zip(target).map(|(start, target)| resolve(start, target));
                }
                return;
            }
            "eval" => &operands[..],
            "trap" => &operands[..operands.len().min(1)],
            shell if SHELLS.contains(&shell) => {
                own_script = match (script_of_a_shell(words), input) {
                    (ShellScript::Argument(script), _) | (ShellScript::Input, Some(script)) => [script],
                    (ShellScript::Input, None) => return self.give_up("it feeds commands to a shell"),
                    (ShellScript::File, _) => return,
                };
                &own_script[..]
            }
            "source" | "." if operands.first().is_some_and(|file| is_input(file)) => {
                return self.give_up("it feeds commands to a shell");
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
            IoRedirect::HereString(_, text) => {
                self.input = Some(self.word(text));
                return;
            }
            IoRedirect::HereDocument(_, document) => {
                let text = &document.doc.value;
                self.marks_met += usize::from(!document.requires_expansion && text == quoted_documents::MARK);
                let plain = || Word { text: text.clone(), ..Word::default() };
                self.input = Some(if document.requires_expansion { self.expand(text, true) } else { plain() });
                return;
            }
        };
        self.note_path(&file.text);
        if !["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&file.text.as_str()) {
            let verb = if only_reads { "reads" } else { "writes to" };
            self.found.redirection.get_or_insert_with(|| format!("it {verb} {} by redirection", file.text));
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

enum ShellScript<'a> {
    Argument(&'a Word),
    Input,
    File,
}

fn script_of_a_shell(words: &[Word]) -> ShellScript<'_> {
    let (mut takes_an_argument, mut takes_input) = (false, false);
    let mut rest = words[1..].iter();
    let first_operand = loop {
        let Some(word) = rest.next() else { break None };
        match word.text.as_str() {
            "--" | "-" => break rest.next(),
            "--rcfile" | "--init-file" => drop(rest.next()),
            long if long.starts_with("--") => takes_an_argument |= long == "--command",
            letters if letters.starts_with(['-', '+']) => {
                takes_an_argument |= letters.contains('c');
                takes_input |= letters.contains('s');
                if letters.contains(['o', 'O']) {
                    rest.next();
                }
            }
            _ => break Some(word),
        }
    };
    match first_operand {
        Some(script) if takes_an_argument => ShellScript::Argument(script),
        Some(file) if !takes_input && !is_input(file) => ShellScript::File,
        _ => ShellScript::Input,
    }
}

/// An empty word stands for a process substitution.
fn is_input(file: &Word) -> bool {
    file.text.is_empty() || ["/dev/stdin", "/dev/fd/", "/proc/self/fd/"].iter().any(|path| file.text.starts_with(path))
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
