//! How fast `dump` prints a `.trace`, beside apitrace, and in how much memory.

use std::path::Path;

use anyhow::{Result, ensure};

use super::rig::{Cost, Rig, output};
use super::{Options, Row, Target, median};

/// A function, and the mode of `gl.c` that calls it.
const FUNCTIONS: [(&str, &str); 2] = [("glUniform4f", "calls"), ("glUniformMatrix4fv", "matrices")];
const CALLS: u64 = 1_000_000;
/// Each takes the peer several seconds.
const MAX_ROUNDS: u32 = 5;
const OURS: [&str; 3] = ["dump", "--style", "apitrace"];
const THEIRS: [&str; 2] = ["dump", "--verbose"];

pub fn measure(rig: &Rig, options: &Options, row: Row) -> Result<()> {
    rig.compile("gl", &["-lEGL", "-lGL", "-pthread"])?;
    let peer = (!options.no_peer).then_some(Path::new("apitrace"));
    for (function, mode) in FUNCTIONS {
        let trace = capture(rig, mode, CALLS)?;
        let text = |program, words: &[&str]| output(rig.command(program).args(words).arg(&trace));
        let printed = text(&rig.gpuscope, &OURS)?;
        ensure!(printed.matches(&format!(" {function}(")).count() as u64 == CALLS, "the dump lacks calls");
        ensure!(peer.map_or(Ok(true), |peer| text(peer, &THEIRS).map(|it| it == printed))?, "the dumps differ");

        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..options.rounds.min(MAX_ROUNDS) {
            ours.push(cost(rig, &rig.gpuscope, &OURS, &trace)?.seconds);
            theirs.extend(peer.map(|peer| cost(rig, peer, &THEIRS, &trace)).transpose()?.map(|cost| cost.seconds));
        }
        let (ours, theirs) = (median(ours), peer.map(|_| median(theirs)));
        row(&format!("`dump` of a million `{function}`, s"), ours, Target::None, theirs);
        theirs.into_iter().for_each(|theirs| row("apitrace's time / ours", theirs / ours, Target::AtLeast(5.0), None));
    }

    let traces = [capture(rig, "calls", CALLS)?, capture(rig, "calls", 10 * CALLS)?];
    for words in [&OURS[..], &["export", "--format", "apitrace", "-o", "-"]] {
        let [once, tenfold] = traces.each_ref().map(|trace| cost(rig, &rig.gpuscope, words, trace));
        let (once, tenfold) = (once?.megabytes, tenfold?.megabytes);
        row(&format!("`{}` of a million calls, MB", words[0]), once, Target::None, None);
        row("At ten times the size / at one", tenfold / once, Target::AtMost(1.25), None);
    }
    Ok(())
}

fn capture(rig: &Rig, mode: &str, count: u64) -> Result<String> {
    let name = format!("{mode}-{count}.trace");
    let mut apitrace = rig.command("apitrace".as_ref());
    output(apitrace.args(["trace", "-a", "egl", "-o", &name, "./gl", mode, &count.to_string()]))?;
    Ok(name)
}

/// Of the whole process, with nobody to read what it prints.
fn cost(rig: &Rig, program: &Path, words: &[&str], trace: &str) -> Result<Cost> {
    let script = ["-c", "exec \"$0\" \"$@\" > /dev/null"];
    Ok(rig.with_peak("sh".as_ref(), |command| command.args(script).arg(program).args(words).arg(trace))?.1)
}
