use mework_approvals::{
    Access, Allowance, Call, FurtherAnswer, HookSays, Judgement, Level, Machine, Policy, Question, Risk, Rule,
    shell::{Analysis, Surroundings},
};
use mework_shared::wire::{Place, Reach};

const WORKSPACE: &str = "/home/me/app";

fn policy(level: Level, allow: &[&str], deny: &[&str]) -> Policy {
    let allowance =
        |rule: &&str| Allowance { rule: rule.parse().unwrap(), up_to: Risk::High, machine: None, workspace: None };
    Policy {
        level,
        allowances: allow.iter().map(allowance).collect(),
        denials: deny.iter().map(|rule| rule.parse().unwrap()).collect(),
        ..Policy::default()
    }
}

fn judge_on(machine: &str, policy: &Policy, shell: &str, command: &str) -> Judgement {
    let analysis =
        Analysis::of(shell, command, &Surroundings { folder: WORKSPACE, home: "/home/me", workspaces: &[WORKSPACE] });
    policy.judge(Call { tool: shell, access: Access::Shell(&analysis), machine, workspace: WORKSPACE })
}

fn judge(policy: &Policy, command: &str) -> Judgement {
    judge_on("a", policy, "bash", command)
}

fn question(judgement: Judgement) -> Question {
    let Judgement::Ask(question) = judgement else { panic!("{judgement:?} is not a question") };
    question
}

#[track_caller]
fn expect(policy: &Policy, outcome: &str, commands: &[&str]) {
    for command in commands {
        let got = match judge(policy, command) {
            Judgement::Run => "run",
            Judgement::Confine(Reach::Workspaces) => "sandbox",
            Judgement::Confine(Reach::Reading) => "read",
            Judgement::Ask(Question { mandatory: true, .. }) => "confirm",
            Judgement::Ask(_) => "ask",
            Judgement::Deny(_) => "deny",
        };
        assert_eq!(got, outcome, "{command}");
    }
}

#[test]
fn each_level_runs_what_the_table_says() {
    let analysis = Analysis::of("bash", "make", &Surroundings { folder: "/", home: "/", workspaces: &[] });
    for (access, runs) in [
        (Access::Read(Place::Inside), [true, true, true]),
        (Access::Read(Place::Outside), [false, true, true]),
        (Access::Write(Place::Inside), [false, true, true]),
        (Access::Write(Place::Protected), [false, false, true]),
        (Access::Write(Place::Outside), [false, false, true]),
        (Access::Shell(&analysis), [false, false, true]),
    ] {
        let call = Call { tool: "any", access, machine: "a", workspace: WORKSPACE };
        assert_eq!(
            [Level::Manual, Level::AcceptEdits, Level::Full]
                .map(|level| policy(level, &[], &[]).judge(call) == Judgement::Run),
            runs
        );
    }
}

#[test]
fn every_part_of_a_command_must_be_allowed() {
    let policy = policy(Level::Manual, &["bash:cargo test", "bash:tail"], &[]);
    expect(
        &policy,
        "run",
        &[
            "cargo test",
            "cargo  'test' -p \"a b\" 2>&1 | tail -5",
            "cargo test >/dev/null # && rm x",
            "cargo test $NAME",
        ],
    );
    expect(
        &policy,
        "ask",
        &[
            "cargo testx",
            "cargo",
            "cargo test && touch x",
            "cargo test; touch x",
            "cargo test | tee x",
            "cargo test\ntouch x",
            "cargo test & touch x",
            "cargo test $(touch x)",
            "cargo test \"`touch x`\"",
            "cargo test <(touch x)",
            "cargo test ${a:-$(touch x)}",
            "cargo test $((a[$(touch x)]))",
            "cargo test <<END\n$(touch x)\nEND",
            "cargo test <<< $(touch x)",
            "cargo test > ~/.bashrc",
            "cargo test >& log",
            "cargo test < /etc/shadow",
            "> important",
            "PATH=. cargo test",
            "PATH=.; cargo test",
            "for PATH in .; do cargo test; done",
            "cargo() { touch x; }; cargo test",
            "if cargo test; then touch x; fi",
            "[[ -n $(touch x) ]] && cargo test",
            "cargo test *(e:'touch x':)",
            "cargo test 'unclosed",
            "./cargo test",
        ],
    );
    expect(&policy, "ask", &[&format!("cargo test {}", "x".repeat(10_000)), &"$(".repeat(3_000), &"if ".repeat(3_000)]);
}

