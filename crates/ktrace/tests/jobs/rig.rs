//! Lays out records as a kernel's formats say, and collects what the decoder makes of them.

use std::fs;
use std::path::{Path, PathBuf};

use gpuscope_ktrace::{ByteOrder, Decoder, DeviceHint, FieldKind, Format, Job, Sink, Timing, Totals};

/// Each field is a name and its bytes, or `s` for a string.
const OLD_SCHEDULER: &str = "\
gpu_scheduler drm_sched_job entity:4 fence:4 name:s id:8 hw_job_count:4
gpu_scheduler drm_run_job entity:4 fence:4 name:s id:8 hw_job_count:4
gpu_scheduler drm_sched_process_job fence:4";
const NEW_SCHEDULER: &str = "\
gpu_scheduler drm_sched_job_queue name:s hw_job_count:4 dev:s fence_context:8 fence_seqno:8 client_id:8
gpu_scheduler drm_sched_job_run name:s hw_job_count:4 dev:s fence_context:8 fence_seqno:8 client_id:8
gpu_scheduler drm_sched_job_done fence_context:8 fence_seqno:8";
const DRIVERS: &str = "\
amdgpu amdgpu_cs_ioctl sched_job_id:8 timeline:s context:4 seqno:4
amdgpu amdgpu_sched_run_job sched_job_id:8 timeline:s context:4 seqno:4
i915 i915_request_add dev:4 ctx:8 class:2 instance:2 seqno:4
i915 i915_request_in dev:4 ctx:8 class:2 instance:2 seqno:4
i915 i915_request_out dev:4 ctx:8 class:2 instance:2 seqno:4 completed:4
i915 i915_request_retire dev:4 ctx:8 class:2 instance:2 seqno:4
i915 intel_gpu_freq_change freq:4
xe xe_sched_job_exec dev:s guc_id:2 fence:4
xe xe_sched_job_run dev:s guc_id:2 fence:4
xe xe_sched_job_set_error dev:s guc_id:2 fence:4
xe xe_hw_fence_signal dev:s fence:4
drm_msm_gpu msm_gpu_submit id:4 ringid:4
drm_msm_gpu msm_gpu_submit_flush id:4 ringid:4 ticks:8
drm_msm_gpu msm_gpu_submit_retired id:4 ringid:4 elapsed:8 start_ticks:8
drm_msm_gpu msm_gpu_freq_change freq:4
drm_msm_gpu msm_gmu_freq_change freq:4
v3d v3d_submit_cl dev:4 is_render:1 seqno:8
v3d v3d_submit_csd dev:4 seqno:8
v3d v3d_bcl_irq dev:4 seqno:8
v3d v3d_rcl_irq dev:4 seqno:8
v3d v3d_csd_irq dev:4 seqno:8
dma_fence dma_fence_emit driver:s timeline:s context:4 seqno:4
dma_fence dma_fence_signaled driver:s timeline:s context:4 seqno:4
drm drm_vblank_event crtc:4 seq:4";

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub formats: Vec<Format>,
    pub order: ByteOrder,
}

impl Kernel {
    pub fn own(name: &str, events: &str, order: ByteOrder) -> Self {
        let formats = events.lines().zip(300..).map(|(line, id)| {
            let mut words = line.split(' ');
            let (system, event) = (words.next().unwrap(), words.next().unwrap());
            let (mut text, mut offset) = (format!("name: {event}\nID: {id}\nformat:\n"), 0);
            for field in ["common_type:2", "common_flags:2", "common_pid:4"].into_iter().chain(words) {
                let (name, size) = field.split_once(':').unwrap();
                let (kind, size) = size.parse().map_or(("__data_loc char[]", 4), |size: usize| ("unsigned", size));
                text += &format!("\tfield:{kind} {name};\toffset:{offset};\tsize:{size};\tsigned:0;\n");
                offset += size;
            }
            Format::parse(system, &text).unwrap()
        });
        Self { name: name.into(), formats: formats.collect(), order }
    }

    /// An old 32-bit big-endian kernel, and a new little-endian one.
    pub fn ours() -> Vec<Self> {
        vec![
            Self::own("own, old", &format!("{OLD_SCHEDULER}\n{DRIVERS}"), ByteOrder::Big),
            Self::own("own, new", &format!("{NEW_SCHEDULER}\n{DRIVERS}"), ByteOrder::Little),
        ]
    }

    /// Panics at a format that does not parse.
    pub fn real() -> Vec<Self> {
        let Some(corpus) = std::env::var_os("GPUSCOPE_CORPUS") else {
            // Past the harness, which shows only the output of tests that fail.
            std::io::Write::write_all(&mut std::io::stderr(), b"skipped: GPUSCOPE_CORPUS is not set\n").unwrap();
            return Vec::new();
        };
        let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
        let kernel = |path: PathBuf| {
            let formats = folders(&path).flat_map(|system| folders(&system)).map(|event| {
                let text = fs::read_to_string(event.join("format")).unwrap();
                let format = Format::parse(&name(event.parent().unwrap()), &text).unwrap();
                assert_eq!((&format.name, format.fields.len()), (&name(&event), text.matches("\tfield:").count()));
                format
            });
            Self { name: name(&path), formats: formats.collect(), order: ByteOrder::Little }
        };
        folders(&Path::new(&corpus).join("tracepoints")).map(kernel).collect()
    }

    pub fn has(&self, event: &str) -> bool {
        self.formats.iter().any(|format| format.name == event)
    }

