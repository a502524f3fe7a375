//! Reading a million instrumented launches, and how that grows with their number.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use gpuscope_trace::kernel_metrics::{BLOCK_EXECUTIONS, EXECUTIONS, LAUNCH_NUMBER, OPS_ADD, TOOL_COUNTS};
use gpuscope_trace::{KernelLine, Metric, Process, Queue, Source, Text, Timing, Work, WorkKind, Writer};
use serde_json::Value;

use super::rig::Rig;
use super::{Row, Target, median};

const METRICS: [&str; 5] = [TOOL_COUNTS, LAUNCH_NUMBER, EXECUTIONS, BLOCK_EXECUTIONS, OPS_ADD];
const KERNELS: u32 = 4;
const LINES: u32 = 8;

pub fn measure(rig: &Rig, rounds: u32, row: Row) -> Result<()> {
    let mut seconds = Vec::new();
    for launches in [100_000, 1_000_000] {
        let operations = write(rig, launches)?;
        for (what, options) in [("`report`", &[][..]), ("`report --representative`", &["--representative"])] {
            let run = |_| rig.with_peak(&rig.gpuscope, |command| command.args(["report", "run.scope"]).args(options));
            let costs = (0..rounds.min(3)).map(|round| Ok(run(round)?.1)).collect::<Result<Vec<_>>>()?;
            seconds.push(median(costs.iter().map(|cost| cost.seconds)));
            row(
                &format!("{what} on {launches} instrumented launches, s"),
                seconds[seconds.len() - 1],
                Target::None,
                None,
            );
            row("The same, MB", median(costs.iter().map(|cost| cost.megabytes)), Target::AtMost(200.0), None);
        }
        let arguments = ["report", "run.scope", "--representative", "--json"];
        let report: Value = serde_json::from_str(&rig.with_peak(&rig.gpuscope, |command| command.args(arguments))?.0)?;
        let subset = report["representative"]["subset"].as_array().context("there is no subset")?;
        let part = |one: &Value| Some(one["weight"].as_u64()? * operations[one["launch"].as_u64()? as usize]);
        let (predicted, all) = (subset.iter().filter_map(part).sum::<u64>(), operations.iter().sum::<u64>());
        ensure!(report["representative"]["checks"][0]["measured"] == all, "the total of operations is wrong");
        row("Launches chosen", subset.len() as f64, Target::None, None);
        row(
            "Their error in operations, %",
            predicted.abs_diff(all) as f64 * 100.0 / all as f64,
            Target::AtMost(1.0),
            None,
        );
    }
    row("Ten times the launches, times as long to choose", seconds[3] / seconds[1], Target::AtMost(13.0), None);
    Ok(())
}

/// Kernels take turns, their grids grow, and each line's count wavers. It returns each launch's operations.
fn write(rig: &Rig, launches: u64) -> Result<Vec<u64>> {
    let mut writer = Writer::new(File::create(rig.folder.path().join("run.scope"))?)?;
    writer.define(&Process::default());
    writer.define(&Queue { process: Some(0), ..Queue::default() });
    writer.define(&Source { name: "solver.cl".into(), ..Source::default() });
    (0..KERNELS).for_each(|id| writer.define(&Text { id, text: format!("kernel{id}") }));
    (0..).zip(METRICS).for_each(|(id, name)| writer.define(&Metric { id, name: name.into(), ..Metric::default() }));
    let mut random = fastrand::Rng::with_seed(1);
    let launch = |work: u64| {
        let (kernel, start, timing) = (work as u32 % KERNELS, Some(work * 2000), Some(Timing::INSTRUMENTED));
        let (kind, name, duration) = (WorkKind::KERNEL, Some(kernel), Some(1000));
        writer.push(&Work { id: work, kind, name, start, duration, timing, ..Work::default() });
        writer.push(&KernelLine { work, metric: 0, value: 1, ..KernelLine::default() });
        writer.push(&KernelLine { work, metric: 1, value: work, ..KernelLine::default() });
        let line = |line| {
            let value = (1 + work * 20 / launches) * random.u64(1000..1064) * u64::from(line + 1);
            let (source, line) = (Some(0), Some(1 + kernel * LINES + line));
            (2..5).for_each(|metric| {
                writer.push(&KernelLine { work, source, line, metric, value, ..KernelLine::default() })
            });
            value
        };
        (0..LINES).map(line).sum()
    };
    let operations = (0..launches).map(launch).collect();
    writer.finish()?;
    Ok(operations)
}
