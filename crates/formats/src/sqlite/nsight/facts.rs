//! What an export says about its run: clocks, devices, and the names of processes and threads.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Cell, Database, Strings, split};
use crate::Result;
use crate::rows::{Id, Known, ROW_BYTES, Rows, UNIX_TIMES};

/// Events may come before the session's start. Where its clock is not given, it is taken to have shown this then.
const LEAD_NS: i64 = 1_000_000_000_000;

#[derive(Default)]
pub struct Facts {
    /// The host's clock and the Unix time at the session's start, from which the file counts.
    clock: i64,
    unix_time: Option<i64>,
    /// By pid and CUDA's number. `CUDA_VISIBLE_DEVICES` gives each process numbers of its own.
    gpu_of_process: FxHashMap<(i64, i64), i64>,
    /// By CUDA's number, where the file has only one numbering.
    gpu_of_number: FxHashMap<i64, i64>,
    /// The PCI address and name.
    gpus: FxHashMap<i64, (Option<String>, Option<String>)>,
}

impl Facts {
    pub fn read(database: &mut Database, rows: &mut Rows) -> Result<Self> {
        let mut facts = Self { clock: LEAD_NS, ..Self::default() };
        database.scan("TARGET_INFO_SESSION_START_TIME", ["utcEpochNs", "systemClockNs"], |[unix_time, clock]| {
            (facts.unix_time, facts.clock) = (unix_time.integer(), clock.integer().unwrap_or(LEAD_NS));
            Ok(())
        })?;
        let mut count = |bytes| {
            rows.known.bytes += ROW_BYTES + bytes;
            rows.check()
        };
        database.scan("TARGET_INFO_CUDA_DEVICE", ["pid", "cudaId", "gpuId"], |[pid, number, gpu]| {
            facts.gpu_of_process.extend(pid.integer().zip(number.integer()).zip(gpu.integer::<i64>()));
            count(0)
        })?;
        database.scan(
            "TARGET_INFO_GPU",
            ["id", "cuDevice", "busLocation", "name"],
            |[gpu, number, address, name]| {
                facts.gpu_of_number.extend(number.integer::<i64>().zip(gpu.integer::<i64>()));
                let description = (address.string().map(|address| address.to_lowercase()), name.string());
                facts.gpus.extend(gpu.integer::<i64>().map(|gpu| (gpu, description)));
                count([address, name].iter().flat_map(|cell| cell.text()).map(<[u8]>::len).sum())
            },
        )?;
        Ok(facts)
    }

    pub fn time(&self, cell: Cell) -> Option<u64> {
        cell.integer::<i64>()?.checked_add(self.clock)?.try_into().ok()
    }

    pub fn device(&self, pid: i64, number: Cell, known: &mut Known) -> u32 {
        let number = number.integer().unwrap_or(0);
        let gpu = self.gpu_of_process.get(&(pid, number)).or_else(|| self.gpu_of_number.get(&number));
        known.device(Id::Number(*gpu.unwrap_or(&number)))
    }

    /// Names what the events used, and says what the file is.
    pub fn finish(self, database: &mut Database, strings: &Strings, rows: &mut Rows) -> Result<String> {
        // Exporting with --ts-normalize makes the times count from 1970.
        let is_normalised = rows.start().is_some_and(|start| start.saturating_sub_signed(self.clock) >= UNIX_TIMES);
        rows.epoch = if is_normalised { Some(0) } else { self.unix_time }.and_then(|time| time.checked_sub(self.clock));
        let known = &mut rows.known;
        for (gpu, (address, name)) in self.gpus {
            let Some(device) = known.devices.find(&Id::Number(gpu)) else { continue };
            (device.key, device.name) = (address.unwrap_or_else(|| device.key.clone()), name);
        }
        database.scan("PROCESSES", ["globalPid", "name"], |[global, name]| {
            if let Some(process) = known.processes.find(&Id::Number(split(global)[0])) {
                process.command = name.string().map(|name| vec![name]);
            }
            Ok(())
        })?;
        database.scan("ThreadNames", ["globalTid", "nameId"], |[global, name]| {
            let [pid, tid] = split(global).map(Id::Number);
            let process = known.processes.find(&pid).map(|process| process.id);
            if let Some(thread) = process.and_then(|process| known.threads.find(&(process, tid))) {
                thread.name = strings.get(name).map(|name| format!("{:.256}", String::from_utf8_lossy(name)));
            }
            Ok(())
        })?;
        known.host = setting(database, "TARGET_INFO_SYSTEM_ENV", "Hostname")?;
        rows.command = command(database)?;
        let version = setting(database, "META_DATA_EXPORT", "EXPORT_PRODUCT_VERSION")?;
        Ok(format!(
            "an export of Nsight Systems{}",
            version.map(|version| format!(" {version:.40}")).unwrap_or_default()
        ))
    }
}

fn setting(database: &mut Database, table: &str, wanted: &str) -> Result<Option<String>> {
    let mut found = None;
    database.scan(table, ["name", "value"], |[name, value]| {
        found = found.take().or_else(|| value.string().filter(|_| name.text() == Some(wanted.as_bytes())));
        Ok(())
    })?;
    Ok(found)
}

fn command(database: &mut Database) -> Result<Option<Vec<String>>> {
    let mut arguments = BTreeMap::<u8, String>::new();
    database.scan("META_DATA_CAPTURE", ["name", "value"], |[name, value]| {
        let position = name.string().and_then(|name| name.strip_prefix("PROCESS_0:ARGUMENT_")?.parse().ok());
        arguments.extend(position.map(|position| (position, format!("{:.4096}", value.string().unwrap_or_default()))));
        Ok(())
    })?;
    let program = setting(database, "META_DATA_CAPTURE", "PROCESS_0:COMMAND")?;
    Ok(program.map(|program| [program].into_iter().chain(arguments.into_values()).collect()))
}