    /// `values` is like `name=gfx id=7`. Those that this kernel's event lacks are left out.
    pub fn record(&self, event: &str, task: u32, values: &str) -> Vec<u8> {
        let format = self.formats.iter().find(|format| format.name == event).expect(event);
        let mut raw = vec![0; format.fields.iter().map(|field| field.offset + field.size).max().unwrap()];
        let values = format!("common_type={} common_pid={task} {values}", format.id);
        for (name, value) in values.split_whitespace().map(|pair| pair.split_once('=').unwrap()) {
            let Some(field) = format.field(name) else { continue };
            let integer = match field.kind {
                FieldKind::DataLoc => {
                    let place = ((value.len() + 1) << 16 | raw.len()) as u64;
                    raw.extend(value.bytes().chain([0]));
                    place
                }
                _ => value.parse().unwrap_or(0),
            };
            let bytes = &mut raw[field.offset..][..field.size];
            bytes.copy_from_slice(&integer.to_le_bytes()[..field.size]);
            if self.order == ByteOrder::Big {
                bytes.reverse();
            }
        }
        raw
    }
}

fn folders(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
}

/// A rig for each kernel that has the event.
pub fn rigs(event: &str) -> impl Iterator<Item = Rig> {
    Kernel::ours().into_iter().chain(Kernel::real()).filter(move |kernel| kernel.has(event)).map(Rig::new)
}

#[derive(Default)]
pub struct Seen {
    /// Each hint as `Debug` prints it, by id.
    pub devices: Vec<String>,
    pub jobs: Vec<Job>,
    pub vblanks: Vec<(u64, u32, u64)>,
    pub readings: Vec<(u64, &'static str, i64)>,
    pub totals: Totals,
}

impl Sink for Seen {
    fn device(&mut self, hint: DeviceHint, _: Option<u32>) -> u32 {
        let hint = format!("{hint:?}").replace('"', "");
        self.devices.iter().position(|known| *known == hint).unwrap_or_else(|| {
            self.devices.push(hint);
            self.devices.len() - 1
        }) as u32
    }

    fn job(&mut self, job: Job) {
        self.jobs.push(job);
    }

    fn vblank(&mut self, time: u64, crtc: u32, sequence: u64) {
        self.vblanks.push((time, crtc, sequence));
    }

    fn reading(&mut self, time: u64, _: u32, metric: &'static str, _: &'static str, value: i64) {
        self.readings.push((time, metric, value));
    }
}

impl Seen {
    /// Each job as `ring thread queued submitted start end timing`.
    pub fn lines(&self) -> Vec<String> {
        let line = |job: &Job| {
            let numbers = [job.thread.map(u64::from), job.queued, job.submitted, job.start, job.end];
            let numbers = numbers.map(|number| number.map_or("-".into(), |number| number.to_string())).join(" ");
            let timing = job.timing.map_or("-", |timing| match timing {
                Timing::Device => "device",
                Timing::Host => "host",
                Timing::Estimated => "estimated",
            });
            format!("{} {numbers} {timing}", job.ring)
        };
        self.jobs.iter().map(line).collect()
    }
}

pub struct Rig {
    pub kernel: Kernel,
    pub decoder: Decoder,
    pub seen: Seen,
}

/// The task that runs jobs for everybody, and one that an interrupt happens to hit.
pub const WORKER: u32 = 9;
pub const BYSTANDER: u32 = 77;

impl Rig {
    pub fn new(kernel: Kernel) -> Self {
        // Shown if the test fails.
        println!("kernel: {}", kernel.name);
        Self { decoder: Decoder::new(kernel.formats.clone(), kernel.order), kernel, seen: Seen::default() }
    }

    pub fn is_new(&self) -> bool {
        self.kernel.has("drm_sched_job_queue")
    }

    pub fn fire(&mut self, time: u64, task: u32, event: &str, values: &str) {
        self.decoder.feed(time, None, &self.kernel.record(event, task, values), &mut self.seen);
    }

    /// The scheduler's event for job number `job`, by whichever name it has. Its fence is `5:job`, at `1000 + job`.
    fn scheduler(&mut self, names: [&str; 2], time: u64, task: u32, job: u64, values: &str) {
        let usual = format!("fence={} id={job} entity=5 fence_context=5 fence_seqno={job} client_id=12", 1000 + job);
        self.fire(time, task, names[usize::from(self.is_new())], &format!("{usual} dev=0000:03:00.0 {values}"));
    }

    pub fn queue(&mut self, time: u64, task: u32, job: u64, values: &str) {
        self.scheduler(["drm_sched_job", "drm_sched_job_queue"], time, task, job, values);
    }

    pub fn run(&mut self, time: u64, job: u64, values: &str) {
        self.scheduler(["drm_run_job", "drm_sched_job_run"], time, WORKER, job, values);
    }

    pub fn done(&mut self, time: u64, job: u64, values: &str) {
        self.scheduler(["drm_sched_process_job", "drm_sched_job_done"], time, BYSTANDER, job, values);
    }

    pub fn signal(&mut self, time: u64, context: u64, seqno: u64) {
        self.fire(
            time,
            BYSTANDER,
            "dma_fence_signaled",
            &format!("driver=d timeline=t context={context} seqno={seqno}"),
        );
    }

    pub fn gap(&mut self) {
        self.decoder.gap(&mut self.seen);
    }

    pub fn finish(mut self) -> Seen {
        self.seen.totals = self.decoder.finish(&mut self.seen);
        self.seen
    }
}