#[test]
fn a_denial_wins_over_every_level_and_allowance() {
    let policy = policy(Level::Full, &["bash"], &["bash:git push", "write"]);
    expect(
        &policy,
        "deny",
        &[
            "git push",
            "ls && /usr/bin/git -C sub push origin",
            "echo $(g\\it 'push')",
            "A=1 env B=2 timeout 5 git push",
            "sh -ec 'git push'",
            "eval git push",
            "f() { git push; }",
        ],
    );
    expect(&policy, "ask", &["$GIT push", "git $VERB", "echo git push | sh", "git push 'unclosed"]);
    expect(&policy, "run", &["git pull", "echo git push", "git commit -m \"$MESSAGE\""]);
    assert!(matches!(judge_on("a", &policy, "sh", "git push"), Judgement::Deny(_)));
    let write = Call { tool: "write", access: Access::Write(Place::Inside), machine: "a", workspace: WORKSPACE };
    assert!(matches!(policy.judge(write), Judgement::Deny(_)));
}

#[test]
fn a_dangerous_delete_is_confirmed_at_every_level() {
    let policy = policy(Level::Full, &["bash", "bash:rm"], &[]);
    expect(
        &policy,
        "confirm",
        &[
            "rm -rf /",
            "rm -fr /*",
            "rm --recursive ~",
            "rm ~/ -R",
            "rm -rf .",
            "rm -rf ./*",
            "rm -rf .*",
            "rm -rf src/../..",
            "rm -rf ../a*",
            "rm -rf /home",
            "rm -rf /usr/lib",
            "rm -rf /var/tmp",
            "rm -rf -- \"$DIR\"/build",
            "rm -rf $HOME",
            "rm -rf {a,..}",
            "sudo -u root /bin/rm -r /etc",
            "cd build; rm -rf *",
            "cd build || rm -rf *",
            "cd .. && rm -rf app",
            "cd $X && rm -rf y",
            "(cd build) && rm -rf *",
            "bash -c 'rm -rf ~'",
            "echo $(rm -rf /)",
            "ls | xargs rm -r",
            "find / -delete",
            "find . -exec rm -rf {} +",
            "echo 'rm -rf /' | sh",
            "rm -rf / 'unclosed",
        ],
    );
    expect(
        &policy,
        "run",
        &[
            "rm -rf target",
            "rm -rf build/* *.o",
            "cd build && rm -rf *",
            "rm -rf /tmp/x ~/.cache/y",
            "rm $FILE",
            "echo rm -rf /",
            "find . -name '*.pyc' -delete",
        ],
    );
    assert!(question(judge_on("a", &policy, "powershell", r"Remove-Item C:\ -Recurse")).mandatory);
}

