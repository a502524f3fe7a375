//! The arguments of `record` that look inside kernels.

use std::ops::RangeInclusive;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use gpuscope_recorder::{InstrumentSettings, Regex, Tool};

use crate::time;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Rewrite kernels so that they measure themselves with these tools, separated by commas
    #[arg(long, value_name = "TOOLS", value_delimiter = ',', requires = "command")]
    #[arg(value_parser = PossibleValuesParser::new(Tool::ALL.map(Tool::name)).try_map(|name| name.parse::<Tool>()))]
    instrument: Vec<Tool>,
    /// Instrument only kernels whose names have a match for this
    #[arg(long, value_name = "REGEX", value_parser = Regex::new, requires = "instrument")]
    kernel: Option<Regex>,
    /// Instrument only these launches, numbered from 0 over all of a process's kernels, such as 10-19 or 3,17,40-
    #[arg(long, value_name = "SPAN", value_delimiter = ',', value_parser = time::parse_span, requires = "instrument")]
    launches: Vec<RangeInclusive<u64>>,
    /// Count in one work-group of every N, and estimate the rest; 1 is exact [default: 1, or up to 64 in short kernels]
    #[arg(long, value_name = "N", value_parser = time::parse_count::<u32>, requires = "instrument")]
    sample_groups: Option<u32>,
    /// Run a kernel as it is if rewriting it takes longer than this
    #[arg(long, value_name = "TIME", value_parser = time::parse_positive, default_value = "30s", requires = "instrument")]
    rewrite_timeout: Duration,
}

impl Arguments {
    pub fn settings(self) -> Option<InstrumentSettings> {
        (!self.instrument.is_empty()).then(|| InstrumentSettings {
            tools: self.instrument.into_iter().collect(),
            kernel: self.kernel,
            launches: if self.launches.is_empty() { vec![0..=u64::MAX] } else { self.launches },
            one_group_in: self.sample_groups,
            timeout: self.rewrite_timeout,
        })
    }
}
