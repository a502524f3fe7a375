//! The context and labels of each thread, queue and series, worked out once.

use gpuscope_analysis::Names;
use rustc_hash::{FxHashMap, FxHashSet};

use super::events::Event;
use super::session::{Context, Session};
use crate::labels;
use crate::lanes::Lanes;
use crate::sweep::Level;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Thread(u32),
    Process(u32),
    Queue(u32),
    Metric(u32),
    Level(Level),
    Recording,
}

pub struct Owner {
    pub context: Context,
    /// Of a queue or a series. No two are equal, since the analysis tells rows apart by them.
    pub label: String,
    /// A queue's device, or a metric's unit.
    pub detail: String,
    /// By the event that begins their spans.
    pub lanes: FxHashMap<Event, Lanes>,
}

pub struct Owners<'a> {
    names: &'a Names<'a>,
    known: FxHashMap<Key, Owner>,
    taken: FxHashSet<(String, String)>,
}

impl<'a> Owners<'a> {
    pub fn new(names: &'a Names<'a>) -> Self {
        Self { names, known: FxHashMap::default(), taken: FxHashSet::default() }
    }

    #[inline]
    pub fn get(&mut self, session: &Session, key: Key) -> &mut Owner {
        let count = self.known.len();
        self.known.entry(key).or_insert_with(|| {
            let mut owner = describe(self.names, session, key);
            if !self.taken.insert((owner.label.clone(), owner.detail.clone())) {
                owner.label += &format!(" #{count}");
            }
            owner
        })
    }
}

#[cold]
fn describe(names: &Names, session: &Session, key: Key) -> Owner {
    let definitions = names.definitions;
    let owner = |device: Option<u32>, process, thread, label, detail| {
        let host = device.and_then(|id| definitions.devices.get(&id)?.host);
        Owner { context: session.context(host, process, thread), label, detail, lanes: FxHashMap::default() }
    };
    let of_process = |id: u32| {
        let pid = definitions.processes.get(&id).and_then(|process| process.pid);
        labels::process(names, id) + &pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default()
    };
    let none = String::new;
    match key {
        Key::Thread(id) => owner(None, None, Some(id), none(), none()),
        Key::Process(id) => owner(None, Some(id), None, none(), none()),
        Key::Recording => owner(None, None, None, none(), none()),
        Key::Queue(id) => {
            let (device, process) = definitions.queues.get(&id).map(|queue| (queue.device, queue.process)).unzip();
            let name = device.map_or("GPU".into(), |id| labels::device(names, id));
            owner(device, process.flatten(), None, labels::queue(names, id), name)
        }
        Key::Metric(id) => {
            let metric = definitions.metrics.get(&id).cloned().unwrap_or_default();
            let parts = [metric.device.map(|id| labels::device(names, id)), metric.process.map(of_process)];
            let label = Vec::from_iter(parts.into_iter().flatten().chain([metric.name])).join(": ");
            owner(metric.device, metric.process, None, label, metric.unit.unwrap_or_default())
        }
        Key::Level(level @ Level::Allocated { process, device, .. }) => owner(
            device,
            Some(process),
            None,
            format!("{}: {}", of_process(process), labels::level(names, level)),
            none(),
        ),
        Key::Level(level @ Level::InFlight { device, .. }) => {
            let label = format!("{}: {}", labels::device(names, device), labels::level(names, level));
            owner(Some(device), None, None, label, none())
        }
    }
}