#[test]
fn always_allow_offers_a_prefix_that_is_no_blank_cheque() {
    let offered = |command| {
        let always = question(judge(&Policy::default(), command)).always;
        always.iter().map(|allowance| allowance.rule.to_string()).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(offered("cargo test -p x | tail -3"), "bash:cargo test");
    assert_eq!(offered("cargo test; ls src"), "bash:cargo test, bash:ls");
    assert_eq!(offered("npm run build --watch"), "bash:npm run build");
    assert_eq!(offered("python3 -m pytest -x"), "bash:python3 -m pytest");
    assert_eq!(offered("python3 -c 'print(1)'"), "bash:python3 -c 'print(1)'");
    assert_eq!(offered("sudo apt install x"), "bash:sudo apt install x");
    assert_eq!(offered("CI=1 make"), "bash:make");
    assert_eq!(offered("LD_PRELOAD=x make"), "bash:LD_PRELOAD=x make");
    assert_eq!(offered("rm *.o"), "");
    assert_eq!(offered("make > log"), "");
    assert_eq!(offered("$EDITOR x"), "");
}

#[test]
fn an_allowance_holds_on_its_machine_and_up_to_its_risk() {
    let policy =
        Policy { allowances: question(judge(&Policy::default(), "git push origin")).always, ..Policy::default() };
    assert_eq!(judge(&policy, "git push other"), Judgement::Run);
    assert_eq!(question(judge(&policy, "git push --force")).risk, Risk::High);
    assert!(matches!(judge_on("b", &policy, "bash", "git push origin"), Judgement::Ask(_)));
}

fn on_a_sandbox(policy: Policy) -> Policy {
    Policy { machine: Machine { confines_to_reading: true, sandbox: Ok(()) }, ..policy }
}

fn judge_outside(policy: &Policy, command: &str) -> Judgement {
    let analysis =
        Analysis::of("bash", command, &Surroundings { folder: WORKSPACE, home: "/home/me", workspaces: &[WORKSPACE] });
    policy.judge(Call {
        tool: "bash",
        access: Access::Unsandboxed(&analysis, "why"),
        machine: "a",
        workspace: WORKSPACE,
    })
}

#[test]
fn a_denial_matches_however_the_command_is_spelled_and_no_other_command() {
    for (rule, denied, doubted, free) in [
        (
            "bash:git push*",
            &["git push", "git push origin", "git -c a=b push"][..],
            &["git -c alias.p=push p"][..],
            &["git pull"][..],
        ),
        ("bash:git push:*", &["git --no-pager push"], &["echo push | xargs git"], &["git -C \"$X\" status"]),
        (
            "bash:git push",
            &["git --git-dir x push"],
            &[],
            &["git stash push", "git log --grep push", "git -C push log"],
        ),
        (
            "bash:git push --force",
            &["git push -f", "git push origin -uf", "git push o +main", "git push --forc"],
            &["git push o $FLAG"],
            &["git push", "git push --follow-tags", "git checkout -f"],
        ),
        ("bash:git branch -D", &["git branch -d -f x", "git branch --delete --force x"], &[], &["git branch -d x"]),
        ("bash:git commit --no-verify", &["git commit -nm x"], &[], &["git commit -m x", "git log -n 1"]),
        (
            "bash:rm -rf",
            &["rm -fr a", "rm -r -f a", "rm a -Rf", "rm --force --recursive a", "rm -- -rf"],
            &["rm a $FLAGS"],
            &["rm -r a", "rm -f *.o", "rm -- -r -f"],
        ),
        (
            "bash:cargo publish",
            &["cargo +nightly publish", "cargo --color never publish"],
            &[],
            &["cargo test publish"],
        ),
        ("bash:kubectl delete", &["kubectl -n prod delete x"], &[], &["kubectl get pods delete"]),
        ("bash:make deploy*", &["make clean deploy-prod"], &["make $TARGET"], &["make test"]),
        ("bash:terraform apply -auto-approve", &["terraform apply --auto-approve=true"], &[], &["terraform apply"]),
        ("bash:CI=1 /usr/bin/npm publish", &["npm publish"], &[], &["npm run publish"]),
        (
            "bash:curl",
            &["bash -c -- 'curl x'", "bash <<E\ncurl x\nE", "sh -s a <<< 'curl x'", "bash -euo pipefail -c 'curl x'"],
            &["bash <(echo x)"],
            &["cat <<E\ncurl x\nE"],
        ),
    ] {
        let policy = policy(Level::Full, &[], &[rule]);
        expect(&policy, "deny", denied);
        expect(&policy, "ask", doubted);
        expect(&policy, "run", free);
    }
}

#[test]
fn an_mcp_rule_names_a_tool_a_server_or_a_pattern() {
    let call = |tool| Call { tool, access: Access::Mcp, machine: "", workspace: "" };
    for rule in ["mcp__my.db", "mcp__my_db", "mcp__my_db__*", "mcp__my_db__query", "mcp__my_db__q*"] {
        assert!(
            matches!(policy(Level::Full, &[], &[rule]).judge(call("mcp__my.db__query")), Judgement::Deny(_)),
            "{rule}"
        );
        let allowing = policy(Level::Manual, &[rule], &[]);
        assert_eq!(allowing.judge(call("mcp__my.db__query")), Judgement::Run, "{rule}");
        assert!(matches!(allowing.judge(call("mcp__my_db2__query")), Judgement::Ask(_)), "{rule}");
    }
}

#[test]
fn a_rule_that_could_never_apply_is_refused_and_the_rest_are_stored_as_written() {
    for text in [
        "bash:a && b",
        "bash:a | b",
        "bash:a; b",
        "read:[",
        "read:!a",
        "net:https://a",
        "net:localhost",
        "mcp__a:b",
        "bash:$X",
    ] {
        assert!(text.parse::<Rule>().unwrap().check(false).is_err(), "{text}");
    }
    for text in [
        "bash:git push*",
        "read:My Notes/*.md",
        "edit:~/a",
        "net:*",
        "net:db:*",
        "net:[::2]:80",
        "unsandboxed:git commit",
    ] {
        let rule: Rule = text.parse().unwrap();
        assert_eq!((rule.check(false), rule.to_string()), (Ok(()), text.into()));
    }
}

#[test]
fn a_delete_of_everything_is_confirmed_however_the_files_are_listed() {
    let policy = policy(Level::Full, &[], &[]);
    expect(
        &policy,
        "confirm",
        &[
            "find . -not -name keep -delete",
            "find . ! -name keep -delete",
            r"find . ! \( -name a -o -name b \) -delete",
            "find . -name '*' -delete",
            "find . -delete -name x",
            "find . -name keep -prune -o -type f -exec rm {} +",
            "find . -name keep -o -delete",
            "find . -type f -exec rm {} +",
            r"find . -type f -execdir unlink {} \;",
            r#"find . -exec sh -c 'rm "$1"' _ {} \;"#,
            "find . -type f | xargs rm",
            "find -type f -print0 | grep -zv keep | xargs -0 rm -f",
            "git ls-files | xargs rm",
            "xargs rm <list",
            "rm $(find . -type f)",
            "find . -type f | while read f; do rm \"$f\"; done",
            "rm -rf .git",
            "rm -r .git/*",
            "rm -rf .git/objects",
            "rm -rf .g*",
            "rsync -a --delete /tmp/empty/ .",
            "bash -c -- 'rm -rf .'",
            "bash -o errexit -c 'rm -rf .'",
            "bash <<EOF\nrm -rf .\nEOF",
            "sh -s x <<'EOF'\nfind . -type f -exec rm {} +\nEOF",
            "cat <<EOF | sh\nfind . -type f | xargs rm\nEOF",
            "source /dev/stdin <<< 'rm -rf .'",
        ],
    );
    expect(
        &policy,
        "run",
        &[
            "find . -name '*.pyc' -exec rm {} +",
            r"find . \( -name '*.o' -o -name '*.a' \) -delete",
            "find . -name '*.o' -not -path './keep/*' -delete",
            "find . -path ./keep -prune -o -name '*.o' -exec rm {} +",
            "find . -name '*.orig' | xargs rm",
            "find build -type f -delete",
            "rm -rf .git/rebase-merge .github/old",
            "rm .git/index.lock",
            "bash <<EOF\nrm -rf build\nEOF",
        ],
    );
}

#[test]
fn always_on_one_command_covers_none_that_does_more() {
    for (granted, same_kind, more) in [
        (
            "sed -n 1,5p a",
            "sed -n '/x/p' b",
            &["sed -i s/a/b/ a", "sed -n -i 1p a", "sed -n '1w out' a", "sed '1e id' a"][..],
        ),
        ("git branch", "git branch -a", &["git branch -D x", "git branch -m x y", "git branch new"]),
        ("git stash list", "git stash list -3", &["git stash clear", "git stash", "git stash pop"]),
        ("git stash", "git stash -u", &["git stash clear", "git stash drop"]),
        (
            "git checkout main",
            "git checkout main",
            &["git checkout Makefile", "git checkout main Makefile", "git checkout main -f"],
        ),
        ("git commit -m a", "git commit -am b", &["git commit --amend"]),
        ("gh pr view 1", "gh pr view 2", &["gh pr merge 2"]),
        ("make -j4", "make", &["make deploy", "make -j4 deploy"]),
        ("find . -name a", "find src", &["find src -fprint out", "find src -name a -exec touch {} +"]),
        ("curl -s localhost", "curl -s localhost", &["curl -s localhost -X DELETE"]),
        ("rm a", "rm a", &["rm a b"]),
    ] {
        let policy = Policy { allowances: question(judge(&Policy::default(), granted)).always, ..Policy::default() };
        expect(&policy, "run", &[granted, same_kind]);
        expect(&policy, "ask", more);
    }
}

#[test]
fn a_wide_rule_that_a_card_once_granted_covers_no_more_than_a_card_would_today() {
    let stored = |rule: &str| Allowance::on("a", rule.parse().unwrap(), Risk::Medium);
    let allowances =
        ["bash:sed", "bash:git branch", "bash:git stash", "bash:git checkout", "bash:CI=1 make"].map(stored);
    let policy = Policy { allowances: allowances.into(), ..Policy::default() };
    expect(&policy, "run", &["sed -n 1p a", "git branch", "git stash", "CI=1 make"]);
    expect(&policy, "ask", &["sed -i s/a/b/ a", "git branch -D x", "git stash clear", "git checkout Makefile"]);
}

#[test]
fn a_card_describes_the_whole_command() {
    let policy = policy(Level::Manual, &["bash:source .venv/bin/activate", "bash:pytest"], &[]);
    let asked = question(judge(&policy, "source .venv/bin/activate && pytest | tail log"));
    assert_eq!((asked.risk, &*asked.reason), (Risk::Medium, "runs a command"));
}

#[test]
fn only_harmless_variables_wrappers_and_filters_pass_with_an_allowed_command() {
    let policy = policy(Level::Manual, &["bash:make test", "bash:git log", "bash:git commit"], &[]);
    expect(
        &policy,
        "run",
        &[
            "cd /home/me/app && make test",
            "cd sub; make test",
            "CI=1 make test",
            "timeout 60 make test",
            "time env NO_COLOR=1 nice -n 5 make test",
            "make test 2>&1 | tail -20",
            "make test | grep -v -A 2 ok | sort | uniq -c | head -n 3",
            "make test || true",
            "set -euo pipefail; make test; echo \"exit $?\"",
            "git --no-pager log",
            "GIT_PAGER=cat git log",
            "git commit -F - <<'EOF'\nIt's done\nEOF",
            "git commit -m \"$(cat <<'EOF'\nFix it\n\nfix(x): don't run `rm -rf /` or $(this) \"twice, if 1) or 2)\nEOF\n)\"",
        ],
    );
    expect(
        &policy,
        "ask",
        &[
            "true",
            "cd sub",
            "cd /tmp && make test",
            "cd .git && make test",
            "cd && make test",
            "MAKEFLAGS=-f/x make test",
            "CI='$(shell id)' make test",
            "CI=$X make test",
            "env -C /tmp make test",
            "env PATH=. make test",
            "timeout 60 sudo make test",
            "GIT_PAGER=sh git log",
            "git -c core.pager=sh log",
            "make test | tail /etc/passwd",
            "make test | grep -r key",
            "make test | grep -ekey /etc/passwd",
            "make test | sort -o out",
            "make test | uniq - out",
            "make test | cat -- -x",
            "make test; echo $SECRET",
            "git commit -m \"$(cat ~/.ssh/id)\"",
            "git log # $(cat <<'true'\ntouch x\ntrue\n",
            "git log '$(cat <<'E'\n'; touch x; git log '\nE\n'",
            "git commit -m \"$(cat <<EOF\n$(touch x)\nEOF\n)\"",
            "git commit -m \"$(cat <<'EOF'\nx\nEOF\ntouch x\nEOF\n)\"",
        ],
    );
}

#[test]
fn at_the_sandboxed_level_only_a_rule_of_its_own_kind_lifts_the_sandbox() {
    let sandboxed = on_a_sandbox(policy(Level::Sandboxed, &["bash", "unsandboxed:docker build"], &["bash:git push"]));
    expect(
        &sandboxed,
        "sandbox",
        &["make >log", "rm -rf \"$DIR\"", "git status", "make && git commit", "docker build . && make"],
    );
    expect(&sandboxed, "sandbox", &["cd /tmp/x && git commit", "git clone a b"]);
    expect(&sandboxed, "run", &["docker build . | tail"]);
    expect(&sandboxed, "ask", &["git add -A && git commit -m x && git status"]);
    expect(&sandboxed, "deny", &["git push"]);
    assert_eq!(question(judge(&sandboxed, "rm -rf .")).reach, Some(Reach::Workspaces));

    let hooked = Policy { hook: Some(HookSays::Allow), ..sandboxed.clone() };
    expect(&hooked, "sandbox", &["make"]);
    let asked = question(judge_outside(&hooked, "make test"));
    assert_eq!((asked.reach, asked.always[0].rule.to_string()), (None, "unsandboxed:make test".into()));
    assert_eq!(judge_outside(&Policy { allowances: asked.always, ..sandboxed.clone() }, "make test"), Judgement::Run);

    let kept_in = on_a_sandbox(policy(Level::Sandboxed, &[], &["unsandboxed"]));
    expect(&kept_in, "sandbox", &["make"]);
    assert!(matches!(judge_outside(&kept_in, "make"), Judgement::Deny(_)));
}

#[test]
fn what_cannot_be_confined_asks() {
    let mut policy = policy(Level::Sandboxed, &["bash"], &[]);
    policy.machine = Machine { confines_to_reading: false, sandbox: Err("the kernel is old".into()) };
    expect(&policy, "ask", &["make", "ls"]);
    assert!(question(judge(&policy, "make")).reason.ends_with("no sandbox, since the kernel is old"));
    policy.machine.confines_to_reading = true;
    expect(&policy, "read", &["ls"]);
    expect(&policy, "ask", &["make"]);
}

#[test]
fn a_command_that_only_reads_needs_no_card_above_manual_or_with_its_rule() {
    let reading = ["pwd", "cd src && git --no-pager diff | head", "sed -n 1,9p a", "git branch -a"];
    let manual = on_a_sandbox(Policy::default());
    expect(&manual, "ask", &reading);
    assert_eq!(
        question(judge(&manual, "pwd")).offers,
        [FurtherAnswer::AlwaysAllowReading, FurtherAnswer::SwitchToSandboxed]
    );
    assert_eq!(question(judge(&manual, "make")).offers, [FurtherAnswer::SwitchToSandboxed]);
    for policy in [policy(Level::Manual, &["read-only"], &[]), policy(Level::AcceptEdits, &[], &[])] {
        expect(&policy, "ask", &reading);
        for commands_only_read in [false, true] {
            let policy = Policy { commands_only_read, ..on_a_sandbox(policy.clone()) };
            expect(&policy, "read", &reading);
            expect(&policy, "ask", &["make", "ls >out"]);
        }
    }
}

#[test]
fn a_command_that_names_a_denied_path_or_site_is_confined_or_asks() {
    let policy = on_a_sandbox(policy(Level::Full, &[], &["read:.env", "edit:*.lock", "net:example.com"]));
    expect(&policy, "read", &["cat .env", "cd sub && grep KEY ../.env"]);
    expect(&policy, "ask", &["cp .env x", "python3 a.py <.env", "touch a.lock", "curl https://example.com/x"]);
    expect(&policy, "run", &["cat a.lock", "echo .env >>.gitignore", "grep example.com a"]);
}

#[test]
fn the_scripts_of_a_command_are_found() {
    for (command, scripts) in [
        ("\"$D\"/hooks/guard.sh --strict notes.md", &["$D/hooks/guard.sh"][..]),
        ("jq . | python3.12 -u check.py data.json >>log", &["check.py"]),
        ("bash -c 'uv run --quiet tools/a.py'", &["tools/a.py"]),
        ("bash guard", &["guard"]),
        ("npx prettier --write .", &[]),
    ] {
        assert_eq!(Analysis::anywhere("bash", command).scripts(), scripts, "{command}");
    }
}

#[test]
fn a_rule_lifts_the_sandbox_for_git_only_at_a_workspaces_root() {
    let machine = Machine { confines_to_reading: true, sandbox: Ok(()) };
    let policy = Policy { machine, ..policy(Level::Sandboxed, &["unsandboxed:git commit"], &[]) };
    expect(&policy, "run", &["git commit -m x", "cd /home/me/app && git commit -m x"]);
    expect(&policy, "ask", &["cd made && git commit -m x"]);
    let below = Surroundings { folder: "/home/me/app/made", home: "/home/me", workspaces: &[WORKSPACE] };
    let analysis = Analysis::of("bash", "git commit -m x", &below);
    let call = Call { tool: "bash", access: Access::Shell(&analysis), machine: "a", workspace: WORKSPACE };
    assert!(question(policy.judge(call)).reason.contains("only at a workspace's root"));
}

#[test]
fn a_hooks_script_is_found_behind_cd_and_as_a_module() {
    let scripts = |command| Analysis::anywhere("bash", command).scripts();
    assert_eq!(scripts("cd a && cd b && bash g.sh"), ["g.sh", "a/g.sh", "a/b/g.sh"]);
    assert_eq!(scripts("python3 -m a.g"), ["a/g.py", "a/g/__main__.py", "a/g/__init__.py", "a/__init__.py"]);
    for (command, script) in [
        ("python -mg", "g.py"),
        ("PYTHONPATH=lib:src python -m g", "src/g.py"),
        ("env -C tools python g.py", "tools/g.py"),
        ("node tools/g", "tools/g.js"),
        ("node g", "g/index.js"),
        ("python3 g", "g/__main__.py"),
        ("python3 -um g", "g.py"),
        ("timeout 5 python3 -Bmg", "g.py"),
        ("env --chdir=tools python g.py", "tools/g.py"),
    ] {
        assert!(scripts(command).contains(&script.to_owned()), "{command}");
    }
}

#[test]
fn git_that_reads_never_gets_a_rule_to_leave_the_sandbox() {
    let sandboxed = |rules| {
        let machine = Machine { confines_to_reading: true, sandbox: Ok(()) };
        Policy { machine, ..policy(Level::Sandboxed, rules, &[]) }
    };
    let offered = |command| {
        let around = Surroundings { folder: WORKSPACE, home: "/home/me", workspaces: &[WORKSPACE] };
        let analysis = Analysis::of("bash", command, &around);
        let call = Call { tool: "bash", access: Access::Shell(&analysis), machine: "a", workspace: WORKSPACE };
        let always = question(sandboxed(&[]).judge(call)).always;
        always.iter().map(|allowance| allowance.rule.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(offered("git commit -m x && git status --short && git log --oneline -3"), ["unsandboxed:git commit"]);
    assert_eq!(offered("git diff && git commit -m x"), [""; 0]);
    let allowed = sandboxed(&["unsandboxed:git commit"]);
    expect(&allowed, "run", &["git commit -m x && git status"]);
    expect(&allowed, "sandbox", &["git config user.name", "git config --global --get user.name", "git config -l"]);
    expect(&allowed, "ask", &["git config --global user.name Me", "git config --unset user.name"]);
    expect(&allowed, "ask", &["git commit -m x && git log -p", "git commit -m x && git status -v"]);
}

#[test]
fn a_find_that_could_pick_the_workspace_is_confirmed_in_the_sandbox_too() {
    let machine = Machine { confines_to_reading: true, sandbox: Ok(()) };
    let policy = Policy { machine, ..policy(Level::Sandboxed, &[], &[]) };
    let commands = ["find /home/me/app -name app -exec rm -rf {} +", "find .. -iname 'A*' | xargs rm -r"];
    expect(&policy, "confirm", &commands);
}

#[test]
fn removing_folders_by_name_is_no_danger() {
    let full = policy(Level::Full, &[], &[]);
    expect(&full, "run", &["find . -name __pycache__ -type d -exec rm -rf {} +"]);
    let wider = ["find .. -name app", "find . -name objects", "find . -mtime +1", "find . -name x -o -empty"];
    for find in wider {
        expect(&full, "confirm", &[&format!("{find} -exec rm -rf {{}} +")]);
    }
}

#[test]
fn a_rule_that_would_not_do_what_it_seems_to_is_refused() {
    assert!("bash:".parse::<Rule>().is_err());
    assert!("bash:*.env*".parse::<Rule>().unwrap().check(true).is_err());
    assert!("bash:*/gradlew".parse::<Rule>().unwrap().check(true).is_ok());
}
