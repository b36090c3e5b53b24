use mework_approvals::{
    Access, Allowance, Call, Judgement, Level, Policy, Question, Risk,
    shell::{Analysis, Surroundings},
};
use mework_shared::wire::Place;

const WORKSPACE: &str = "/home/me/app";

fn policy(level: Level, allow: &[&str], deny: &[&str]) -> Policy {
    let allowance =
        |rule: &&str| Allowance { rule: rule.parse().unwrap(), up_to: Risk::High, machine: None, workspace: None };
    Policy {
        plans_unconfined: false,
        hook_asks: None,
        level,
        allowances: allow.iter().map(allowance).collect(),
        denials: deny.iter().map(|rule| rule.parse().unwrap()).collect(),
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
    assert_eq!(offered("cargo test -p x | tail -3"), "bash:cargo test, bash:tail");
    assert_eq!(offered("npm run build --watch"), "bash:npm run build");
    assert_eq!(offered("python3 -m pytest -x"), "bash:python3 -m pytest");
    assert_eq!(offered("python3 -c 'print(1)'"), "bash:python3 -c 'print(1)'");
    assert_eq!(offered("sudo apt install x"), "bash:sudo apt install x");
    assert_eq!(offered("CI=1 make"), "bash:CI=1 make");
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
