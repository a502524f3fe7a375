//! The screen, in a real terminal.

use super::formats::desktop;
use super::*;

struct Terminal<'a>(&'a Sandbox);

impl<'a> Terminal<'a> {
    /// Runs `top` after the shell commands in `before`, and afterwards says whether the modes are as they were.
    fn open(tree: &'a Sandbox, (columns, lines): (u16, u16), before: &str) -> Self {
        let script = format!(
            r#"export LANG=C.UTF-8; {before} modes=$(stty -g); sh -c 'echo $$ > pid; exec "$0" top --root . -d 0.1' {GPUSCOPE}
               echo "status $?"; [ "$modes" = "$(stty -g)" ] && echo same modes; sleep 60"#
        );
        let terminal = Self(tree);
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            &columns.to_string(),
            "-y",
            &lines.to_string(),
            "sh",
            "-c",
            &script,
        ]);
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        self.0.run(&[&["tmux", "-u", "-f", "/dev/null", "-S", "socket"], arguments].concat()).succeeded()
    }

    fn press(&self, keys: &str) -> &Self {
        self.tmux(&[&["send-keys"][..], &Vec::from_iter(keys.split(' '))].concat());
        self
    }

    #[track_caller]
    fn until(&self, is_shown: impl Fn(&str) -> bool) -> String {
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(20);
        loop {
            let shown = self.tmux(&["capture-pane", "-p"]);
            if is_shown(&shown) {
                return shown;
            }
            assert!(std::time::Instant::now() < deadline, "the screen stays:\n{shown}");
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    #[track_caller]
    fn shows(&self, parts: &[&str]) -> String {
        self.until(|shown| parts.iter().all(|part| shown.contains(part)))
    }

    #[track_caller]
    fn is_restored(&self, status: i32) {
        self.shows(&[&format!("status {status}"), "same modes"]);
        assert_eq!(self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.0.run(&["tmux", "-S", "socket", "kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux; scripts/test runs it"]
fn eight_gpus_fit_every_size() {
    let tree = desktop();
    (1..8).for_each(|number| _ = amdgpu(&tree, number, &format!("0000:1{number}:00.0")));
    let terminal = Terminal::open(&tree, (80, 24), "");
    for (columns, lines) in [(80, 24), (5, 2), (120, 40), (1, 1), (160, 50), (30, 8), (320, 80), (80, 24)] {
        terminal.tmux(&["resize-window", "-x", &columns.to_string(), "-y", &lines.to_string()]);
        if columns < 80 {
            std::thread::sleep(std::time::Duration::from_millis(250));
            continue;
        }
        let has_all = |shown: &str| {
            ["37%", "1.00/8.00 GiB", "1500 MHz", "42 W", "55°C"].iter().all(|part| shown.matches(part).count() == 8)
        };
        terminal.until(|shown| {
            has_all(shown)
                && shown.contains("game")
                && shown.lines().nth(lines - 1).is_some_and(|last| last.contains("? help"))
        });
    }
    terminal.press("q").is_restored(0);
}

#[test]
#[ignore = "needs tmux; scripts/test runs it"]
fn keys_sort_filter_and_open_pages() {
    let tree = desktop();
    let terminal = Terminal::open(&tree, (80, 24), "");
    let hostile = r#"=a"b,\\u{1b}"#;
    let is_first = |first: &'static str, second| {
        move |shown: &str| shown.find(first).zip(shown.find(second)).is_some_and(|(a, b)| a < b)
    };
    terminal.until(is_first("game", hostile));
    terminal.press("n").until(is_first(hostile, "game"));
    terminal.press("r").until(is_first("game", hostile));
    terminal.press("/ a b a b Enter").until(|shown| shown.contains(hostile) && !shown.contains("game"));
    terminal.press("Down Enter").shows(&["(pid 20)", "2c48913c-b29f", "vram 30.0 MiB"]);
    terminal.press("d").shows(&["edge 55°C", "junction 70°C"]);
    terminal.press("?").shows(&["Sort processes", "asleep/paused"]);
    terminal.press("C-c").is_restored(0);
}

#[test]
#[ignore = "needs tmux; scripts/test runs it"]
fn a_serial_line_gets_80_by_24_in_ascii_and_only_changes_are_sent() {
    let tree = desktop();
    let terminal = Terminal::open(&tree, (100, 30), "export TERM=vt102; stty rows 0 cols 0;");
    let shown = terminal.shows(&["37%", "game", "###", "? help"]);
    assert!(
        shown.is_ascii() && shown.trim_end().lines().count() == 24 && shown.lines().all(|line| line.len() <= 80),
        "{shown}"
    );
    terminal.tmux(&["pipe-pane", &format!("cat > {}", tree.path("sent").display())]);
    let sent = || std::fs::read_to_string(tree.path("sent")).unwrap_or_default();
    eventually("the graph moves on", || sent().matches('#').count() > 10);
    assert!(!sent().contains("game") && !sent().contains("\x1b[2J"), "{:?}", sent());
}

#[test]
#[ignore = "needs tmux; scripts/test runs it"]
fn keys_work_and_a_signal_restores_the_terminal_while_a_driver_hangs() {
    let tree = desktop();
    tree.link("libnvidia-ml.so.1", compile("hanging_nvml", "hanging_nvml.so", &["-shared", "-fPIC"]));
    let terminal = Terminal::open(&tree, (80, 24), "export LD_LIBRARY_PATH=.;");
    terminal.shows(&["Sampling..."]);
    terminal.press("?").shows(&["Sort processes"]);
    tree.run(&["sh", "-c", "kill $(cat pid)"]).succeeded();
    terminal.is_restored(128 + 15);
}

#[test]
#[ignore = "needs tmux; scripts/test runs it"]
fn with_no_gpu_the_screen_says_so_until_one_comes() {
    let tree = Sandbox::new();
    let terminal = Terminal::open(&tree, (80, 24), "");
    terminal.shows(&["No GPU was found", "gpuscope doctor"]);
    amdgpu(&tree, 0, ADDRESS);
    terminal.shows(&["37%"]);
}
