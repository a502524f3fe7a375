//! What `-e` takes on this machine. The field names are the keys of `stat --list --json`.

use std::io::ErrorKind;

use gpuscope_system::perf::{Catalog, Counter, Event, Need, Rights, Tasks};
use gpuscope_system::{Device, Node};
use serde::Serialize;

use super::counters::need_of;
use super::plan::{Own, device_of, figure_of};
use super::{Figure, Scope, Unit};

#[derive(Debug, Serialize)]
pub struct Listed {
    pub name: String,
    pub unit: Unit,
    pub scope: Scope,
    pub device: Option<String>,
    pub permitted: bool,
}

/// No device's event is opened, since that could wake it.
pub fn list(root: &Node) -> Vec<Listed> {
    let (catalog, devices, rights) = (Catalog::new(root), Device::in_sysfs(root), Rights::ours());
    let listed = |Figure { name, unit, scope, device, .. }, permitted| Listed { name, unit, scope, device, permitted };
    let of_event = |event: Event| {
        let narrowed = event.in_user_space().filter(|_| event.pmu.is_none());
        let trial = narrowed.as_ref().map(|event| Counter::open(event, Tasks::Threads(&[std::process::id()]), None));
        let is_absent = matches!(trial, Some(Err(error)) if error.kind() != ErrorKind::PermissionDenied);
        let need = if narrowed.is_some() { Need::OwnUserSpace } else { need_of(&event) };
        (!is_absent)
            .then(|| listed(figure_of(&event, device_of(&event, &catalog, &devices).as_deref()), rights.allow(need)))
    };
    let own = Own::ALL.iter().map(|(own, ..)| listed(own.figure(None), true));
    own.chain(catalog.all().into_iter().filter_map(of_event)).collect()
}
