//! Samples of some threads and all that they start, with their registers and stacks, as one stream in order of time.

use std::fs::{self, File};
use std::io;
use std::time::Duration;

use perf_event_open_sys::bindings::{self as perf, perf_event_attr};

use super::activity::{self, Activity, REGISTERS};
use super::pmu::online_cpus;
use super::ring::Ring;
use super::sys::{self, Target};
use super::tracepoints::{field, lost_by, time_offset};
use super::{Rights, Tasks};

/// How much of the stack a sample copies. It takes that much room in the ring however little there is.
const STACK_BYTES: usize = 32 << 10;
/// An ordinary user may lock 512 KiB for each CPU, and `ulimit -l` on top.
const RING_BYTES: [usize; 2] = [128 << 10, 8 << 20];
const ALL_RINGS_BYTES: usize = 64 << 20;
/// For a machine that does not tell its clock rate.
const USUAL_HZ: u64 = 3_000_000_000;

/// What must pass between two samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Cycles,
    CpuClock,
}

struct Cpu {
    number: u32,
    /// One for each thread. They share the first one's ring.
    events: Vec<File>,
}

/// With the records that are held back, since another CPU may yet bring earlier ones.
type Backlogged = (Ring, Vec<u8>);

pub struct Sampler {
    pub trigger: Trigger,
    /// In cycles or nanoseconds. It is fixed, so that every sample stands for as much as any other.
    pub period: u64,
    rate: u32,
    cpus: Vec<Cpu>,
    rings: Vec<Backlogged>,
    ring_bytes: usize,
    offset_ns: i64,
}

