//! Charges a device's clients to processes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use gpuscope_system::processes::{Identity, Processes};
use gpuscope_system::{Client, Device, ListedProcess};

use crate::clients::{ClientKey, DeviceClients};
use crate::meters::{Meters, StepBack};
use crate::snapshot::{Part, Process, Share, add_share, busiest};

/// They open a device for a compositor and keep a copy, and do no work on it.
const BROKERS: [&str; 4] = ["systemd", "systemd-logind", "elogind", "seatd"];

struct History {
    meters: Meters,
    /// Each with its start time. If none of them is left, this is another client under an old key.
    holders: BTreeSet<(u32, Option<u64>)>,
    read_at: Option<Instant>,
}

#[derive(Default)]
pub struct Clients {
    current: BTreeMap<ClientKey, History>,
    previous: BTreeMap<ClientKey, History>,
}

/// One process's clients, added up.
#[derive(Default)]
struct Account {
    row: Process,
    regions: BTreeMap<String, u64>,
    types: BTreeMap<String, u64>,
    /// Some client of it has no figure for resident memory.
    lacks_memory: bool,
    /// The engines for which some client of it has no rate.
    unrated: BTreeSet<String>,
}

pub struct Accounts {
    device: String,
    by_pid: BTreeMap<u32, Account>,
}

impl Clients {
    /// Begins a sample with the clients that fdinfo shows.
    pub fn account(&mut self, device: &Device, found: DeviceClients, processes: &Processes) -> Accounts {
        self.previous = std::mem::take(&mut self.current);
        let mut accounts = Accounts { device: device.id.clone(), by_pid: BTreeMap::new() };
        for &pid in &found.unread {
            accounts.open(pid, processes.identify(pid));
            // So that the first reading after the pause covers it.
            self.current.append(&mut self.previous);
        }
        let mut identities = BTreeMap::new();
        for (key, found) in found.found {
            let identify = |&pid: &u32| (pid, identities.entry(pid).or_insert_with(|| processes.identify(pid)).clone());
            let holders: Vec<(u32, Identity)> = found.holders.iter().map(identify).collect();
            let is_broker = |who: &Identity| who.name.as_deref().is_some_and(|name| BROKERS.contains(&name));
            let Some((pid, owner)) = holders.iter().min_by_key(|(pid, who)| (is_broker(who), who.started, *pid)) else {
                continue;
            };
            let history = self.history(key, holders.iter().map(|(pid, who)| (*pid, who.started)).collect());
            let client = found.fdinfo.client;
            // amdgpu leaves an engine out until its first use.
            if let Some(before) = history.read_at.replace(found.read_at).filter(|_| device.driver == "amdgpu") {
                client.engines.iter().for_each(|(name, _)| history.meters.start_at_zero(name, before));
            }
            let account = accounts.open(*pid, owner.clone());
            account.row.shared_with.extend(found.holders.iter().filter(|&other| other != pid));
            account.lacks_memory |= client.regions.is_empty();
            account.add(client, &mut history.meters, found.read_at, u64::saturating_add);
        }
        accounts
    }

    pub fn add_listed(
        &mut self,
        accounts: &mut Accounts,
        listed: Vec<ListedProcess>,
        at: Instant,
        processes: &Processes,
    ) {
        // With a pid of another namespace, it may be one of the clients above over again.
        let has_fdinfo = !accounts.by_pid.is_empty();
        let is_distinct = |process: &ListedProcess| !has_fdinfo || processes.is_same_process(process.pid);
        for ListedProcess { pid, name, instance, client } in listed.into_iter().filter(is_distinct) {
            let local = if processes.is_same_process(pid) { processes.identify(pid) } else { Identity::default() };
            let history = self.history(ClientKey::Listed(pid), [(pid, local.started)].into());
            let account = accounts.open(pid, Identity { name: local.name.or(name), ..local });
            account.row.instance = instance;
            account.lacks_memory &= client.regions.is_empty();
            // Newer kernels count ROCm's buffers in fdinfo too.
            account.add(client, &mut history.meters, at, u64::max);
        }
    }

    /// Those that the driver listed last time and that still have it open, without figures.
    pub fn listed_before(&self, holders: &BTreeSet<u32>) -> Vec<ListedProcess> {
        let listed = holders.iter().filter(|&&pid| self.previous.contains_key(&ClientKey::Listed(pid)));
        listed.map(|&pid| ListedProcess { pid, ..ListedProcess::default() }).collect()
    }

    fn history(&mut self, key: ClientKey, holders: BTreeSet<(u32, Option<u64>)>) -> &mut History {
        let known = self.previous.remove(&key).filter(|known| !known.holders.is_disjoint(&holders));
        let (meters, read_at) = known.map(|known| (known.meters, known.read_at)).unwrap_or_default();
        self.current.entry(key).insert_entry(History { meters, holders, read_at }).into_mut()
    }
}

impl Account {
    fn add(&mut self, client: Client, meters: &mut Meters, at: Instant, combine: fn(u64, u64) -> u64) {
        for (name, usage) in &client.engines {
            let percent = meters.percent(name, *usage, at, StepBack::Hold);
            self.unrated.extend(percent.is_none().then(|| name.clone()));
            add_share(&mut self.row.engines, name, percent);
        }
        for (ours, theirs) in [(&mut self.regions, client.regions), (&mut self.types, client.types)] {
            for (name, bytes) in theirs {
                ours.entry(name).and_modify(|sum| *sum = combine(*sum, bytes)).or_insert(bytes);
            }
        }
        self.row.allocated_bytes = self.row.allocated_bytes.into_iter().chain(client.allocated).reduce(combine);
    }
}

impl Accounts {
    fn open(&mut self, pid: u32, Identity { name, container, pod, .. }: Identity) -> &mut Account {
        let row = Process { pid, name, container, pod, device: self.device.clone(), ..Process::default() };
        self.by_pid.entry(pid).or_insert(Account { row, ..Account::default() })
    }

    /// The sum over all processes.
    pub fn engines(&self) -> Vec<Share> {
        let mut engines = Vec::new();
        for engine in self.by_pid.values().flat_map(|account| &account.row.engines) {
            add_share(&mut engines, &engine.name, engine.busy_percent);
        }
        // Idle clients do not show that an engine was idle, if another has no rate yet.
        for sum in engines.iter_mut().filter(|sum| sum.busy_percent == Some(0.0)) {
            sum.busy_percent =
                sum.busy_percent.filter(|_| !self.by_pid.values().any(|account| account.unrated.contains(&sum.name)));
        }
        engines
    }

    pub fn has_all_rates(&self) -> bool {
        self.by_pid.values().all(|account| account.unrated.is_empty())
    }

    pub fn into_processes(self) -> Vec<Process> {
        let parts =
            |parts: BTreeMap<_, _>| parts.into_iter().map(|(name, memory_bytes)| Part { name, memory_bytes }).collect();
        let finish = |Account { mut row, regions, types, lacks_memory, .. }| {
            row.shared_with.sort_unstable();
            row.shared_with.dedup();
            row.busy_percent = busiest(&row.engines);
            row.memory_bytes = regions.values().copied().reduce(u64::saturating_add).filter(|_| !lacks_memory);
            Process { memory: parts(regions), memory_types: parts(types), ..row }
        };
        self.by_pid.into_values().map(finish).collect()
    }
}
