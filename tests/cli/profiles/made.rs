//! Adds instrumented launches to a made-up program. The names of metrics are spelled out, since users are promised them.

use gpuscope_trace::{Blob, KernelLine, Metric, Source, Timing};

use crate::findings::script::Script;

/// A line or 0, a site, a metric and its value.
pub type Row = (u32, Option<u32>, &'static str, u64);

const METRICS: &str = "tool_counts tool_lanes tool_memory tool_latency level_source level_ir launch_number work_items \
    simd_width simd_width_assumed executions block_executions branch_true branch_false loop_entries loop_trips ops_add \
    ops_multiply ops_compare ops_memory ops_future flops active_lanes issued_lanes issued_lanes_min subgroup_branches \
    divergent_branches divergent_branches_min global_loads global_load_bytes global_stores global_store_bytes \
    local_loads local_load_bytes stride_zero stride_unit stride_fixed stride_irregular stride_bytes kernel_cycles \
    kernel_timings region_cycles region_timings region_last_line";

pub const TEXT: &str = "// Sums a column.\n\
    kernel void sum(global float *a, int n) {\n\
    \tfloat s = 0;\n\
    \tfor (int i = 0; i < n; i++)\r\n\
    \t\ts += a[get_global_id(0) * 16 + i] * 2; // \x1b[2J\n\
    \tif (s < 0)\n\
    \t\ts = 0;\n\
    \ta[get_global_id(0)] = s;\n\
    }";

/// One launch of [`TEXT`] under all four tools, with 1,000 work-items that loop 10 times.
pub const SUM: &[Row] = &[
    (0, None, "tool_counts", 1),
    (0, None, "tool_lanes", 1),
    (0, None, "tool_memory", 1),
    (0, None, "tool_latency", 1),
    (0, None, "level_source", 1),
    (0, None, "work_items", 1000),
    (0, None, "simd_width", 8),
    (0, None, "kernel_cycles", 500_000),
    (0, None, "kernel_timings", 1000),
    (3, None, "executions", 1000),
    (3, Some(0), "block_executions", 1000),
    (3, Some(0), "active_lanes", 1000),
    (3, Some(0), "issued_lanes", 1000),
    (4, None, "executions", 1000),
    (4, None, "ops_add", 10_000),
    (4, None, "ops_compare", 11_000),
    (4, Some(0), "loop_entries", 1000),
    (4, Some(0), "loop_trips", 10_000),
    (4, Some(0), "branch_true", 10_000),
    (4, Some(0), "branch_false", 1000),
    (4, Some(0), "subgroup_branches", 2500),
    (4, Some(0), "divergent_branches", 500),
    (4, Some(0), "region_cycles", 400_000),
    (4, Some(0), "region_timings", 1000),
    (4, Some(0), "region_last_line", 5),
    (5, None, "executions", 10_000),
    (5, None, "ops_add", 20_000),
    (5, None, "ops_multiply", 20_000),
    (5, None, "ops_memory", 10_000),
    (5, None, "flops", 20_000),
    (5, Some(0), "block_executions", 10_000),
    (5, Some(0), "active_lanes", 10_000),
    (5, Some(0), "issued_lanes", 19_000),
    (5, Some(0), "global_loads", 10_000),
    (5, Some(0), "global_load_bytes", 40_000),
    (5, Some(0), "stride_fixed", 10_000),
    (5, Some(0), "stride_bytes", 64),
    (6, None, "executions", 1000),
    (6, None, "ops_compare", 1000),
    (6, Some(0), "branch_false", 1000),
    (7, None, "executions", 0),
    (8, None, "executions", 1000),
    (8, None, "ops_memory", 1000),
    (8, Some(0), "global_stores", 1000),
    (8, Some(0), "global_store_bytes", 4000),
    (8, Some(0), "stride_unit", 1000),
];

impl Script {
    /// Defines the metrics, and source 0 with its text in two parts.
    pub fn with_source(&mut self, name: &str, text: &str) -> &mut Self {
        for (id, name) in (0..).zip(METRICS.split_whitespace()) {
            self.writer.define(&Metric { id, name: name.into(), ..Metric::default() });
        }
        self.writer.define(&Source { id: 0, name: name.into(), blob: Some(7) });
        let (head, tail) = text.as_bytes().split_at(text.len() / 2);
        for (offset, data) in [(head.len() as u64, tail), (0, head)] {
            self.writer.push(&Blob { id: 7, total_bytes: text.len() as u64, offset, data: data.into() });
        }
        self
    }

    pub fn counted(&mut self, name: &str, duration: u64, rows: &[Row]) -> &mut Self {
        self.sampled(name, duration, rows, None)
    }

    /// The rows of lines have the share.
    pub fn sampled(&mut self, name: &str, duration: u64, rows: &[Row], share: Option<f64>) -> &mut Self {
        for &(line, site, metric, value) in rows {
            let metric = METRICS.split_whitespace().position(|known| known == metric).unwrap() as u32;
            let line = Some(line).filter(|&line| line > 0);
            let (source, sampled_share) = (line.map(|_| 0), line.and(share));
            self.writer.push(&KernelLine { work: self.calls, source, line, site, metric, value, sampled_share });
        }
        let clean = self.template.timing.replace(Timing::INSTRUMENTED);
        self.launch(name, duration).template.timing = clean;
        self
    }
}

/// Without the rows whose metrics hold any of these words.
pub fn without(rows: &[Row], words: &str) -> Vec<Row> {
    rows.iter().copied().filter(|row| !words.split(' ').any(|word| row.2.contains(word))).collect()
}
