//! A verdict and its evidence, in a few words. Every time in them is growth over the median frame.

use gpuscope_analysis::report::{Cause, Evidence, Verdict};
use unicode_width::UnicodeWidthStr;

use super::Escaped;
use super::table::shorten;
use super::units::{growth, or_unknown};

pub fn name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Cpu => "cpu",
        Verdict::Driver => "driver",
        Verdict::Gpu => "gpu",
        Verdict::Present => "present",
        Verdict::Recorder => "recorder",
        Verdict::Unknown => "unknown",
    }
}

/// To fit the width, names give way before the figures and the words do.
pub fn evidence(verdict: Verdict, evidence: &Evidence, width: usize) -> String {
    let mut tries = [usize::MAX, 48, 40, 32, 24, 16].into_iter().map(|names| words(verdict, evidence, names));
    tries.find(|text| text.width() <= width).unwrap_or_else(|| shorten(&words(verdict, evidence, 12), width))
}

fn words(verdict: Verdict, evidence: &Evidence, widest_name: usize) -> String {
    let short = |name: &str| shorten(&Escaped(name).to_string(), widest_name);
    let grew = |name: &str, ns| format!("{} {}", short(name), or_unknown(ns, growth));
    let call = || grew(evidence.call.as_deref().unwrap_or("calls"), evidence.call_ns);
    let gpu = || evidence.gpu_ns.map_or("no GPU times".into(), |ns| format!("GPU time {}", growth(ns)));
    let outside = or_unknown(evidence.outside_calls_ns, growth);
    // Samples of cycles give a function no time of its own.
    let code = |name: &str| match evidence.culprit.function_ns {
        None => format!("outside calls {outside}, in {}", short(name)),
        ns => grew(name, ns),
    };
    match (verdict, evidence.cause) {
        (Verdict::Cpu, cause) => match (&evidence.culprit.caller, &evidence.culprit.function, cause) {
            (caller, Some(function), Some(Cause::NotRunning)) => {
                format!("{}, but mostly not running", code(caller.as_ref().unwrap_or(function)))
            }
            (_, None, Some(Cause::NotRunning)) => format!("not running {outside}: asleep, blocked or in kernel"),
            (Some(caller), Some(function), _) => format!("{}, in {}", code(caller), short(function)),
            (None, Some(function), _) => code(function),
            _ => format!("outside calls {outside}"),
        },
        (Verdict::Gpu, _) => format!("{}, {}", gpu(), call()),
        (Verdict::Present, _) if evidence.gpu_ns.is_none() => format!("{}, or the GPU, untimed", call()),
        (Verdict::Recorder, _) => format!("waiting for gpuscope {}", or_unknown(evidence.stalled_ns, growth)),
        (Verdict::Unknown, Some(_)) => format!("{}, a wait; no GPU times", call()),
        (Verdict::Unknown, None) => "its present was not recorded".into(),
        (_, Some(Cause::Compile)) => format!("{}, a shader compile", call()),
        (_, Some(Cause::Transfer)) => format!("{}, an upload or readback", call()),
        (_, Some(Cause::Allocate)) => format!("{}, an allocation", call()),
        (_, Some(Cause::LaunchAfterCompile)) => format!("{}, after a shader compile", call()),
        (_, Some(_)) => format!("{}, {}", call(), gpu()),
        (_, None) => call(),
    }
}
