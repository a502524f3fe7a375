//! Tells the recorder of device memory, whatever the state, so that it knows what was there when recording began.

use gpuscope_ring::MemoryKind;
use gpuscope_ring::record::Fact;

use crate::facts::tell;

/// Says which device the allocations of `owner` lie on. It is any handle that is unique in the process, such as a
/// context. `device` is a key and a name, or `None` if it is not one device.
pub fn define_owner(owner: u64, device: Option<(&str, &str)>) {
    let texts: Vec<_> = device.into_iter().flat_map(|(key, name)| [key.as_bytes(), name.as_bytes()]).collect();
    tell(Fact::Owner, &[owner], &texts);
}

/// The call in progress on this thread has made it. `address` may be a handle.
pub fn born(address: u64, bytes: Option<u64>, memory: MemoryKind, owner: u64) {
    let words = [address, memory as u64, owner, bytes.unwrap_or_default()];
    tell(Fact::Allocated, &words[..3 + usize::from(bytes.is_some())], &[]);
}

/// It will take one more release to end it.
pub fn retained(address: u64) {
    tell(Fact::Retained, &[address], &[]);
}

/// Call it within the call, but before the driver runs: another thread may be given the address at once.
pub fn released(address: u64) {
    tell(Fact::Released, &[address], &[]);
}
