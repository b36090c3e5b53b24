//! Whoever has the terminal after `chat`, or in between, finds it as it was.

use mework_testkit::{Tmux, assert_has, assert_lacks, run, say};

use super::*;

const PROMPT: &str = "laptop$ ";

fn shell(scene: &Scene) -> Command {
    scene
        .laptop
        .install("start-chat", &format!("echo $$ >pid; exec {} chat -w {PROJECT}", env!("CARGO_BIN_EXE_mework")));
    // Unlike bash, dash does not mend the modes that a program leaves.
    let mut shell = scene.laptop.command("dash");
    shell.arg("-i").env("PS1", PROMPT);
    shell
}

#[test]
fn a_bare_bang_opens_a_shell_on_the_host_and_comes_back() {
    let scene = Scene::new();
    scene.host.sh(&format!("{REPOSITORY}; echo 'PS1=\"host> \"' | tee -a ~/.bashrc ~/.profile"));
    let chat = chat(&scene, &[]);
    chat.press("!");
    chat.answer("Runs on SSH: devbox, as you", "\r");
    chat.answer("host> ", "git checkout -qb mine; echo \"$(whoami) in $PWD\"\r");
    chat.answer("tester in /home/tester/project", "exit\r");
    scene.model.then(say("Welcome back."));
    chat.answer(" · mine · ", "hello\r");
    assert_eq!(chat.wait_for(TURN_END).matches("lab/m").count(), 1);
    assert_eq!(sent(&scene, 1), "hello");
}

#[test]
fn ctrl_z_gives_the_shell_its_terminal_and_fg_brings_the_draft_back() {
    let scene = Scene::new();
    let tmux = Tmux::start(&shell(&scene), (30, 100));
    tmux.wait_for(PROMPT.trim_end());
    tmux.press("stty -g >before; start-chat\r");
    tmux.wait_for(READY);
    tmux.press("half a");
    tmux.wait_for("› half a");
    tmux.press("\x1a");
    assert_lacks!(tmux.wait_for("Stopped"), READY, "half a");
    assert_eq!(tmux.describe("#{cursor_flag} #{wrap_flag} #{alternate_on}"), "1 1 0");
    tmux.press("stty -g | cmp - before && echo modes' 'kept\r");
    tmux.wait_for("modes kept");

    scene.model.then(say("Still here."));
    tmux.press("fg\r");
    tmux.wait_for("› half a");
    tmux.press(" thought\r");
    let everything = tmux.wait_for(TURN_END);
    assert_has!(everything, "modes kept", "Still here.");
    assert_eq!(everything.matches(READY).count(), 1, "\n{everything}");
    assert_eq!(sent(&scene, 1), "half a thought");
}

#[test]
fn an_exit_and_a_sigterm_leave_the_modes_as_they_were() {
    let scene = Scene::new();
    let terminal = Terminal::start(&shell(&scene));
    let script = "stty -g >before; start-chat; stty -g | cmp - before && echo modes' 'kept\r";
    let assert_is_restored = |times: usize| {
        assert_lacks!(terminal.wait_for_nth(times, "modes kept"), READY, "q closes");
        assert!(terminal.has_its_usual_modes());
        let raw = terminal.raw();
        let switches = ["\x1b[>1u", "\x1b[<u", "\x1b[22;2t", "\x1b[23;2t"];
        assert_eq!(switches.map(|switch| raw.matches(switch).count()), [times; 4]);
    };
    terminal.answer(PROMPT, script);
    terminal.answer(READY, "\x04");
    assert_is_restored(1);

    terminal.press(script);
    terminal.answer(READY, "unsent words\x0f");
    terminal.wait_for("q closes");
    run(scene.laptop.command("sh").args(["-c", "kill -TERM $(cat pid)"]));
    assert_is_restored(2);
    assert_has!(terminal.screen(), "unsent words");
}
