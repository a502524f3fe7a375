//! `--instrument` on SPIR-V. The kernels and the programs that run them are in `tests/programs/spirv`.

mod arithmetic;
#[cfg(target_arch = "x86_64")]
mod kernels;
mod modules;
mod shaders;

use std::collections::BTreeMap;

use gpuscope_trace::{KernelLine, Timing, Work, WorkKind};

use crate::support::{Sandbox, source};
use crate::vulkan::table;

const ALL_TOOLS: &str = "counts,lanes,memory,latency";

fn path(name: &str) -> String {
    source(&format!("programs/spirv/{name}")).to_str().unwrap().into()
}

/// Gives the name of the module, which lies in the sandbox.
fn glslang(sandbox: &Sandbox, name: &str, flags: &str) -> String {
    let (path, module) = (path(name), format!("{name}{}.spv", flags.replace(' ', "")));
    let words = ["glslangValidator", "-V", "--quiet", "-o", &module, &path];
    sandbox.run(&Vec::from_iter(words.into_iter().chain(flags.split_whitespace()))).succeeded();
    module
}

/// What was recorded of one launch.
struct Launch {
    is_slowed: bool,
    is_timed: bool,
    /// By the line's mark, which is empty for the launch itself and for other lines, and by metric.
    totals: BTreeMap<(String, String), u64>,
    least_share: f64,
}

impl Launch {
    fn get(&self, mark: &str, metric: &str) -> u64 {
        self.totals.get(&(mark.into(), metric.into())).copied().unwrap_or(0)
    }

    fn all(&self, metric: &str) -> u64 {
        self.totals.iter().filter(|((_, own), _)| own == metric).map(|(_, value)| value).sum()
    }
}

fn launches(sandbox: &Sandbox) -> Vec<Launch> {
    let ((mut work, reader), (lines, _)) = (table::<Work>(sandbox), table::<KernelLine>(sandbox));
    let texts: BTreeMap<_, _> =
        reader.definitions().sources.iter().map(|(id, file)| (id, std::fs::read_to_string(&file.name))).collect();
    let mark = |row: &KernelLine| {
        let line = texts[&row.source?].as_ref().ok()?.lines().nth(row.line? as usize - 1)?;
        Some(line.split_once("// @")?.1.to_owned())
    };
    work.retain(|work| work.kind == WorkKind::KERNEL);
    work.sort_by_key(|work| work.id);
    let launch = |work: &Work| {
        let (mut totals, mut least_share) = (BTreeMap::new(), 1f64);
        for row in lines.iter().filter(|row| row.work == work.id) {
            let metric = reader.definitions().metrics[&row.metric].name.clone();
            *totals.entry((mark(row).unwrap_or_default(), metric)).or_default() += row.value;
            least_share = least_share.min(row.sampled_share.unwrap_or(1.0));
        }
        let is_slowed = work.timing == Some(Timing::INSTRUMENTED);
        Launch { is_slowed, is_timed: work.duration.is_some(), totals, least_share }
    };
    work.iter().map(launch).collect()
}