impl Sampler {
    /// Takes the first of `triggers` that every CPU has, with time in the kernel if that is allowed. A starting process
    /// is sampled from its `exec` on, and threads once it is switched on.
    pub fn open(tasks: Tasks, triggers: &[Trigger], rate: u32) -> io::Result<Self> {
        let mut failure = io::ErrorKind::Unsupported.into();
        for &trigger in triggers {
            let period = if trigger == Trigger::Cycles { fastest_clock_hz() } else { 1_000_000_000 } / u64::from(rate);
            let mut attributes = attributes(trigger, period);
            attributes.set_enable_on_exec(matches!(tasks, Tasks::Starting(_)).into());
            match open_as_allowed(attributes, tasks) {
                Ok(cpus) => {
                    let (rings, ring_bytes) = map_rings(&cpus)?;
                    let offset_ns = time_offset().unwrap_or(0);
                    return Ok(Self { trigger, period, rate, cpus, rings, ring_bytes, offset_ns });
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    pub fn switch(&self, is_on: bool) -> io::Result<()> {
        self.events().try_for_each(|event| sys::switch(event, is_on))
    }

    /// How long a busy CPU takes to fill its ring.
    pub fn headroom(&self) -> Duration {
        Duration::from_secs(1) * (self.ring_bytes / STACK_BYTES) as u32 / self.rate
    }

    /// Empties the rings, and hands over what happened before `horizon`, with its time and CPU. If the horizon has
    /// passed, then whatever caused a record comes before it.
    pub fn drain(&mut self, horizon: u64, mut visit: impl FnMut(u64, u32, Activity)) {
        let (mut order, mut taken) = (Vec::new(), Vec::new());
        for (index, (ring, held)) in self.rings.iter_mut().enumerate() {
            ring.take(held);
            let mut start = 0;
            while let Some(size) = field(held, start + 6).map(u16::from_ne_bytes) {
                let place = start..held.len().min(start + usize::from(size).max(8));
                let time = activity::time(&held[place.clone()]).unwrap_or(0).saturating_add_signed(self.offset_ns);
                if time >= horizon {
                    break;
                }
                start = place.end;
                order.push((time, index, place));
            }
            taken.push(start);
        }
        order.sort_by_key(|(time, ..)| *time);
        for (time, index, place) in order {
            if let Some(activity) = activity::parse(&self.rings[index].1[place]) {
                visit(time, self.cpus[index].number, activity);
            }
        }
        self.rings.iter_mut().zip(taken).for_each(|((_, held), taken)| _ = held.drain(..taken));
    }

    /// All records that were lost, reported or not. Before Linux 6.0 this is not known.
    pub fn lost(&self) -> u64 {
        self.events().map(lost_by).sum()
    }

    fn events(&self) -> impl Iterator<Item = &File> {
        self.cpus.iter().flat_map(|cpu| &cpu.events)
    }
}

fn attributes(trigger: Trigger, period: u64) -> perf_event_attr {
    let (type_, config) = match trigger {
        Trigger::Cycles => (perf::PERF_TYPE_HARDWARE, perf::PERF_COUNT_HW_CPU_CYCLES),
        Trigger::CpuClock => (perf::PERF_TYPE_SOFTWARE, perf::PERF_COUNT_SW_CPU_CLOCK),
    };
    let state = if REGISTERS == 0 { 0 } else { perf::PERF_SAMPLE_REGS_USER | perf::PERF_SAMPLE_STACK_USER };
    let mut attributes = perf_event_attr {
        type_,
        config: config.into(),
        sample_type: (perf::PERF_SAMPLE_IP | perf::PERF_SAMPLE_TID | perf::PERF_SAMPLE_TIME | state).into(),
        sample_regs_user: REGISTERS,
        sample_stack_user: STACK_BYTES as u32,
        clockid: libc::CLOCK_MONOTONIC,
        ..perf_event_attr::default()
    };
    attributes.sample_period = period;
    let flags = [
        perf_event_attr::set_disabled,
        perf_event_attr::set_inherit,
        perf_event_attr::set_use_clockid,
        perf_event_attr::set_sample_id_all,
        perf_event_attr::set_exclude_hv,
        perf_event_attr::set_mmap,
        perf_event_attr::set_mmap2,
        perf_event_attr::set_comm,
        perf_event_attr::set_comm_exec,
        perf_event_attr::set_task,
    ];
    flags.iter().for_each(|set| set(&mut attributes, 1));
    attributes
}

/// Gives up the kernel's time if that is refused, the count of losses before Linux 6.0, and build ids before 5.12.
fn open_as_allowed(mut attributes: perf_event_attr, tasks: Tasks) -> io::Result<Vec<Cpu>> {
    attributes.read_format = perf::PERF_FORMAT_LOST.into();
    attributes.set_build_id(1);
    loop {
        match open_everywhere(attributes, tasks) {
            Err(error) if Rights::is_refusal(&error) && attributes.exclude_kernel() == 0 => {
                attributes.set_exclude_kernel(1);
            }
            Err(error) if error.raw_os_error() != Some(libc::EINVAL) => return Err(error),
            Err(_) if attributes.read_format != 0 => attributes.read_format = 0,
            Err(_) if attributes.build_id() != 0 => attributes.set_build_id(0),
            result => return result,
        }
    }
}

/// An event that is inherited can have a ring only if it keeps to one CPU.
fn open_everywhere(attributes: perf_event_attr, tasks: Tasks) -> io::Result<Vec<Cpu>> {
    let threads = match &tasks {
        Tasks::Starting(pid) => std::slice::from_ref(pid),
        Tasks::Threads(threads) => threads,
    };
    let open_cpu = |number| {
        let mut events = Vec::new();
        for &tid in threads {
            match sys::open(attributes, Target::ThreadOn(tid, number), None) {
                // A thread may end before we get to it, and a descendant may be another user's.
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                Err(error) if Rights::is_refusal(&error) && !events.is_empty() => {}
                opened => events.push(opened?),
            }
        }
        if events.is_empty() { Err(io::Error::from_raw_os_error(libc::ESRCH)) } else { Ok(Cpu { number, events }) }
    };
    online_cpus().into_iter().map(open_cpu).collect()
}

/// The largest that all CPUs can have.
fn map_rings(cpus: &[Cpu]) -> io::Result<(Vec<Backlogged>, usize)> {
    let [least, most] = RING_BYTES;
    let most = (ALL_RINGS_BYTES / cpus.len().next_power_of_two()).clamp(4 * least, most);
    let map = |bytes| cpus.iter().map(|cpu| Some((Ring::map(&cpu.events[0], bytes).ok()?, Vec::new()))).collect();
    let mut sizes = std::iter::successors(Some(most), |&bytes| (bytes > least).then_some(bytes / 2));
    let rings = sizes.find_map(|bytes| Option::zip(map(bytes), Some(bytes)));
    let rings = rings.ok_or_else(|| io::Error::other("too little memory may be locked; raise `ulimit -l`"))?;
    for Cpu { events, .. } in cpus {
        events[1..].iter().try_for_each(|event| sys::redirect(event, &events[0]))?;
    }
    Ok(rings)
}

fn fastest_clock_hz() -> u64 {
    let khz = |cpu| fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/cpufreq/cpuinfo_max_freq")).ok();
    let rates = online_cpus().into_iter().filter_map(|cpu| khz(cpu)?.trim().parse::<u32>().ok());
    rates.max().filter(|&khz| khz >= 100_000).map_or(USUAL_HZ, |khz| u64::from(khz) * 1000)
}
